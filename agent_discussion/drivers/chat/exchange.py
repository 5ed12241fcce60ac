"""What the three APIs have in common: the requests and answers that lead to one reply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from ...events import Usage
from ..base import Show

Json = dict[str, Any]


@dataclass(frozen=True)
class Question:
    """What every request of an exchange holds."""

    model: str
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
class Answer:
    """The answer to one request, filled in as its events arrive."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    as_sent: list[Json] = field(default_factory=list)
    """In the API's own form, with its reasoning, as the next request must repeat it."""
    is_finished: bool = False
    stopped_early: str | None = None
    """Why, if the model did not end it by itself."""
    model: str | None = None
    usage: Usage = field(default_factory=Usage)


class ToolUse(NamedTuple):
    """An answer that called tools, and what each call gave."""

    answer: Answer
    results: list[str]

    def pairs(self) -> list[tuple[ToolCall, str]]:
        return list(zip(self.answer.calls, self.results, strict=True))


class Exchange:
    """One request and its answer, in one API's words."""

    path: ClassVar[str]
    optional_fields: ClassVar[tuple[str, ...]] = ()
    """What a request can do without, if a server refuses it by name."""

    def __init__(self, question: Question, earlier: Sequence[ToolUse], show: Show, alive: Callable[[], None]) -> None:
        self.question, self.earlier = question, earlier
        self.answer = Answer()
        self._show, self._alive = show, alive

    def body(self, *, may_call_tools: bool) -> Json:
        raise NotImplementedError

    def take(self, event: Json) -> None:
        """Add one event of the stream to `answer`."""
        raise NotImplementedError

    def _write(self, piece: str) -> None:
        self.answer.text += piece
        self._show(piece)
