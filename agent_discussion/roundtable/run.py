"""Runs a roundtable: frame, statements, cross-review, synthesis. Each finished call is appended at once."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import Path

from ..actions.discussion_file import checked_topic, command
from ..discussion import rules
from ..discussion.quoting import joined
from ..drivers.base import Case, Request, Statement
from ..drivers.function import Speak
from ..errors import InputError, Refused
from ..events import Event
from ..format import names
from ..format.model import without_fingerprint
from ..format.settings import Settings
from ..format.writer import now
from ..runner import seats as seating
from ..runner.live_file import LiveFile, blocking
from ..runner.options import Options
from ..runner.seats import Agents, Seat
from ..runner.shared import Shared
from ..runner.speaker import SeatFailed, Speaker
from ..storage import ROUNDTABLE_FILE, Store, open_store
from . import prompts as asking
from . import replies as reading
from . import rules as table
from .history import CHAIR, REVIEW, STATEMENT, Roundtable, TableSeat


@dataclass(frozen=True)
class Agenda:
    motion: str | None = None
    agents: Sequence[Seat] = ()
    chair: Seat | None = None
    seats: Sequence[str] = ()
    audience: str | None = None
    exact: bool = False
    quick: bool = False

    def __post_init__(self) -> None:
        table.check_motion(self.motion or "")
        checked_topic(self.motion)
        if self.seats and self.audience:
            raise InputError("Give --seat or --table, not both.")
        if self.seats:
            table.compose(self.seats)


async def arun_roundtable(
    file: str | Path = ROUNDTABLE_FILE,
    agents: Agents = (),
    *,
    motion: str | None = None,
    chair: str | Speak | None = None,
    seats: Sequence[str] = (),
    table: str | None = None,
    exact: bool = False,
    quick: bool = False,
    remote: str | None = None,
    **options: object,
) -> Roundtable:
    """Start or resume a roundtable. The arguments are the command's flags, and `agents` is as for `run`."""
    chairs = seating.parse([chair] if isinstance(chair, str) else {CHAIR: chair} if chair else [])
    agenda = Agenda(motion, seating.parse(agents), next(iter(chairs), None), seats, table, exact, quick)
    with open_store(file, remote) as store:
        return await convene(store, agenda, Options.checked(**options))


run_roundtable = blocking(arun_roundtable)


async def convene(store: Store, agenda: Agenda, options: Options) -> Roundtable:
    d, motion = store.read(), checked_topic(agenda.motion)
    if d.topic and d.kind != "roundtable":
        raise InputError(f"{store.name} is a discussion, not a roundtable. Name another --file.")
    if motion and not d.is_unstarted and not rules.same_topic(d, motion):
        raise InputError(
            f"{store.name} is about {d.topic!r}. Leave out the motion to resume it, or name another --file."
        )
    if not (motion or d.topic):
        raise InputError('Give the motion, as in: agent-discussion roundtable "We should move the queue to Postgres"')
    if d.over:
        return Roundtable.of(LiveFile(store, options.on_event or (lambda _: None)).discussion)
    conditions = Shared(store, options)
    agents = [seating.resolve(agent) for agent in agenda.agents]
    agenda = replace(
        agenda, motion=motion or d.topic, agents=agents, chair=agenda.chair and seating.resolve(agenda.chair)
    )
    if not (release := store.hold(CHAIR, insist=True)):
        raise Refused(f"Another process is running {store.name}. To follow it: {command(store, 'watch')}")
    try:
        return await _Sitting(LiveFile(store, conditions.emit), agenda, conditions).run()
    finally:
        release()


class _Sitting:
    def __init__(self, room: LiveFile, agenda: Agenda, conditions: Shared) -> None:
        self._room, self._agenda, self._conditions = room, agenda, conditions
        self._exact = agenda.exact or room.discussion.settings.exact

    @property
    def _table(self) -> Roundtable:
        return Roundtable.of(self._room.discussion)

    def _seat(self, name: str, chosen: Seat | None) -> Seat:
        record = seating.record_of(self._room.discussion, name)
        if chosen is None and record is None:
            raise InputError("No driver is on record here. Name one, such as: --agent claude")
        return replace(chosen, name=name) if chosen else seating.resolve(Seat(name), record)

    def _spread(self, everyone: Sequence[str]) -> list[Seat]:
        agents: Sequence[Seat | None] = self._agenda.agents or [None if self._table.seats else self._chair]
        return [self._seat(name, agent) for name, agent in zip(everyone, cycle(agents))]

    async def run(self) -> Roundtable:
        agenda, conditions, room = self._agenda, self._conditions, self._room
        self._chair = self._seat(CHAIR, agenda.chair or next(iter(agenda.agents), None))
        briefs = {seat.name: seat.brief for seat in self._table.seats}
        if briefs and agenda.seats and table.compose(agenda.seats) != briefs:
            raise InputError(f"This table already seats {', '.join(briefs)}. Leave out --seat, or name another --file.")
        briefs = briefs or ({} if agenda.audience else table.compose(agenda.seats or list(reading.ROLES)))
        self._announce(len(briefs))
        chair = Speaker(self._chair, conditions, tools=not self._exact and self._table.stage == "motion")
        async with contextlib.AsyncExitStack() as running:
            await running.enter_async_context(chair.driver)
            if self._table.stage == "motion":
                await self._frame(chair, briefs)
            seats = self._spread([seat.name for seat in self._table.seats])
            await room.append(partial(table.settle, settings=self._settings(seats)))
            speakers = {seat.name: Speaker(seat, conditions, tools=False) for seat in seats}
            for seat in seats:
                conditions.emit(Event("seated", seat.name, without_fingerprint(seat.record)))
            if self._table.stage != "verdict":
                await asyncio.gather(*(running.enter_async_context(speaker.driver) for speaker in speakers.values()))
            await self._hear(speakers, STATEMENT)
            if self._table.stage == "reviews":
                if not all(seat.lettering for seat in self._table.seats):
                    await room.append(partial(table.settle, settings=table.letterings(self._table)))
                await self._hear(speakers, REVIEW)
            if self._table.stage == "verdict":
                prompt = asking.verdict(self._table, self._briefing)
                synthesis = await self._ask(chair, "Verdict", 3, prompt, asking.verdict_fault, case=self._case())
                await room.append(partial(table.conclude, synthesis=synthesis))
        return self._table

    @property
    def _briefing(self) -> str:
        return self._conditions.access.briefing.text

    def _case(self, seat: TableSeat | None = None) -> Case:
        """What `seat` may know, or else the chair."""
        now_, files = self._table, self._conditions.access.briefing.context
        case = Case(now_.motion or "", joined(now_.evidence, files), now_.quick)
        heard = tuple(Statement(each.name, each.position, each.statement or "") for each in now_.seats)
        return replace(case, brief=seat.brief) if seat else replace(case, statements=heard)

    def _announce(self, size: int) -> None:
        now_, rounds = self._table, 1 if self._agenda.quick or self._table.quick else 2
        done = sum((seat.statement is not None) + (seat.review is not None) for seat in now_.seats)
        calls = str(max(0, size * rounds - done)) if size else f"{table.FEWEST * rounds} to {table.MOST * rounds}"
        chair = 1 + (now_.stage == "motion" and (not self._exact or bool(self._agenda.audience)))
        self._conditions.notice(f"This takes {calls} calls of the seats and {chair} of the chair, repairs aside.")

    def _settings(self, seats: Sequence[Seat] = ()) -> Settings:
        quick = self._agenda.quick and not any(seat.review for seat in self._table.seats)
        # A seat that has said all it will keeps the driver that said it.
        done = [
            seat.name for seat in self._table.seats if seat.review or (seat.statement and (quick or self._table.quick))
        ]
        records = {seat.name: seat.record for seat in (self._chair, *seats) if not names.find(seat.name, done)}
        settings = Settings(seats=records).merged(self._conditions.to_record())
        return settings.merged(Settings(quick=True)) if quick else settings

    async def _frame(self, chair: Speaker, briefs: dict[str, str]) -> None:
        question, audience, exact = self._agenda.motion or "", self._agenda.audience, self._exact
        motion = None
        if audience or not exact:
            prompt = asking.frame(question, self._briefing, reads=chair.driver.reads, exact=exact, audience=audience)
            reply = await self._ask(
                chair, "Motion", 0, prompt, partial(asking.frame_fault, exact=exact, audience=audience)
            )
            if lacking := asking.missing(reply):
                raise InputError(
                    f"The chair cannot frame this, so no seat was called. {lacking}\nReword it, or add --context."
                )
            motion, briefs = None if exact else asking.framed(reply), asking.seats_named(reply) if audience else briefs
        # The file begins only now, so a question that was turned away leaves none.
        settings = self._settings().merged(Settings(exact=exact))
        await self._room.append(
            lambda d: rules.start(d, "Roundtable", question, [CHAIR], now(), settings) or table.settle(d, settings)
        )
        briefs = {name: self._conditions.masks.apply(brief) for name, brief in briefs.items()}
        records = {seat.name: seat.record for seat in self._spread(list(briefs))}
        await self._room.append(lambda d: table.seat(d, briefs, records, motion))

    async def _hear(self, speakers: dict[str, Speaker], label: str) -> None:
        sitting, briefing = self._table, self._briefing

        async def hear(seat: TableSeat) -> None:
            speaker = speakers[seat.name]
            if label == STATEMENT:
                prompt = asking.statement(sitting, seat, briefing)
                case = self._case(seat)
                text = await self._ask(speaker, label, 1, prompt, asking.statement_fault, reading.position, case)
            else:
                fault = partial(asking.review_fault, table=sitting, seat=seat)
                text = await self._ask(speaker, label, 2, asking.review(sitting, seat, briefing), fault, usable=bool)
            await self._room.append(lambda d: table.post(d, seat.name, label, text))

        owing = [seat for seat in sitting.seats if (seat.statement if label == STATEMENT else seat.review) is None]
        # One seat's failure does not cancel the others: their calls are paid for, and are saved as they finish.
        for result in await asyncio.gather(*map(hear, owing), return_exceptions=True):
            if result:
                raise result

    async def _ask(
        self,
        speaker: Speaker,
        label: str,
        step: int,
        prompt: str,
        fault: Callable[[str], str | None],
        usable: Callable[[str], object] = lambda _: False,
        case: Case | None = None,
    ) -> str:
        """A reply with no fault, or one that is `usable` in spite of the fault that stays after its repairs."""
        request = Request(speaker.name, label.lower(), step, self._conditions.store.path, lambda: prompt, case=case)
        drafted = await speaker.draft(request, label, fault)
        if drafted.fault and not usable(drafted.text):
            raise SeatFailed(speaker.name, f"its {label} is still unusable after its repairs. {drafted.fault}")
        return drafted.marked
