"""A run: create, join or resume a discussion, and speak for each seat until it ends."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..discussion import order, rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError, StorageError
from ..events import Event, Listener
from ..format import names
from ..format.model import EXTERNAL, Discussion, without_fingerprint
from ..project import piped
from ..storage import Store
from . import choosing, follow_up, sandbox, seats
from .advice import SILENCE, command, silence_report
from .choosing import Person
from .files import choose_store
from .inputs import checked_topic
from .joining import Joining
from .live_file import LiveFile, blocking, together
from .loop import SeatGroup
from .options import Options
from .seats import Agents, Seat
from .shared import Shared
from .speaker import SeatFailed


async def arun(
    file: str | Path | None = None,
    agents: Agents = (),
    *,
    topic: str | None = None,
    remote: str | None = None,
    **options: Any,
) -> Discussion:
    """Hold `agents` as seats until the discussion is over, or all of them are dropped, and give it as it then stands.

    `agents` is a list of what `--agent` takes, or a mapping from a name to a `DRIVER[:ARGUMENT]` or to a function,
    plain or async, that takes a `Request` and gives the message. With no topic, this waits for the file to appear.
    The other keywords are the fields of `Options`.
    """
    wanted, checked = seats.parse(agents), Options.checked(**options)
    sandbox.require_event_loop()
    notices: list[str] = []
    # Choosing the file may have to wait for a remote.
    run = await asyncio.to_thread(Run.open, file, remote, wanted, topic, checked, notices.append)
    with run.store:
        run.store.notice = checked.notice
        for notice in notices:
            checked.notice(notice)
        await run.settle()
        return (await run.hold_seats()).plain


run = blocking(arun)


@dataclass
class Run:
    """What the user asked for. `settle` fills in what they left open, and `hold_seats` does the work."""

    store: Store
    wanted: list[Seat]
    topic: str | None
    options: Options
    open_agent: str | None = None
    """The agent whose `join` brings these seats. Only those that it names are seated."""
    claimed: list[Seat] = field(default_factory=list)
    """The seats that `hold_seats` took, under the names that they have in the file."""

    @classmethod
    def open(
        cls,
        file: str | Path | None,
        remote: str | None,
        wanted: list[Seat],
        topic: str | None,
        options: Options,
        notice: Callable[[str], object],
    ) -> "Run":
        # Today's changes, document or earlier result must never be answered with the outcome for another day's.
        brings_input = choosing.brings_input(options, default_serves=bool(topic) and not wanted)
        if options.follows and topic:
            follow_up.followed(options.follows)
        store = choose_store(file, remote, topic=topic, joins=bool(wanted), afresh=brings_input, notice=notice)
        if brings_input and store.read().over:
            raise InputError(
                f"{store.name} is over, so nobody would read this. Give a --topic, and a new --file or none."
            )
        return cls(store, wanted, checked_topic(topic), options)

    async def settle(self, person: Person | None = None) -> None:
        """Find the topic, the seats and the saved options. Nothing is written."""
        if not self.store.read().over:
            self.wanted = await choosing.with_drivers(self.wanted, self.store.read(), self.options, person)
        if not self.topic and not self.store.read().topic:
            self.topic = checked_topic(await self._await_topic(person))
        d = self.store.read()
        if not d.is_unstarted:
            rules.require(d, self.topic)
        is_ours_to_start = (bool(self.topic) or d.is_unstarted) and not self.open_agent
        needed = is_ours_to_start and not d.over and not _has_seats_on_record(d)
        earlier = follow_up.followed(self.options.follows) if self.options.follows and d.is_unstarted else None
        if earlier and needed and not (self.wanted or self.options.panel):
            self._seat_as_before(earlier)
        were_named = bool(self.wanted)
        self.wanted, self.options = await choosing.choose_seats(self.wanted, self.options, needed=needed, person=person)
        if self.open_agent and not were_named:
            self.wanted = _without_the_place_of(self.open_agent, self.wanted)
        if earlier:
            self.options = follow_up.with_its_setup(self.options, earlier, self.wanted)

    def has_a_person(self) -> bool:
        """Whether one of its seats may be a person, who reads standard input."""
        d = self.store.read()
        if not self.wanted:
            return "human" in d.seats.values()
        return any(seats.resolve(seat, seats.record_of(d, seat.name)).driver == "human" for seat in self.wanted)

    async def hold_seats(self) -> Snapshot:
        """Until the discussion is over, or this run's seats are all dropped. Call it again after a reopening."""
        d = self.store.read()
        if not d.is_unstarted:
            rules.require(d, self.topic)
        if d.over and not order.awaits_marker(d):
            return LiveFile(self.store, self.options.emit).discussion
        if not self.wanted and not _has_seats_on_record(d):
            raise InputError("No seat is on record here. Name one, such as: --agent claude")
        shared = Shared(self.store, self.options)
        wanted = without_the_dropped(self.wanted, d, shared.notice)
        if not d.topic:
            for seat in wanted:
                seats.resolve(seat)  # a mistyped command leaves nothing behind
        with ExitStack() as held:
            claimed = self.claimed = seats.claim(self.store, wanted, held, shared.notice)
            shared.options = for_the_names_taken(self.options, wanted, claimed)
            group = await enter(shared, claimed, self.topic)
            _report_failed_seats(shared)
            # A reopening sets its own limit, and a pipe can be read only once.
            self.options = self.options.model_copy(update={"rounds": None})
            if any(map(piped.is_piped, self.options.context)):
                self.options = self.options.model_copy(update={"context": tuple(shared.access.context)})
            if claimed:
                return await take_part(shared, claimed, group)
            shared.notice("Other processes hold every seat, so this one only watches.")
            return await watch(self.store, shared.emit)

    def _seat_as_before(self, earlier: Snapshot) -> None:
        self.wanted = follow_up.same_seats(earlier)
        for name in follow_up.open_agents(earlier):
            way_in = command(self.store, "join", "--agent", name)
            self.options.notice(f"{name} was no seat, so this run cannot bring it. It can come in with: {way_in}")

    async def _await_topic(self, person: Person | None) -> str | None:
        """Typed here, or None once someone else has started the discussion."""
        name = self.store.name
        if person is None:
            self.options.notice(f"Waiting for {name} to appear. To start it from here, give --topic.")
            await _until_started(self.store)
            return None
        self.options.notice(f"Type the question to decide. If another terminal starts {name} first, this one joins it.")
        typing, started = asyncio.create_task(_typed_topic(person)), asyncio.create_task(_until_started(self.store))
        try:
            await asyncio.wait([typing, started], return_when=asyncio.FIRST_COMPLETED)
            return typing.result() if typing.done() else started.result()
        finally:
            typing.cancel()
            started.cancel()
            await asyncio.wait([typing, started])


async def enter(shared: Shared, claimed: list[Seat], topic: str | None, open_agent: str | None = None) -> SeatGroup:
    """Check the seats, and write them into the file. An open agent that brings them goes first, in the same append."""
    group = SeatGroup(claimed, shared)
    records = {open_agent: EXTERNAL} if open_agent else {}
    records |= {seat.name: seat.record for seat in claimed}
    joining, d = Joining(shared, records, topic), shared.store.read()
    if d.is_unstarted or joining.decide(d):
        d = await asyncio.to_thread(shared.store.append, joining.decide)
    for seat in claimed:
        shared.store.sidecar.discard(_failure_label(seat.name))
        shared.emit(Event("seated", seat.name, without_fingerprint(seat.record)))
    joining.explain_limit(d)
    return group


async def take_part(shared: Shared, claimed: list[Seat], group: SeatGroup, *, reports_silence: bool = True) -> Snapshot:
    file = LiveFile(shared.store, shared.emit)
    beside = [file.follow(), _report_silence(file, claimed, shared.emit)] if reports_silence else [file.follow()]
    try:
        await together([group.take_part(file)], beside)
    except SeatFailed as failure:
        with suppress(StorageError):
            shared.store.sidecar.save(_failure_label(failure.name), b"")
        raise
    return file.discussion


async def watch(store: Store, emit: Listener) -> Snapshot:
    """Follow a discussion or a roundtable to its end, and take no part in it."""
    file = LiveFile(store, emit)

    async def until_over() -> None:
        while not file.discussion.over:
            await file.wait()
        # A by-hand writer may set the status a moment before it adds the marker that says how it ended.
        while order.awaits_marker(file.discussion) and store.quiet_for() < order.MARKER_GRACE:
            await file.wait(1.0)

    if not file.discussion.topic:
        emit(Event("notice", text=f"Waiting for {store.name} to appear."))
    await together([until_over()], [file.follow(), _report_silence(file, [], emit)])
    return file.discussion


def without_the_dropped(wanted: list[Seat], d: Snapshot, notice: Callable[[str], None]) -> list[Seat]:
    """The command that resumes still names a seat that has been dropped. One that names it alone means it."""
    staying = [seat for seat in wanted if not names.find(seat.name, d.dropped)]
    if not staying or staying == wanted:
        return wanted
    notice(f"Left out, as dropped: {', '.join(seat.name for seat in wanted if seat not in staying)}.")
    return staying


def _report_failed_seats(shared: Shared) -> None:
    """A user who simply leaves a failed seat out of the command would wait for it, and not know why."""
    store = shared.store
    d = store.read()
    for name in d.participants:
        if seats.record_of(d, name) is None or store.sidecar.load(_failure_label(name)) is None:
            continue
        report = f"{name} failed earlier, and the others will wait for it. In another terminal:"
        ways = [f"To seat it again: {command(store, '--agent', f'{name}=DRIVER')}"]
        if len(d.participants) > 2:
            ways.append(f"To go on without it: {command(store, 'drop', name)}")
        shared.notice("\n  ".join([report, *ways]))


def _failure_label(name: str) -> str:
    """Of an empty file beside the discussion, which is there from a seat's failure until it is seated again."""
    return f"failed-{names.fold(name)}"


def _has_seats_on_record(d: Snapshot) -> bool:
    return any(record != EXTERNAL for record in d.seats.values())


def _without_the_place_of(open_agent: str, panel: list[Seat]) -> list[Seat]:
    """In a panel of claude and codex, the claude that is open is that panel's claude."""
    own = next((seat for seat in panel if names.same(seat.name, open_agent)), None)
    others = list(panel)
    if own and len(panel) > 1:
        others.remove(own)
    return others


def for_the_names_taken(options: Options, wanted: list[Seat], claimed: list[Seat]) -> Options:
    """A perspective or an effort goes with this run's seat, whichever name that had to take."""
    taken_for: dict[str, str] = {}
    for asked, seat in zip(wanted, claimed, strict=False):
        taken_for.setdefault(names.fold(asked.name), seat.name)

    def renamed(by_name: Mapping[str, str]) -> dict[str, str]:
        found = {}
        for name, value in by_name.items():
            is_a_seats_own = names.find(name, (seat.name for seat in claimed))
            found[name if is_a_seats_own else taken_for.get(names.fold(name), name)] = value
        return found

    changes = {"perspectives": renamed(options.perspectives), "efforts": renamed(options.efforts)}
    return options.model_copy(update=changes)


async def _typed_topic(person: Person) -> str:
    while True:
        answer = await person.ask("Topic: ")
        if answer:
            return answer


async def _until_started(store: Store) -> None:
    file = LiveFile(store, lambda _: None)

    async def started() -> None:
        while not file.discussion.topic:
            await file.wait()

    await together([started()], [file.follow()])


async def _report_silence(file: LiveFile, claimed: list[Seat], emit: Listener) -> None:
    reported = None
    while True:
        await asyncio.sleep(max(1.0, SILENCE - file.store.quiet_for()))
        d = file.discussion
        is_our_turn = any(order.has_turn(d, seat.name) for seat in claimed)
        if d is reported or is_our_turn or d.kind != "discussion":
            continue
        report = silence_report(file.store)
        if report:
            reported = d
            emit(Event("notice", text=report))
