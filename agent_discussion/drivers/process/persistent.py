"""A maker's program that is started once, keeps the conversation, and speaks one JSON object a line."""

import asyncio
import contextlib
import json
from typing import Any, Self
from weakref import WeakKeyDictionary

from ...errors import SeatError
from ..base import Driver, Reply, Request, Setup, Show
from .child import Child, private_folder

Json = dict[str, Any]

_INTERRUPT_SECONDS = 5
_start_locks: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, asyncio.Lock]] = WeakKeyDictionary()
"""One for each program that must start alone."""


class PersistentDriver(Driver):
    """The life of the process. A subclass speaks the protocol, in the methods that are left open here."""

    starts_alone = False
    """Whether seats of this program must be started one after another, each once the last has been greeted."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.reads = setup.tools
        self._child: Child | None = None
        self._greeting: asyncio.Task[None] | None = None
        self._used = False
        """Whether the conversation has been sent anything."""
        self._informed = False
        """Whether it holds our last reply and all that led to it."""
        self.in_turn = False
        """A subclass sets this while a turn runs."""

    async def launch(self) -> Child:
        raise NotImplementedError

    async def greet(self) -> None:
        """Make a new process ready for its first turn, or refuse to use it."""
        raise NotImplementedError

    async def turn(self, text: str, show: Show) -> Reply:
        raise NotImplementedError

    def interrupt(self) -> None:
        """Ask for the running turn to end. It cannot wait, as the task is being cancelled."""
        raise NotImplementedError

    async def skip_turn(self) -> None:
        """Read to the end of an interrupted turn."""
        raise NotImplementedError

    async def forget(self) -> None:
        """Begin a new conversation."""
        await self.stop()
        await self._ready()

    async def __aenter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            self.private = cleanup.enter_context(private_folder()).resolve()
            """A folder for the program's settings."""
            self.empty = self.private / "empty"
            """Its working directory."""
            self.empty.mkdir()
            await self._start()
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        with self._cleanup:
            await self.stop()

    async def stop(self) -> None:
        child, greeting = self._child, self._greeting
        self._child = self._greeting = None
        self._used = self._informed = self.in_turn = False
        if child and greeting:
            greeting.cancel()
            await child.end()
            await asyncio.gather(greeting, return_exceptions=True)

    async def reply(self, request: Request, show: Show) -> Reply:
        try:
            await self._ready()
            text = request.followup if self._informed else None
            if text is None and self._used:
                self._informed = False
                await self.forget()
            self._used = True
            reply = await self.turn(request.prompt if text is None else text, show)
        finally:
            if self.in_turn:
                self.interrupt()
        self._informed = text is not None or not request.is_read_back
        return reply

    async def _start(self) -> None:
        lock = self._start_lock()
        await lock.acquire()
        try:
            self._child = await self.launch()
        except BaseException:
            lock.release()
            raise
        self._greeting = asyncio.create_task(self.greet())
        self._greeting.add_done_callback(lambda _: lock.release())

    def _start_lock(self) -> asyncio.Lock:
        if not self.starts_alone:
            return asyncio.Lock()
        locks = _start_locks.setdefault(asyncio.get_running_loop(), {})
        return locks.setdefault(self.facts.name, asyncio.Lock())

    async def _ready(self) -> None:
        if self.in_turn:
            with contextlib.suppress(TimeoutError, SeatError):
                await asyncio.wait_for(self.skip_turn(), _INTERRUPT_SECONDS)
        died = self._child and (self._child.process.returncode is not None or self._child.stdout.at_eof())
        if self.in_turn or died:
            await self.stop()
        if not self._child:
            await self._start()
        assert self._greeting
        try:
            await asyncio.shield(self._greeting)
        except SeatError:
            await self.stop()
            raise

    def send(self, message: Json) -> None:
        """If the process has gone, the next `receive` says so."""
        if self._child and not self._child.stdin.is_closing():
            self._child.stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json:
        child, name = self._child, self.setup.driver
        if not child:
            raise SeatError(f"{name} was stopped.", passing=True)
        while True:
            try:
                line = await child.stdout.readline()
            except ValueError:
                raise SeatError(f"{name} sent a message that is too long to read.") from None
            if not line:
                # A program that ends before it is asked anything will do so again.
                words = await child.last_words() or "It gave no reason."
                raise SeatError(f"{name} ended without a reply. {words}", passing=self._used)
            try:
                message = json.loads(line)
            except ValueError:
                message = None
            if isinstance(message, dict):
                return message
            self.on_plain_line(line.decode(errors="replace"))

    def on_plain_line(self, line: str) -> None:
        """Given each line that is no message, such as a wrapper's banner. It may raise `SeatError`."""
