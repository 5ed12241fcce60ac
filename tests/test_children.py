"""However we end, a program gets the time to save its login, nobody waits for that, and nothing is left behind."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agent_discussion import SeatError
from agent_discussion.drivers.process import guard_link
from agent_discussion.drivers.process.child import Child, output_of
from agent_discussion.drivers.process.guard_link import private_folder
from agent_discussion.shell import join

from .conftest import ROOT, until
from .processes import has_gone

ON_WINDOWS = sys.platform == "win32"
needs_signals = pytest.mark.skipif(ON_WINDOWS, reason="Windows has no SIGTERM")

# It starts its arguments as a child, and ends that when its own input closes.
PARENT = """
import asyncio, os, sys
from agent_discussion.drivers.process import guard_link
from agent_discussion.drivers.process.child import Child
from agent_discussion.drivers.process.guard_link import BY_CLOSING_INPUT, Stages, private_folder

async def main():
    ending = Stages(2, 4.5) if "saves-if-left-alone" in sys.argv else BY_CLOSING_INPUT
    with private_folder() as folder:
        child = await Child.start(sys.argv[1:], folder, os.environ, ending)
        print(os.getpid(), guard_link.running_guard().pid, flush=True)
        await asyncio.to_thread(sys.stdin.read)
        await child.end()

asyncio.run(main())
"""


def program(way, traces):
    return [sys.executable, "-S", str(ROOT / "tests" / "ending.py"), way, str(traces)]


def pids_in(traces):
    until((traces / "pids").exists)
    return [int(pid) for pid in (traces / "pids").read_text().split()]


def wait_until_nothing_is_left(traces):
    until(lambda: all(has_gone(pid) for pid in pids_in(traces)), 30)
    folder = Path((traces / "folder").read_text("utf-8"))
    until(lambda: not folder.exists(), 30)


@pytest.mark.parametrize("killed", [False, True], ids=["we finish", "we are killed"])
@pytest.mark.parametrize(
    "way",
    ["saves-at-end-of-input", pytest.param("saves-at-sigterm", marks=needs_signals), "saves-if-left-alone", "stubborn"],
)
def test_a_program_saves_its_login_after_we_have_gone_and_then_nothing_is_left(tmp_path, way, killed):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", PARENT, *program(way, tmp_path)], **pipes) as parent:
        parent_pid, _ = map(int, parent.stdout.readline().split())
        pids = pids_in(tmp_path)
        (tmp_path / "renewing").touch()
        if killed:
            os.kill(parent_pid, signal.SIGTERM if ON_WINDOWS else signal.SIGKILL)  # neither can be caught
        assert parent.communicate(timeout=60) == (b"", b"")
    assert not has_gone(pids[0]), "we waited for it, or killed it at once"
    wait_until_nothing_is_left(tmp_path)
    assert (tmp_path / "saved").exists() == (way != "stubborn")


@pytest.mark.skipif(not ON_WINDOWS, reason="only a job object outlasts both")
def test_on_windows_children_end_even_if_we_and_the_guard_are_both_killed(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", PARENT, *program("stubborn", tmp_path)], **pipes) as parent:
        parent_pid, guard_pid = map(int, parent.stdout.readline().split())
        pids = pids_in(tmp_path)
        for pid in (guard_pid, parent_pid):
            os.kill(pid, signal.SIGTERM)
    until(lambda: all(has_gone(pid) for pid in pids), 30)


@needs_signals
def test_ctrl_c_does_not_wait_for_a_seat_that_is_saving_its_login(shell):
    seat = join(program("saves-at-sigterm", shell.folder))
    run = shell.start("--agent", f"a=cmd:{seat}", "--topic", "Which queue?")
    pids_in(shell.folder)
    run.send_signal(signal.SIGINT)
    assert "To resume" in shell.finish(run, 130)
    assert not (shell.folder / "saved").exists()
    until((shell.folder / "saved").exists, 30)


@pytest.mark.parametrize("way", ["saves-at-end-of-input", "stubborn"])
def test_a_probe_that_takes_too_long_is_ended_in_the_same_way(tmp_path, way):
    assert asyncio.run(output_of(program(way, tmp_path), seconds=1.5)) is None
    wait_until_nothing_is_left(tmp_path)
    assert (tmp_path / "saved").exists() == (way != "stubborn")


def test_a_probe_gives_the_output_from_an_empty_folder():
    assert asyncio.run(output_of([sys.executable, "-c", "import os; print(os.listdir(), end='')"])) == "[]"
    assert asyncio.run(output_of(["no-such-program"])) is None


def test_a_program_that_cannot_be_started_is_named(tmp_path):
    with pytest.raises(SeatError, match="no-such-program could not be started"):
        asyncio.run(Child.start(["no-such-program"], tmp_path, os.environ))


def test_a_child_is_ended_even_if_someone_has_killed_the_guard(tmp_path):
    async def main():
        with private_folder() as folder:
            child = await Child.start(program("stubborn", tmp_path), tmp_path, os.environ)
            pids_in(tmp_path)
            guard = guard_link.running_guard()
            guard.kill()
            guard.wait()
            await child.end()
        assert not folder.exists()

    asyncio.run(main())
    until(lambda: all(has_gone(pid) for pid in pids_in(tmp_path)), 30)
    assert guard_link.running_guard().poll() is None
