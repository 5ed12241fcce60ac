"""A discussion kept on a git branch."""

import os
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest

from agent_discussion import DiscussionFile, StorageError, read
from agent_discussion.storage import remote_files
from agent_discussion.storage.branch import Branch
from agent_discussion.storage.failures import Unreachable
from agent_discussion.storage.waits import PATIENCE

from .conftest import speaker, until
from .scripts import said

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
TOPIC = ("--topic", "Which queue?")
BRANCH = "agent-discussion/discussion.md"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(
        ["git", *identity, "-C", folder, *arguments], check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def clones(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "global.config"))
    git(tmp_path, "init", "--quiet", "--bare", "hub.git")
    for name in ("one", "two"):
        git(tmp_path, "clone", "--quiet", "hub.git", name)
        git(tmp_path / name, "commit", "--quiet", "--allow-empty", "-m", "Mine")
        (tmp_path / name / "staged.txt").write_text("mine")
        git(tmp_path / name, "add", "staged.txt")
    return tmp_path / "one", tmp_path / "two"


def stored_in(hub):
    return git(hub, "show", f"{BRANCH}:discussion.md")


def notes(d):
    return [message for message in d.messages if message.kind == "note"]


def at(clone):
    return DiscussionFile(clone / "discussion.md", remote="origin")


def introduced(clones):
    one, two = map(at, clones)
    one.join("a", "Which?")
    two.join("b")
    one.say("a", "Facts.")
    two.say("b", "Facts.")
    return one, two


def test_two_clones_hold_a_discussion_and_their_own_repositories_are_untouched(shell, clones):
    def snapshot():
        return [{path: path.read_bytes() for path in clone.glob(".git/**/*") if path.is_file()} for clone in clones]

    before = snapshot()
    runs = [
        shell.start("-a", speaker(name, "agree:4"), *TOPIC, "--remote", "origin", cwd=clone)
        for name, clone in zip("ab", clones, strict=True)
    ]
    for process in runs:
        assert "AGREED in Round 4" in shell.finish(process)
    stored = stored_in(shell.folder / "hub.git")
    assert [(clone / "discussion.md").read_text() for clone in clones] == [stored, stored]
    assert git(shell.folder / "hub.git", "for-each-ref", "--format=%(refname)").split() == [f"refs/heads/{BRANCH}"]
    assert snapshot() == before


def test_a_bare_name_that_another_clone_runs_is_not_taken_twice(clones):
    one, two = (at(clone).store for clone in clones)
    one.hold("claude")()
    assert two.hold("claude") is None
    assert one.hold("claude")
    assert two.hold("claude", insist=True)


def test_racing_pushes_are_each_applied_once(clones):
    sides = introduced(clones)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda side: [side.note("The same words.") for _ in range(8)], sides))
    assert len(notes(at(clones[0]).read())) == 16


def test_a_push_whose_answer_is_lost_is_not_made_again(clones, monkeypatch):
    one, _ = introduced(clones)
    push = Branch.push

    def unanswered(*arguments):
        push(*arguments)
        monkeypatch.setattr(Branch, "push", push)
        raise Unreachable("The connection dropped.")

    monkeypatch.setattr(Branch, "push", unanswered)
    assert len(notes(one.note("Once."))) == 1


def test_a_discussion_begun_without_the_remote_is_published_and_a_different_one_is_left_alone(shell, clones):
    DiscussionFile(clones[0] / "discussion.md").join("a", "Which?")
    assert "Which?" in shell("status", "--remote", "origin", cwd=clones[0])
    assert git(shell.folder / "hub.git", "branch") == ""
    shell("note", "Only a writer publishes.", "--remote", "origin", cwd=clones[0])
    DiscussionFile(clones[1] / "discussion.md").join("b", "Something else")
    assert "differs from" in shell("status", "--remote", "origin", cwd=clones[1], code=2)
    assert read(clones[1] / "discussion.md").topic == "Something else"


def test_a_change_on_both_sides_loses_neither(clones):
    one, two = introduced(clones)
    DiscussionFile(clones[1] / "discussion.md").say("a", "Written with no remote.")
    one.say("a", "Pushed.")
    at(clones[1]).read()
    assert read(clones[1] / "discussion.md").messages[-1].text == "Pushed."
    assert "Written with no remote." in next(two.store.sidecar.path.glob("replaced-*")).read_text()


@pytest.mark.parametrize(
    ("remote", "code", "cause"),
    [
        ("nowhere", 2, "no remote called"),
        ("./absent.git", 5, "git repository"),
        ("https://me:pw@127.0.0.1/x", 2, "login"),
    ],
)
def test_a_wrong_remote_is_refused_at_once(shell, remote, code, cause):
    output = shell("join", "-a", "a", *TOPIC, "--remote", remote, code=code)
    assert (cause in output, "pw@" in output, shell.file.exists()) == (True, False, False)


def test_an_outage_of_git_daemon_loses_no_draft(shell, clones):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"git://127.0.0.1:{port}/hub.git"

    def serve():
        options = ["--listen=127.0.0.1", f"--port={port}", "--reuseaddr", "--export-all", "--enable=receive-pack"]
        daemon = subprocess.Popen(["git", "daemon", *options, f"--base-path={shell.folder}"], start_new_session=True)
        until(lambda: subprocess.run(["git", "ls-remote", url], capture_output=True, check=False).returncode == 0)
        return daemon

    daemon = serve()
    try:
        agent = speaker("a", "gate:3", "agree:3")
        first = shell.start("-a", agent, *TOPIC, "--in-turn", "--remote", url, cwd=clones[0])
        until((clones[0] / "discussion.md").exists)
        second = shell.start("-a", speaker("b"), "--remote", url, cwd=clones[1])
        until((clones[0] / "at-gate").exists)
        os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()
        (clones[0] / "open").touch()
        for process in (first, second):
            while "Trying again" not in process.stdout.readline():
                assert process.poll() is None
        daemon = serve()
        for process in (first, second):
            assert "AGREED" in shell.finish(process)
    finally:
        os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()
    assert said(read(clones[1] / "discussion.md")) == ["a Intro", "b Intro", "a Round 1", "b Round 2", "a Round 3"]
    assert (clones[0] / "prompts-a.log").read_bytes().count(b"\0") == 4  # three messages and one read-back


def test_a_new_local_discussion_does_not_replace_the_remote_one(shell, clones):
    introduced(clones)
    (clones[1] / "discussion.md").unlink()
    DiscussionFile(clones[1] / "discussion.md").join("b", "Something private")
    assert "differs from" in shell("note", "Hello.", "--remote", "origin", cwd=clones[1], code=2)
    assert "private" not in stored_in(shell.folder / "hub.git")


@pytest.mark.parametrize(
    ("file", "last_words"), [(["--file", "discussion.md"], "To resume"), ([], "")], ids=["named", "being chosen"]
)
def test_ctrl_c_works_while_the_remote_is_away(shell, clones, file, last_words):
    at(clones[0]).join("a", "Which?")
    (shell.folder / "hub.git").rename(shell.folder / "away.git")
    process = shell.start("-a", speaker("b"), *file, "--remote", "origin", cwd=clones[0])
    assert "Trying again" in process.stdout.readline()
    process.send_signal(signal.SIGINT)
    interrupted_at = time.monotonic()
    assert last_words in shell.finish(process, 130)
    assert time.monotonic() - interrupted_at < PATIENCE / 2


def test_seats_that_write_side_by_side_from_four_processes_each_post_once(shell, clones):
    one, two = clones
    options = (*TOPIC, "--rounds", "16", "--remote", "origin")
    runs = [shell.start("-a", speaker("a"), "-a", speaker("b"), *options, cwd=one)]
    runs += [
        shell.start("-a", speaker(name), *options, cwd=clone)
        for name, clone in zip("cde", (one, two, two), strict=True)
    ]
    for process in runs:
        shell.finish(process, 1)
    d = read(one / "discussion.md")
    rounds = [message for message in d.messages if message.kind == "round"]
    assert [message.round for message in rounds] == list(range(1, d.limit + 1))
    assert all(earlier.speaker != later.speaker for earlier, later in pairwise(rounds))
    assert any(message.saw is not None for message in rounds)
    assert (sorted(d.participants), d.warnings) == (list("abcde"), ())
    assert [(clone / "discussion.md").read_text() for clone in clones] == [stored_in(shell.folder / "hub.git")] * 2


def test_the_remotes_discussions_can_be_listed(clones):
    for name in ("discussion.md", "the plan.md"):
        DiscussionFile(clones[0] / name, remote="origin").join("a", "Which?")
    for other in ("fix/notes.md", "%2E.%2Fabove.md", "conftest.py"):
        git(clones[0], "push", "--quiet", "origin", f"HEAD:refs/heads/agent-discussion/{other}")
    assert [file.name for file in remote_files("origin", clones[1])] == ["discussion.md", "the plan.md"]
    assert not (clones[1] / ".agent-discussion").exists()


def test_a_branch_that_holds_something_else_makes_no_file(shell, clones):
    (clones[0] / "notes.md").write_text("Remember the milk.\n")
    git(clones[0], "add", "notes.md")
    git(clones[0], "commit", "--quiet", "-m", "Notes")
    git(clones[0], "push", "--quiet", "origin", "HEAD:refs/heads/agent-discussion/notes.md")
    assert "notes.md" in shell("status", "--file", "notes.md", "--remote", "origin", cwd=clones[1], code=2)
    assert not (clones[1] / "notes.md").exists()


# Git's own configuration


def bare(folder, name):
    git(folder, "init", "--quiet", "--bare", name)
    return folder / name


def by_pushurl(clone, hub, private):
    git(clone, "remote", "set-url", "--push", "origin", str(private))


def by_a_relative_pushurl(clone, hub, private):
    git(clone, "remote", "set-url", "--push", "origin", f"../{private.name}")


def by_push_instead_of(clone, hub, private):
    git(clone, "config", f"url.{private}.pushInsteadOf", str(hub))


def by_a_pushurl_that_no_second_rule_rewrites(clone, hub, private):
    git(clone, "remote", "set-url", "--push", "origin", str(private))
    git(clone, "config", f"url.{hub}.pushInsteadOf", str(private))


def by_an_included_file(clone, hub, private):
    (clone.parent / "work.config").write_text(f'[url "{private}"]\npushInsteadOf = {hub}\n')
    git(clone, "config", "--global", f"includeIf.gitdir:{clone}/.git.path", str(clone.parent / "work.config"))


@pytest.mark.parametrize(
    "redirect",
    [
        by_pushurl,
        by_a_relative_pushurl,
        by_push_instead_of,
        by_a_pushurl_that_no_second_rule_rewrites,
        by_an_included_file,
    ],
)
def test_nothing_is_published_where_git_push_would_not_put_it(tmp_path, clones, redirect):
    hub, private = tmp_path / "hub.git", bare(tmp_path, "private.git")
    for clone in clones:
        redirect(clone, hub, private)
    introduced(clones)
    assert said(at(clones[0]).read()) == ["a Intro", "b Intro"]
    assert (git(hub, "for-each-ref"), stored_in(private)) == ("", (clones[0] / "discussion.md").read_text())


def test_a_url_on_the_command_line_is_rewritten_too(tmp_path, clones):
    hub, private = tmp_path / "hub.git", bare(tmp_path, "private.git")
    by_push_instead_of(clones[0], hub, private)
    DiscussionFile(clones[0] / "discussion.md", remote=str(hub)).join("a", "Which?")
    assert (git(hub, "for-each-ref"), "Which?" in stored_in(private)) == ("", True)


def test_every_push_url_gets_the_discussion_and_one_that_was_away_catches_up(shell, clones):
    hub, copy = shell.folder / "hub.git", shell.folder / "copy.git"
    for url in (hub, copy):
        git(clones[0], "remote", "set-url", "--add", "--push", "origin", str(url))
    at(clones[0]).join("a", "Which?")
    assert "copy.git is behind" in shell("note", "One.", "--remote", "origin", cwd=clones[0])
    bare(shell.folder, "copy.git")
    assert "behind" not in shell("note", "Two.", "--remote", "origin", cwd=clones[0])
    assert (stored_in(copy), stored_in(hub).count("(Note)")) == (stored_in(hub), 2)


def test_a_clone_that_may_not_push_can_read_and_is_refused_a_write(shell, clones):
    at(clones[0]).join("a", "Which?")
    git(clones[1], "remote", "set-url", "--push", "origin", "no_push")
    assert "Which?" in shell("status", "--remote", "origin", cwd=clones[1])
    output = shell("note", "Hello.", "--remote", "origin", cwd=clones[1], code=5)
    assert ("no_push" in output, "Trying again" in output) == (True, False)
    assert "Hello." not in stored_in(shell.folder / "hub.git")


# A command that reads never pushes


@pytest.mark.parametrize(
    ("command", "code"), [(["status"], 0), (["export"], 0), (["wait", "-a", "b", "--timeout", "3"], 4)]
)
def test_a_command_that_reads_leaves_a_local_edit_unpublished(shell, clones, command, code):
    _, two = introduced(clones)
    DiscussionFile(clones[1] / "discussion.md").note("Only for this machine.")
    shell(*command, "--remote", "origin", cwd=clones[1], code=code)
    assert "this machine" not in stored_in(shell.folder / "hub.git")
    two.note("A writer brings it along.")
    assert "this machine" in stored_in(shell.folder / "hub.git")


# A remote that went backwards


def rolled_back(hub):
    git(hub, "update-ref", f"refs/heads/{BRANCH}", f"{BRANCH}~")


def deleted(hub):
    git(hub, "branch", "-D", BRANCH)


def reverted(hub):
    commit = git(hub, "commit-tree", f"{BRANCH}~^{{tree}}", "-p", BRANCH, "-m", "Revert").strip()
    git(hub, "update-ref", f"refs/heads/{BRANCH}", commit)


def rolled_back_and_carried_on(hub):
    rolled_back(hub)
    at(hub.parent / "two").note("Carry on.")


def rolled_back_and_our_folder_deleted(hub):
    rolled_back(hub)
    shutil.rmtree(hub.parent / "one" / ".agent-discussion")


def deleted_and_our_folder_too(hub):
    deleted(hub)
    shutil.rmtree(hub.parent / "one" / ".agent-discussion")


@pytest.fixture(
    params=[
        *(rolled_back, deleted, reverted, rolled_back_and_carried_on),
        *(rolled_back_and_our_folder_deleted, deleted_and_our_folder_too),
    ]
)
def hub_without_the_slip(request, tmp_path, clones):
    one, _ = introduced(clones)
    one.note("A slip of the keyboard.")
    request.param(tmp_path / "hub.git")
    return tmp_path / "hub.git"


def test_removed_text_is_not_pushed_again_and_the_user_can_drop_it(shell, clones, hub_without_the_slip):
    hub, file = hub_without_the_slip, clones[0] / "discussion.md"
    refs, text = git(hub, "for-each-ref"), file.read_text()
    assert "--keep remote" in shell("status", "--remote", "origin", cwd=clones[0])
    assert "--keep local" in shell("note", "Hello.", "--remote", "origin", cwd=clones[0], code=5)
    shell("-a", speaker("a"), "--remote", "origin", cwd=clones[0], code=5)
    assert (git(hub, "for-each-ref"), file.read_text()) == (refs, text)

    output = shell("reconcile", "--keep", "remote", "--remote", "origin", cwd=clones[0])
    assert Path(output.split(" is in ")[1].split(";")[0]).read_text() == text
    assert git(hub, "for-each-ref") == refs
    at(clones[0]).join("c", "Which?")
    assert ("slip" in stored_in(hub), stored_in(hub)) == (False, file.read_text())


def test_the_user_can_publish_text_again_that_was_removed_by_accident(shell, clones, hub_without_the_slip):
    shell("reconcile", "--keep", "local", "--remote", "origin", cwd=clones[0])
    assert [note.text for note in notes(at(clones[1]).note("Back."))] == ["A slip of the keyboard.", "Back."]


def test_a_rollback_just_before_a_push_is_not_undone_by_it(tmp_path, clones, monkeypatch):
    one, _ = introduced(clones)
    one.note("A slip of the keyboard.")
    push = Branch.push

    def overtaken_by_a_rollback(*arguments):
        monkeypatch.setattr(Branch, "push", push)
        rolled_back(tmp_path / "hub.git")
        return push(*arguments)

    monkeypatch.setattr(Branch, "push", overtaken_by_a_rollback)
    with pytest.raises(StorageError, match="reconcile"):
        one.note("Hello.")
    assert "slip" not in stored_in(tmp_path / "hub.git")


def test_a_run_that_is_waiting_stops_at_a_rollback(shell, clones):
    at(clones[1]).join("b", "Which?")
    at(clones[1]).say("b", "Facts.")
    process = shell.start("-a", speaker("a"), "--remote", "origin", cwd=clones[0])
    until(lambda: "**a (Intro)" in stored_in(shell.folder / "hub.git"))
    until(lambda: at(clones[1]).read().turn == "b")
    deleted(shell.folder / "hub.git")
    assert "reconcile" in shell.finish(process, 5)
    assert git(shell.folder / "hub.git", "for-each-ref") == ""


# Refusals and time limits


def hook(folder, name, words):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\necho '{words}' >&2\nexit 1\n")
    (folder / name).chmod(0o755)
    return words


def a_branch_in_the_way(clone, hub):
    git(clone, "push", "--quiet", "origin", "HEAD:refs/heads/agent-discussion")
    return "refs/heads/agent-discussion"


def a_server_hook(clone, hub):
    return hook(hub / "hooks", "pre-receive", "A ticket already exists: cannot lock it")


def an_update_hook(clone, hub):
    return hook(hub / "hooks", "update", "Nur main ist erlaubt")


def the_users_own_hook(clone, hub):
    git(clone, "config", "--global", "core.hooksPath", str(hub.parent / "hooks"))
    return hook(hub.parent / "hooks", "pre-push", "The scanner says no")


def a_stale_lock(clone, hub):
    (hub / "refs/heads/agent-discussion").mkdir()
    (hub / f"refs/heads/{BRANCH}.lock").touch()
    return "File exists"


@pytest.mark.parametrize(
    "obstacle", [a_branch_in_the_way, a_server_hook, an_update_hook, the_users_own_hook, a_stale_lock]
)
def test_a_permanent_refusal_stops_a_run_with_gits_message(shell, clones, obstacle):
    words = obstacle(clones[0], shell.folder / "hub.git")
    output = shell("-a", speaker("a"), *TOPIC, "--remote", "origin", cwd=clones[0], code=5)
    assert (words in output, "Trying again" in output) == (True, False)


@pytest.mark.parametrize("command", [["wait", "-a", "a"], ["say", "-a", "a", "Facts."], ["join", "-a", "b"]])
@pytest.mark.parametrize("listens", [True, False], ids=["silent", "down"])
def test_a_timeout_holds_while_the_remote_does_not_answer(shell, clones, command, listens):
    at(clones[0]).join("a", "Which?")
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        url = f"git://127.0.0.1:{server.getsockname()[1]}/hub.git"
        started = time.monotonic()
        assert "--timeout" in shell(*command, "--timeout", "1", "--remote", url, cwd=clones[0], code=4)
    assert time.monotonic() - started < PATIENCE / 2


def test_a_repository_that_came_with_the_clone_is_never_used(shell, clones):
    introduced(clones)
    ours = clones[1] / ".agent-discussion" / "discussion.md.d" / "git"
    shutil.rmtree(ours)
    git(clones[1], "init", "--quiet", "--bare", ours)
    (ours / "ready").touch()
    (ours / "hooks").mkdir(exist_ok=True)
    hook = ours / "hooks" / "reference-transaction"
    hook.write_text(f"#!/bin/sh\ntouch '{shell.folder}/ran'\n")
    hook.chmod(0o755)
    git(clones[1], "add", "--force", ".agent-discussion")
    assert "is tracked by git" in shell("status", "--remote", "origin", cwd=clones[1], code=2)
    assert not (shell.folder / "ran").exists()


def test_choosing_on_a_remote_takes_the_latest_commit_and_copies_no_other_discussion(shell, clones, monkeypatch):
    for day, name in enumerate(["discussion.md", "z.md", "m.md"], 1):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2024-01-0{day}T12:00:00Z")
        discussion = DiscussionFile(clones[0] / name, remote="origin")
        discussion.join("a", f"About {name}?")
        discussion.stop()
    assert "Using m.md, the latest." in shell("status", "--remote", "origin", cwd=clones[1])
    shell("join", "-a", "a", "--topic", "New?", "--remote", "origin", cwd=clones[1])
    assert sorted(path.name for path in clones[1].glob("*.md")) == ["discussion-new.md", "m.md"]
    sidecars = (clones[1] / ".agent-discussion").glob("*.d")
    assert sorted(path.name for path in sidecars) == ["discussion-new.md.d", "m.md.d"]
