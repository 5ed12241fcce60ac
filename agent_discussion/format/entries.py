"""The parts that a file is read into, and which of them count."""

from collections import deque
from typing import Literal, NamedTuple

from .header import Header
from .model import LineWarning, Message

MarkerKind = Literal["turn", "agreed", "deadlocked", "verdict", "no-verdict"]


class Marker(NamedTuple):
    """`[TURN: name]` or an end marker. Its value is the name or the summary."""

    kind: MarkerKind
    value: str
    line: int


class Setting(NamedTuple):
    """One `<!-- key:value -->` line, not yet understood."""

    key: str
    value: str
    line: int
    in_header: bool


Entry = Header | Message | Marker | Setting | LineWarning


class Counted(NamedTuple):
    """A message counts once a marker follows it, unless a `void` setting comes first. All else counts at once."""

    entries: list[Entry]
    unfinished: tuple[Message, ...]
    is_announced: bool
    """Whether the unfinished messages stand below a setting that we write above each of the user's."""
    has_voided: bool


def counted(entries: list[Entry]) -> Counted:
    """`entries` must begin at the top of the file, or just below a marker."""
    kept: list[Entry] = []
    waiting: deque[Entry] = deque()  # from the first message that no marker follows yet
    is_announced = has_voided = False
    for entry in entries:
        if isinstance(entry, Marker):
            kept += [*waiting, entry]
            waiting, is_announced = deque(), False
        elif not (isinstance(entry, Setting) and entry.key == "void"):
            waiting.append(entry)
        elif waiting:
            author = _speaker(waiting[0])
            waiting, has_voided = deque(other for other in waiting if _speaker(other) != author), True
        while waiting and not isinstance(waiting[0], Message):
            is_announced |= isinstance(waiting[0], Setting) and waiting[0].key in ("noted", "document")
            kept.append(waiting.popleft())
    kept += [entry for entry in waiting if not isinstance(entry, Message)]
    return Counted(kept, tuple(entry for entry in waiting if isinstance(entry, Message)), is_announced, has_voided)


def _speaker(entry: Entry) -> str | None:
    return entry.speaker if isinstance(entry, Message) else None
