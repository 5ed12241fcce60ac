"""Runs a roundtable: motion, statements, reviews, verdict. Each finished message is appended at once."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import Path

from ..discussion.snapshot import Snapshot
from ..drivers.function import Speak
from ..errors import InputError, Refused
from ..events import Event
from ..format import names
from ..format.model import without_fingerprint
from ..format.settings import LATEST_FORMAT, Settings
from ..format.writer import now
from ..options import Options
from ..runner.advice import command
from ..runner.choosing import Person
from ..runner.live_file import LiveFile, blocking
from ..runner.run import Run, settle, to_the_end
from ..runner.seats import Agents, Seat, record_of, resolve
from ..runner.shared import Shared
from ..runner.speaker import Speaker
from ..runner.start import Asked, changes_meanwhile
from ..storage import Store
from . import rules
from .agenda import Agenda, asked_of_a_table
from .drafting import TableDrafter
from .history import CHAIR, REVIEW, STATEMENT, Roundtable, TableSeat


async def arun_roundtable(
    file: str | Path | None = None,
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
    agenda = Agenda.of(seats, audience=table, exact=exact, quick=quick)
    asked = asked_of_a_table(Options.checked(**options), agents, chair, motion, file, remote)
    _, d = await to_the_end(asked, partial(begin_roundtable, agenda))
    return Roundtable.of(d)


run_roundtable = blocking(arun_roundtable)


async def begin_roundtable(
    agenda: Agenda, asked: Asked, held: contextlib.ExitStack, person: Person | None = None, store: Store | None = None
) -> Run:
    """Settle everything as for a discussion, and hold the chair until `held` closes. Nothing is written yet."""
    asked = replace(asked, agenda=agenda.fingerprint)
    asked, prepared, agents = await settle(asked, held, person, store)
    store, options, access = prepared.store, prepared.resolved.options, prepared.access
    if access is None:
        return Run(store, options)
    # A mistyped driver leaves nothing behind.
    asked = replace(asked, seats=[resolve(agent) for agent in agents], chair=asked.chair and resolve(asked.chair))
    release = await asyncio.to_thread(store.hold, CHAIR, insist=True)
    if release is None:
        raise Refused(f"Another process is running {store.name}. To follow it: {command(store, 'watch')}")
    held.callback(release)
    shared = Shared(store, options, access)
    return _TableRun(store, options, asked.topic, _named_agents(asked), agenda=agenda, asked=asked, shared=shared)


def _named_agents(asked: Asked) -> list[Seat]:
    return [*asked.seats, asked.chair] if asked.chair else list(asked.seats)


@dataclass(frozen=True, kw_only=True)
class _TableRun(Run):
    """Makes the calls that the file still lacks."""

    agenda: Agenda
    asked: Asked
    shared: Shared

    async def take_part(self, *, reports_silence: bool = True) -> Snapshot:
        await _Sitting(LiveFile(self.store, self.shared.emit), self.agenda, self.asked, self.shared).run()
        if changes := await asyncio.to_thread(changes_meanwhile, self.options, self.store):
            self.shared.notice(f"Since the seats began, {'; '.join(changes)}. The verdict does not speak for that.")
        return self.store.read()


class _Sitting:
    """One run of one roundtable, from whichever stage its file has reached."""

    def __init__(self, file: LiveFile, agenda: Agenda, asked: Asked, shared: Shared) -> None:
        self._file, self._agenda, self._asked, self._shared = file, agenda, asked, shared
        d, table = file.discussion, self._table
        self._exact = agenda.exact or d.settings.exact
        # Once one seat has reviewed, all must.
        self._quick = table.quick or (agenda.quick and not any(seat.review for seat in table.seats))
        self._words = shared.options.words or (rules.words_allowed(d) if table.seats else rules.DEFAULT_WORDS)
        self._chairing_agent = asked.chair or next(iter(asked.seats), None)
        self._chair = self._seat(CHAIR, self._chairing_agent)

    @property
    def _table(self) -> Roundtable:
        return Roundtable.of(self._file.discussion)

    async def run(self) -> None:
        briefs = self._briefs()
        self._check_evidence()
        self._check_efforts(briefs)
        self._announce_calls(len(briefs))
        frames = self._table.stage == "motion"
        chair = self._drafter(self._chair, tools=frames and not self._exact)
        async with contextlib.AsyncExitStack() as drivers:
            await drivers.enter_async_context(chair.speaker.driver)
            if frames:
                await self._open(chair, briefs)
            seats = self._spread([seat.name for seat in self._table.seats])
            drafters = {seat.name: self._drafter(seat, tools=False) for seat in seats}
            await self._record(self._settings(seats))
            for seat in seats:
                self._shared.emit(Event("seated", seat.name, without_fingerprint(seat.record)))
            if self._table.stage != "verdict":
                await asyncio.gather(*(drivers.enter_async_context(one.speaker.driver) for one in drafters.values()))
            if self._table.stage == "statements":
                await self._hear(drafters, STATEMENT)
            if self._table.stage == "reviews":
                if not all(seat.lettering for seat in self._table.seats):
                    await self._record(Settings(letterings=rules.letterings(self._table)))
                await self._hear(drafters, REVIEW)
            if self._table.stage == "verdict":
                synthesis, outcome = await chair.verdict(self._table)
                await self._file.append(lambda d: rules.conclude(d, synthesis, outcome))

    # Before any call

    def _briefs(self) -> dict[str, str]:
        """Each seat's name and brief. Empty if the chair is yet to compose the table."""
        seated = {seat.name: seat.brief for seat in self._table.seats}
        if not seated:
            return {} if self._agenda.audience else rules.compose(self._agenda.seats or list(rules.ROLES))
        if self._agenda.seats:
            given = rules.given_briefs(self._agenda.seats)
            if {name: self._shared.masks.apply(brief) or seated.get(name) for name, brief in given.items()} != seated:
                raise InputError(
                    f"This table already seats {', '.join(seated)}. Leave out --seat, or name another --file."
                )
        return seated

    def _check_evidence(self) -> None:
        changes = self._shared.access.subject.changed_inputs(self._file.discussion.settings)
        if changes and self._table.messages:
            raise InputError(
                "All at a roundtable must argue from the same evidence, and since this one began: "
                f"{'; '.join(changes)}. Resume it with the same --context and files, or name another --file."
            )

    def _check_efforts(self, briefs: dict[str, str]) -> None:
        known = list(dict.fromkeys([CHAIR, *briefs, *(agent.name for agent in _named_agents(self._asked))]))
        for name in self._shared.options.efforts:
            if not names.find(name, known):
                raise InputError(f"--effort names {name!r}, who is not one of: {', '.join(known)}.")

    def _announce_calls(self, size: int) -> None:
        table = self._table
        each = 1 if self._quick else 2
        made = sum(seat.has_written(label) for seat in table.seats for label in (STATEMENT, REVIEW))
        by_seats = f"{rules.FEWEST_SEATS * each} to {rules.MOST_SEATS * each}"
        if size:
            by_seats = str(max(0, size * each - made))
        by_chair = 2 if table.stage == "motion" and self._chair_is_asked_first else 1
        self._shared.notice(
            f"This takes {by_seats} calls of the seats and {by_chair} of the chair, repairs and read-backs aside."
        )

    @property
    def _chair_is_asked_first(self) -> bool:
        return bool(self._agenda.audience) or not self._exact

    # Who speaks through which driver

    def _spread(self, everyone: Sequence[str]) -> list[Seat]:
        """The seats take the agents in turn. With no agents, each has its driver on record, or else the chair's."""
        if self._asked.seats:
            return [self._seat(name, agent) for name, agent in zip(everyone, cycle(self._asked.seats))]
        agent = None if self._table.seats else self._chairing_agent or self._chair
        return [self._seat(name, agent) for name in everyone]

    def _seat(self, name: str, agent: Seat | None) -> Seat:
        if agent:
            # `--effort codex=high` holds for each seat that codex speaks for, unless that seat has its own.
            efforts = self._shared.options.efforts
            given_for = names.find(name, efforts) or names.find(agent.name, efforts)
            return replace(agent, name=name, effort=given_for and efforts[given_for])
        record = record_of(self._file.discussion, name)
        if record is None:
            raise InputError("No driver is on record here. Name one, such as: --agent claude")
        return resolve(Seat(name), record)

    def _drafter(self, seat: Seat, *, tools: bool) -> TableDrafter:
        return TableDrafter(Speaker(seat, self._shared, tools=tools), self._shared, self._words)

    # What is written

    def _settings(self, seats: Sequence[Seat] = ()) -> Settings:
        # A seat that has said all it will keeps the driver that said it.
        last_label = STATEMENT if self._quick else REVIEW
        finished = [seat.name for seat in self._table.seats if seat.has_written(last_label)]
        speaking = [seat for seat in (self._chair, *seats) if seat.name not in finished]
        efforts = {seat.name: seat.effort or self._shared.effort_of(seat.name) for seat in speaking}
        settings = Settings(
            format=max(LATEST_FORMAT, self._file.discussion.settings.format),
            seats={seat.name: seat.record for seat in speaking},
            efforts={name: level for name, level in efforts.items() if level},
            words=self._words,
            quick=self._quick,
        )
        return settings.merged(self._shared.to_record(self._file.discussion.settings))

    async def _record(self, settings: Settings) -> None:
        await self._file.append(partial(rules.record, wanted=settings))

    async def _open(self, chair: TableDrafter, briefs: dict[str, str]) -> None:
        question = self._asked.topic or self._file.discussion.topic
        motion = None
        if self._chair_is_asked_first:
            motion, composed = await chair.motion(question, exact=self._exact, audience=self._agenda.audience)
            briefs = composed or briefs
        # The file begins only now, so a question that was turned away leaves none.
        settings = self._settings().merged(Settings(exact=self._exact, agenda=self._asked.agenda))
        await self._file.append(lambda d: rules.start(d, question, now(), settings))
        self._shared.access.save_piped()
        briefs = {name: self._shared.masks.apply(brief) for name, brief in briefs.items()}
        drivers = {seat.name: seat.record for seat in self._spread(list(briefs))}
        await self._file.append(lambda d: rules.open_table(d, motion, briefs, drivers))

    async def _hear(self, drafters: dict[str, TableDrafter], label: str) -> None:
        """Every Statement or Review that is still owed, side by side."""
        table = self._table

        async def hear(seat: TableSeat) -> None:
            drafter = drafters[seat.name]
            write = drafter.statement if label == STATEMENT else drafter.review
            text = await write(table, seat)
            await self._file.append(lambda d: rules.post(d, seat.name, label, text))

        owing = [seat for seat in table.seats if not seat.has_written(label)]
        # One seat's failure does not cancel the others: their calls are paid for, and are saved as they finish.
        for failure in await asyncio.gather(*map(hear, owing), return_exceptions=True):
            if failure:
                raise failure
