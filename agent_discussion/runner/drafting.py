"""Turns the discussion into a request for one seat, and its reply into a draft."""

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from ..discussion import order, prompts, quoting, replies, sight
from ..discussion.read_back import Draft, DraftState, Heard, ReadBack
from ..discussion.replies import Parts
from ..discussion.snapshot import Snapshot
from ..drivers.base import Request
from ..format.model import Message
from ..format.names import fold
from ..project import citations
from ..project.masks import Masks
from .seats import Seat
from .shared import Shared
from .speaker import SeatFailed, Speaker, asked_again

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


class _Checks:
    """Judges each try at one message."""

    def __init__(self, request: Request, shown: Snapshot, is_model: bool, masks: Masks) -> None:
        self._request, self._shown, self._is_model, self._masks = request, shown, is_model, masks
        self._is_intro = request.kind == "intro"
        self.is_answer = self._is_intro and shown.settings.asked
        """A question costs one call for each seat, so its answer is taken as it comes."""
        self.take_apart = cache(Parts if self._is_intro else partial(replies.take_apart, seen=shown))
        self.disqualifying_fault: str | None = None
        """Why the latest try can back nothing, even if it is the last."""
        self._asked_about_cut = self._asked_about_title = False

    def own_words(self, reply: str) -> str:
        return f"{self.take_apart(reply).message}\n{self.take_apart(reply).new_words}"

    def fault(self, reply: str) -> str | None:
        """Why it goes back."""
        if self.is_answer:
            return None
        parts = self.take_apart(reply)
        stance = replies.clear_stance(parts.message)
        if stance and stance.round is not None and self._shown.round < stance.round < self._request.round:
            raise AcceptsUnseenRound
        self.disqualifying_fault = self._fault_of_form(parts) or self._unconfirmed_cut(parts)
        if self.disqualifying_fault or not self._is_model:
            return self.disqualifying_fault
        return self._long_title(parts) or replies.length_fault(parts, self._shown)

    def _fault_of_form(self, parts: Parts) -> str | None:
        fault = parts.fault or replies.speaks_for_another(parts.message, self._shown, self._request.name)
        if fault or self._is_intro:
            return fault
        if not self._is_model and (unclear := replies.unclear_line(parts.message, self._shown)):
            return unclear  # a person is not read back, and is told at once instead
        return replies.secret_fault(parts, self._masks.apply_known) or replies.stance_fault(parts, self._shown)

    def _unconfirmed_cut(self, parts: Parts) -> str | None:
        if self._asked_about_cut or not self._is_model:
            return None
        fault = replies.cut_fault(parts, self._shown)
        self._asked_about_cut = fault is not None
        return fault

    def _long_title(self, parts: Parts) -> str | None:
        if self._asked_about_title or self._is_intro:
            return None
        fault = replies.title_fault(parts)
        self._asked_about_title = fault is not None
        return fault


class Drafter:
    """Writes the messages of one seat."""

    def __init__(self, seat: Seat, shared: Shared) -> None:
        self.speaker = Speaker(seat, shared)
        self._name, self._shared = seat.name, shared
        self._is_function = seat.speak is not None
        self._memory: _Memory | None = None
        self._latest: tuple[sight.Basis, Request] | None = None
        """The basis of the last draft that the driver wrote, and what it was asked."""

    def is_ready(self, draft: Draft, d: Snapshot) -> bool:
        """Whether nothing must be read back before the draft is posted."""
        driver = self.speaker.driver
        if not driver.is_model or driver.states_stance_deliberately or order.owes_intro(d, self._name):
            return True
        return ReadBack(draft, d, self._name).state is DraftState.READY

    async def write(self, d: Snapshot, seen: int) -> Draft:
        """A draft that answers the first `seen` messages."""
        request, memory = self._request(d, seen)
        draft = await self._draft(request, d, seen)
        self._memory = memory._replace(characters=memory.characters + len(draft.message))
        self._latest = draft.basis, request
        return draft

    async def read_back(self, draft: Draft, d: Snapshot) -> Draft:
        """The next step of a draft that is not ready."""
        request, remembers = self._request_behind(draft, d)
        if draft.to_rewrite:
            again = asked_again(request, _as_written(draft), draft.to_rewrite)
            rewritten = await self._draft(again if remembers else replace(again, followup=None), d, draft.seen)
            self._latest = draft.basis, request
            return rewritten._replace(is_rewritten=True)
        read_back = ReadBack(draft, d, self._name)
        reminder = prompts.reminder(d, self._name, draft.message, has_text=draft.proposed_text is not None)
        answer = await self.speaker.ask(
            request, self._label(request), reminder, read_back.question, remembers=remembers
        )
        heard = read_back.heard(answer, repeating_confirms=self.speaker.driver.confirms_by_repeating)
        if heard is Heard.REPEATS_NO_STANCE and self._is_stuck(draft, d):
            advice = f"If that is meant as its message, have it end with the line `{replies.UNDECIDED}`."
            raise SeatFailed(self._name, f"whatever it is asked, it only says: {draft.message[:1000]}\n{advice}")
        draft = read_back.after(heard, answer)
        if not draft.allow_stance:
            self._shared.notice(
                f"{self._name} gave no clear stance when asked for it, so its Round counts as undecided."
            )
        return draft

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
        checks = _Checks(request, self._shown(d, seen), self.speaker.driver.is_model, self._shared.masks)
        drafted = await self.speaker.draft(
            request, self._label(request), checks.fault, checks.own_words, repairs_citations=not checks.is_answer
        )
        parts, disqualified = checks.take_apart(drafted.text), checks.disqualifying_fault
        if disqualified and request.kind != "intro":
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

    def _request(self, d: Snapshot, seen: int) -> tuple[Request, _Memory]:
        name, driver, briefing = self._name, self.speaker.driver, self._shared.access.briefing
        shown, is_intro = self._shown(d, seen), order.owes_intro(d, name)
        may_run = driver.setup.gate.may_run
        preamble = prompts.preamble(d, name, reads=driver.reads, may_run=may_run, briefing=briefing.text)
        task = prompts.task(shown, d, name)
        followup, memory = self._followup(d, shown, preamble, task)

        def compose() -> str:
            # A chat model may turn out to have no tools, so this asks the driver again.
            beginning = prompts.preamble(d, name, reads=driver.reads, may_run=may_run, briefing=briefing.text)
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
