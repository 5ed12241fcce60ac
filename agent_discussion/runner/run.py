"""A run: create, join or resume a discussion, and speak for each seat until it ends."""

import asyncio
from contextlib import ExitStack
from pathlib import Path

from ..actions.discussion_file import SILENCE, checked_topic, silence_report
from ..discussion import order, rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..events import Event
from ..format import names
from ..format.escape import one_line
from ..format.model import EXTERNAL, Discussion, without_fingerprint
from ..format.settings import Settings
from ..format.writer import now
from ..storage import DEFAULT_FILE, Store, open_store
from . import seats as seating
from .live_file import LiveFile, blocking, together
from .loop import SeatGroup
from .options import Options
from .seats import Agents, Seat
from .shared import Shared


async def arun(
    file: str | Path = DEFAULT_FILE,
    agents: Agents = (),
    *,
    topic: str | None = None,
    remote: str | None = None,
    **options: object,
) -> Discussion:
    """Hold `agents` as seats until the discussion is over, or all of them are dropped, and give it as it then stands.

    `agents` is a list of what `--agent` takes, or a mapping from a name to a `DRIVER[:ARGUMENT]` or to a function,
    plain or async, that takes a `Request` and gives the message. With no topic, this waits for the file to appear.
    """
    with open_store(file, remote) as store:
        return (await hold_seats(store, seating.parse(agents), topic, Options.checked(**options))).plain


run = blocking(arun)


async def until_started(store: Store) -> None:
    room = LiveFile(store, lambda _: None)

    async def started() -> None:
        while not room.discussion.topic:
            await room.wait()

    if not room.discussion.topic:
        await together([started()], [room.follow()])


async def hold_seats(store: Store, wanted: list[Seat], topic: str | None, options: Options) -> Snapshot:
    topic = checked_topic(topic)
    rounds, words = options.rounds, options.words
    await asyncio.to_thread(store.read)  # the first read may have to wait for a remote
    if not topic:
        await until_started(store)
    d = store.read()
    if not d.is_unstarted:
        rules.require(d, topic)
    if d.over and not order.awaits_marker(d):
        return LiveFile(store, options.on_event or (lambda _: None)).discussion
    if not wanted and set(d.seats.values()) <= {EXTERNAL}:
        raise InputError("No seat is on record here. Name one, such as: --agent claude")
    conditions = Shared(store, options)
    for seat in wanted if not d.topic else ():
        seating.resolve(seat)  # a mistyped command leaves nothing behind
    # The command that resumes still names a seat that has been dropped. One that names it alone means it.
    staying = [seat for seat in wanted if not names.find(seat.name, d.dropped)]
    if staying and staying != wanted:
        conditions.notice(f"Left out, as dropped: {', '.join(seat.name for seat in wanted if seat not in staying)}.")
        wanted = staying
    with ExitStack() as held:
        seats = seating.claim(store, wanted, held, conditions.notice)
        group = SeatGroup(seats, conditions)
        asked = {
            "words": words,
            "text_words": options.text_words,
            "in_turn": options.in_turn,
            "options": options.options or None,
        }
        settings = conditions.to_record().merged(
            Settings.model_validate({key: value for key, value in asked.items() if value is not None})
        )
        settings = settings.merged(Settings(perspectives=_perspectives(d, wanted, seats, conditions)))
        records = {seat.name: seat.record for seat in seats}

        def join(d: Snapshot) -> str:
            return rules.join(d, records, now(), topic=topic, rounds=rounds, settings=settings)

        if d.is_unstarted or join(d):
            await asyncio.to_thread(store.append, join)
        for seat in seats:
            conditions.emit(Event("seated", seat.name, without_fingerprint(seat.record)))
        room = LiveFile(store, conditions.emit)
        if rounds and room.discussion.limit != rounds:
            why = f"Round {rounds} has passed" if rounds <= d.round else "agreement must stay possible"
            conditions.notice(f"The limit is Round {room.discussion.limit}, because {why}.")
        if not seats:
            conditions.notice("Other processes hold every seat, so this one only watches.")
        work = [group.take_part(room) if seats else _until_over(room)]
        await together(work, [room.follow(), _report_silence(room, seats, conditions)])
        return room.discussion


def _perspectives(d: Snapshot, wanted: list[Seat], seats: list[Seat], conditions: Shared) -> dict[str, str]:
    everyone = [*(seat.name for seat in seats), *d.participants, *d.dropped]
    # A perspective goes with this run's seat, whichever name that had to take.
    renamed = {names.fold(asked.name): seat.name for asked, seat in zip(wanted[::-1], seats[::-1], strict=False)}
    found = {}
    for given, text in conditions.options.perspectives.items():
        name = names.find(given, (seat.name for seat in seats)) or renamed.get(names.fold(given), given)
        if not names.find(name, everyone):
            raise InputError(f"--perspective names {name!r}, who is not one of: {', '.join(dict.fromkeys(everyone))}.")
        rules.check_length(text)
        found[name] = conditions.masks.apply(one_line(text))
    return found


async def _until_over(room: LiveFile) -> None:
    while not room.discussion.over:
        await room.wait()


async def _report_silence(room: LiveFile, seats: list[Seat], conditions: Shared) -> None:
    reported = None
    while True:
        await asyncio.sleep(max(1.0, SILENCE - room.store.quiet_for()))
        d = room.discussion
        ours = any(order.has_turn(d, seat.name) for seat in seats)
        if d is not reported and not ours and (report := silence_report(room.store)):
            reported = d
            conditions.notice(report)
