"""Secret values, and their removal from any text that goes to a seat, the file or the terminal."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Self

_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD)(?![A-Z])", re.IGNORECASE)


class Masks:
    """The secret values of one project."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = sorted(values, key=len, reverse=True)

    @classmethod
    def of(cls, folder: Path) -> Self:
        """For the project that holds `folder`."""
        values = (value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
        return cls(
            value for value in values if len(value) >= (16 if value.isalpha() else 8) and not os.path.exists(value)
        )

    def including(self, value: str) -> "Masks":
        return Masks([*self._values, value])

    def apply(self, text: str) -> str:
        for secret in self._values:
            text = text.replace(secret, "[redacted]")
        return text

    def held_back(self, text: str) -> int:
        """How many characters at the end of a streamed text may be the beginning of a secret."""
        lengths = (
            n
            for secret in self._values
            for n in range(1, min(len(secret), len(text) + 1))
            if text[-n] == secret[0] and secret.startswith(text[-n:])
        )
        return max(lengths, default=0)
