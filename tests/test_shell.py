"""Quoting, and finding programs, on whichever system this runs."""

import json
import os
import subprocess
import sys

import pytest

from agent_discussion import shell

AWKWARD_WORDS = ["", "two words", "O'Brien", "R&D", "docs/*.md", "C:\\my notes\\", 'say "yes & no"', "a|b>c", "队列"]
PRINT_ARGUMENTS = "import json, sys; print(json.dumps(sys.argv[1:]))"


def plant(folder, name):
    """A program called `name`, in the form that npm gives it on this system."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("#!/bin/sh\n")
    (folder / name).chmod(0o755)
    if sys.platform != "win32":
        return str(folder / name)
    (folder / f"{name}.cmd").write_text("@echo off\n")
    return str(folder / f"{name}.cmd")


def test_a_printed_command_gives_the_same_words_when_it_is_pasted():
    command = shell.join([sys.executable, "-c", PRINT_ARGUMENTS, *AWKWARD_WORDS])
    assert json.loads(subprocess.check_output(command, shell=True)) == AWKWARD_WORDS


def test_a_joined_command_splits_into_the_same_words():
    assert shell.split(shell.join(AWKWARD_WORDS)) == AWKWARD_WORDS


@pytest.mark.parametrize("entry", ["", ".", "node_modules"])
def test_a_program_in_the_project_never_stands_in_for_the_one_on_the_path(tmp_path, monkeypatch, entry):
    installed = plant(tmp_path / "installed", "claude")
    for folder in (tmp_path / "project", tmp_path / "project" / "node_modules"):
        plant(folder, "claude")
        plant(folder, "codex")
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", os.pathsep.join([entry, str(tmp_path / "installed")]))
    assert (shell.find_program("claude"), shell.find_program("codex")) == (installed, None)


def test_a_program_in_the_project_is_found_by_its_path(tmp_path, monkeypatch):
    program = plant(tmp_path, "seat")
    monkeypatch.chdir(tmp_path)
    assert shell.find_program("./seat") == program


def test_the_null_device_a_closed_stream_and_no_stream_are_not_terminals():
    with open(os.devnull) as null:
        assert not shell.is_terminal(null)
    assert not shell.is_terminal(null)
    assert not shell.is_terminal(None)


def test_a_terminal_is_one():
    if sys.platform == "win32":
        source = "from agent_discussion.shell import is_terminal; raise SystemExit(not is_terminal(open('CONIN$')))"
        subprocess.run([sys.executable, "-c", source], creationflags=subprocess.CREATE_NO_WINDOW, check=True)
    else:
        controller, terminal = os.openpty()
        with open(controller), open(terminal) as stream:
            assert shell.is_terminal(stream)
