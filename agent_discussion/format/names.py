"""Names: which are allowed, and when two are the same."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ..errors import InputError

NEXT = "NEXT"
USER = "user"
MAX_NAME = 64


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def same(one: str | None, other: str) -> bool:
    return one is not None and fold(one) == fold(other)


def find(name: str, names: Iterable[str]) -> str | None:
    """`name` as `names` spells it."""
    return next((other for other in names if fold(other) == fold(name)), None)


@lru_cache(maxsize=1024)
def is_name(name: str) -> bool:
    # Many scripts spell a letter with combining marks, which are not `isalnum`.
    letters = (char in "-_." or unicodedata.category(char)[0] in "LNM" for char in name)
    return 0 < len(name) <= MAX_NAME and all(letters) and not same(name, NEXT)


def checked(name: str) -> str:
    """`name`, if a participant may have it."""
    if same(name, NEXT) or same(name, USER):
        raise InputError(f"The name {name!r} is reserved by the format. Choose another.")
    if not is_name(name):
        raise InputError(f"{name[:80]!r} is not a name. Use up to {MAX_NAME} letters, digits, '-', '_' and '.'.")
    return name


def split(listed: str) -> list[str]:
    """The entries of a list such as `claude, **codex** (OpenAI) and gemini`."""
    entries = re.split(r"[,;、，&]|\sand\s", re.sub(r"\([^()]*+\)", "", listed))
    return [name for entry in entries if (name := entry.strip(" \t*`@[]\"'"))]
