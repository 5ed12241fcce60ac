"""The parts that a file is read into."""

from typing import Literal, NamedTuple

from .header import Header
from .model import LineWarning, Message

MarkerKind = Literal["turn", "agreed", "deadlocked"]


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
