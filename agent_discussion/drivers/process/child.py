"""A program that a driver talks to through pipes.

asyncio's own subprocesses do not serve: they kill a program when they are closed, and they wait for its pipes to close,
which whatever it left in the background can put off for ever.
"""

import asyncio
import contextlib
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from ...errors import SeatError
from ...project.masks import Masks
from .guard_link import BY_CLOSING_INPUT, GuardedGroup, Stages, private_folder
from .launch import launch, output_pipe

MAX_LINE_BYTES = 16 << 20
_KEPT_ERROR_BYTES = 1 << 20
_QUOTED_CHARACTERS = 2000
_SECONDS_FOR_LAST_OUTPUT = 0.2
_SECONDS_TO_OBEY_SIGTERM = 0.3


class Child:
    """A running program. Make one with `start`, and always `end` it."""

    stdin: asyncio.WriteTransport
    stdout: asyncio.StreamReader
    """It ends soon after the program does, even if something in the background still holds the pipe."""

    def __init__(self, process: subprocess.Popen[bytes], group: GuardedGroup) -> None:
        self.process = process
        self.stdout = asyncio.StreamReader(MAX_LINE_BYTES)
        self.group = group
        self._loop = asyncio.get_running_loop()
        self._stderr = _LastWords()
        self._pipes: list[asyncio.BaseTransport] = []
        self._exited = asyncio.Event()
        self._released = False

    @classmethod
    async def start(
        cls, argv: Sequence[str], cwd: Path, env: Mapping[str, str], stages: Stages = BY_CLOSING_INPUT
    ) -> Self:
        stdout, stderr = output_pipe(), output_pipe()
        with stdout.writer, stderr.writer:
            try:
                child = cls(*launch(argv, cwd, env, stdout, stderr, stages))
            except BaseException:
                stdout.reader.close()
                stderr.reader.close()
                raise
        try:
            await child._connect(stdout.reader, stderr.reader)
        except BaseException:
            child._release()
            raise
        return child

    async def _connect(self, stdout: Any, stderr: Any) -> None:
        threading.Thread(target=self._wait_in_thread, daemon=True).start()
        self.stdin, _ = await self._loop.connect_write_pipe(asyncio.Protocol, self.process.stdin)
        self._pipes.append(self.stdin)
        reader, _ = await self._loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(self.stdout), stdout)
        self._pipes.append(reader)
        reader, _ = await self._loop.connect_read_pipe(lambda: self._stderr, stderr)
        self._pipes.append(reader)

    def _wait_in_thread(self) -> None:
        self.process.wait()
        with contextlib.suppress(RuntimeError):  # the loop has closed, as a run does not wait for its children
            self._loop.call_soon_threadsafe(self._on_exit)

    def _on_exit(self) -> None:
        self._exited.set()
        self._loop.call_later(_SECONDS_FOR_LAST_OUTPUT, self._release)

    async def wait(self) -> int:
        """Its exit code."""
        await self._exited.wait()
        return self.process.returncode

    async def last_words(self, masks: Masks) -> str:
        """The end of its standard error, once it has exited or closed its output."""
        await _at_most(1, self._stderr.closed)
        return quoted_end(self._stderr.tail.decode(errors="replace"), masks)

    async def end(self) -> None:
        """Have it end, with all that it started. It may live on for a few seconds, and the guard sees to that."""
        self._release()
        await asyncio.sleep(0)  # the pipes close at the loop's next pass
        if self.group.stages.sigterm_after == 0:
            await _at_most(_SECONDS_TO_OBEY_SIGTERM, self._exited)

    def _release(self) -> None:
        """Close our ends of the pipes, and leave the rest to the guard."""
        if self._released:
            return
        self._released = True
        for pipe in self._pipes:
            if pipe is self.stdin and self.stdin.get_write_buffer_size():
                self.stdin.abort()  # `close` would wait until the program had read it all
            pipe.close()
        self.group.end()


def quoted_end(output: str, masks: Masks) -> str:
    """It is masked before it is cut, as half a secret would not be known for one."""
    return masks.apply(output).strip()[-_QUOTED_CHARACTERS:]


async def output_of(argv: Sequence[str], *, seconds: float = 30) -> str | None:
    """Run it in an empty folder, away from any project. None if it cannot start, or does not end in time."""
    with contextlib.suppress(OSError, SeatError, TimeoutError), private_folder() as empty:
        child = await Child.start(argv, empty, os.environ)
        try:
            child.stdin.close()
            return (await asyncio.wait_for(child.stdout.read(), seconds)).decode(errors="replace")
        finally:
            await child.end()
    return None


class _LastWords(asyncio.Protocol):
    """Reads a program's standard error, so that it never fills, and keeps the end."""

    def __init__(self) -> None:
        self.tail = b""
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.tail = (self.tail + data)[-_KEPT_ERROR_BYTES:]

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


async def _at_most(seconds: float, event: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
