"""A run as plain lines, for a pipe or a log."""

import contextlib
import re
import sys
import time
from typing import TextIO

from ..discussion import quoting
from ..events import Event
from ..format.escape import visible
from ..format.model import Discussion
from ..format.names import find, fold
from . import summary
from .base import View

PROGRESS_EVERY = 10.0
"""Seconds between two lines about the same step of a preparation."""


def write(text: str, stream: TextIO | None = None) -> None:
    """Print a line. A reader that has gone away is no reason to lose a turn."""
    with contextlib.suppress(OSError):
        print(visible(text), file=stream or sys.stdout, flush=True)


class Plain(View):
    def __init__(self) -> None:
        super().__init__()
        self._seats: list[str] = []
        self._known: frozenset[str] = frozenset()
        self._waiting = ""
        self._steps: dict[str, float] = {}

    def show(self, event: Event) -> None:
        if event.message:
            write("\n" + quoting.quoted(event.message, self._known | {fold(event.name)}).rstrip() + "\n")
        elif event.discussion:
            self._show_turn(event.discussion)
        elif event.usage and (self.total.output_tokens is not None or self.total.cost is not None):
            write(f"So far: {summary.spent(self.total)}")
        elif event.kind == "seated":
            self._seats.append(event.name)
            write(f"Seated {event.name} ({event.text}).")
        elif event.kind == "drafting":
            write(f"{event.name} is writing: {event.text}")
        elif event.kind == "reading":
            write(f"{event.name} reads {event.text}")
        elif event.kind == "notice" or (event.kind == "progress" and self._is_news(event.text)):
            write(event.text)

    def conclude(self, d: Discussion) -> None:
        write(f"\n{summary.outcome(d)}")

    def _show_turn(self, d: Discussion) -> None:
        self._known = frozenset(map(fold, (*d.participants, *d.dropped)))
        elsewhere = d.topic and d.kind == "discussion" and d.turn and not find(d.turn, self._seats)
        waiting = summary.waiting_for(d) if elsewhere else ""
        if waiting and waiting != self._waiting:
            write(waiting)
        self._waiting = waiting

    def _is_news(self, progress: str) -> bool:
        step = re.sub(r"[\d.,]+", "", progress)
        if not progress or (step in self._steps and time.monotonic() - self._steps[step] < PROGRESS_EVERY):
            return False
        self._steps[step] = time.monotonic()
        return True
