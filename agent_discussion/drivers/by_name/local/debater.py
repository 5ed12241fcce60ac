"""An Intro or a Round from a small model. It chooses a plan first, so that its text and its stance cannot differ."""

from ....format.model import Discussion, Message
from ....format.names import same
from ....format.stance import split_last_line
from ...base import Reply, Request
from . import questions
from .voice import Voice, excerpt, overlap, sentences

_QUOTED_WORDS = 150
_MOST_RIVALS = 4
_STUCK_AFTER = 3


class Debater:
    """Writes one message. It deals in Proposal lines alone, so it never backs a text, which it has not read."""

    def __init__(self, voice: Voice, request: Request, d: Discussion) -> None:
        self._voice, self._request, self._d = voice, request, d
        self._notes = " ".join(message.text for message in d.messages if message.kind == "note")
        self._view = request.perspective or ""
        parts = {"Background": d.background, "Files": request.context, "Rule": self._notes, "Your view": self._view}
        self._briefing = "\n".join(f"{label}: {text}" for label, text in parts.items() if text)
        self._rounds = [message for message in d.messages if message.kind == "round"]
        self._own = self._rounds_of(request.name)
        # The latest Round of each participant, the newest last. An opening says what its author leans to.
        counted = (message for message in d.messages[d.counted_from :] if message.kind == "round")
        latest = {message.speaker: message for message in counted if message.speaker in d.participants}
        self._held: str | None = None
        self._theirs: dict[str, Message] = {}
        """What the others back, each with the latest Round that backs it."""
        for message in sorted(latest.values(), key=lambda message: message.line):
            plan = self._backed(message)
            if same(message.speaker, request.name):
                self._held = plan
            elif plan:
                self._theirs[plan] = message
        self._theirs = dict(list(self._theirs.items())[-_MOST_RIVALS:])

    async def intro(self) -> Reply:
        # Seats cannot see each other's Intros, so they take different angles by their place.
        odd = any(same(name, self._request.name) for name in self._d.participants[1::2])
        for move in ("affected", "measure") if odd else ("compare", "depends"):
            await self._say(move, question=self._d.topic)
        return self._voice.reply()

    async def round(self) -> Reply:
        plan = await self._choose()
        rival = next((other for other in reversed(self._theirs) if other != plan), None)
        before = [message for message in self._own if self._backed(message) == plan]
        if self._notes and self._held is None:
            await self._say("obey", rule=self._notes, plan=plan)
            await self._say("risk" if plan in self._theirs else "step", plan=plan)
        elif plan in self._theirs and not before:
            await self._say("accept", my_point=self._point(self._theirs[plan]), plan=plan)
            await self._say("risk", plan=plan)
            await self._say("step", plan=plan)
        else:
            if before:
                await self._say("insist", plan=plan, said=self._point(before[-1]))
            else:
                await self._say("claim", question=self._d.topic, plan=plan)
            if rival:
                await self._say("concede", my_point=self._point(self._theirs[rival]))
                await self._say("object", plan=rival)
            else:
                await self._say("add", plan=plan, said=self._voice.said[0])
        return self._voice.reply(self._stance(plan, rival))

    async def _say(self, move: str, **given: str) -> None:
        # To concede or accept is to restate, so that is measured only against the seat's own words.
        compared = self._own if move in ("concede", "accept") else self._rounds
        earlier = [sentence for message in compared[-12:] for sentence in sentences(_body(message))]
        plan = given.get("plan", "")
        prompt = questions.sentence(move, self._briefing, **given)
        await self._voice.say(prompt, self._d.words, earlier, given=f"{self._d.topic} {plan}")

    async def _choose(self) -> str:
        plans = list(self._d.settings.options) or await self._plans_to_weigh()
        if len(plans) == 1:
            return plans[0]
        scores = dict.fromkeys(plans, 0.0)
        for fact in [self._notes] if self._notes else self._evidence():
            for plan in plans:
                scores[plan] += await self._voice.fit(fact, plan)
        return max(plans, key=scores.__getitem__)

    async def _plans_to_weigh(self) -> list[str]:
        voice, place = self._voice, self._request.place_among_alike
        listed = await voice.likeliest(questions.options(self._d.topic), questions.TWO_OPTIONS)
        options = [line[len("1. ") :] for line in listed.split("\n")]
        current = [await self._as_proposed(option, options) for option in options]
        if place is not None and not (self._own or self._notes or self._view):
            return [current[place % 2]]
        held = current[options.index(self._held)] if self._held in options else self._held
        plans = [held, *self._theirs] if held else [*self._theirs]
        if self._notes:  # it may rule out all that has been proposed, or name something new
            plans += [*current, await voice.likeliest(questions.obeying(current, self._notes), questions.ONE_SENTENCE)]
        elif not (held and self._theirs):
            plans += current
        return list(dict.fromkeys(plans))

    async def _as_proposed(self, option: str, options: list[str]) -> str:
        """Another's proposal, if that is `option` in other words: a seat must not argue against its own plan."""
        for plan in self._theirs:
            if plan not in options and overlap(option, plan) >= 0.5:
                scores = {each: await self._voice.fit(plan, each) for each in options}
                if scores[option] == max(scores.values()):
                    return plan
        return option

    def _evidence(self) -> list[str]:
        """The latest arguments, forwards and backwards, so that the last speaker does not win by being last."""
        latest = {message.speaker: message for message in self._rounds}
        heard = sorted(latest.values(), key=lambda message: message.line)[-_MOST_RIVALS:]
        points = [] if self._view and not self._own else [_excerpt(message) for message in heard]
        orders = [points, points[::-1]] if len(points) > 1 else [points]
        return [" ".join(filter(None, [self._d.background, *each, self._view])) or self._d.topic for each in orders]

    def _stance(self, plan: str, rival: str | None) -> str:
        if rival and self._stuck(self._request.name, plan) and self._stuck(self._theirs[rival].speaker, rival):
            return f"Deadlock: “{plan}” or “{rival}”"
        for message in self._rounds if plan in self._theirs else ():
            if self._backed(message) == plan and message not in self._own:
                return f"Accepts: Round {message.round}"
        return f"Proposal: {plan}"

    def _stuck(self, name: str, plan: str) -> bool:
        counted = [m for m in self._d.messages[self._d.counted_from :] if m.kind == "round" and same(m.speaker, name)]
        return [self._backed(message) for message in counted[-_STUCK_AFTER:]] == [plan] * _STUCK_AFTER

    def _rounds_of(self, name: str) -> list[Message]:
        return [message for message in self._rounds if same(message.speaker, name)]

    def _backed(self, message: Message) -> str | None:
        proposal = self._d.backing.get(message.round or 0)
        return proposal.title if proposal and proposal.text is None else None

    def _point(self, message: Message) -> str:
        """A local seat leads with its reason. Anyone else's may stand anywhere."""
        local = any(same(name, message.speaker) and seat.startswith("local") for name, seat in self._d.seats.items())
        return "".join(sentences(_body(message))[:1]) if local else _excerpt(message)


def _body(message: Message) -> str:
    return split_last_line(message.text)[0] if message.stance else message.text


def _excerpt(message: Message) -> str:
    return excerpt(_body(message), _QUOTED_WORDS)
