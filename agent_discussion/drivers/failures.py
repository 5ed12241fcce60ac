"""Turning what a maker reports into a `SeatError`, and telling what will pass from what will not."""

import math
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path

from ..errors import SeatError
from ..format.model import MAX_MESSAGE_BYTES
from ..project.masks import Masks

MAX_REPLY_CHARACTERS = MAX_MESSAGE_BYTES
_MAX_MESSAGE_CHARACTERS = 1000

# These come with the same statuses as a rate limit or an outage.
_LASTING = re.compile(
    r"quota|credit balance|insufficient.(credits|funds|balance)|(usage|spend|spending).limit|per.day"
    r"|context.(length|size|window)|prompt is too long|request too large|requires more system memory"
    r"|no such model|(model|entity).*(not found|does not exist)",
    re.IGNORECASE,
)
_PASSING = re.compile(
    r"rate.?limit|too many requests|overloaded|unavailable|timed? ?out|connection|network|socket|fetch failed"
    r"|cannot connect|terminated|stream (ended|closed)|server error|ECONN|ETIMEDOUT|EAI_AGAIN|again to retry",
    re.IGNORECASE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_STATUS = re.compile(r"(?:^|:(?= )|HTTP|status|code|error)\W{0,3}([45]\d\d)\b", re.IGNORECASE)
# Google calls a limit for each minute a quota too, and then says when it lifts.
_SOON = re.compile(r"(?:retry|try again) (?:in|after) (\d+(?:\.\d+)?) ?s", re.IGNORECASE)


def passing_status(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


def is_passing(message: str, status: int | None = None) -> bool:
    if _LASTING.search(message):
        return bool(_SOON.search(message))
    if status is None and (named := _STATUS.search(message)):
        status = int(named[1])
    return bool(_PASSING.search(message)) if status is None else passing_status(status)


def reported(message: str, *, passing: bool, key: str = "") -> SeatError:
    """The maker's own words, less any key that it repeats."""
    wait = float(soon[1]) if (soon := _SOON.search(message)) else None
    # A placeholder such as "x" is no secret, and occurs in every message.
    masks = Masks.of(Path.cwd())
    message = (masks.including(key) if len(key) > 3 else masks).apply(message)
    return SeatError(_COLOUR.sub("", message).strip()[:_MAX_MESSAGE_CHARACTERS], passing=passing, retry_after=wait)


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
    if reason in ("length", "max_tokens"):
        return SeatError("The model stopped at its token limit. Give it less --context, or use a larger model.")
    return SeatError(f"The model stopped before the end of its reply ({reason}).")


def too_long() -> SeatError:
    return SeatError(f"The reply went on past {MAX_MESSAGE_BYTES >> 10} KiB, the limit for a message.")
