"""What we print fits a terminal, with every word and every command whole."""

import os
import re

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

from agent_discussion import cli, shell
from agent_discussion.options import FLAGS, spelling_of
from agent_discussion.views.wrapping import cut, width, wrapped

WORDS = st.lists(st.text("ab-/.,'队", min_size=1, max_size=9), min_size=1, max_size=40)
COMMANDS = typer.main.get_command(cli.build()).commands


@given(WORDS, st.integers(20, 80))
def test_no_word_is_broken_or_lost(words, columns):
    lines = wrapped(" ".join(words), columns)
    assert " ".join(lines).split() == words and max(map(width, lines)) <= columns
    assert width(cut(" ".join(words), columns)) <= columns


@given(WORDS, st.lists(st.text("ab '\n:", max_size=30), min_size=1), st.integers(20, 80))
def test_a_command_can_be_copied_whole(words, arguments, columns):
    command = shell.join(["agent-discussion", *arguments])
    assert f"{command}\nNext." in "\n".join(wrapped(f"{' '.join(words)}: {command}\nNext.", columns))


def test_a_command_that_does_not_fit_gets_a_line_of_its_own_and_prose_about_git_is_wrapped():
    assert wrapped("To stop: agent-discussion stop --file a.md", 30) == [
        "To stop:",
        "  agent-discussion stop --file a.md",
    ]
    assert wrapped("Or else run `agent-discussion doctor`.", 30) == ["Or else run", "`agent-discussion doctor`."]
    assert wrapped("Kept back: git ignores it.", 20) == ["Kept back: git", "ignores it."]


def help_at_80(shell, *words):
    lines = shell(*words, env=os.environ | {"COLUMNS": "80"}).splitlines()
    assert [line for line in lines if len(line) > 80 and not line.startswith("  agent-discussion")] == []
    assert [line for line in lines if re.search(r"\w-$|…", line)] == []
    return "\n".join(lines)


def test_help_fits_60_lines_begins_with_the_everyday_commands_and_says_where_the_rest_is(shell):
    text = help_at_80(shell, "--help")
    listed = text.partition("Commands:\n")[2].partition("\n\n")[0].splitlines()
    assert [line.split()[0] for line in listed] == list(COMMANDS)  # each on one line
    assert listed[0].split()[0] == "review" and text.count("\n") < 60
    assert "--help-all" in text and "--patience" not in text


@pytest.mark.parametrize("command", [[], ["review"]])
def test_help_all_has_every_flag(shell, command):
    text = help_at_80(shell, *command, "--help-all")
    assert [name for name in FLAGS if spelling_of(name) not in text] == []
