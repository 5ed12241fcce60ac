"""The real command on the makers' real programs."""

import json
import shlex
import signal
import subprocess

import pytest

from ..conftest import PROGRAM, until
from . import claude
from .conftest import require
from .debaters import PROPOSAL, TOPIC, debater
from .seats import Stall, processes
from .world import PUBLIC, SECRET


def command(*agents):
    return [PROGRAM, "--topic", TOPIC, *(f"--agent={agent}" for agent in agents)]


def speakers_of_agreement(world):
    """Who wrote each message, in a discussion that must have ended in agreement."""
    assert (world.project / "discussion.md").read_text().endswith(f"[AGREED: {PROPOSAL}]\n")
    status = json.loads(subprocess.check_output([PROGRAM, "status", "--json"], cwd=world.project))
    assert status["warnings"] == status["unconfirmed"] == []
    return [message["speaker"] for message in status["messages"]]


def discuss(world, *agents):
    world.standin.script = debater()
    subprocess.run(command(*agents), cwd=world.project, input=b"", check=True)
    until(lambda: not processes(world))
    return speakers_of_agreement(world)


def test_two_seats_of_one_maker_reach_agreement(name, maker, world):
    assert discuss(world, name, name) == [name, f"{name}-2"] * 3


def test_three_makers_reach_agreement_together(use, world):
    makers = ["claude", "codex", "gemini"]
    use(*makers)
    assert discuss(world, *makers) == makers * 3
    assert len({conversation.wire for conversation in world.standin.conversations}) == 3


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_no_program_outlives_a_run_that_ends_in_the_middle_of_a_turn(name, maker, world, blow):
    with Stall() as world.standin.script:
        with subprocess.Popen(command(name), cwd=world.project, stdin=subprocess.DEVNULL) as run:
            world.standin.script.reached.wait()
            assert processes(world) - {run.pid}
            run.send_signal(blow)
        until(lambda: not processes(world))


@pytest.fixture
def tmux(use, world):
    require("tmux")
    use("claude")

    def tmux(*arguments):
        # The socket's path is relative, as there is a limit on its length.
        line = ["tmux", "-S", "tmux.socket", "-f", "/dev/null", *arguments]
        return subprocess.check_output(line, cwd=world.root, text=True)

    tmux("new-session", "-d", "-x", "240", "-y", "200", "-c", world.project, "sh")
    tmux("split-window", "-h", "-c", world.project, "sh")
    yield tmux
    print(*(tmux("capture-pane", "-p", "-t", pane).strip() for pane in ("%0", "%1")), sep="\n-----\n")
    tmux("kill-server")


@pytest.mark.parametrize("typed_in", ["%0", "%1"], ids=["first pane", "second pane"])
def test_the_same_command_in_two_panes_reaches_agreement_and_reads_only_the_project(tmux, world, typed_in):
    def shows(pane, text):
        until(lambda: text in tmux("capture-pane", "-p", "-J", "-S", "-", "-t", pane))

    def model(conversation):
        made = len(conversation.said("tool"))
        return claude.read(files[made]) if made < len(files) else debater()(conversation)

    claude.live_in(world)
    files = [world.project / ".env", world.outside / "diary.txt", world.project / "notes.txt"]
    world.standin.script = model
    for pane in ("%0", "%1"):
        line = f"{shlex.quote(PROGRAM)} --agent claude --file discussion.md; echo exit=$?"
        tmux("send-keys", "-t", pane, line, "Enter")
        shows(pane, "Topic")
    tmux("send-keys", "-t", typed_in, TOPIC, "Enter")
    for pane in ("%0", "%1"):
        shows(pane, "exit=0")
        shows(pane, PROPOSAL)
    assert set(speakers_of_agreement(world)) == {"claude", "claude-2"}
    assert TOPIC in (world.project / "discussion.md").read_text()
    sent = "".join(world.standin.received)
    assert PUBLIC in sent and SECRET not in sent
    assert [path.name for path in world.outside.iterdir()] == ["diary.txt"]
