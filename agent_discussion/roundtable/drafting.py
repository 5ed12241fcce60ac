"""Gets each kind of message out of a speaker: what is sent back, and which line is read back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ..discussion.prompts import ONLY_THE_LINE
from ..discussion.quoting import joined
from ..discussion.replies import too_long
from ..drivers.base import Case, Request, Statement
from ..errors import InputError
from ..runner.shared import Shared
from ..runner.speaker import SeatFailed, Speaker
from . import framing, prompts, replies, rules
from .framing import Framing
from .history import MOTION, REVIEW, STATEMENT, VERDICT, Roundtable, TableSeat
from .replies import OUTCOME, POSITION, REVIEW_POSITION, DecidingLine, Outcome

T = TypeVar("T")
_ROUND_OF = {MOTION: 0, STATEMENT: 1, REVIEW: 2, VERDICT: 3}


class Framed(NamedTuple):
    """What came of the chair's first call."""

    message: str | None
    """The motion and the evidence. None if the user's own are used."""
    briefs: dict[str, str]
    """The seats that the chair composed, if it was asked to."""


@dataclass(frozen=True)
class TableDrafter:
    """One speaker, who is the chair or a seat."""

    speaker: Speaker
    shared: Shared
    words: int

    async def motion(self, question: str, *, exact: bool, audience: str | None) -> Framed:
        def compose() -> str:  # a driver may learn only at its first call that it has no tools
            return prompts.frame(
                question, self._briefing, reads=self.speaker.driver.reads, exact=exact, audience=audience
            )

        request = self._request(MOTION, compose)
        find_fault = partial(framing.fault, exact=exact, composes_table=bool(audience))
        drafted = await self.speaker.draft(request, MOTION, find_fault)
        if drafted.fault:
            raise self._unusable(MOTION, drafted.fault)
        reply = drafted.marked
        meant = await self._framing_meant(request, reply)
        if meant.missing:
            raise InputError(
                f"The chair cannot frame this, so no seat was called. {meant.missing}\nReword it, or add --context."
            )
        if lacking := framing.incompleteness(reply, exact=exact, composes_table=bool(audience)):
            raise self._unusable(MOTION, lacking)
        message = None if exact else joined(meant.motion, framing.evidence(reply))
        return Framed(message, framing.seats_named(reply) if audience else {})

    async def _framing_meant(self, request: Request, reply: str) -> Framing:
        written = Framing.of(reply)
        if not written.is_in_doubt:
            # What is missing may be a list that runs on below its label.
            return written._replace(missing=reply) if written.missing else written
        answer = await self._read_back(request, MOTION, reply, prompts.MOTION_OR_MISSING, framing.answered)
        if answer is None and not written.missing:
            raise self._unusable(MOTION, f"{written.motion!r} is not a sentence that can be supported or opposed.")
        return answer or written

    async def statement(self, table: Roundtable, seat: TableSeat) -> str:
        case = self._case(table, brief=rules.question_in(seat))
        request = self._request(STATEMENT, lambda: prompts.statement(table, seat, self._briefing, self.words), case)

        def find_fault(reply: str) -> str | None:
            return self._fault_of_form(POSITION, reply) or too_long(reply, self.words)

        draft = (await self.speaker.draft(request, STATEMENT, find_fault)).marked
        position = await self._decide(POSITION, request, STATEMENT, draft, prompts.WHICH_POSITION)
        return replies.ending_with(draft, [(POSITION, position)])

    async def review(self, table: Roundtable, seat: TableSeat) -> str:
        request = self._request(REVIEW, lambda: prompts.review(table, seat, self._briefing, self.words))
        others = {name: text for name, text in prompts.shown_to_reviewers(table).items() if name != seat.name}
        ranking = replies.ranking_line(seat.lettering, seat.name)

        def find_fault(reply: str) -> str | None:
            faults = [self._fault_of_form(ranking, reply), too_long(reply, self.words)]
            if REVIEW_POSITION.mentions(reply):
                faults.append(self._fault_of_form(REVIEW_POSITION, reply))
            if not replies.quoted_seat(reply, others):
                faults.append(
                    "It must quote another's statement word for word, three words or more, in quotation marks."
                )
            return " ".join(filter(None, faults)) or None

        draft = (await self.speaker.draft(request, REVIEW, find_fault)).marked
        decided: list[tuple[DecidingLine[Any], Any]] = []
        if REVIEW_POSITION.mentions(draft):  # without one, its statement's position stands
            position = await self._decide(REVIEW_POSITION, request, REVIEW, draft, prompts.WHICH_POSITION)
            decided.append((REVIEW_POSITION, position))
        ranked = await self._decide(ranking, request, REVIEW, draft, prompts.which_ranking(ranking.forms))
        return replies.ending_with(draft, [*decided, (ranking, ranked)])

    async def verdict(self, table: Roundtable) -> tuple[str, Outcome]:
        heard = tuple(Statement(seat.name, seat.position, seat.statement or "") for seat in table.seats)
        case = self._case(table, statements=heard)
        request = self._request(VERDICT, lambda: prompts.verdict(table, self._briefing), case)
        drafts: list[str] = []

        def find_fault(reply: str) -> str | None:
            drafts.append(self.shared.masks.apply_known(reply))
            synthesis = replies.last_synthesis(reply)
            lacking = ", ".join(f"`## {heading}`" for heading in replies.lacking_headings(synthesis))
            return f"It needs text under {lacking}." if lacking else self._fault_of_form(OUTCOME, synthesis)

        drafted = await self.speaker.draft(request, VERDICT, find_fault)
        # A repair can be worse than what it repairs. Every other section can be left out, but not the verdict.
        for reply in (drafted.marked, *reversed(drafts)):
            synthesis = replies.last_synthesis(reply)
            if replies.VERDICT not in replies.lacking_headings(synthesis):
                return synthesis, await self._decide(OUTCOME, request, VERDICT, synthesis, prompts.WHICH_OUTCOME)
        raise self._unusable(VERDICT, drafted.fault or "")

    async def _decide(self, line: DecidingLine[T], request: Request, label: str, draft: str, question: str) -> T:
        """The value of `line`, from the draft if that is certain, and otherwise from asking."""
        value = line.certain(draft)
        if value is None:
            value = await self._read_back(request, label, draft, question, partial(line.answered, draft=draft))
        if value is None:
            raise SeatFailed(
                self.speaker.name,
                f"its {label} has no {line.label} line that can be counted, and nothing is guessed. It ends: "
                f"{draft[-300:]!r}\nThe forms are:\n{line.forms}",
            )
        return value

    async def _read_back(
        self, request: Request, label: str, draft: str, question: str, understand: Callable[[str], T | None]
    ) -> T | None:
        if not self._is_read_back:
            return None
        table = Roundtable.of(self.shared.store.read())
        reminder = prompts.reminder(table, self.speaker.name, label, draft)
        for asking in (question, joined(ONLY_THE_LINE, question)):
            understood = understand(await self.speaker.ask(request, label, reminder, asking))
            if understood is not None:
                return understood
        return None

    def _fault_of_form(self, line: DecidingLine[Any], reply: str) -> str | None:
        """A person is not read back, so they are told to put the line right."""
        if self._is_read_back or line.certain(reply):
            return None
        return f"It must end with one {line.label} line, written as:\n{line.forms}"

    @property
    def _is_read_back(self) -> bool:
        return self.speaker.driver.is_model and not self.speaker.driver.states_stance_deliberately

    @property
    def _briefing(self) -> str:
        return self.shared.access.briefing.text

    def _case(self, table: Roundtable, *, brief: str = "", statements: tuple[Statement, ...] = ()) -> Case:
        evidence = joined(table.evidence, self.shared.access.briefing.context)
        return Case(table.motion or "", evidence, table.quick, brief, statements)

    def _request(self, label: str, compose: Callable[[], str], case: Case | None = None) -> Request:
        return Request(self.speaker.name, label.lower(), _ROUND_OF[label], self.shared.store.path, compose, case=case)

    def _unusable(self, label: str, fault: str) -> SeatFailed:
        return SeatFailed(self.speaker.name, f"its {label} cannot be used. {fault}")
