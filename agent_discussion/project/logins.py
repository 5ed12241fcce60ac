"""Finds the passwords in URLs, and tells a real one from an example or a template."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from .randomness import is_plain, is_random

# postgres://app:hunter2@db/orders
_BEFORE_HOST = re.compile(
    r"""
    ://(?P<user>[^\s/:"'<>`]{0,200}+):
    (?![0-9]{1,5}[?#,;)\]，。])      # a port, with an address somewhere after it
    (?P<password>[^\s/"<>`]{1,500})  # up to the last @, because people do not escape theirs
    @(?=[\w\[$<{%/]) (?P<host>[\w.-]*\w)?
    """,
    re.VERBOSE,
)
# jdbc:postgresql://db/orders?user=app&password=hunter2
_PARAMETER = re.compile(r"""[?&;][Pp]assword=(?P<password>[^\s&;"'<>`\\]{4,500})""")
# Where a program is to fill something in.
_SLOT = re.compile(
    r"""
      \A (?: \$[A-Z0-9_]+ | \$[({].* | \#?[{(\[].*[})\]] ) \Z  # $PW, $(cat, [redacted]
    | [$\#]?\{[\w.]*\} | %\(\w+\)s | %[a-z](?![0-9A-Fa-f])     # ${name} and %v, but not %2f
    """,
    re.VERBOSE,
)
_STAND_IN = re.compile(
    r"""
      \$[a-z_]\w* | %\w+% | [*x.…]*  # a variable, or what hides a password
    | [a-z]{1,15}                    # one word
    | (?u: (?:\W*\w){1,5} \W* )      # next to nothing
    | [a-z_-]* pass [a-z_-]*         # your_password
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# What RFC 6761 keeps for examples, and one's own machine.
_NO_REAL_HOST = re.compile(r"(?:.+\.)?(?:example(?:\.com|\.org|\.net)?|test|invalid|localhost)|127\.0\.0\.1")


class WrittenLogin(NamedTuple):
    """A password, and where it stands. The user and the host may be empty."""

    user: str
    password: str
    host: str
    span: tuple[int, int]

    @property
    def literal(self) -> str:
        """What the password spells, without its slots."""
        return unquote(_SLOT.sub("", self.password))

    @property
    def is_dummy(self) -> bool:
        return self.password == self.user or bool(_NO_REAL_HOST.fullmatch(self.host))

    @property
    def is_generated(self) -> bool:
        return is_random(self.literal)

    @property
    def may_be_real(self) -> bool:
        """People also choose passwords that are not random. Plain words count only before a full address."""
        if self.is_dummy or _STAND_IN.fullmatch(self.literal):
            return False
        return "." in self.host or not is_plain(self.literal)


def logins_in(text: str) -> Iterator[WrittenLogin]:
    for match in _BEFORE_HOST.finditer(text):
        yield WrittenLogin(match["user"], match["password"], match["host"] or "", match.span("password"))
    if "assword=" in text:  # far quicker to rule out than the pattern
        for match in _PARAMETER.finditer(text):
            yield WrittenLogin("", match["password"], "", match.span("password"))
