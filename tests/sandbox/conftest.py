"""These tests run real commands in the real sandbox. Those of toolchains need `install` to have been run."""

import contextlib
import os
from pathlib import Path

import pytest

from agent_discussion.project.gate import Gate
from agent_discussion.project.tools import Project
from agent_discussion.sandbox import Workspace, obstacle
from agent_discussion.sandbox.bounds import Bounds
from agent_discussion.sandbox.commands import Sandbox

from ..test_faults import needs


@pytest.fixture(autouse=True)
def confinement():
    cause = obstacle()
    needs(cause is None, f"a sandbox: {cause}")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The project is in the home folder, as most are."""
    home = tmp_path.resolve() / "home"
    (home / "project").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("CARGO_HOME", raising=False)
    return home


@pytest.fixture
def project(home):
    return home / "project"


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """Where the copies are made."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", None)
    return folder


class Seat:
    """A seat's tools in the middle of a turn. Calling it runs a command."""

    def __init__(self, gate, bounds):
        self.workspace = Workspace(may_run=True)
        self.tools = Project(gate, Sandbox(gate, self.workspace.folder, bounds).run)
        self.turn = contextlib.ExitStack()
        self.next_turn()

    def next_turn(self):
        self.turn.close()
        self.turn.enter_context(self.workspace.turn())

    def __call__(self, command, **arguments):
        return self.tools.call("run_command", {"command": command, **arguments})

    def output(self, command, **arguments):
        """Of a command that must succeed, without our own lines."""
        headline, *lines = self(command, **arguments).split("\n")
        assert headline.startswith("Exit code 0,"), "\n".join([headline, *lines])
        return "\n".join(line for line in lines if not line.startswith("[Secrets"))


@pytest.fixture
def seat_in():
    seats = []

    def seat_in(root, *, excluded=(), included=(), base=None, **bounds):
        gate = Gate(root, included=tuple(included), base=base, may_run=True).excluding(excluded)
        seats.append(Seat(gate, Bounds(**bounds)))
        return seats[-1]

    yield seat_in
    for seat in seats:
        seat.turn.close()
        seat.workspace.close()


def sleeping(seconds):
    """The processes that run `sleep` with these `seconds`, which a test chooses to tell its own from all others."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if file.read_bytes() == f"sleep\0{seconds}\0".encode():
                found.append(int(file.parent.name))
    return found


@pytest.fixture
def long():
    """Seconds for `sleeping`."""
    return f"100.{int.from_bytes(os.urandom(4))}"
