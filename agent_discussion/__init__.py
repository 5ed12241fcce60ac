"""AI coding agents of different makers, and people, argue a question to a decision through one Markdown file."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from .actions.asking import aask as aask
    from .actions.asking import ask as ask
    from .actions.discussion_file import DiscussionFile as DiscussionFile
    from .actions.discussion_file import StillWaiting as StillWaiting
    from .actions.discussion_file import read as read
    from .actions.reviews import Review as Review
    from .actions.reviews import areview as areview
    from .actions.reviews import review as review
    from .discussion.parser import parse as parse
    from .drivers.base import Request as Request
    from .errors import DiscussionError as DiscussionError
    from .errors import InputError as InputError
    from .errors import Refused as Refused
    from .errors import SeatError as SeatError
    from .errors import StorageError as StorageError
    from .events import Event as Event
    from .format.findings import Finding as Finding
    from .format.model import Discussion as Discussion
    from .format.model import Message as Message
    from .roundtable.history import Roundtable as Roundtable
    from .roundtable.run import arun_roundtable as arun_roundtable
    from .roundtable.run import run_roundtable as run_roundtable
    from .runner.run import arun as arun
    from .runner.run import run as run

# Each name is loaded on first use, so that a one-shot command never imports asyncio or a driver.
_MODULES = {
    "actions.asking": ["aask", "ask"],
    "drivers.base": ["Request"],
    "errors": ["DiscussionError", "InputError", "Refused", "SeatError", "StorageError"],
    "events": ["Event"],
    "actions.reviews": ["Review", "areview", "review"],
    "format.findings": ["Finding"],
    "format.model": ["Discussion", "Message"],
    "roundtable.run": ["arun_roundtable", "run_roundtable"],
    "roundtable.history": ["Roundtable"],
    "runner.run": ["arun", "run"],
    "discussion.parser": ["parse"],
    "actions.discussion_file": ["DiscussionFile", "StillWaiting", "read"],
}
__all__ = sorted(name for names in _MODULES.values() for name in names)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
