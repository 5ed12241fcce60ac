"""Drivers: how a seat talks to its model.

    by_name/       one file or folder for each name that `--agent NAME=DRIVER` takes
    base.py        what every driver is given and gives back
    facts.py       what a driver declares about itself, and the check of what follows `DRIVER:`
    process/       child processes, and the base of the drivers that keep one running
    acp/, chat/    the protocols that several drivers share
    event_loop.py  what a run's seats share, and waiting for our tools
    mcp.py         our tools, for the programs that take them as an MCP server
    failures.py    which of a maker's errors will pass
    network.py     HTTP connections, with the user's proxies and certificates
    tokens.py      what a request used, from each maker's own words for it
    function.py    a Python function in a seat, which has no name on the command line

There is no list of drivers. They are found by listing `by_name`, and each is imported when it is first asked for.
"""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from . import by_name
from .facts import Kind

if TYPE_CHECKING:  # the tool server imports this package too, and a program waits while it starts
    from .base import Driver


@cache
def names() -> tuple[str, ...]:
    """Every driver's name, in alphabetical order. This imports none of them."""
    return tuple(module.name for module in pkgutil.iter_modules(by_name.__path__))


def load(name: str) -> "type[Driver]":
    """The driver with one of `names`."""
    driver: type[Driver] = import_module(f"{by_name.__name__}.{name}").DRIVER
    return driver


def ranked(kind: Kind | None = None) -> list[str]:
    """The names of all drivers, or of one kind, in the order in which we offer them. This imports every driver."""
    declared = [load(name).facts for name in names()]
    declared.sort(key=lambda facts: (facts.kind.value, facts.rank))
    return [facts.name for facts in declared if kind in (None, facts.kind)]
