"""Starting other programs on Windows: npm's .cmd files, awkward paths and code pages."""

import asyncio
import json
import os

import pytest

from agent_discussion import SeatError, shell
from agent_discussion.drivers.process.child import output_of

from ..test_cmd import python, reply_of
from ..test_shell import AWKWARD_WORDS, PRINT_ARGUMENTS


def npm_shim(folder, name, source):
    """As npm's do, it starts an interpreter by its bare name, and passes the arguments on with `%*`."""
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.py").write_text(source)
    (folder / f"{name}.cmd").write_text(f'@ECHO off\npython -S "%~dp0{name}.py" %*\n')
    return str(folder / f"{name}.cmd")


# No case has a %, because the cmd.exe of Wine expands variables twice, where that of Windows does so once.
@pytest.mark.parametrize("word", [*AWKWARD_WORDS, r"C:\R&D\Temp\x.json", "a^b", '{"a": "b&c"}'])
def test_an_argument_reaches_a_program_behind_a_cmd_file_unchanged(tmp_path, word):
    shim = npm_shim(tmp_path / "O'Brien's npm", "maker", PRINT_ARGUMENTS)
    assert json.loads(asyncio.run(output_of([shim, word, "last"]))) == [word, "last"]


def test_an_argument_that_a_cmd_file_would_cut_short_is_refused(tmp_path):
    with pytest.raises(SeatError, match="line break"):
        reply_of([npm_shim(tmp_path, "maker", PRINT_ARGUMENTS), "one\ntwo"], tmp_path)


def test_a_cmd_file_in_the_project_is_not_run_in_place_of_the_one_on_the_path(tmp_path, monkeypatch):
    npm_shim(tmp_path / "npm", "claude", "print('Installed.')")
    npm_shim(tmp_path / "project", "claude", "print('Planted.')")
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", str(tmp_path / "npm"), prepend=os.pathsep)
    assert reply_of(["claude"], tmp_path / "project") == "Installed.\n"


def test_an_apostrophe_and_backslashes_in_a_seats_command_are_only_text():
    command = r"""C:\Users\O'Brien\seat.exe "C:\my notes\a.md" R&D"""
    assert shell.split(command) == [r"C:\Users\O'Brien\seat.exe", r"C:\my notes\a.md", "R&D"]


def test_a_reply_in_a_code_page_is_refused_with_the_fix_and_not_garbled(tmp_path):
    seat = python(tmp_path, "import sys; sys.stdout.buffer.write('Café au lait'.encode('cp850'))")
    with pytest.raises(SeatError, match=r"not UTF-8.*chcp 65001"):
        reply_of(seat, tmp_path)
