"""The strip below the transcript, for events that no scripted program gives."""

import time

from rich.text import Text

from agent_discussion.events import Event, Usage
from agent_discussion.views.live.paint import Painter
from agent_discussion.views.live.strip import Strip

from .records import introduced


def strip_after(file, *events):
    strip = Strip(Painter())
    strip.follow(introduced(file, "ada", "bo").read(), 0)
    for event in events:
        strip.take(event)
    return strip


def shown(strip, total=None, rows=20):
    return Text.from_ansi("\n".join(strip.lines(total or Usage(), rows, None))).plain


def test_a_download_keeps_its_figures_at_80_columns(file):
    progress = "Downloading HuggingFaceTB/SmolLM2-1.7B-Instruct: 1.2 GB of 3.4 GB"
    assert progress in shown(strip_after(file, Event("drafting", "ada", "Intro"), Event("progress", "ada", progress)))


def test_what_a_seat_reads_and_the_running_total_are_shown(file):
    strip = strip_after(file, Event("drafting", "ada", "Round 1"), Event("reading", "ada", "[b]queue.py\x1b[2J"))
    text = shown(strip, Usage(3, 12000, 400, 0.25))
    assert r"reading [b]queue.py\x1b[2J" in text and "3 calls, 12,000 tokens in, 400 out, $0.25" in text


def test_a_read_that_has_ended_is_not_shown_and_a_command_says_when_it_began(file, monkeypatch):
    starts = [Event("drafting", name, "Round 1") for name in ("ada", "bo")]
    looks = [
        Event("text", "ada", "Let me look."),
        Event("reading", "ada", "queue.py"),
        Event("reading", "bo", "$ make"),
    ]
    strip, later = strip_after(file, *starts, *looks), time.monotonic() + 60
    monkeypatch.setattr(time, "monotonic", lambda: later)
    text = shown(strip)
    assert "queue.py" not in text and "ada is thinking" in text and "started 60 s ago: $ make" in text


def test_long_drafts_never_push_the_strip_off_the_screen(file):
    starts = [Event("drafting", name, "Intro") for name in ("ada", "bo")]
    strip = strip_after(file, *starts, *(Event("text", name, "word " * 900 + f"{name}-end") for name in ("ada", "bo")))
    text = shown(strip, rows=15)
    assert text.count("\n") < 15 and "ada-end" in text and "bo-end" in text and "bo is writing" in text
