"""The standard streams: whether a person is at them, whether the output arrived, and whether input went unread."""

import contextlib
import io
import os
import stat
import sys
import threading
from typing import Any

from .. import shell
from ..views.plain import explain


class _WatchedFile(io.FileIO):
    """Remembers a failed write, which whoever printed may have passed over so as not to lose a turn."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = error
            raise


class Output:
    """Makes the standard streams UTF-8, and tells at the end whether all that was printed arrived."""

    def __init__(self) -> None:
        self._file: _WatchedFile | None = None
        if sys.stdout and not sys.stdout.isatty():
            self._file = _WatchedFile(sys.stdout.fileno(), "w", closefd=False)
            sys.stdout = io.TextIOWrapper(io.BufferedWriter(self._file))
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")

    @property
    def failure(self) -> OSError | None:
        return self._file.failure if self._file else None

    def flush(self) -> None:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with contextlib.suppress(OSError):
                stream.flush()


def is_terminal() -> bool:
    return shell.is_terminal(sys.stdin) and shell.is_terminal(sys.stdout)


def is_background_job() -> bool:
    """A shell suspends a background job that takes the keyboard."""
    try:
        return sys.platform != "win32" and os.tcgetpgrp(sys.stdin.fileno()) != os.getpgrp()
    except OSError:  # a terminal that is not ours
        return False


def tell(text: str) -> None:
    """A notice, on standard error, where it cannot spoil what a program reads."""
    explain(text, sys.stderr)


def notice_unread_input(advice: str) -> None:
    """Say so if anything is piped in, now or later. None of it is taken, as it may be meant for the next command."""
    if not sys.stdin:
        return
    status = os.fstat(sys.stdin.fileno())

    def tell_if_piped(timeout: float | None) -> bool:
        is_piped = _has_bytes_waiting(timeout)
        if is_piped:
            tell(f"The piped input is not read. {advice}")
        return is_piped

    if stat.S_ISCHR(status.st_mode):  # a terminal, or the null device
        return
    if not tell_if_piped(0):
        threading.Thread(target=tell_if_piped, args=(None,), daemon=True).start()


def _has_bytes_waiting(timeout: float | None) -> bool:
    """Agents' hosts give every command a pipe that stays empty, so a pipe alone says nothing."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        try:
            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))[0])
        except OSError:  # a file, or a pipe that has ended
            return os.fstat(0).st_size > 0
    else:
        import fcntl
        import select
        import termios

        try:
            select.select([0], [], [], timeout)
            return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
        except OSError:
            return False
