"""The live view, for a run and for `watch` in a terminal.

`Live` takes the events. A finished message is painted once (`paint`, `prose`) and scrolls away. Below it, the drafts
and the state of the argument (`strip`) and the place to type (`editor`) are drawn again at each change (`screen`).
"""

import asyncio
import contextlib
import io
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from rich.text import Text

from ...actions.discussion_file import DiscussionFile
from ...drivers.base import Request
from ...errors import DiscussionError
from ...events import COMMAND_PROMPT, Event, Listener
from ...format.model import Discussion, Message
from ...format.names import USER
from ...runner.live_file import LiveFile, together
from ...storage import Store
from .. import summary
from ..base import Result, View
from .editor import TALLEST, Editor
from .paint import WIDEST, Painter
from .screen import Screen
from .strip import Strip

BACKLOG = 200
"""The most messages that are painted at once. A long file opens as fast as a short one."""


class _StrayOutput(io.StringIO):
    """Stands in for standard error, where a library's warning would tear the screen. Any thread may write."""

    def __init__(self, show: Listener) -> None:
        super().__init__()
        self._show, self._loop = show, asyncio.get_running_loop()

    def write(self, text: str) -> int:
        if text.strip():
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._show, Event("notice", text=text.strip()))
        return len(text)


class Live(View):
    """The view in a terminal. It also writes the Notes that are typed there."""

    has_keyboard = True

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._paint = Painter()
        self._strip = Strip(self._paint)
        self._notes: asyncio.Queue[tuple[str, bool]] = asyncio.Queue()  # each with whether it reopens
        self._editor = Editor(self._send_note, partial(self._settle, False), self._notice)
        self._screen = Screen(self._editor, self._is_editable, self._scrolled, self._redrawn)
        self._seen: set[tuple[int, str]] = set()
        self._seated: dict[str, str] = {}
        self._unpainted: list[Callable[[], list[str]]] = []  # painted with the next frame, at its width
        self._accepted: asyncio.Future[bool] | None = None  # whether the editor's invitation was taken up
        self._patience_ends: Callable[[], float] = time.monotonic
        self.ask = self._ask

    def show(self, event: Event) -> None:
        if event.kind == "question":
            self._screen.ring()
        elif event.kind == "notice":
            self._add(self._paint.notice, event.text)
        elif event.kind == "reading" and event.text.startswith(COMMAND_PROMPT):
            self._add(self._paint.command, event.name, event.text)
        elif event.kind == "seated" and self._seated.get(event.name) != event.text:
            self._seated[event.name] = event.text
            self._add(self._paint.notice, f"Seated {event.name} ({event.text}).")
        self._strip.take(event)
        self._screen.refresh()

    def _add(self, paint: Callable[..., list[str]], *arguments: object) -> None:
        self._unpainted.append(partial(paint, *arguments))

    def _notice(self, text: str) -> None:
        self(Event("notice", text=text))

    def follow(self, d: Discussion, arrived: list[Message]) -> None:
        before = self.latest
        # After a reopening, the run begins again with every message.
        arrived = [message for message in arrived if (message.line, message.text) not in self._seen]
        for message in arrived:
            self._seen.add((message.line, message.text))
            self._editor.posted(message.speaker)
        for name in d.participants:
            self._paint.colour(name)  # in the order of joining, so that every terminal agrees
        if d.topic and not (before and before.topic):
            self._add(self._paint.title, d)
        if len(arrived) > BACKLOG:
            self._add(self._paint.notice, f"{len(arrived) - BACKLOG:,} earlier messages are in {self.store.name}.")
        for message in arrived[-BACKLOG:]:
            self._add(self._paint.message, message, d)
        self._strip.follow(d, self.store.quiet_for())
        if d.over and before and not before.over:
            self._screen.ring()
        if self._editor.invitation == "intervene" and d.state != "deadlocked":
            self._settle(True)
        if self._editor.invitation == "answer" and not d.open_questions:
            self._settle(True)

    async def during(self, work: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        results: list[Result] = []

        async def work_until_left() -> None:
            results.append(await work())
            while results[-1].kind == "discussion" and results[-1].state == "deadlocked" and await self._intervention():
                self._usage_before_reopening = dict(self.usage)
                results.append(await work())

        try:
            with contextlib.redirect_stderr(_StrayOutput(self)):
                await together([work_until_left()], [self._screen.run(), self._tick(), self._write_notes()])
        finally:
            for text in self._editor.unsent():
                self._add(self._paint.notice, f"Typed, and not posted:\n{text}", "yellow")
            self._screen.refresh()
        return results[-1]

    async def wait_for_answers(self, patience: float) -> None:
        """Until Enter alone, a Note, or `patience` seconds with no typing."""
        started = time.monotonic()
        self._patience_ends = lambda: max(started, self._editor.typed_at) + patience
        answered = self._accepted = asyncio.Future[bool]()
        self._editor.invite("answer")
        self._screen.refresh()
        try:
            while not answered.done() and self._patience_left() > 0:
                await asyncio.wait([answered], timeout=self._patience_left())
        finally:
            self._editor.invite(None)
            self._screen.refresh()

    def _patience_left(self) -> float:
        return self._patience_ends() - time.monotonic()

    def close(self, exit_code: int, error: str | None, resume: str | None) -> None:
        if error and self.latest:
            self._screen.ring()

    async def _intervention(self) -> bool:
        """Whether the discussion was reopened, from here or from anywhere else."""
        reopened = self._accepted = asyncio.Future[bool]()

        async def answered() -> None:
            await reopened

        self._editor.invite("intervene")
        await together([answered()], [LiveFile(self.store, self).follow()])
        self._editor.invite(None)
        if reopened.result():
            self._notice(f"Reopened, up to Round {self.store.read().limit}.")
        return reopened.result()

    def _settle(self, accepted: bool) -> None:
        if self._accepted and not self._accepted.done():
            self._accepted.set_result(accepted)

    async def _ask(self, request: Request) -> str:
        if request.at_roundtable and not request.fault:  # the brief is in no message
            self._add(self._paint.prose, USER, request.prompt)
        self._screen.refresh()
        return await self._editor.ask(request)

    def _send_note(self, text: str) -> None:
        self._notes.put_nowait((text, self._editor.invitation == "intervene"))

    async def _write_notes(self) -> None:
        discussion = DiscussionFile(self.store)
        while True:
            text, reopens = await self._notes.get()
            try:
                await asyncio.to_thread(discussion.reopen if reopens else discussion.note, text)
            except DiscussionError as error:
                self._editor.give_back(text)
                self._notice(f"The Note was not added. {error}")

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._screen.refresh()

    def _is_editable(self) -> bool:
        takes_notes = self.latest and self.latest.topic and self.latest.kind == "discussion"
        return bool(self._editor.request or takes_notes)

    def _scrolled(self, columns: int) -> list[str]:
        self._paint.width = min(columns - 1, WIDEST)  # writing in the last column makes some terminals wrap
        unpainted, self._unpainted = self._unpainted, []
        return [line for paint in unpainted for line in paint()]

    def _redrawn(self, rows: int) -> list[str]:
        editor, hints = self._editor, self._hints()
        editor_rows = min(TALLEST, rows // 3) if editor.writer else 2
        rows_left = max(1, rows - len(hints) - editor_rows - 1)
        writer = editor.request.name if editor.request else None
        return self._strip.lines(self.total, rows_left, writer, is_paused=editor.invitation == "answer") + hints

    def _hints(self) -> list[str]:
        editor = self._editor
        hints = [Text(hint, "bold yellow" if editor.invitation else "dim") for hint in editor.help()]
        if editor.invitation == "answer":
            left = summary.elapsed(self._patience_left())
            hints.insert(0, Text(f"Type your answer, or press Enter to go on without one. Waiting {left}.", "yellow"))
        if editor.writer and editor.request and editor.request.fault:
            hints.insert(0, Text("Not posted, for the reason above. Mend it and send it again.", "red"))
        return [line for hint in hints for line in self._paint.lines(hint)]
