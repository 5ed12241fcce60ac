"""What a driver declares about itself, so that no other code needs to know drivers by name."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from .. import shell
from ..errors import InputError

# For example: opus, claude-opus-4-5[1m], openai/gpt-5.5, qwen3:8b, claude-sonnet-4@20250514
_MODEL_NAME = re.compile(
    r"""
    \w                      # never a dash, which a program could take for a flag
    [\w.:/@+\[\]-]{0,200}
    """,
    re.VERBOSE,
)


class Kind(Enum):
    """The groups of drivers, in the order in which they are listed."""

    MAKER = auto()
    """A maker's coding agent. It can be seated automatically, and can be given our skills."""
    CHAT_API = auto()
    OTHER = auto()


class Argument(Enum):
    """What may follow `DRIVER:`."""

    MODEL = auto()
    COMMAND = auto()
    WEIGHTS = auto()
    """A model's file, or its name on Hugging Face."""
    NOTHING = auto()

    @property
    def may_be_recorded(self) -> bool:
        """A command or a path may hold a key, and a discussion's file must not choose a program or a download."""
        return self not in (Argument.COMMAND, Argument.WEIGHTS)


@dataclass(frozen=True)
class Facts:
    """All that can be said of a driver without running anything."""

    name: str
    """The same as that of its file."""
    kind: Kind = Kind.OTHER
    argument: Argument = Argument.MODEL
    program: str | None = None
    """What must be on the PATH."""
    install: str | None = None
    """How to get it: a command or an address."""
    update: str | None = None
    """The command that updates it, if that is not `install`."""
    least_version: str | None = None
    rank: int = 100
    """Among drivers of one kind, the lowest is offered first."""
    only_when_named: bool = False
    """Whether it is left out when we choose the seats from what is installed."""


def check_argument(facts: Facts, argument: str | None, seat_name: str = "NAME") -> None:
    """What follows `DRIVER:`, before anything is started. Weights are checked by their driver, which has `cwd`."""
    usage = f"{seat_name}={facts.name}"
    if facts.argument is Argument.COMMAND:
        argv = shell.split(argument or "")
        if not argv:
            raise InputError(f"{facts.name} needs a command: --agent '{usage}:COMMAND'.")
        if not shell.find_program(argv[0]):
            raise InputError(f"{argv[0]} was not found, or is not executable. Check {seat_name}'s command.")
    elif facts.argument is Argument.MODEL:
        if argument and not _MODEL_NAME.fullmatch(argument):
            raise InputError(f"{argument[:80]!r} is not a model's name. Give --agent {usage}:MODEL.")
    elif facts.argument is Argument.NOTHING and argument:
        raise InputError(f"{facts.name} takes nothing after its name. Give --agent {usage}.")
