"""Replaces secret values in any text that goes to a seat, the discussion file or the terminal."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from ..format.syntax import REDACTED
from . import secret_forms
from .randomness import is_random
from .secret_forms import Span
from .secret_variables import secret_values

_WORDS = re.compile(r"[A-Za-z_.-]+")
# Between two letters of one word. A word starts anew after \n in a string, and after a flag as in `mysql -p`.
_INSIDE_WORD = re.compile(r"(?<=\w)(?<![-\\][a-z])\w", re.ASCII)
_LONGEST_CHANCE_NUMBER = 10


class HashedValue(NamedTuple):
    """Enough to recognise a secret value, so that another process can mask it without its being written down."""

    start: str
    length: int
    salt: str
    digest: str

    @classmethod
    def of(cls, value: str) -> Self:
        salt = os.urandom(16).hex()
        return cls(value[:2], len(value), salt, _digest(salt + value))

    def spans(self, text: str) -> Iterator[Span]:
        for start in _occurrences(self.start, text):
            if _digest(self.salt + text[start : start + self.length]) == self.digest:
                yield start, start + self.length


class Masks:
    """Masks the given values, and whatever has the form of a secret."""

    def __init__(self, values: Iterable[str] = (), hashed: Iterable[HashedValue] = ()) -> None:
        self._values = frozenset(filter(None, values))
        self._hashed = tuple(hashed)

    @classmethod
    def of(cls, folder: Path) -> Self:
        """With the secret variables of this process, and of the project that holds `folder`."""
        return cls(secret_values(folder))

    def including(self, *values: str) -> "Masks":
        return Masks([*self._values, *values], self._hashed)

    def hashed(self) -> list[HashedValue]:
        return [*self._hashed, *map(HashedValue.of, self._values)]

    def apply(self, text: str) -> str:
        """For what seats are given."""
        return _redacted(text, self.spans(text))

    def apply_known(self, text: str) -> str:
        """For what seats write, in which a password that merely could be real is an example."""
        return _redacted(text, _joined([*self._value_spans(text), *secret_forms.sure_spans(text)]))

    def spans(self, text: str) -> list[Span]:
        """Where each secret in `text` starts and ends, in order."""
        return _joined([*self._value_spans(text), *secret_forms.spans(text)])

    def _value_spans(self, text: str) -> list[Span]:
        found = [(start, start + len(value)) for value in self._values for start in _occurrences(value, text)]
        found += [span for hashed in self._hashed for span in hashed.spans(text)]
        return [(start, end) for start, end in found if not _is_part_of_name(text, start, end)]

    def stream(self) -> "MaskedStream":
        return MaskedStream(self)

    def waiting_length(self, text: str) -> int:
        """How many characters at the end of a text that is still arriving, and is not masked yet, must wait."""
        safe, mask = secret_forms.unfinished_from(text), self.apply_known
        for value in self._values:
            for start in _occurrences(value[0], text, max(0, len(text) - len(value))):
                if value.startswith(text[start:]):
                    safe = min(safe, start)
        if 0 < safe < len(text) and mask(text[:safe]) + mask(text[safe:]) != mask(text):
            return len(text)  # the cut would part a secret from what makes it one
        return len(text) - safe


class MaskedStream:
    """Masks what a seat writes as it arrives, without ever showing half of a secret."""

    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._waiting = ""

    def add(self, piece: str) -> str:
        """What can be shown now."""
        text = self._waiting + piece
        safe = len(text) - self._masks.waiting_length(text)
        self._waiting = text[safe:]
        return self._masks.apply_known(text[:safe])

    def finish(self) -> str:
        """The rest, once no more will come."""
        rest, self._waiting = self._waiting, ""
        return self._masks.apply_known(rest)


def _is_part_of_name(text: str, start: int, end: int) -> bool:
    """As the password `myapp_dev` is of `myapp_development`, and 12345678 of a longer number."""
    value = text[start:end]
    if value.isdecimal() and len(value) <= _LONGEST_CHANCE_NUMBER:
        return text[start - 1 : start].isdecimal() or text[end : end + 1].isdecimal()
    is_inside = _INSIDE_WORD.match(text, start) or _INSIDE_WORD.match(text, end)
    return bool(is_inside and _WORDS.fullmatch(value)) and not is_random(value)


def _joined(spans: list[Span]) -> list[Span]:
    """In order, and with those that overlap as one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def _redacted(text: str, spans: list[Span]) -> str:
    """A secret of several lines leaves as many lines, so that those below it keep their numbers."""
    pieces, copied_to = [], 0
    for start, end in spans:
        pieces += [text[copied_to:start], REDACTED, "\n" * text.count("\n", start, end)]
        copied_to = end
    return "".join([*pieces, text[copied_to:]])


def _occurrences(part: str, text: str, start: int = 0) -> Iterator[int]:
    index = text.find(part, start)
    while index >= 0:
        yield index
        index = text.find(part, index + 1)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
