"""What the three APIs have in common: the requests and answers that lead to one reply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from ...events import Usage
from ..base import Show

Json = dict[str, Any]


class Served(NamedTuple):
    """The model that will answer, and what its server has said of it."""

    name: str
    may_have_tools: bool = True
    facts: Json | None = None


@dataclass(frozen=True)
class ChatQuery:
    """What every request of an exchange holds."""

    model: Served
    prompt: str
    stable_length: int
    """How much of the prompt's beginning is the same in every turn, and so is worth caching."""
    effort: str | None
    tools: Sequence[Json]
    """Each with `name`, `description` and `inputSchema`."""
    unknown_fields: frozenset[str]
    """Those of `Exchange.optional_fields` that this server has refused."""

    def prompt_blocks(self, block_type: str, cache_mark: Json) -> list[Json]:
        """The prompt, with `cache_mark` on a first block that holds its stable beginning."""
        stable, rest = self.prompt[: self.stable_length], self.prompt[self.stable_length :]
        if not (stable.strip() and rest.strip()):  # a blank block is refused
            return [{"type": block_type, "text": self.prompt}]
        return [{"type": block_type, "text": stable, **cache_mark}, {"type": block_type, "text": rest}]


class ToolCall(NamedTuple):
    """A model's wish to use one of our tools. `arguments` is JSON as the model wrote it, and may be broken."""

    id: str
    name: str
    arguments: str


@dataclass
class ChatAnswer:
    """The answer to one request, filled in as its events arrive."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    as_sent: list[Json] = field(default_factory=list)
    """In the API's own form, with its reasoning, as the next request must repeat it."""
    end: str | None = None
    """Why it ended, in the API's own word. None if the stream broke off."""
    model: str | None = None
    usage: Usage = field(default_factory=Usage)


class ToolUse(NamedTuple):
    """An answer that called tools, and what each call gave."""

    answer: ChatAnswer
    results: list[str]

    def pairs(self) -> list[tuple[ToolCall, str]]:
        return list(zip(self.answer.calls, self.results, strict=True))


class Exchange:
    """One request and its answer, in one API's words."""

    path: ClassVar[str]
    proper_ends: ClassVar[tuple[str, ...]]
    """The words for an answer that the model ended by itself. Any other is not whole."""
    optional_fields: ClassVar[tuple[str, ...]] = ()
    """What a request can do without, if a server refuses it by name."""

    def __init__(self, query: ChatQuery, earlier: Sequence[ToolUse], show: Show, alive: Callable[[], None]) -> None:
        self.query, self.earlier = query, earlier
        self.answer = ChatAnswer()
        self._show, self._alive = show, alive

    def body(self, *, may_call_tools: bool) -> Json:
        raise NotImplementedError

    def take(self, event: Json) -> None:
        """Add one event of the stream to `answer`."""
        raise NotImplementedError

    def _write(self, piece: str) -> None:
        self.answer.text += piece
        self._show(piece)
