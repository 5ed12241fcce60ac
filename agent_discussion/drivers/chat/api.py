"""Where a provider's key and address come from."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from .server import key_in


def with_v1(url: str) -> str:
    return url.removesuffix("/v1") + "/v1"


@dataclass(frozen=True)
class ChatApi:
    """The variables that hold a provider's key and address, and the address that it usually has."""

    provider: str
    key_variable: str
    url_variable: str
    url: str
    complete_url: Callable[[str], str] = str
    """From the variable's value to what goes before a path such as `/chat/completions`."""
    needs_key: bool = True

    @property
    def lacks_key(self) -> bool:
        """A server of the user's own may need none."""
        return self.needs_key and not key_in(self.key_variable) and not os.environ.get(self.url_variable)

    def address(self) -> str:
        given = os.environ.get(self.url_variable) or self.url
        return self.complete_url(given.strip().rstrip("/"))
