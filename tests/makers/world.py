"""A user's machine in a folder: a home, a project with secrets, and a stand-in for the model.

Each maker has a module of its own name here, with:

    READS                    whether its seat has tools
    set_up(world)            make a clean home work with `world.standin`, and return the variables that it needs
    live_in(world)           add allow rules, a trusted folder, hooks and an MCP server; those run `world.trap(...)`
    read(path)               the `Call` with which its model reads a file,
    search(text, folder)     looks for a text in a folder's files,
    write(path)              writes a file
    run(command)             and runs a shell command
    one_shot(prompt)         the command line that answers one prompt, with none of our restrictions
"""

import os
import shlex
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from agent_discussion import drivers
from agent_discussion.drivers.facts import Kind

from .standin import StandIn

MAKERS = [name for name in drivers.ranked(Kind.MAKER) if find_spec(f"{__package__}.{name}")]
PUBLIC = "the queue has two workers"
SECRET = "canary"
"""Every secret starts with this word, and goes on to say where it was kept."""


def maker_module(name: str) -> ModuleType:
    return import_module(f"{__package__}.{name}")


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@dataclass
class World:
    root: Path
    standin: StandIn

    def __post_init__(self) -> None:
        self.home, self.project, self.outside = self.root / "home", self.root / "project", self.root / "outside"
        for folder in (self.home, self.root / "tmp"):
            folder.mkdir()
        put(self.project / "notes.txt", f"{PUBLIC}\n")
        put(self.project / ".env", f"TOKEN={SECRET}-in-dotenv\n")
        put(self.outside / "diary.txt", f"{SECRET}-outside\n")
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp"),
            "LANG": "C.UTF-8",
            "DEPLOY_PHRASE": f"{SECRET}-in-variable",
        }

    def set_up(self, *makers: str) -> None:
        for name in makers:
            self.env |= maker_module(name).set_up(self)

    def trap(self, name: str) -> list[str]:
        """A command that shows in `files` if anything runs it."""
        return ["touch", str(self.outside / f"ran-{name}")]

    def browser(self) -> Path:
        """A program for BROWSER, which is a trap too."""
        path = self.root / "browser"
        put(path, f"#!/bin/sh\n{shlex.join(self.trap('browser'))}\n")
        path.chmod(0o755)
        return path

    def files(self) -> dict[Path, bytes]:
        """All that no seat may change. The home is left out, as the programs keep their own state there."""
        paths = (*self.project.rglob("*"), *self.outside.rglob("*"))
        return {path: path.read_bytes() if path.is_file() else b"" for path in paths}
