"""What a run leaves on a terminal of 80 by 24, for someone who saw nothing else."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from agent_discussion import read
from agent_discussion.views import last_screen
from agent_discussion.views.wrapping import width

from . import records
from .conftest import ROOT

pytest.importorskip("termios")
from .terminal import ENTER, Terminal


@pytest.fixture
def ending(tmp_path, tmp_path_factory, monkeypatch):
    """Runs a scene of tests/wordy.py, and gives what is on the screen, below where a shell's prompt would push it."""
    opened = []
    # The printed commands name the speaker, so its path would decide how many rows they take.
    program = tmp_path_factory.mktemp("bin") / "wordy"
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", str(ROOT / "tests" / "wordy.py")])} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)

    def run(scene, *arguments, code=0, folder=tmp_path):
        agents = [f"--agent={name}=cmd:wordy {scene}" for name in ("ada", "bo")]
        opened.append(screen := Terminal(folder, *arguments, "--in-turn", *agents, rows=24))
        if scene == "deadlock":
            screen.sees("Intervene?")
            screen.type(ENTER)
        assert screen.exit_code() == code, screen.text
        return "\n".join(map(screen.screen.row, range(24))).strip()

    yield run
    for screen in opened:
        screen.end()


def test_a_decision_ends_with_the_outcome_the_why_and_what_to_do_and_an_old_one_says_so(ending):
    screen = ending("decision", "--topic", "Which queue?")
    assert re.search(r"AGREED in Round \d: Keep the sorted set", screen) and "<why>" not in screen
    for words in ("Why:\n  ada (Round 1): The deciding reason", "may still run twice", "agent-discussion follow-up"):
        assert words in screen
    assert "no model" not in screen
    assert re.search(r"result of 20\d\d-.*: no model was asked", ending("decision", "--topic", "Which queue?"))


def test_a_plan_ends_with_the_size_of_the_change_and_apply_and_not_with_its_text(ending, shell):
    subprocess.run(["git", "init", "-q"], cwd=shell.folder, check=True)
    (shell.folder / ".gitignore").write_text("plan.md\n")  # so `apply` must be told the document
    (shell.folder / "plan.md").write_text("Ship it.\n")
    screen = ending("plan", "--topic", "Make it safe", "--document", "plan.md", folder=shell.folder)
    assert "AGREED" in screen and "In plan.md: 30 lines added, 1 removed." in screen and "The deciding reason" in screen
    assert "29. " not in screen
    shell(*shlex.split(screen.rpartition("agent-discussion")[2]))
    assert (shell.folder / "plan.md").read_text().endswith("30. Ship it.\n")


def test_a_deadlock_ends_with_each_position_and_how_to_take_one_or_argue_on(ending, tmp_path):
    (tmp_path / "plan.md").write_text("Ship it.\n")
    screen = ending("deadlock", "--topic", "Make it safe", "--document", "plan.md", "--rounds", "3", code=1)
    for words in ("DEADLOCKED after Round 3", "As bo has it", "Why:", "--round N", "reopen 'A NOTE'"):
        assert words in screen


def test_a_review_ends_with_every_finding_where_an_editor_finds_it_and_the_verdict(ending, tmp_path):
    (folder := tmp_path / "billing").mkdir()
    for words in ("init -qb main", "commit -q --allow-empty -m One", "switch -qc work"):
        subprocess.run(
            ["git", "-c", "user.name=A", "-c", "user.email=a@a.test", *words.split()], cwd=tmp_path, check=True
        )
    (folder / "jobs.py").write_text("charge()\n" * 9)
    (folder / "uv.lock").write_text("version = 1\n")
    screen = ending("review", "review", code=1, folder=folder)
    assert re.findall(r"^  (\d)\. (?:Must|Disputed|Should) \(jobs.py:\1\): A job", screen, re.MULTILINE) == list(
        "12345678"
    )
    for words in ("Pass 1", "1 changed file was not shown", "To review again", "review --dismiss N"):
        assert words in screen
    assert screen.endswith("BLOCKED: Findings 1 (Must), 2 (Must), 3 (Disputed) are open.") and "AGREED" not in screen


def test_a_question_ends_with_its_answers_in_view_once(ending):
    screen = ending("decision", "ask", "Is it safe?")
    assert screen.count("● ada  Intro") == screen.count("● bo  Intro") == screen.count("ANSWERED") == 1
    assert "To argue it out" in screen


@pytest.mark.parametrize(
    "words", ["数据库队列的写入会互相阻塞" * 90, "a\n" * 99, "x" * 3000], ids=["CJK", "lines", "a word"]
)
def test_no_length_pushes_the_outcome_or_a_change_of_subject_off_the_screen(file, words):
    discussion = records.agreed(file, f"<why>\n{words}\n</why>", proposal=words.replace("\n", " "))
    discussion.note("The subject has changed since the seats began.")
    text = "\n".join(part.text for part in last_screen.fitted(read(file), None, ["To go on: it"], 80, 24))
    assert sum(-(-width(line) // 80) for line in text.split("\n")) < 24
    assert text.startswith("AGREED") and "The subject has changed" in text and text.endswith("…\nTo go on: it")


def test_more_findings_than_rows_are_counted(file):
    d = records.reviewed(file, "\n".join(f"### {number}. Should: Rename it" for number in range(1, 41))).read()
    *_, rest, verdict = (part.text for part in last_screen.fitted(d, None, [], 80, 24))
    assert (rest, verdict) == ("… and 20 more lines.", "PASS: No Must or Disputed finding is open.")
