"""`join --with`: the seats that an open agent brings, from their start to their end."""

import contextlib
import errno
import os
import shlex
import signal
import socket
import sys
import tempfile
import time

import pytest

from agent_discussion import DiscussionFile, InputError, SeatError, read, run
from agent_discussion.actions.background import BackgroundSeats

from .conftest import is_running, speaker, until
from .scripts import agreeable, said
from .test_run import at_gate, prompts_of
from .test_turns import printed_command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the background process through /proc")


def background_processes(folder):
    """Those that were started in this test's own folder."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline") as command:
            if "background_process" in command.read() and os.readlink(f"/proc/{pid}/cwd") == str(folder):
                found.append(int(pid))
    return found


def end_background_processes(folder):
    for pid in background_processes(folder):
        with contextlib.suppress(ProcessLookupError):  # it was ending by itself
            os.kill(pid, signal.SIGTERM)


@pytest.fixture(autouse=True)
def leave_nothing_running(tmp_path):
    yield
    end_background_processes(tmp_path)


def join(*seats):
    return ["join", "--agent", "me", "--topic", "Which queue?", *(word for seat in seats for word in ("--with", seat))]


def until_none_runs(shell):
    until(lambda: not background_processes(shell.folder))


def test_one_window_gets_through_a_discussion_and_nothing_is_left_running(shell):
    (shell.folder / "json.py").write_text("raise SystemExit('a module of the project was imported')")
    output = shell(*join(speaker("b", "agree:3")), "--background", "It must be cheap.", "--context", "-", given="piped")
    assert ("Seated b (cmd) in the background." in output, "You are me in discussion.md, with b." in output) == (
        True,
    ) * 2
    output = shell(*printed_command(output), given="My facts.")
    output = shell(*printed_command(output), given="My opening.\n\nProposal: Mine.")
    assert "Plan 2." in output
    output = shell(*printed_command(output), given="Both.\n\nProposal: Ours.", code=1)
    assert "AGREED in Round 4: Ours." in output
    until_none_runs(shell)
    intro, opening, *_ = prompts_of(shell, "b")
    assert ("It must be cheap." in intro, "piped" in intro, "My opening." in opening) == (True, True, False)


def test_the_same_join_starts_nothing_twice_and_a_further_seat_only_once(shell):
    shell(*join(speaker("b")))
    until((shell.folder / "prompts-b.log").exists)  # until its program has started, that looks like a second process
    before = background_processes(shell.folder), shell.text()
    assert "b is running already." in shell(*join(speaker("b")))
    until(lambda: background_processes(shell.folder) == before[0])
    assert shell.text() == before[1]
    shell(*join(speaker("b"), speaker("c")))
    until(lambda: len(background_processes(shell.folder)) == 2)
    assert read(shell.file).participants == ("me", "b", "c")


def test_a_seat_never_takes_the_open_agents_name(shell):
    for _ in range(2):
        shell(*join(speaker("me"), speaker("me")))
        assert list(read(shell.file).seats) == ["me", "me-2", "me-3"]
    assert read(shell.file).seats["me"] == "external"
    assert "already joined" in shell("join", "--agent", "me-2", "--with", speaker("b"), code=3)


def test_stop_ends_a_seat_in_the_middle_of_its_call(shell):
    shell(*join(speaker("b", "gate:0")))
    program = at_gate(shell)
    shell("stop")
    until_none_runs(shell)
    assert not is_running(program)


def test_a_failure_shows_at_the_next_wait_and_the_same_join_carries_on(shell):
    script = "cat > /dev/null; [ -e paid ] && echo Facts. || { echo Out of credit >&2; exit 3; }"
    command = join(f"b=cmd:{shlex.join(['sh', '-c', script])}")
    shell(*command)
    until_none_runs(shell)
    assert "Out of credit" in shell("wait", "--agent", "me")  # its own turn is no reason to hide it
    output = shell("say", "--agent", "me", "My facts.", "--wait", code=5)
    for expected in ("Posted Intro", "b failed:", "Out of credit", "run your `join` command again", "stop --file"):
        assert expected in output
    (shell.folder / "paid").touch()
    output = shell(*command)
    assert ("Write Round 1" in output, "Out of credit" in output) == (True, False)
    assert said(read(shell.file)) == ["me Intro", "b Intro"]


def test_a_process_that_is_killed_is_noticed_by_a_wait_that_has_begun(shell):
    shell(*join(speaker("b", "gate:0")))
    program = at_gate(shell)
    waiting = shell.start("say", "--agent", "me", "My facts.", "--wait")
    assert "Posted Intro" in waiting.stdout.readline()
    os.kill(*background_processes(shell.folder), signal.SIGKILL)
    assert "ended from outside" in shell.finish(waiting, 5)
    until(lambda: not is_running(program))


def test_seats_end_once_the_open_agent_has_been_silent_for_thirty_minutes(shell):
    shell(*join(speaker("b")))
    sign_of_life = shell.folder / ".agent-discussion" / "discussion.md.d" / "heard-me"
    os.utime(sign_of_life, (0, time.time() - 29 * 60))
    time.sleep(3)  # longer than the process takes to look
    assert background_processes(shell.folder)
    shell("wait", "--agent", "me")
    assert time.time() - sign_of_life.stat().st_mtime < 60
    os.utime(sign_of_life, (0, time.time() - 30 * 60))
    until_none_runs(shell)
    assert "me had been silent for 30 minutes." in shell("say", "--agent", "me", "My facts.", "--wait", code=5)
    assert "Message 0 from b." in shell(*join(speaker("b")))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--with", "nobody"], "no driver called"),
        (["--with", "human"], "cannot be a background seat"),
        (["--with", speaker("b"), "--context", "missing.md"], "missing.md"),
        (["--with", speaker("b"), "--context", "-"], "gives seats nothing"),
        (["--with", speaker("b"), "--rounds", "0"], "--rounds"),
        (["--panel", "default"], "no panel called"),
    ],
)
def test_a_mistake_is_reported_by_the_join_and_starts_nothing(shell, arguments, cause):
    assert cause in shell(*join(), *arguments, code=2)
    until_none_runs(shell)
    assert not shell.file.exists()


def test_the_library_brings_seats_and_reports_their_failure(file):
    with DiscussionFile() as discussion:
        assert discussion.join("me", "Which queue?", with_seats=["b=cmd:false"], words=40).words == 40
        discussion.say("me", "My facts.")
        with pytest.raises(SeatError, match="b failed"):
            discussion.wait("me", timeout=60)


def test_a_seat_that_posts_and_then_stops_still_passes_the_turn(file, monkeypatch):
    with DiscussionFile() as discussion:
        discussion.join("me", "Which queue?", with_seats=["b=cmd:false"])
        discussion.say("me", "My facts.")
        with pytest.raises(SeatError):
            discussion.wait("me", timeout=60)
        report = BackgroundSeats.report_of_stopped

        def after_a_last_message(seats, d):
            if "b" not in d.last_spoke:
                DiscussionFile().say("b", "Its facts.")
            return report(seats, d)

        monkeypatch.setattr(BackgroundSeats, "report_of_stopped", after_a_last_message)
        discussion.wait("me", timeout=60)
        assert said(discussion.read()) == ["me Intro", "b Intro"]


def refusing(error):
    def refuse(*_, **__):
        raise OSError(error, os.strerror(error))

    return refuse


@pytest.mark.parametrize("error", [errno.EROFS, errno.EPERM])
def test_in_a_sandbox_nothing_is_written_and_the_way_is_the_hosts_approval(file, monkeypatch, error):
    monkeypatch.setattr(tempfile, "TemporaryFile", refusing(error))
    with pytest.raises(InputError, match=r"inside a sandbox.*host's own approval"):
        DiscussionFile().join("me", "Which queue?", with_seats=[speaker("b")])
    assert list(file.parent.iterdir()) == []
    assert DiscussionFile().join("me", "Which queue?").participants == ("me",)


def test_a_home_that_is_missing_is_no_sandbox(shell):
    shell(*join(speaker("b")), env=os.environ | {"HOME": str(shell.folder / "missing")})


def test_where_sockets_are_forbidden_a_run_says_so_and_does_not_hang(file, monkeypatch):
    monkeypatch.setattr(socket.socket, "send", refusing(errno.EPERM))
    with pytest.raises(InputError, match="sockets are forbidden"):
        run(file, {"a": agreeable, "b": agreeable}, topic="Which queue?")
    assert list(file.parent.iterdir()) == []


def test_a_secret_in_piped_context_reaches_neither_a_background_seat_nor_the_saved_copy(shell):
    secret = "ghp_" + "a1B2" * 9
    shell(*join(speaker("b")), "--context", "-", given=f"The log says {secret} was refused.")
    shell("say", "--agent", "me", "My facts.", "--wait")
    (copy,) = shell.folder.glob(".agent-discussion/*/piped-*.txt")
    assert copy.read_text() == "The log says [redacted] was refused."
    assert "The log says [redacted] was refused." in prompts_of(shell, "b")[0]
