"""Turns the discussion into a request for one seat, and its reply into a draft."""

from functools import cache, partial
from typing import NamedTuple

from ..discussion import order, prompts, quoting, read_back, replies, sight
from ..discussion.read_back import Draft, NewWords, Unheard
from ..discussion.replies import Parts
from ..discussion.snapshot import Snapshot
from ..drivers.base import Request
from ..format.model import Message
from ..format.names import fold
from ..format.stance import split_last_line
from ..project import citations
from .seats import Seat
from .shared import Shared
from .speaker import SeatFailed, Speaker, asked_again

MOST_READ_BACKS = 4
"""For one draft. Each answer may name something else, which has to be confirmed in its turn."""
CONVERSATION_CHARACTERS = 300_000
"""A program that has been sent this much starts again from the file, so that its context stays bounded."""


class AcceptsUnseenRound(Exception):
    """A draft that was written side by side accepts a Round that it was not shown. It is asked for again, in turn."""


class _Memory(NamedTuple):
    """What a driver that keeps its conversation has been sent since it last started afresh."""

    preamble: str
    messages: int
    last_message: Message | None
    own_latest: int | None
    """The index of the seat's latest message when it was last asked."""
    texts: frozenset[int]
    """The Rounds whose texts it holds."""
    characters: int


class Drafter:
    """Writes the messages of one seat."""

    def __init__(self, seat: Seat, shared: Shared) -> None:
        self.speaker = Speaker(seat, shared)
        self._name, self._shared = seat.name, shared
        self._is_function = seat.speak is not None
        self._memory: _Memory | None = None
        self._latest: tuple[sight.Basis, Request] | None = None
        """The basis of the last draft that the driver wrote, and what it was asked."""

    def question(self, draft: Draft, d: Snapshot) -> str | None:
        """What must be read back before the draft is posted."""
        driver = self.speaker.driver
        if not driver.is_model or driver.states_stance_deliberately or order.owes_intro(d, self._name):
            return None
        return read_back.question(draft, d, self._name)

    async def write(self, d: Snapshot, seen: int) -> Draft:
        """A draft that answers the first `seen` messages."""
        request, memory = self._request(d, seen)
        draft = await self._draft(request, d, seen)
        self._memory = memory._replace(characters=memory.characters + len(draft.message))
        self._latest = draft.basis, request
        return draft

    async def confirm(self, draft: Draft, d: Snapshot, question: str) -> Draft:
        """The draft as its read-back leaves it."""
        request, remembers = self._request_behind(draft, d)
        outcome = await self._read_back(draft, d, question, request, remembers)
        self._latest = draft.basis, request
        if isinstance(outcome, Draft):
            return outcome._replace(read_backs=draft.read_backs + 1)
        if isinstance(outcome, NewWords):
            fault = prompts.new_words(outcome.answer)
            again = asked_again(request, _as_written(draft), fault, prompts.sent_back(fault))
            return (await self._draft(again, d, draft.seen))._replace(redrafts=draft.redrafts + 1)
        if isinstance(outcome, Unheard) and self._is_stuck(draft, d):
            advice = f"If that is meant as its message, have it end with the line `{replies.UNDECIDED}`."
            raise SeatFailed(self._name, f"whatever it is asked, it only says: {draft.message[:1000]}\n{advice}")
        self._shared.notice(f"{self._name} gave no clear stance when asked for it, so its Round counts as undecided.")
        return draft._replace(allow_stance=False)

    async def _read_back(
        self, draft: Draft, d: Snapshot, question: str, request: Request, remembers: bool
    ) -> Draft | NewWords | Unheard | None:
        if draft.read_backs >= MOST_READ_BACKS:
            return None
        answers: list[str] = []

        def understand(answer: str) -> Draft | NewWords | Unheard | None:
            answers.append(answer)
            return read_back.understand(answer, draft, d, self._name)

        label, written = self._label(request), _as_written(draft)
        outcome = await self.speaker.read_back(request, label, written, question, understand, remembers=remembers)
        prose, line = split_last_line(answers[-1])
        if outcome is None and prose and replies.clear_stance(answers[-1]) and not draft.redrafts:
            return NewWords(line)  # it has twice had more to say than its line, which may be a condition
        return outcome

    def _is_stuck(self, draft: Draft, d: Snapshot) -> bool:
        """Whether it seems to be a program that prints an error and exits 0, which must not end in a deadlock."""
        said_before = d.messages[d.last_spoke[fold(self._name)]].text
        is_last_round = sight.coming_round(d, self._name) >= d.limit
        # A function can raise instead.
        return not self._is_function and (replies.are_alike(draft.message, said_before) or is_last_round)

    def _request_behind(self, draft: Draft, d: Snapshot) -> tuple[Request, bool]:
        """What the draft answers, and whether the driver remembers that. After a restart it does not."""
        if self._latest and self._latest[0] == draft.basis:
            return self._latest[1], True
        self._memory = None
        return self._request(d, draft.seen)[0], False

    def _label(self, request: Request) -> str:
        return "Intro" if request.kind == "intro" else f"Round {request.round}"

    def _shown(self, d: Snapshot, seen: int) -> Snapshot:
        sees_everything = seen >= len(d.messages) and not order.owes_intro(d, self._name)
        return d if sees_everything else sight.seen_by(d, self._name)

    async def _draft(self, request: Request, d: Snapshot, seen: int) -> Draft:
        shown, is_intro = self._shown(d, seen), request.kind == "intro"
        take_apart = cache(Parts if is_intro else partial(replies.take_apart, seen=shown))
        title_was_sent_back = False

        def find_fault(reply: str) -> str | None:
            nonlocal title_was_sent_back
            parts = take_apart(reply)
            self._check_acceptance(parts, shown, request)
            fault = self._disqualifying_fault(parts, shown, is_intro) or self._secret_fault(parts)
            if fault or not self.speaker.driver.is_model:
                return fault
            if not (is_intro or title_was_sent_back) and (fault := replies.title_fault(parts)):
                title_was_sent_back = True
            return fault or replies.length_fault(parts, shown)

        def own_words(reply: str) -> str:
            return f"{take_apart(reply).message}\n{take_apart(reply).new_words}"

        drafted = await self.speaker.draft(request, self._label(request), find_fault, own_words)
        parts = take_apart(drafted.text)
        disqualified = self._disqualifying_fault(parts, shown, is_intro)
        if disqualified and not is_intro:
            self._shared.notice(f"{self._name}'s Round counts as undecided. {disqualified}")
        return Draft(
            basis=sight.basis(d, self._name, seen),
            seen=seen,
            fresh_starts=len(d.fresh_starts),
            message=_flagged(parts, drafted.missing_citations),
            proposed_text=None if disqualified else parts.proposed_text,
            revises=None if disqualified else parts.revises,
            allow_stance=not disqualified,
        )

    def _check_acceptance(self, parts: Parts, shown: Snapshot, request: Request) -> None:
        stance = replies.clear_stance(parts.message)
        if stance and stance.round is not None and shown.round < stance.round < request.round:
            raise AcceptsUnseenRound

    def _disqualifying_fault(self, parts: Parts, shown: Snapshot, is_intro: bool) -> str | None:
        fault = parts.fault or replies.speaks_for_another(parts.message, shown, self._name)
        if fault or is_intro:
            return fault
        if not self.speaker.driver.is_model and (unclear := replies.unclear_line(parts.message, shown)):
            return unclear  # a person is not read back, and is told at once instead
        return replies.stance_fault(parts, shown)

    def _secret_fault(self, parts: Parts) -> str | None:
        """A mask would change the words that others are to back, so the seat is asked to choose other words."""
        stance = replies.clear_stance(parts.message)
        words = f"{stance.text if stance else ''}\n{parts.new_words}"
        if words.strip() and self._shared.masks.apply(words) != words:
            return "Its proposal holds a secret value, such as a key or a password. Name where that is kept instead."
        return None

    def _request(self, d: Snapshot, seen: int) -> tuple[Request, _Memory]:
        name, driver, briefing = self._name, self.speaker.driver, self._shared.access.briefing
        shown, is_intro = self._shown(d, seen), order.owes_intro(d, name)
        preamble = prompts.preamble(d, name, reads=driver.reads, briefing=briefing.text)
        task = prompts.task(shown, d, name)
        followup, memory = self._followup(d, shown, preamble, task)

        def compose() -> str:
            # A chat model may turn out to have no tools, so this asks the driver again.
            beginning = prompts.preamble(d, name, reads=driver.reads, briefing=briefing.text)
            return quoting.joined(beginning, quoting.transcript(shown), quoting.texts_on_the_table(shown), task)

        request = Request(
            name=name,
            kind="intro" if is_intro else "round",
            round=0 if is_intro else sight.coming_round(d, name),
            file=self._shared.store.path,
            compose=compose,
            followup=followup,
            stable_length=len(preamble),
            discussion=shown.plain,
            place_among_alike=None if is_intro else prompts.place_among_alike(d, name),
            perspective=None if is_intro else d.settings.perspective(name),
            context=briefing.context,
        )
        return request, memory

    def _followup(self, d: Snapshot, shown: Snapshot, preamble: str, task: str) -> tuple[str | None, _Memory]:
        """What is new to a driver that keeps its conversation, and what it will then have been sent."""
        own_latest = d.last_spoke.get(fold(self._name))
        # An Intro is shown only some of the messages, so the first Round is sent all of them.
        count = 0 if own_latest is None else len(shown.messages)
        texts = frozenset(proposal.round for proposal in quoting.on_the_table(shown))
        fresh = _Memory(preamble, count, shown.messages[count - 1] if count else None, own_latest, texts, 0)
        memory = self._memory
        if memory is None or not _can_go_on(memory, shown, preamble):
            return None, fresh
        followup = quoting.joined(
            "Your last draft was overtaken, and was not posted." if memory.own_latest == own_latest else "",
            quoting.transcript(shown, memory.messages, leave_out=self._name),
            quoting.texts_on_the_table(shown, memory.texts),
            task,
        )
        return followup, fresh._replace(texts=memory.texts | texts, characters=memory.characters + len(followup))


def _can_go_on(memory: _Memory, shown: Snapshot, preamble: str) -> bool:
    last_sent = shown.messages[memory.messages - 1 : memory.messages]
    is_unedited = memory.last_message is None or last_sent == (memory.last_message,)
    return is_unedited and memory.preamble == preamble and memory.characters < CONVERSATION_CHARACTERS


def _flagged(parts: Parts, missing: list[str]) -> str:
    """The message, with its missing citations flagged. A text keeps its exact words, so its flags go here too."""
    if not missing:
        return parts.message
    only_in_text = [cited for cited in missing if cited not in parts.message]
    mention = f"The text cites: {', '.join(only_in_text)}\n\n" if only_in_text else ""
    return citations.marked(mention + parts.message, missing)


def _as_written(draft: Draft) -> str:
    """The draft as a seat that remembers nothing is reminded of it."""
    if draft.proposed_text is None:
        return draft.message
    return f"<proposal>\n{draft.proposed_text}\n</proposal>\n\n{draft.message}"
