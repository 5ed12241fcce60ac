"""What a program that is seated through `cmd` is given, and what becomes of what it writes."""

import asyncio
import sys
from pathlib import Path

import pytest

from agent_discussion import drivers, shell
from agent_discussion.drivers.base import Request, Setup

from .conftest import until
from .processes import has_gone


def reply_of(argv, folder, prompt="Well?", fault=None):
    """The reply's text, which must be what was shown as it came."""
    driver = drivers.load("cmd")(Setup("cmd", shell.join(argv), folder))
    request = Request(name="a", kind="round", round=3, file=Path("d.md"), compose=lambda: prompt, fault=fault)
    shown = []
    text = asyncio.run(asyncio.wait_for(driver.reply(request, shown.append), 60)).text
    assert "".join(shown) == text
    return text


def python(folder, source):
    (folder / "seat.py").write_text(source, "utf-8")
    return [sys.executable, "-S", str(folder / "seat.py")]


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(None, "None"), ("Give your line alone.", "Give your line alone."), ("a\0" + "b" * 200_000, "a" + "b" * 1998)],
    ids=["a first draft", "a read-back", "one that no variable could hold"],
)
def test_a_program_can_tell_a_read_back_or_a_repair_from_a_first_draft(tmp_path, monkeypatch, fault, seen):
    monkeypatch.setenv("AGENT_DISCUSSION_FAULT", "Left by a run that we are a seat of.")
    seat = python(tmp_path, "import os; print(os.environ.get('AGENT_DISCUSSION_FAULT'))")
    assert reply_of(seat, tmp_path, fault=fault) == f"{seen}\n"


def test_text_in_any_language_goes_in_and_comes_out_unchanged(tmp_path):
    seat = python(tmp_path, "prompt = input(); print(prompt, len(prompt), '“无法裁决”')")
    assert reply_of(seat, tmp_path, "Café → 队列") == "Café → 队列 9 “无法裁决”\n"


def test_a_byte_order_mark_and_crlf_are_not_part_of_the_reply(tmp_path):
    seat = python(tmp_path, r"import sys; sys.stdout.buffer.write(b'\xef\xbb\xbfOne.\r\nTwo.\r\n')")
    assert reply_of(seat, tmp_path) == "One.\nTwo.\n"


def test_what_a_program_leaves_in_the_background_is_ended_and_not_waited_for(tmp_path):
    source = (
        "import subprocess, sys\n"
        "sleeper = [sys.executable, '-S', '-c', 'import time; time.sleep(200)']\n"
        "print(subprocess.Popen(sleeper, stdout=sys.stdout).pid, 'x' * 200_000)\n"
    )
    pid, padding = reply_of(python(tmp_path, source), tmp_path).split()
    assert len(padding) == 200_000
    until(lambda: has_gone(int(pid)), 30)


def test_a_program_may_answer_without_reading_a_long_prompt(tmp_path):
    assert reply_of(python(tmp_path, "print('Yes.')"), tmp_path, "word " * 200_000) == "Yes.\n"
