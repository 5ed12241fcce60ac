"""A run: create, join or resume a discussion, and speak for each seat until it ends."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from ..discussion import order
from ..discussion.snapshot import Snapshot
from ..errors import InputError, StorageError
from ..events import Event, Listener
from ..format import names
from ..format.model import EXTERNAL, Discussion, without_fingerprint
from ..options import Options
from ..project.subject import checked_topic
from ..storage import Store
from . import choosing, files, host, meanwhile, seats, start
from .advice import command, silence_report
from .choosing import Person
from .entering import Entering, MovedOn
from .live_file import LiveFile, blocking, together
from .loop import SeatGroup
from .seats import Agents, Seat
from .shared import Shared
from .speaker import SeatFailed
from .start import Asked, Notice, Prepared

T = TypeVar("T")
Begin = Callable[[Asked, ExitStack, Person | None, Store | None], Awaitable["Run"]]
Claim = Callable[[Store, Sequence[Seat], ExitStack, Notice], list[Seat]]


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
    _, d = await to_the_end(Asked.of(Options.checked(**options), agents, topic, file, remote))
    return d.plain


run = blocking(arun)


@dataclass(frozen=True)
class Run:
    """A run that has begun. This plain one has no seat: it only watches, or shows an old result."""

    store: Store
    options: Options
    topic: str | None = None
    claimed: Sequence[Seat] = ()
    """Its seats, under the names that they have in the file."""

    async def take_part(self, *, reports_silence: bool = True) -> Snapshot:
        was_running = files.is_running(self.store.read())
        d = await watch(self.store, self.options.emit)
        return await asyncio.to_thread(meanwhile.note_changes, self.options, self.store) if was_running else d


@dataclass(frozen=True, kw_only=True)
class _SeatedRun(Run):
    """Its seats are in the file, and their names are `held`."""

    group: SeatGroup
    held: ExitStack
    made_the_file: bool

    async def take_part(self, *, reports_silence: bool = True) -> Snapshot:
        """Until the discussion is over, or this run's seats are all dropped."""
        file = LiveFile(self.store, self.options.emit)
        beside = [file.follow()]
        if reports_silence:
            beside.append(_report_silence(file, self.claimed, self.options.emit))
        try:
            await together([self.group.take_part(file)], beside)
        except SeatFailed as failure:
            with suppress(StorageError):
                self.store.sidecar.save(_failure_label(failure.name), b"")
                await asyncio.to_thread(self.store.append, self._remove_if_nobody_started)
            raise
        await asyncio.to_thread(meanwhile.note_changes, self.options, self.store)
        self.held.close()  # the view may stay, and the user may reopen the discussion from anywhere
        file.refresh()
        return file.discussion

    def _remove_if_nobody_started(self, d: Snapshot) -> str:
        """An empty discussion would only be in the way of the next command. The one that we print has the topic."""
        is_ours_alone = self.made_the_file and len(d.participants) == len(self.claimed) and not self.store.is_remote
        has_paid = bool(d.last_spoke or d.settings.spent) or any(self.store.sidecar.path.glob("draft-*"))
        if is_ours_alone and not has_paid and not any(message.kind == "note" for message in d.messages):
            self.store.path.unlink(missing_ok=True)
        return ""


async def settle(
    asked: Asked, held: ExitStack, person: Person | None, store: Store | None = None
) -> tuple[Asked, Prepared, list[Seat]]:
    """Find the file, the topic, the subject and the seats. Nothing is written. `store` is the file, if it is chosen."""
    opened = held.enter_context(store or await _in_thread(asked, lambda notice: start.open_file(asked, notice)))
    d = await asyncio.to_thread(opened.read)
    wanted = None
    if not (asked.topic or d.topic):
        if asked.kind == "roundtable":
            raise InputError('Give the motion, as in: agent-discussion roundtable "We should move to Postgres"')
        if person or asked.seats:
            wanted = await choosing.choose_seats(asked, start.resolve(asked, d), opened, person)
        if person and wanted:
            await choosing.refuse_unusable(wanted, d, asked.options.project_folder)
        asked = replace(asked, topic=await _await_topic(opened, asked.options, person))
        if not (asked.topic or asked.seats):  # another terminal has started it, with seats of its own
            wanted = None
    prepared = await _in_thread(asked, lambda notice: start.prepare(asked, opened, notice))
    held.enter_context(prepared.store)
    if prepared.access and wanted is None:
        wanted = await choosing.choose_seats(asked, prepared.resolved, prepared.store, person)
    return asked, prepared, wanted or []


async def begin(
    asked: Asked, held: ExitStack, person: Person | None = None, store: Store | None = None, claim: Claim = seats.claim
) -> Run:
    """Settle everything, hold the seats' names until `held` closes, and write them into the file."""
    while True:
        asked, prepared, wanted = await settle(asked, held, person, store)
        seats_held = held.enter_context(ExitStack())
        try:
            return await _enter(asked, prepared, wanted, seats_held, claim)
        except MovedOn:
            seats_held.close()
            store = None


async def to_the_end(asked: Asked, begins: Begin = begin) -> tuple[Store, Snapshot]:
    """A whole run with no terminal. Gives its file, and how that then stands."""
    host.require_event_loop()
    with ExitStack() as held:
        run = await begins(asked, held, None, None)
        return run.store, await run.take_part()


async def _enter(asked: Asked, prepared: Prepared, wanted: list[Seat], held: ExitStack, claim: Claim) -> Run:
    store, (options, _, earlier), access, _ = prepared
    if access is None:
        return Run(store, options)
    d = store.read()
    if not (wanted or seats.on_record(d) or asked.open_agent):
        raise InputError("No seat is on record here. Name one, such as: --agent claude")
    if d.is_unstarted:
        for seat in wanted:
            seats.resolve(seat)  # a mistyped command leaves nothing behind
    wanted = _without_the_dropped(wanted, d, options.notice)
    claimed = claim(store, wanted, held, options.notice)
    shared = Shared(store, _for_the_names_taken(options, wanted, claimed), access)
    group = SeatGroup(claimed, shared)
    records = {asked.open_agent: EXTERNAL} if asked.open_agent else {}
    entering = Entering(asked, shared, records | {seat.name: seat.record for seat in claimed}, prepared)
    if d.is_unstarted or entering.decide(d):
        await asyncio.to_thread(store.append, entering.decide)
    for seat in claimed:
        store.sidecar.discard(_failure_label(seat.name))
        shared.emit(Event("seated", seat.name, without_fingerprint(seat.record)))
    entering.explain(store.read())
    _report_the_absent(shared, earlier)
    if claimed:
        return _SeatedRun(store, options, asked.topic, claimed, group=group, held=held, made_the_file=d.is_unstarted)
    if not asked.open_agent:
        shared.notice("Other processes hold every seat, so this one only watches.")
    return Run(store, options)


async def watch(store: Store, emit: Listener) -> Snapshot:
    """Follow a discussion or a roundtable to its end, and take no part in it."""
    file = LiveFile(store, emit)

    async def until_over() -> None:
        while not files.is_finished(file.discussion):
            await file.wait()
        # A by-hand writer may set the status a moment before it adds the marker that says how it ended.
        while order.awaits_marker(file.discussion) and store.quiet_for() < order.MARKER_GRACE:
            await file.wait(1.0)

    if not file.discussion.topic:
        emit(Event("notice", text=f"Waiting for {store.name} to appear."))
    if files.is_running(file.discussion) or order.awaits_marker(file.discussion):
        await together([until_over()], [file.follow(), _report_silence(file, [], emit)])
    return file.discussion


async def _in_thread(asked: Asked, work: Callable[[Notice], T]) -> T:
    """For what may wait for git or a remote. Its notices reach the listener on the loop's own thread."""
    loop = asyncio.get_running_loop()

    def notice(text: str) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(asked.options.notice, text)

    return await asyncio.to_thread(work, notice)


def _without_the_dropped(wanted: list[Seat], d: Snapshot, notice: Notice) -> list[Seat]:
    """The command that resumes still names a seat that has been dropped. One that names it alone means it."""
    staying = [seat for seat in wanted if not names.find(seat.name, d.dropped)]
    if not staying or staying == wanted:
        return wanted
    notice(f"Left out, as dropped: {', '.join(seat.name for seat in wanted if seat not in staying)}.")
    return staying


def _report_the_absent(shared: Shared, earlier: Snapshot | None) -> None:
    """A user who simply leaves a failed seat out of the command would wait for it, and not know why."""
    store, d = shared.store, shared.store.read()
    for name in earlier.participants if earlier else ():
        if earlier and not (seats.record_of(earlier, name) or names.find(name, d.participants)):
            way_in = command(store, "join", "--agent", name)
            shared.notice(f"{name} was no seat, so this run cannot bring it. It can come in with: {way_in}")
    for name in seats.on_record(d):
        if store.sidecar.load(_failure_label(name)) is None:
            continue
        report = f"{name} failed earlier, and the others will wait for it. In another terminal:"
        ways = [f"To seat it again: {command(store, '--agent', f'{name}=DRIVER')}"]
        if len(d.participants) > 2:
            ways.append(f"To go on without it: {command(store, 'drop', name)}")
        shared.notice("\n  ".join([report, *ways]))


def _failure_label(name: str) -> str:
    """Of an empty file beside the discussion, which is there from a seat's failure until it is seated again."""
    return f"failed-{names.fold(name)}"


def _for_the_names_taken(options: Options, wanted: list[Seat], claimed: list[Seat]) -> Options:
    """A perspective or an effort goes with this run's seat, whichever name that had to take."""
    taken_for: dict[str, str] = {}
    if len(wanted) == len(claimed):  # otherwise some are running already, with what was asked for them
        for asked, seat in zip(wanted, claimed, strict=True):
            taken_for.setdefault(names.fold(asked.name), seat.name)

    def renamed(by_name: Mapping[str, str]) -> dict[str, str]:
        found = {}
        for name, value in by_name.items():
            is_a_seats_own = names.find(name, (seat.name for seat in claimed))
            found[name if is_a_seats_own else taken_for.get(names.fold(name), name)] = value
        return found

    return options.replaced(perspectives=renamed(options.perspectives), efforts=renamed(options.efforts))


async def _await_topic(store: Store, options: Options, person: Person | None) -> str | None:
    """Typed here, or None once someone else has started the discussion."""
    if person is None:
        options.notice(f"Waiting for {store.name} to appear. To start it from here, give --topic.")
        await _until_started(store)
        return None
    options.notice(f"Type the question to decide. If another terminal starts {store.name} first, this one joins it.")
    typing, started = asyncio.create_task(_typed_topic(person)), asyncio.create_task(_until_started(store))
    try:
        await asyncio.wait([typing, started], return_when=asyncio.FIRST_COMPLETED)
        return checked_topic(typing.result(), options.project_folder) if typing.done() else started.result()
    finally:
        typing.cancel()
        started.cancel()
        await asyncio.wait([typing, started])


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


async def _report_silence(file: LiveFile, claimed: Sequence[Seat], emit: Listener) -> None:
    """Say at once that a seat's process has stopped, and after a while that anyone else is silent."""
    ours, told_of_silence, seen_running = [seat.name for seat in claimed], None, set[str]()
    while True:
        d = file.discussion
        elsewhere = [name for name in seats.on_record(d) if name not in ours]
        running = set(await asyncio.to_thread(file.store.running_seats, elsewhere)) if elsewhere else set()
        if d.kind == "discussion" and files.is_running(file.store.read()):
            for name in sorted((seen_running - running) & set(elsewhere)):
                way_back = command(file.store, "--agent", seats.way_to_seat(name, seats.record_of(d, name) or ""))
                emit(Event("notice", text=f"{name} has stopped in its terminal. To bring it back: {way_back}"))
            is_ours = any(order.has_turn(d, name) for name in ours)
            if d is not told_of_silence and not is_ours and (report := silence_report(file.store)):
                told_of_silence = d
                emit(Event("notice", text=report))
        seen_running = running
        await asyncio.sleep(1.0)
