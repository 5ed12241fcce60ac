"""Which file a command means when it is given no --file."""

import os
import subprocess

import pytest

from agent_discussion import DiscussionFile, InputError, read, run

from .conftest import speaker, until
from .scripts import agreeable, introduced


def finished(path):
    introduced(path).stop()
    return path.read_bytes()


def test_commands_go_to_the_running_discussion_and_not_the_old_one(shell):
    introduced(shell.folder / "new.md")
    old = finished(shell.file)
    for arguments in (["note", "Be cheap."], ["status"], ["export"], ["wait", "--agent", "a"]):
        assert "Using new.md, the only one that is running." in shell(*arguments)
    assert (read(shell.folder / "new.md").messages[-1].text, shell.file.read_bytes()) == ("Be cheap.", old)


def test_with_none_running_the_latest_is_meant(shell):
    finished(shell.folder / "later.md")
    finished(shell.file)
    os.utime(shell.file, (0, 0))
    assert "Using later.md, the latest." in shell("reopen")
    assert (read(shell.folder / "later.md").state, read(shell.file).state) == ("active", "closed")


@pytest.mark.parametrize("arguments", [["note", "Hi."], ["stop"], ["say", "-a", "a", "One."], ["join", "-a", "c"], []])
def test_a_command_that_writes_does_not_guess_between_two_that_are_running(shell, arguments):
    paths = [shell.file, shell.folder / "other.md"]
    for path in paths:
        introduced(path)
    before = [path.read_bytes() for path in paths]
    output = shell(*arguments, code=2)
    assert ("--file discussion.md" in output, "--file other.md" in output) == (True, True)
    assert [path.read_bytes() for path in paths] == before
    assert "the latest of 2 that are running" in shell("status")


def test_other_files_and_links_are_no_rivals(shell):
    introduced(shell.file)
    (shell.folder / "link.md").symlink_to(shell.file)
    (shell.folder / "README.md").write_text("# Notes\n\n```\n# Discussion: An example\n[TURN: a]\n```\n")
    (shell.folder / "old.md").write_bytes(shell.text().encode("utf-16"))
    (shell.folder / "folder.md").mkdir()
    assert shell("note", "Hi.") == "Noted. Waiting for a.\n"


def test_a_second_terminal_with_no_topic_meets_the_first_in_its_new_file(shell):
    finished(shell.file)
    new = shell.folder / "discussion-tabs.md"
    first = shell.start("-a", speaker("a", "agree:3"), "--topic", "Tabs?")
    until(lambda: new.exists() and "(Intro)" in new.read_text())
    shell("-a", speaker("b"))
    shell.finish(first)
    assert (read(new).participants, read(new).state) == (("a", "b"), "agreed")


def test_a_terminal_that_comes_first_waits_for_the_default_file_beside_finished_ones(shell):
    finished(shell.folder / "old.md")
    waiting = shell.start("-a", speaker("b"))
    assert "Waiting for discussion.md" in waiting.stdout.readline()
    shell("-a", speaker("a", "agree:3"), "--topic", "Tabs?")
    shell.finish(waiting)


def test_joining_on_the_topic_of_a_finished_discussion_starts_a_new_one(shell):
    finished(shell.file)
    for name, code in (("x", 0), ("y", 4)):
        shell("join", "--agent", name, "--topic", "Which queue?", "--timeout", "0", code=code)
    assert read(shell.folder / "discussion-which-queue.md").participants == ("x", "y")
    shell.start("-a", speaker("z"), "--topic", "Which queue?")
    until(lambda: "z" in read(shell.folder / "discussion-which-queue.md").participants)


def test_the_library_chooses_as_the_commands_do(file):
    old = finished(file)
    assert run(agents={"a": agreeable, "b": agreeable}, topic="Tabs?").state == "agreed"
    assert (read().topic, file.read_bytes()) == ("Tabs?", old)
    DiscussionFile().join("a", "Spaces?")
    assert DiscussionFile().note("Hi.").topic == "Spaces?"
    DiscussionFile().join("a", "Both?")
    with pytest.raises(InputError, match="2 are running"):
        DiscussionFile().note("Hi.")


def test_on_a_remote_the_choice_is_among_its_discussions_and_publishes_no_other(shell):
    remote, clone = shell.folder / "remote.git", shell.folder / "clone"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    clone.mkdir()
    at = ("--remote", str(remote))
    shell("join", "-a", "a", "--topic", "Old?", *at)
    shell("stop", *at)
    shell("join", "-a", "a", "--topic", "New?", *at)
    introduced(clone / "private.md")
    assert "Using discussion-new.md, the only one that is running." in shell("note", "Hi.", *at, cwd=clone)
    branches = subprocess.run(["git", "-C", remote, "branch"], capture_output=True, text=True, check=True).stdout
    assert ("private" in branches, read(clone / "discussion-new.md").messages[-1].text) == (False, "Hi.")


@pytest.mark.parametrize("flags", [(), ("--file", "discussion.md")])
@pytest.mark.parametrize("target", ["outside.md", "project/hook.py"])
def test_a_link_that_came_with_the_project_does_not_choose_where_a_file_is_made(shell, target, flags):
    project = shell.folder / "project"
    project.mkdir()
    (project / "discussion.md").symlink_to(shell.folder / target)
    assert "is a link to" in shell("join", "-a", "a", "--topic", "Which?", *flags, cwd=project, code=2)
    assert not (shell.folder / target).exists()


def test_nothing_is_written_through_a_link_in_the_place_of_the_drafts_folder(shell):
    elsewhere = shell.folder / "elsewhere"
    elsewhere.mkdir()
    (shell.folder / ".agent-discussion").symlink_to(elsewhere)
    assert "is a link" in shell("join", "-a", "a", "--topic", "Which?", code=2)
    assert list(elsewhere.iterdir()) == []


@pytest.mark.parametrize("folder", [".git/hooks", ".GIT/hooks"])
def test_a_projects_folder_is_never_gits_own_however_it_is_spelled(shell, folder):
    (shell.folder / "agent-discussion.toml").write_text(f'folder = "{folder}"')
    assert "key folder" in shell("join", "-a", "a", "--topic", "Which?", code=2)
