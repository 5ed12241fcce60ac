"""What a run tells whoever is watching it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from .format.model import Discussion, Message

Number = TypeVar("Number", int, float)


@dataclass(frozen=True)
class Usage:
    """What a seat has used in this run. A figure that its maker does not report is None."""

    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    estimated: bool = False
    """Whether some of the cost was worked out from tokens and list prices."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            _sum(self.input_tokens, other.input_tokens),
            _sum(self.output_tokens, other.output_tokens),
            _sum(self.cost, other.cost),
            self.estimated or other.estimated,
        )


def _sum(one: Number | None, other: Number | None) -> Number | None:
    if one is None:
        return other
    return one + (other or 0)


@dataclass(frozen=True)
class Event:
    """One thing that has happened in a run.

    | `kind` | Means |
    |---|---|
    | `seated` | `name` is a seat of this run, and `text` is its driver. |
    | `message` | `message` is finished and in the file. Those already there are given first. |
    | `state` | The file changed, and `discussion` is how it stands. Follows the `message` events of that change. |
    | `drafting` | `name` begins a draft, labelled `text`. Any text that it showed before is dropped. |
    | `text` | The next piece of `name`'s draft. |
    | `drafted` | `name` has finished or given up its draft. |
    | `reading` | `name` looks at `text`. |
    | `progress` | How far `name`'s preparation has come. Replaces the last. |
    | `usage` | `usage` is `name`'s total so far. |
    | `question` | `name` asks the user `text`, and no Note has come since. Follows its `state` event. |
    | `notice` | A sentence for the user. |
    """

    kind: Literal[
        "seated",
        "message",
        "state",
        "drafting",
        "text",
        "drafted",
        "reading",
        "progress",
        "usage",
        "question",
        "notice",
    ]
    name: str = ""
    text: str = ""
    message: Message | None = None
    discussion: Discussion | None = None
    usage: Usage | None = None


Listener = Callable[[Event], None]
