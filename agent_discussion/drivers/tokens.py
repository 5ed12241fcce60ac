"""What one request used, from each maker's own words for it."""

from typing import Any

from ..events import Usage


def from_anthropic(counts: dict[str, Any]) -> Usage:
    """Its `input_tokens` leaves out what the cache gave or took."""
    read, written = counts.get("cache_read_input_tokens"), counts.get("cache_creation_input_tokens")
    tokens_in = _sum(counts.get("input_tokens"), read, written)
    return Usage(1, tokens_in, counts.get("output_tokens"), cache_read_tokens=read, cache_write_tokens=written)


def from_acp(report: Any, *, thinking_is_apart: bool = False) -> Usage | None:
    """None if `report` is not the protocol's usage object.

    By the protocol, cached tokens are part of the input, and thinking is part of the output. Agents that are older
    than that rule count them apart, which shows in their total.
    """
    match report:
        case {"inputTokens": int(tokens_in), "outputTokens": int(tokens_out)}:
            read, written = _sum(report.get("cachedReadTokens")), _sum(report.get("cachedWriteTokens"))
            cached, thinking = read + written, _sum(report.get("thoughtTokens"))
            apart = _sum(report.get("totalTokens")) - tokens_in - tokens_out
            if cached > tokens_in or apart in (cached, cached + thinking):
                tokens_in += cached
            if thinking_is_apart or apart in (thinking, cached + thinking):
                tokens_out += thinking
            return Usage(1, tokens_in, tokens_out, cache_read_tokens=read, cache_write_tokens=written)
    return None


def _sum(*counts: Any) -> int:
    return sum(count for count in counts if isinstance(count, int))
