"""What a driver declares about itself, so that no other code needs to know drivers by name."""

from dataclasses import dataclass
from enum import Enum, auto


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
