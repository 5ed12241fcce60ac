"""A reply's tokens and cost. The programs use the protocol's words for them, but count differently."""

import operator
from dataclasses import astuple, dataclass
from typing import Any


@dataclass(frozen=True)
class Tokens:
    """Tokens as they are billed: `input` includes those of the cache, and `output` includes thinking."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_written: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*map(operator.add, astuple(self), astuple(other)))

    def __sub__(self, other: "Tokens") -> "Tokens":
        return Tokens(*map(operator.sub, astuple(self), astuple(other)))


@dataclass(frozen=True)
class Counting:
    """How a program counts. By default each kind of token is counted apart, for one prompt."""

    input_includes_cache: bool = False
    output_includes_thinking: bool = False
    is_running_total: bool = False

    def tokens(self, report: Any) -> Tokens | None:
        """None if `report` is not the protocol's usage object."""
        match report:
            case {"inputTokens": int(input_tokens), "outputTokens": int(output_tokens)}:
                cache_read = _number(report.get("cachedReadTokens"))
                cache_written = _number(report.get("cachedWriteTokens"))
                if not self.input_includes_cache:
                    input_tokens += cache_read + cache_written
                if not self.output_includes_thinking:
                    output_tokens += _number(report.get("thoughtTokens"))
                return Tokens(input_tokens, output_tokens, cache_read, cache_written)
        return None


def _number(value: Any) -> int:
    return value if isinstance(value, int) else 0


class Meter:
    """Turns one session's running totals into what each reply added."""

    def __init__(self, counting: Counting) -> None:
        self._counting = counting
        self._tokens = Tokens()
        self._cost = 0.0

    def new_tokens(self, reported: Tokens) -> Tokens:
        if not self._counting.is_running_total:
            return reported
        added = reported - self._tokens
        self._tokens = reported
        return added

    def new_cost(self, total: float) -> float:
        added = max(total - self._cost, 0)
        self._cost = total
        return added
