"""What a run tells whoever is watching it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from .format.model import Discussion, Message

COMMAND_PROMPT = "$ "
"""Starts the text of a `reading` event that is a command."""


@dataclass(frozen=True)
class Usage:
    """What one request has used, or a seat in this run. A figure that the maker does not report is None."""

    calls: int = 0
    input_tokens: int | None = None
    """With those that went through the maker's cache."""
    output_tokens: int | None = None
    """With the model's thinking."""
    cost: float | None = None
    estimated: bool = False
    """Whether some of the cost was worked out from tokens and list prices."""
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None

    def __add__(self, other: "Usage") -> "Usage":
        return self._combined(other, operator.add)

    def __sub__(self, other: "Usage") -> "Usage":
        return self._combined(other, operator.sub)

    def _combined(self, other: "Usage", combine: Callable[[Any, Any], Any]) -> "Usage":
        figures = {}
        for name, ours in vars(self).items():
            theirs = getattr(other, name)
            figures[name] = ours if theirs is None else combine(ours or 0, theirs)
        figures["estimated"] = self.estimated or other.estimated
        return Usage(**figures)

    def as_data(self) -> dict[str, Any]:
        """As the JSON events give it."""
        return {name: getattr(self, name) for name in ("calls", "input_tokens", "output_tokens", "cost", "estimated")}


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
    | `reading` | `name` looks at `text`, or runs the command that follows `$ ` in it. |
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
