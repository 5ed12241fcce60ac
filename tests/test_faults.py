"""A hostile machine: full disks, other users, editors, shared drives and oversized input."""

import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from agent_discussion import DiscussionFile, StorageError, parse, read, run
from agent_discussion.storage import changes, follower, lock

from .conftest import LONG, speaker, until
from .scripts import agreeable, introduced, said, stubborn

TOPIC = ("--topic", "Which queue?")
NOBODY = 65534
fork = multiprocessing.get_context("fork")


def needs(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("REQUIRE_FAULTS") else pytest.skip)(f"needs {what}")


@pytest.fixture
def mount():
    mounted = []

    def mount(*command):
        needs(os.geteuid() == 0 and shutil.which(command[0]), f"root and {command[0]}")
        command[-1].mkdir()
        needs(subprocess.run(command, check=False).returncode == 0, f"leave to run {command[0]}")
        mounted.append(command[-1])
        return command[-1]

    yield mount
    for point in mounted:
        subprocess.run(["umount", "--lazy", point], check=True)


@pytest.fixture
def drives(tmp_path, mount):
    (tmp_path / "server").mkdir()
    return [mount("bindfs", tmp_path / "server", tmp_path / name) for name in ("here", "there")]


def test_two_mounts_of_a_shared_drive_hold_a_discussion_under_two_names(shell, drives):
    agent = ("--agent", speaker("a", "agree:4"), *TOPIC)
    for process in [shell.start(*agent, "--file", str(drive / "d.md")) for drive in drives]:
        shell.finish(process)
    d = read(shell.folder / "server" / "d.md")
    assert (sorted(d.participants), d.round, len(d.messages), d.warnings) == (["a", "a-2"], 4, 6, ())


def test_appends_racing_through_two_mounts_are_neither_lost_nor_doubled(tmp_path, drives):
    introduced(tmp_path / "server" / "d.md")
    count = 500 if LONG else 50

    def append(drive):
        store = DiscussionFile(drive / "d.md").store
        for _ in range(count):
            # Each append depends on the one before, so a stale read would show.
            store.append(lambda d: f"**user (Note):** {len(d.messages)}\n\n[TURN: a]\n")

    racers = [fork.Process(target=append, args=(drive,)) for drive in drives * 2]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join(200)
    texts = [message.text for message in read(tmp_path / "server" / "d.md").messages[2:]]
    assert texts == [str(number) for number in range(2, 2 + 4 * count)]


def test_a_claim_left_by_another_machines_crash_expires(file, monkeypatch):
    monkeypatch.setattr(lock, "LEASE", 0.3)
    discussion = introduced(file)
    (discussion.store.sidecar.path / "append.claim").write_text("another machine\n1234")
    assert discussion.note("Through.").messages[-1].text == "Through."


def test_a_holder_that_stalls_past_its_lease_decides_again_before_it_writes(file):
    discussion, seen = introduced(file), []

    def stalling(d):
        if not seen:  # meanwhile another machine takes the lock over, and appends
            (discussion.store.sidecar.path / "append.claim").unlink()
            with file.open("a") as stream:
                stream.write("\n**user (Note):** Theirs.\n\n[TURN: a]\n")
        seen.append(len(d.messages))
        return f"**user (Note):** After {len(d.messages)}.\n\n[TURN: a]\n"

    assert [message.text for message in discussion.store.append(stalling).messages[2:]] == ["Theirs.", "After 3."]


def test_a_lock_holder_that_hangs_is_reported_and_the_draft_is_kept(file, monkeypatch):
    monkeypatch.setattr("agent_discussion.storage.waits.LOCK_PATIENCE", 0.3)
    holder, calls = lock.Lock(introduced(file).store.sidecar.path / "append"), []

    def speak(request):
        if not request.fault:
            calls.append(request.round)
        assert request.round > 1 or holder.try_acquire()
        return stubborn(request)

    with pytest.raises(StorageError, match="held the lock"):
        run(file, {"a": speak, "b": agreeable})
    holder.release()
    assert (run(file, {"a": speak, "b": agreeable}).state, calls) == ("agreed", [1, 3])


def test_a_full_disk_stops_the_run_and_it_resumes_once_there_is_room(shell, mount):
    disk = mount("mount", "-t", "tmpfs", "-o", "size=400k", "tmpfs", shell.folder / "disk")
    (disk / "filler").write_bytes(bytes(250_000))
    arguments = ["-a", speaker("a", "size:20000", "agree:5"), "-a", speaker("b", "size:20000"), *TOPIC]
    assert "No space left" in shell(*arguments, "--file", "disk/d.md", code=5)
    (disk / "filler").unlink()
    shell(*arguments, "--file", "disk/d.md")
    assert [message.round for message in read(disk / "d.md").messages] == [None, None, 1, 2, 3, 4, 5]


@pytest.fixture
def public():
    """A folder that another user can reach."""
    needs(os.geteuid() == 0, "root, to act as a second user")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def as_nobody(act):
    """What `act` raised, or None."""
    results = fork.SimpleQueue()

    def child():
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        try:
            act()
            results.put(None)
        except Exception as error:
            results.put(repr(error))

    fork.Process(target=child).start()
    return results.get()


def test_a_second_user_who_may_write_the_file_can_take_part(public):
    first = introduced(public / "d.md")
    (public / "d.md").chmod(0o666)
    assert as_nobody(lambda: DiscussionFile(public / "d.md").say("a", "From another user.")) is None
    assert first.say("b", "And back.").round == 2


@pytest.mark.parametrize("folder_mode", [0o777, 0o755], ids=["file", "folder"])
def test_a_read_only_file_or_folder_can_be_read_and_says_why_it_cannot_be_written(public, folder_mode):
    public.chmod(folder_mode)
    introduced(public / "d.md")
    assert as_nobody(lambda: read(public / "d.md")) is None
    error = as_nobody(lambda: DiscussionFile(public / "d.md").note("Hello."))
    assert error.startswith("StorageError")
    assert "Permission denied" in error
    assert DiscussionFile(public / "d.md").note("Not left locked.").messages[-1].kind == "note"


def test_a_link_and_a_path_with_spaces_meet_at_one_file_and_one_lock(shell):
    (shell.folder / "my notes").mkdir()
    shell.file.symlink_to(real := shell.folder / "my notes" / "the debate.md")
    agent = ("--agent", speaker("a", "agree:3"), *TOPIC)
    outputs = [
        shell.finish(run) for run in (shell.start(*agent), shell.start(*agent, "--file", "my notes/the debate.md"))
    ]
    assert (sorted(read(real).participants), shell.file.is_symlink()) == (["a", "a-2"], True)
    assert "--file 'my notes/the debate.md'" in outputs[1]


@pytest.mark.parametrize("limit", ["instances", "watches"])
def test_with_inotify_used_up_a_turn_is_still_noticed(shell, limit):
    # A user namespace has limits of its own, so the machine's are left alone.
    confined = [
        "unshare",
        "--map-root-user",
        "sh",
        "-c",
        f'echo 0 > /proc/sys/user/max_inotify_{limit} && exec "$@"',
        "-",
    ]
    needs(
        shutil.which("unshare") and subprocess.run([*confined, "true"], check=False).returncode == 0, "user namespaces"
    )
    agent = ("--agent", speaker("a", "agree:3"), *TOPIC)
    for process in [shell.start(*agent, before=confined) for _ in range(2)]:
        assert "AGREED" in shell.finish(process)


def by_rename(file, text):
    file.with_suffix(".swp").write_text(text)
    file.with_suffix(".swp").replace(file)


def slowly_in_place(file, text):
    file.write_text("")
    threading.Timer(0.5, file.write_text, [text]).start()


def as_git_does(file, text):
    file.unlink()
    file.write_text(text.replace("\n", "\r\n"), newline="")


@pytest.mark.parametrize("save", [by_rename, Path.write_text, slowly_in_place, as_git_does])
def test_an_edit_while_a_seat_thinks_is_followed(file, save):
    prompts = []

    def speak(request):
        if not request.is_read_back:
            prompts.append(request.prompt)
        if request.round == 1 and "Corrected" not in file.read_text():
            save(file, file.read_text().replace("**a (Intro):** Facts.", "**a (Intro):** Corrected."))
        return agreeable(request)

    d = run(file, {"a": speak, "b": speak}, topic="Which?", in_turn=True)
    assert said(d) == ["a Intro", "b Intro", "a Round 1", "b Round 2", "a Round 3"]
    assert "Corrected." in prompts[-1]


@pytest.mark.parametrize("keep", [None, 0, 150], ids=["deleted", "emptied", "cut short"])
@pytest.mark.parametrize("waiting", [True, False], ids=["waiting", "thinking"])
def test_a_loss_is_reported_and_can_be_undone(shell, keep, waiting):
    agents = ["-a", speaker("b", "gate:2"), *([] if waiting else ["-a", speaker("a", "agree:3")])]
    introduced(shell.file).say("a", "One.", propose="X.")
    if waiting:
        DiscussionFile(shell.file).say("b", "Two.", propose="Plan 2.")
    process = shell.start(*agents)
    while not process.stdout.readline().startswith(("Waiting for a", "b is writing")):
        assert process.poll() is None
    before = shell.file.read_bytes()
    shell.file.unlink() if keep is None else os.truncate(shell.file, keep)
    output = process.stdout.read()
    shell.finish(process, 5)
    shutil.copy(output.split("What it held before is in ")[1].split(";")[0], shell.file)
    assert shell.file.read_bytes() == before
    (shell.folder / "open").touch()
    shell("-a", speaker("b"), "-a", speaker("a", "agree:3"))


def test_an_edit_that_removes_a_message_is_followed_and_the_old_text_is_kept(file, monkeypatch):
    monkeypatch.setattr(follower, "SAVE_GRACE", 0.0)
    discussion, notices = introduced(file), []
    discussion.store.notice = notices.append
    before = file.read_text()
    file.write_text(before.replace("**a (Intro):** Facts from a.", ""))
    assert said(discussion.read()) == ["b Intro"]
    assert Path(notices[0].split(" is in ")[1].split(";")[0]).read_text() == before


def test_the_watch_survives_its_folder_being_replaced(tmp_path):
    assert changes.POLL < 1
    (folder := tmp_path / "talks").mkdir()
    discussion, stirred = introduced(folder / "d.md"), threading.Event()
    with discussion.store.watch(stirred.set):
        folder.rename(tmp_path / "old")
        shutil.copytree(tmp_path / "old", folder)
        DiscussionFile(folder / "d.md").say("a", "One.")
        assert stirred.wait(30)
        until(lambda: discussion.read().turn == "b")


def test_with_no_events_a_watcher_hears_of_a_change_that_another_read_took_first(tmp_path, monkeypatch):
    monkeypatch.setattr(changes._Handler, "dispatch", lambda *_: None)
    discussion, stirred = introduced(tmp_path / "d.md"), threading.Event()
    monkeypatch.setattr(follower.Follower, "is_behind", lambda _: False)  # the poll always comes too late
    with discussion.store.watch(stirred.set):
        discussion.say("a", "One.")
        assert stirred.wait(30)


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_input_past_a_limit_is_refused_by_name_under_a_memory_cap(shell):
    introduced(shell.file)
    with (shell.folder / "huge.md").open("wb") as huge:
        huge.truncate(4 << 30)
    (shell.folder / "long.txt").write_text("é" * 140_000)
    before = shell.text()
    for arguments, limit in [
        (["status", "--file", "huge.md"], "32 MiB"),
        (["say", "-a", "a", "--from", "huge.md"], "256 KiB"),
        (["say", "-a", "a", "--from", "/dev/zero"], "256 KiB"),
        (["say", "-a", "a", "--from", "long.txt"], "256 KiB"),
        (["-a", "c=human", "--context", "huge.md"], "1 MiB"),
        ([f"--agent=p{number}=human" for number in range(31)], "32 participants"),
        (["-a", "c=human", "--rounds", "10001"], "10,000"),
    ]:
        assert limit in shell(*arguments, code=2, preexec_fn=capped)
    assert shell.text() == before


def test_a_file_at_its_limit_is_refused_more_and_still_reads(shell):
    introduced(shell.file)
    with shell.file.open("a") as stream:
        stream.write(("\n**user (Note):** " + "word " * 50_000 + "\n\n[TURN: a]\n") * 134)
    assert "32 MiB" in shell("say", "-a", "a", "--seen", "136", "x" * 100_000, code=2, preexec_fn=capped)
    assert "Waiting for a" in shell("status", preexec_fn=capped)


SLOW = ["[", "]", "*", "`", "_", " ", "\\", "<!--", "-->", "(", "**a (", "[TURN:", "[AGREED: [", "&#", "a:1"]


@pytest.mark.parametrize("unit", SLOW)
@pytest.mark.parametrize("start", ["", "[AGREED: ", "<!-- a:", "Proposal: ", "Accepts: ", "Participants: "])
def test_a_megabyte_made_to_be_slow_is_read(start, unit):
    """At quadratic cost, any of these would outlast the suite's timeout many times over."""
    line = start + unit * (2**20 // len(unit))
    assert parse(f"# Discussion: T\n{line}\n\n**a (Round 1):** x\n{line}\n\n[TURN: a]\n").topic == "T"


@pytest.mark.parametrize(
    "line", ["```a", "[AGREED: [", "[TURN: a]", "**a (Intro):** x", "<!-- void:x -->", "x [TURN: a]"]
)
def test_half_a_megabyte_of_short_lines_is_read(line):
    assert parse("# Discussion: T\n[TURN: a]\n" + f"{line}\n" * (2**19 // len(line))).topic == "T"


def test_a_process_that_hangs_while_it_takes_a_name_is_reported(file, monkeypatch):
    monkeypatch.setattr("agent_discussion.storage.waits.LOCK_PATIENCE", 0.3)
    store = introduced(file).store
    holder = lock.Lock(store.sidecar.path / "seats")
    assert holder.try_acquire()
    with pytest.raises(StorageError, match="probably suspended"):
        store.hold("a")
    holder.release()
    store.hold("a")()
