"""Runs a roundtable: motion, statements, reviews, verdict. Each finished message is appended at once."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path

from ..discussion import rules as discussion_rules
from ..discussion.snapshot import Snapshot
from ..drivers.function import Speak
from ..errors import InputError, Refused
from ..events import Event
from ..format import names
from ..format.model import without_fingerprint
from ..format.settings import LATEST_FORMAT, Settings
from ..format.writer import now
from ..runner.advice import command
from ..runner.choosing import Person, choose_seats
from ..runner.files import choose_store
from ..runner.live_file import LiveFile, blocking
from ..runner.options import Options
from ..runner.sandbox import require_event_loop
from ..runner.seats import Agents, Seat, record_of, resolve
from ..runner.shared import Shared
from ..runner.speaker import Speaker
from ..storage import Store
from . import rules
from .agenda import Agenda, checked_options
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
    agenda = Agenda.of(motion, agents, chair, seats, audience=table, exact=exact, quick=quick)
    checked = checked_options(**options)
    require_event_loop()
    choose = partial(choose_store, file, remote, topic=agenda.motion, kinds=("roundtable",), notice=checked.notice)
    with await asyncio.to_thread(choose) as store:  # it may have to wait for a remote
        return await convene(store, *await settled(store, agenda, checked))


run_roundtable = blocking(arun_roundtable)


async def settled(
    store: Store, agenda: Agenda, options: Options, person: Person | None = None
) -> tuple[Agenda, Options]:
    """With the saved set-ups taken in, and with the agents that are found if none is named or on record."""
    d = await asyncio.to_thread(store.read)
    needed = bool(agenda.motion) and not d.seats and not agenda.chair
    agents, options = await choose_seats(list(agenda.agents), options, needed=needed, person=person, roundtable=True)
    return replace(agenda, agents=agents), options


async def convene(store: Store, agenda: Agenda, options: Options) -> Roundtable:
    """Make the calls that the file still lacks."""
    d = await asyncio.to_thread(store.read)  # the first read may have to wait for a remote
    _check_file(store, d, agenda)
    if d.over:
        return Roundtable.of(LiveFile(store, options.emit).discussion)
    shared = Shared(store, options)
    agenda = agenda.resolved()  # a mistyped driver leaves nothing behind
    release = await asyncio.to_thread(store.hold, CHAIR, insist=True)
    if release is None:
        raise Refused(f"Another process is running {store.name}. To follow it: {command(store, 'watch')}")
    try:
        return await _Sitting(LiveFile(store, shared.emit), agenda, shared).run()
    finally:
        release()


def _check_file(store: Store, d: Snapshot, agenda: Agenda) -> None:
    if d.topic and d.kind != "roundtable":
        raise InputError(f"{store.name} is a discussion, not a roundtable. Name another --file.")
    if agenda.motion and not d.is_unstarted and not discussion_rules.same_topic(d, agenda.motion):
        raise InputError(
            f"{store.name} is about {d.topic!r}. Leave out the motion to resume it, or name another --file."
        )
    if not (agenda.motion or d.topic):
        raise InputError('Give the motion, as in: agent-discussion roundtable "We should move the queue to Postgres"')


class _Sitting:
    """One run of one roundtable, from whichever stage its file has reached."""

    def __init__(self, file: LiveFile, agenda: Agenda, shared: Shared) -> None:
        self._file, self._agenda, self._shared = file, agenda, shared
        d, table = file.discussion, self._table
        self._exact = agenda.exact or d.settings.exact
        # Once one seat has reviewed, all must.
        self._quick = table.quick or (agenda.quick and not any(seat.review for seat in table.seats))
        self._words = shared.options.words or (rules.words_allowed(d) if table.seats else rules.DEFAULT_WORDS)
        self._chairing_agent = agenda.chair or next(iter(agenda.agents), None)
        self._chair = self._seat(CHAIR, self._chairing_agent)

    @property
    def _table(self) -> Roundtable:
        return Roundtable.of(self._file.discussion)

    async def run(self) -> Roundtable:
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
        return self._table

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
        changes = self._shared.access.changed_inputs
        if changes and self._table.messages:
            raise InputError(
                "All at a roundtable must argue from the same evidence, and since this one began: "
                f"{'; '.join(changes)}. Resume it with the same --context and files, or name another --file."
            )

    def _check_efforts(self, briefs: dict[str, str]) -> None:
        known = list(dict.fromkeys([CHAIR, *briefs, *(agent.name for agent in self._agenda.named_agents)]))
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
        if self._agenda.agents:
            return [self._seat(name, agent) for name, agent in zip(everyone, cycle(self._agenda.agents))]
        agent = None if self._table.seats else self._chairing_agent or self._chair
        return [self._seat(name, agent) for name in everyone]

    def _seat(self, name: str, agent: Seat | None) -> Seat:
        if agent:
            self._pass_effort_on(agent.name, name)
            return replace(agent, name=name)
        record = record_of(self._file.discussion, name)
        if record is None:
            raise InputError("No driver is on record here. Name one, such as: --agent claude")
        return resolve(Seat(name), record)

    def _pass_effort_on(self, agent: str, seat: str) -> None:
        """`--effort codex=high` holds for each seat that codex speaks for, unless that seat has its own."""
        options = self._shared.options
        given_for = names.find(agent, options.efforts)
        if given_for and not names.find(seat, options.efforts):
            efforts = options.efforts | {seat: options.efforts[given_for]}
            self._shared.options = options.model_copy(update={"efforts": efforts})

    def _drafter(self, seat: Seat, *, tools: bool) -> TableDrafter:
        return TableDrafter(Speaker(seat, self._shared, tools=tools), self._shared, self._words)

    # What is written

    def _settings(self, seats: Sequence[Seat] = ()) -> Settings:
        # A seat that has said all it will keeps the driver that said it.
        last_label = STATEMENT if self._quick else REVIEW
        finished = [seat.name for seat in self._table.seats if seat.has_written(last_label)]
        speaking = [seat for seat in (self._chair, *seats) if seat.name not in finished]
        efforts = {seat.name: self._shared.effort_of(seat.name) for seat in speaking}
        settings = Settings(
            format=max(LATEST_FORMAT, self._file.discussion.settings.format),
            seats={seat.name: seat.record for seat in speaking},
            efforts={name: level for name, level in efforts.items() if level},
            words=self._words,
            quick=self._quick,
        )
        return settings.merged(self._shared.to_record())

    async def _record(self, settings: Settings) -> None:
        await self._file.append(partial(rules.record, wanted=settings))

    async def _open(self, chair: TableDrafter, briefs: dict[str, str]) -> None:
        question = self._agenda.motion or self._file.discussion.topic
        motion = None
        if self._chair_is_asked_first:
            motion, composed = await chair.motion(question, exact=self._exact, audience=self._agenda.audience)
            briefs = composed or briefs
        # The file begins only now, so a question that was turned away leaves none.
        settings = self._settings().merged(Settings(exact=self._exact))
        await self._file.append(lambda d: rules.start(d, question, now(), settings))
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
