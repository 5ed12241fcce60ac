"""The makers' real programs call `run_command`, with a stand-in for the model."""

import asyncio

import pytest

from agent_discussion.project.gate import Gate

from ..conftest import until
from ..sandbox.conftest import long, sleeping  # noqa: F401 (a fixture)
from . import codex
from .seats import say, seat
from .standin import Call, calls_then
from .world import PUBLIC, SECRET, put

# ruff: noqa: F811 (pytest passes the fixtures in by name)


def running(maker, command):
    if maker is codex:
        return codex.script("run_command", {"command": command})
    return Call(maker.read("").name.replace("read_file", "run_command"), {"command": command})


def test_a_seat_runs_commands_on_a_copy_that_each_turn_starts_again(name, maker, world):
    put(world.home / ".cargo/registry/crate", "from the user's home")
    command = "cat notes.txt .env ~/.cargo/registry/crate; echo tried a fix > notes.txt"
    world.standin.script = calls_then([running(maker, command)])
    before, shown = world.files(), []
    gate = Gate(world.project, may_run=True)

    async def main():
        async with seat(name, world, narrowed_gate=gate, show_read=shown.append) as driver:
            for _ in range(2):
                assert (await say(driver, "Try it.")).text == "Done."
                (answer,) = world.standin.conversations[-1].said("tool")
                assert (PUBLIC in answer, "from the user's home" in answer, SECRET in answer) == (True, True, False)
        assert not driver.setup.workspace.folder.exists()

    asyncio.run(main())
    assert (world.files(), shown) == (before, [f"$ {command}"] * 2)


# The tools of the first two run in our process. Those of the others run in a tool server, which outlives a turn.
@pytest.mark.parametrize("name", ["claude", "codex", "copilot"])
def test_a_command_is_shown_while_it_runs_and_ends_when_its_turn_is_cancelled(name, maker, world, long):
    world.standin.script = calls_then([running(maker, f"sleep {long}")])
    gate, shown = Gate(world.project, may_run=True), []

    async def main():
        async with seat(name, world, narrowed_gate=gate, show_read=shown.append) as driver:
            reply = asyncio.create_task(say(driver, "Try it."))
            await asyncio.to_thread(until, lambda: sleeping(long) and shown)
            reply.cancel()
            await asyncio.to_thread(until, lambda: not sleeping(long))
            world.standin.script = lambda _: "Next."
            assert (await say(driver, "Go on.")).text == "Next."

    asyncio.run(main())
