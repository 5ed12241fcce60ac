"""A follow-up: a new discussion that is given the result of a finished one, and carries on its set-up."""

from pathlib import Path

from ..discussion import quoting, result, rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..project import piped
from ..project.recording import Recording
from . import seats
from .files import discussion_in
from .options import Options
from .seats import Seat


def followed(file: str) -> Snapshot:
    """The finished discussion in `file`."""
    try:
        d = discussion_in(Path(file).expanduser())
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    if d is None:
        raise InputError(f"There is no discussion in {file} to follow. Name a finished one.")
    rules.require(d)
    if not d.over:
        raise InputError(f"{file} is still going, so it has no result to follow. To add to it, use `note`.")
    return d


def same_seats(earlier: Snapshot) -> list[Seat]:
    """Those who were seats at its end."""
    records = {name: seats.record_of(earlier, name) for name in earlier.participants}
    return [seats.resolve(Seat(name), record) for name, record in records.items() if record]


def open_agents(earlier: Snapshot) -> list[str]:
    """Those whom a run cannot seat again: open agents and by-hand writers."""
    return [name for name in earlier.participants if seats.record_of(earlier, name) is None]


def with_its_setup(options: Options, earlier: Snapshot, wanted: list[Seat]) -> Options:
    """What was kept from seats then is kept from them now. The budget starts again, at the same amount."""
    settings = earlier.settings
    efforts = {seat.name: settings.effort(seat.name) for seat in wanted}
    recording = Recording(options.project_folder, Path(str(options.follows)).expanduser().resolve())
    inherited = {
        "saved_exclude": recording.exclusions_from_top(settings.exclude, settings.format),
        "saved_context": [pattern for pattern in settings.context if not piped.is_copy(pattern)],
        "tools": settings.tools,
        "words": settings.words,
        "budget": settings.budget,
        "efforts": {name: level for name, level in efforts.items() if level},
    }
    return options.over(inherited)


def as_background(earlier: Snapshot) -> str:
    return quoting.joined(f"This follows an earlier discussion, on: {earlier.topic}", result.brief(earlier))
