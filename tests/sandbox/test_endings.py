"""Every command ends, with all that it started. Each runaway here would also stop by itself."""

import asyncio
import contextlib
import os
import subprocess
import sys

import pytest

from agent_discussion import drivers, read, run
from agent_discussion.drivers.base import Setup
from agent_discussion.project.gate import Gate
from agent_discussion.project.tools import Unreadable
from agent_discussion.sandbox.bounds import MIB, Bounds

from ..conftest import ROOT, until
from ..makers.seats import say
from ..makers.standin import Call, Failure, calls_then
from ..projects import put
from ..test_chat import server  # noqa: F401 (a fixture)
from .conftest import sleeping

# ruff: noqa: F811 (pytest passes the fixtures in by name)

RUNAWAYS = {
    "loop": ({"seconds": 3}, "while ((SECONDS < 60)); do sleep 0.1; done", "it ran for more than 3 s"),
    "output": ({"output": MIB}, "yes | head -c 100M", "it printed more than 1 MiB"),
    "memory": (
        {"memory": 64 * MIB},
        "for i in 1 2 3; do (head -c 50M /dev/zero; sleep 60) | tail & done; wait",
        "it used more than 64 MiB of memory",
    ),
    "processes": ({"processes": 20}, "for i in {1..40}; do setsid sleep 60 & done; wait", "more than 20 processes"),
    "disk": (
        {"disk": 8 * MIB},
        "for f in a /tmp/b /dev/shm/c; do head -c 3M /dev/zero > $f; done; sleep 60",
        "more than 8 MiB of disk",
    ),
}


@pytest.mark.parametrize("kind", RUNAWAYS)
def test_a_runaway_ends_in_a_clear_answer_and_the_discussion_goes_on(project, server, monkeypatch, temporary, kind):
    bounds, command, reason = RUNAWAYS[kind]
    monkeypatch.setattr("agent_discussion.sandbox.commands.Bounds", lambda: Bounds(**bounds))
    monkeypatch.chdir(put(project, {"app.py": "still here"}))
    calls = [Call("run_command", {"command": each}) for each in (command, "cat app.py")]

    def script(asked):
        is_first_message = len(server.conversations) <= 3
        return calls_then(calls if is_first_message else [], "Yes.\n\nProposal: Keep it.")(asked)

    server.script, events = script, []
    agents = {"a": "openai:some-model", "b": lambda _: "Yes.\n\nProposal: Keep it."}
    run(project / "discussion.md", agents, topic="Which?", run=True, on_event=events.append)
    stopped, after = server.conversations[2].said("tool")
    assert (stopped.startswith("Stopped, because"), reason in stopped.split("\n")[0]) == (True, True)
    assert after.endswith("\nstill here")
    assert read(project / "discussion.md").over
    assert [event.text for event in events if event.kind == "reading"] == [f"$ {command}", "$ cat app.py"]
    assert os.listdir(temporary) == []


def test_the_user_sees_each_command_as_text(shell, server):
    call = Call("run_command", {"command": "echo '\x1b[2J'"})
    server.script = lambda _: call if len(server.conversations) == 1 else Failure(401, "That will do.")
    agents = ("--agent", "a=openai:some-model", "--agent", "b=cmd:echo Yes.")
    printed = shell("--topic", "Which?", "--run", *agents, code=5)
    assert ("a runs $ echo" in printed, "\x1b" in printed) == (True, False)


def test_what_a_command_left_in_the_background_ends_with_it(project, seat_in, long):
    seat_in(project).output(f"setsid nohup sleep {long} & until pgrep -x sleep; do :; done")
    assert sleeping(long) == []


def test_a_command_is_shown_while_it_runs_and_ends_when_its_turn_is_cancelled(project, server, long):
    server.script = calls_then([Call("run_command", {"command": f"sleep {long} >&- 2>&-"})])
    shown = []
    setup = Setup("openai", "some-model", project, narrowed_gate=Gate(project, may_run=True), show_read=shown.append)

    async def main():
        async with drivers.load("openai")(setup) as driver:
            reply = asyncio.create_task(say(driver, "Try it."))
            await asyncio.to_thread(until, lambda: sleeping(long))
            assert shown == [f"$ sleep {long} >&- 2>&-"]
            reply.cancel()
            await asyncio.to_thread(until, lambda: not sleeping(long))

    asyncio.run(main())


def test_no_command_runs_between_turns(project, seat_in):
    seat = seat_in(project)
    seat.turn.close()
    with pytest.raises(Unreadable, match="only while you are writing"):
        seat("true")


def test_nothing_outlives_a_kill_and_the_next_run_removes_only_what_it_left(project, seat_in, temporary, long):
    program = f"""
from pathlib import Path
from tests.sandbox.conftest import Bounds, Gate, Seat
Seat(Gate(Path({str(project)!r}), may_run=True), Bounds())("setsid sleep {long} & sleep {long}")
"""
    living = seat_in(project)
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT) as process, contextlib.ExitStack() as end:
        end.callback(process.kill)
        until(lambda: len(sleeping(long)) == 2)
    until(lambda: not sleeping(long))
    assert len(os.listdir(temporary)) == 2
    following = seat_in(project)
    assert set(temporary.iterdir()) == {living.workspace.folder, following.workspace.folder}
