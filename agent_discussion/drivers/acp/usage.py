"""A reply's tokens and cost. The programs use the protocol's words for them, but count differently."""

from dataclasses import dataclass
from typing import Any

from ...events import Usage


@dataclass(frozen=True)
class Counting:
    """How a program counts. By default each kind of token is counted apart, for one prompt."""

    input_includes_cache: bool = False
    output_includes_thinking: bool = False
    is_running_total: bool = False

    def tokens(self, report: Any) -> Usage | None:
        """None if `report` is not the protocol's usage object."""
        match report:
            case {"inputTokens": int(input_tokens), "outputTokens": int(output_tokens)}:
                cache_read = _number(report.get("cachedReadTokens"))
                cache_written = _number(report.get("cachedWriteTokens"))
                if not self.input_includes_cache:
                    input_tokens += cache_read + cache_written
                if not self.output_includes_thinking:
                    output_tokens += _number(report.get("thoughtTokens"))
                return Usage(
                    0, input_tokens, output_tokens, cache_read_tokens=cache_read, cache_write_tokens=cache_written
                )
        return None


def _number(value: Any) -> int:
    return value if isinstance(value, int) else 0


class Meter:
    """Turns one session's running totals into what each reply added."""

    def __init__(self, counting: Counting) -> None:
        self._counting = counting
        self._tokens = Usage()
        self._cost = 0.0

    def new_tokens(self, reported: Usage) -> Usage:
        if not self._counting.is_running_total:
            return reported
        added = reported - self._tokens
        self._tokens = reported
        return added

    def new_cost(self, total: float) -> float:
        added = max(total - self._cost, 0)
        self._cost = total
        return added
