"""A child process in a group of its own, so that it can be ended with all that it started."""

import asyncio
import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from ...errors import InputError, SeatError
from . import orphans

MAX_LINE_BYTES = 16 << 20
_STDERR_KEPT = 2000


def split_command(command: str) -> list[str]:
    try:
        # A backslash is a path separator on Windows.
        return shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
    except ValueError as error:
        raise InputError(f"The command could not be split into words: {error}. Check its quotes.") from None


def ask(argv: Sequence[str]) -> subprocess.CompletedProcess[str] | None:
    """Run a program for a short answer, such as its version, away from any project. None if it gives none."""
    try:
        with tempfile.TemporaryDirectory() as empty:
            return subprocess.run(
                [shutil.which(argv[0]) or argv[0], *argv[1:]],
                input="",
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                cwd=empty,
                timeout=30,
                check=False,
            )
    except (OSError, subprocess.TimeoutExpired):
        return None


def version_of(program: str) -> str | None:
    answer = ask([program, "--version"])
    found = re.search(r"\d+(\.\d+)+", answer.stdout) if answer else None
    return found[0] if found else None


class Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.process, self.stdin, self.stdout = process, process.stdin, process.stdout
        self._stderr = b""
        self._drain = asyncio.create_task(self._keep_tail(process.stderr))
        orphans.track(process.pid, alive=True)

    @classmethod
    async def start(cls, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Self:
        pipe = subprocess.PIPE
        program = shutil.which(argv[0]) or argv[0]  # finds npm's .cmd shims on Windows
        try:
            process = await asyncio.create_subprocess_exec(
                os.path.abspath(program) if os.path.dirname(program) else program,
                *argv[1:],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=cwd,
                env=env,
                limit=MAX_LINE_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            raise SeatError(f"{argv[0]} could not be started: {error.strerror}.") from None
        except ValueError as error:  # a null byte in a model's name
            raise SeatError(f"{argv[0]} could not be started: {error}.") from None
        return cls(process)

    async def _keep_tail(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(65536):
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]

    async def last_words(self) -> str:
        """The end of its standard error, once it has exited or closed its output."""
        await asyncio.wait([self._drain], timeout=1)
        return self._stderr.decode(errors="replace").strip()

    async def end(self) -> None:
        """Kill the group. Seats change nothing, so there is nothing for them to finish."""
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(self.process.pid)], capture_output=True, check=False)
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        orphans.track(self.process.pid, alive=False)
        # Unread output, or a grandchild that left the group, would keep the pipes open and `wait` waiting.
        # Closing the whole transport first could reap the child behind asyncio's back.
        transport = self.process._transport  # type: ignore[attr-defined]
        if self.stdin.transport.get_write_buffer_size():
            self.stdin.transport.abort()
        for descriptor in range(3):
            transport.get_pipe_transport(descriptor).close()
        await self.process.wait()
        transport.close()
        await self._drain
