"""What the driver needs to know about one maker's program."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..base import Setup

Servers = Mapping[str, Mapping[str, Any]]
"""MCP servers by name, each with `command` and `args`."""

UNCHECKED = "We refuse its requests to act, but cannot stop what its own settings let it do without asking."
"""The caveat for an agent whose own tools we know no way to turn off."""


@dataclass(frozen=True)
class Place:
    """What a program is given."""

    private: Path
    """A folder for its settings."""
    empty: Path
    """Its working directory."""
    servers: Servers
    """Ours, or none for a seat without tools."""


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    """Laid over our own variables."""
    files: Mapping[Path, str] = field(default_factory=dict)
    """Written before it starts."""
    servers: Servers = field(default_factory=dict)
    """For each session, unless `argv` names them."""
    cwd: Path | None = None
    """Where the process starts, if not in the empty folder that its sessions get."""


@dataclass(frozen=True)
class Account:
    logged_in: bool | None = None
    model: str | None = None
    billing: str | None = None


@dataclass(frozen=True)
class Maker:
    launch: Callable[[Setup, Place], Launch]
    login: str = ""
    account: Callable[[], Account] = Account
    """From the user's files and variables alone."""
    reads: bool = True
    searches_web: bool = False
    model_by_protocol: bool = False
    """Whether the model is chosen in each session, for want of a flag."""
    caveat: str | None = None
    """What we cannot promise of it."""
    notices: str | None = None
    """Matches a piece of text that is the program's own, not the model's."""
    error_prefix: str = ""
    """Starts a piece of text that is the program's report of a failure."""
    tools_query: str | None = None
    """For a program that would ask the model before our tools are there: a method whose answer names them."""
    usage_ends_message: bool = False
    """Whether it reports usage after each of the model's messages, the only sign of a call to a tool that it lacks."""
    restarts_silently: bool = False
    """Whether it starts over after a broken stream with no sign but a pause, so that the two tries run together."""
    running_totals: bool = False
    """Whether the tokens that it reports are the whole session's."""


def model_flag(setup: Setup) -> list[str]:
    """One word, so that no model's name can be taken for a flag."""
    return [f"--model={setup.argument}"] if setup.argument else []
