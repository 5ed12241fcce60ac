"""The live view, for a run and for `watch` in a terminal."""

import asyncio
import contextlib
import io
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from rich.text import Text

from ...actions.discussion_file import DiscussionFile
from ...drivers.base import Request
from ...errors import DiscussionError
from ...events import Event, Listener
from ...format.model import Discussion, Message
from ...format.names import USER
from ...runner.live_file import LiveFile, together
from ...storage import Store
from ..base import View
from .editor import TALLEST, Editor
from .paint import WIDEST, Painter
from .screen import Screen
from .strip import Strip

BACKLOG = 200
"""The most messages that are painted at once. A long file opens as fast as a short one."""


class _Stray(io.StringIO):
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
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store, self._paint = store, Painter()
        self._strip = Strip(self._paint)
        self._notes: asyncio.Queue[tuple[str, bool]] = asyncio.Queue()
        self._editor = Editor(self._send_note, partial(self._answer, False))
        self._screen = Screen(self._editor, self._is_editable, self._scrolled, self._redrawn)
        self._d: Discussion | None = None
        self._arrived: list[Message] = []  # held until their `state` event, which says what each accepts
        self._seen: set[tuple[int, str]] = set()
        self._seated: dict[str, str] = {}
        self._unpainted: list[Callable[[], list[str]]] = []  # painted with the next frame, at its width
        self._reopened: asyncio.Future[bool] | None = None
        self.ask = self._ask

    def show(self, event: Event) -> None:
        if event.message:
            # After a reopening, the run begins again with every message.
            if (key := (event.message.line, event.text)) in self._seen:
                return
            self._seen.add(key)
            self._arrived.append(event.message)
            self._editor.posted(event.name)
        elif event.discussion:
            self._follow(event.discussion)
        elif event.kind == "notice":
            self._unpainted.append(partial(self._paint.notice, event.text))
        elif event.kind == "seated" and self._seated.get(event.name) != event.text:
            self._seated[event.name] = event.text
            self._unpainted.append(partial(self._paint.notice, f"Seated {event.name} ({event.text})."))
        self._strip.take(event)
        self._screen.refresh()

    def _follow(self, d: Discussion) -> None:
        for name in d.participants:
            self._paint.colour(name)  # in the order of joining, so that every terminal agrees
        if d.topic and not (self._d and self._d.topic):
            self._unpainted.append(partial(self._paint.title, d))
        arrived, self._arrived, self._d = self._arrived, [], d
        if len(arrived) > BACKLOG:
            earlier = f"{len(arrived) - BACKLOG:,} earlier messages are in {self._store.name}."
            self._unpainted.append(partial(self._paint.notice, earlier))
        self._unpainted += [partial(self._paint.message, message, d) for message in arrived[-BACKLOG:]]
        self._strip.follow(d, self._store.quiet_for())
        if d.state != "deadlocked":
            self._answer(True)

    async def during(self, work: Callable[[], Coroutine[Any, Any, Discussion]]) -> Discussion:
        d = self._store.read().plain

        async def attend() -> None:
            nonlocal d
            while (d := await work()).kind == "discussion" and d.state == "deadlocked" and await self._intervention():
                self._before_reopening = dict(self.usage)

        try:
            with contextlib.redirect_stderr(_Stray(self)):
                await together([attend()], [self._screen.run(), self._tick(), self._write_notes()])
        finally:
            for text in self._editor.unsent():
                self._unpainted.append(partial(self._paint.notice, f"Typed, and not posted:\n{text}", "yellow"))
            self._screen.refresh()
        return d

    def conclude(self, d: Discussion) -> None:
        self._unpainted.append(partial(self._paint.outcome, d))
        self._screen.refresh()

    async def _intervention(self) -> bool:
        """Whether the discussion was reopened, from here or from anywhere else."""
        reopened = self._reopened = asyncio.Future[bool]()

        async def answered() -> None:
            await reopened

        self._editor.intervene(True)
        await together([answered()], [LiveFile(self._store, self).follow()])
        self._editor.intervene(False)
        if reopened.result():
            self(Event("notice", text=f"Reopened, up to Round {self._store.read().limit}."))
        return reopened.result()

    def _answer(self, reopened: bool) -> None:
        if self._reopened and not self._reopened.done():
            self._reopened.set_result(reopened)

    async def _ask(self, request: Request) -> str:
        if request.discussion is None and not request.fault:  # at a roundtable, the brief is in no message
            self._unpainted.append(partial(self._paint.prose, USER, request.prompt))
        self._screen.refresh()
        return await self._editor.ask(request)

    def _send_note(self, text: str) -> None:
        self._notes.put_nowait((text, self._editor.intervening))

    async def _write_notes(self) -> None:
        discussion = DiscussionFile(self._store)
        while True:
            text, reopens = await self._notes.get()
            try:
                await asyncio.to_thread(discussion.reopen if reopens else discussion.note, text)
            except DiscussionError as error:
                self._editor.give_back(text)
                self(Event("notice", text=f"The Note was not added. {error}"))

    async def _tick(self) -> None:
        shown: list[str] = []
        while True:
            await asyncio.sleep(1)
            if shown != (shown := self._strip.clocks()):
                self._screen.refresh()

    def _is_editable(self) -> bool:
        return bool(self._editor.request or (self._d and self._d.topic and self._d.kind == "discussion"))

    def _scrolled(self, columns: int) -> list[str]:
        self._paint.width = min(columns - 1, WIDEST)  # writing in the last column makes some terminals wrap
        unpainted, self._unpainted = self._unpainted, []
        return [line for paint in unpainted for line in paint()]

    def _redrawn(self, rows: int) -> list[str]:
        editor = self._editor
        hint = self._paint.lines(Text(editor.help(), "bold yellow" if editor.intervening else "dim"))
        if editor.writer and editor.request and editor.request.fault:
            hint = self._paint.lines(Text("Not posted, for the reason above. Mend it and send it again.", "red")) + hint
        room = rows - len(hint) - (min(TALLEST, rows // 3) if editor.writer else 2) - 1
        return self._strip.lines(self.total, max(1, room), editor.request.name if editor.request else None) + hint
