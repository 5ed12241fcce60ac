"""A run as plain lines, for a pipe or a log."""

import contextlib
import os
import re
import sys
import time
from typing import TextIO

from .. import shell
from ..discussion import result
from ..events import COMMAND_PROMPT, Event
from ..format import writer
from ..format.escape import escape, visible
from ..format.model import Discussion, Message
from ..format.names import USER, find, fold
from ..storage import Store
from . import summary
from .base import View
from .wrapping import wrapped

PROGRESS_EVERY = 10.0
"""Seconds between two lines about the same part of a preparation."""

_BELL = "\a"
_COLOURS = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35}


def write(text: str, stream: TextIO | None = None, colour: str | None = None) -> None:
    """Print a line, in which nothing can steer a terminal."""
    wants_colour = os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR")
    if colour and wants_colour and shell.is_terminal(stream or sys.stdout):
        _print(f"\x1b[{_COLOURS[colour]}m{visible(text)}\x1b[0m\n", stream)
    else:
        _print(f"{visible(text)}\n", stream)


def explain(text: str, stream: TextIO | None = None, hanging: int = 0) -> None:
    """Print our own words, which a terminal gets wrapped. JSON and others' texts stay as they are, with `write`."""
    columns = columns_of(stream or sys.stdout)
    write("\n".join(wrapped(visible(text), columns, hanging)) if columns else text, stream)


def columns_of(stream: TextIO) -> int | None:
    """None for a pipe, and for a terminal that has no size."""
    return (os.get_terminal_size(stream.fileno()).columns or None) if shell.is_terminal(stream) else None


def _print(raw: str, stream: TextIO | None = None) -> None:
    # A reader that has gone away is no reason to lose a turn. The command's exit code tells of it.
    with contextlib.suppress(OSError):
        print(raw, end="", file=stream or sys.stdout, flush=True)


class Plain(View):
    """The view for anything but a terminal that we may draw on and read keys from."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._seats: list[str] = []
        self._waiting = ""
        self._progress_shown_at: dict[str, float] = {}

    def show(self, event: Event) -> None:
        if event.usage and (self.total.output_tokens is not None or self.total.cost is not None):
            write(f"So far: {summary.spent(self.total)}")
        elif event.kind == "seated":
            self._seats.append(event.name)
            explain(f"Seated {event.name} ({event.text}).")
        elif event.kind == "drafting":
            write(f"{event.name} is writing: {event.text}")
        elif event.kind == "reading":
            write(f"{event.name} {'runs' if event.text.startswith(COMMAND_PROMPT) else 'reads'} {event.text}")
        elif event.kind == "question":
            explain(f"{event.name} asks you: {event.text}")
            _ring()
        elif event.kind == "notice" or (event.kind == "progress" and self._is_news(event.text)):
            explain(event.text)

    async def wait_for_answers(self, patience: float) -> None:
        self._announce_pause(patience, "Give it with `agent-discussion note`.")
        await super().wait_for_answers(patience)

    def conclude(self, d: Discussion) -> None:
        _ring()

    def _announce_pause(self, patience: float, how_to_answer: str) -> None:
        explain(f"The seats wait {patience:g} seconds for an answer. {how_to_answer}")
        for question in self.latest.open_questions if self.latest else ():
            explain(f"  {question.speaker}: {question.text}")

    def follow(self, d: Discussion, arrived: list[Message]) -> None:
        for message in arrived:
            _show_message(message, d)
        is_elsewhere = d.topic and d.kind == "discussion" and d.turn and not find(d.turn, self._seats)
        waiting = result.waiting_for(d) if is_elsewhere and not summary.is_only_asked(d) else ""
        if waiting and waiting != self._waiting:
            write(waiting)
        self._waiting = waiting

    def _is_news(self, progress: str) -> bool:
        if not progress:
            return False
        without_figures = re.sub(r"[\d.,]+", "", progress)
        shown_at = self._progress_shown_at.get(without_figures)
        if shown_at is not None and time.monotonic() - shown_at < PROGRESS_EVERY:
            return False
        self._progress_shown_at[without_figures] = time.monotonic()
        return True


def _show_message(message: Message, d: Discussion) -> None:
    from . import timeline  # every command prints through this module, and few show messages

    # As the file spells it, so that nothing in it can pass for another's message.
    speakers = {fold(name) for name in (USER, message.speaker, *d.participants, *d.dropped)}
    write("\n" + writer.message(message.speaker, message.label, escape(message.text, speakers)).rstrip())
    if unseen := timeline.unseen_in_words(message):
        write(f"({unseen})")
    if shown := timeline.shown_text(message, d):
        write(f"\n{shown.caption}")
        for row in shown.rows:
            write(f"  {row.sign} {row.text}".rstrip(), colour=row.colour)
        if shown.whole is not None:
            write("\n".join(f"  | {line}".rstrip() for line in shown.whole.split("\n")))
    write("")


def _ring() -> None:
    if shell.is_terminal(sys.stdout):
        _print(_BELL)
