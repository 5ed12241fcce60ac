"""Turning what a maker reports into a `SeatError`, and telling what will pass from what will not."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path

from ..errors import SeatError
from ..format.model import MAX_MESSAGE_BYTES
from ..project.masks import Masks
from ..project.repository import without_login

MAX_REPLY_CHARACTERS = MAX_MESSAGE_BYTES
_MAX_MESSAGE_CHARACTERS = 1000

# These come with the same statuses as a rate limit or an outage. For example: "Your credit balance is too low"
_LASTING = re.compile(
    r"""
    # Money, or an allowance, has run out.
    quota | credit\ balance | insufficient.(credits|funds|balance) | (usage|spend|spending).limit | per.day
    # The prompt or the model is too large.
    | context.(length|size|window) | prompt\ is\ too\ long | request\ too\ large | requires\ more\ system\ memory
    # The model's name is wrong.
    | no\ such\ model | (model|entity) .* (not\ found | does\ not\ exist)
    """,
    re.IGNORECASE | re.VERBOSE,
)
# For a message with no status. For example: "fetch failed: read ECONNRESET"
_PASSING = re.compile(
    r"""
    # The server is busy.
    rate.?limit | too\ many\ requests | overloaded | unavailable | server\ error | again\ to\ retry
    # The connection failed.
    | timed?\ ?out | connection | network | socket | fetch\ failed | cannot\ connect | terminated
    | stream\ (ended|closed) | ECONN | ETIMEDOUT | EAI_AGAIN
    """,
    re.IGNORECASE | re.VERBOSE,
)
# For example: "429 Too Many Requests", "API Error: 503", "(HTTP 500)"
_STATUS = re.compile(
    r"""
    (?: ^ | :(?=\ ) | HTTP | status | code | error )    # so that a port or a count is not taken for one
    \W{0,3}
    (?P<status> [45]\d\d ) \b
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Google calls a limit for each minute a quota too, and then says when it lifts. For example: "Please retry in 12.5s"
_SOON = re.compile(
    r"""
    (?: retry | try\ again ) \ (?: in | after ) \x20
    (?P<seconds> \d+ (?: \.\d+ )? ) \ ?s
    """,
    re.IGNORECASE | re.VERBOSE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def passing_status(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


def is_passing(message: str, status: int | None = None) -> bool:
    """Whether a failure that a program or a server reports is worth another try."""
    if _LASTING.search(message):
        return bool(_SOON.search(message))
    if status is not None:
        return passing_status(status)
    named = _STATUS.search(message)
    if named:
        return passing_status(int(named["status"]))
    return bool(_PASSING.search(message))


def reported(message: str, *, passing: bool, keys: Iterable[str] = ()) -> SeatError:
    """The maker's own words, less any key or login that it repeats."""
    soon = _SOON.search(message)
    seconds = float(soon["seconds"]) if soon else None
    masks = Masks.of(Path.cwd())
    for key in keys:
        if len(key) > 3:  # a placeholder such as "x" is no secret, and occurs in every message
            masks = masks.including(key)
    words = masks.apply(without_login(_COLOUR.sub("", message))).strip()
    if len(words) > _MAX_MESSAGE_CHARACTERS:  # between words, as the run's masks would not know half a secret
        words = words[:_MAX_MESSAGE_CHARACTERS].rsplit(maxsplit=1)[0]
    return SeatError(words, passing=passing, retry_after=seconds)


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    try:
        seconds = float(header or "")
    except ValueError:
        try:
            then = parsedate_to_datetime(header or "")
        except ValueError:
            return None
        seconds = (then.replace(tzinfo=then.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return max(seconds, 0) if math.isfinite(seconds) else None


def stopped_early(reason: str) -> SeatError:
    """For any end but a proper one."""
    if reason in ("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"):
        return SeatError(
            "The model stopped at its token limit. Give a lower --effort if it thought at length, "
            "or less --context if its prompt is long."
        )
    is_servers_fault = reason in ("error", "abort", "aborted", "insufficient_system_resource", "network_error")
    return reported(f"The model stopped before the end of its reply ({reason}).", passing=is_servers_fault)


def too_long() -> SeatError:
    return SeatError(f"The reply went on past {MAX_MESSAGE_BYTES >> 10} KiB, the limit for a message.")
