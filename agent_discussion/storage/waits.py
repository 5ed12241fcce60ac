"""Waiting for a lock or a remote: trying again, until the store is closed or --timeout has passed."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ..errors import InputError, StorageError
from .failures import TimedOut, Unreachable

if TYPE_CHECKING:
    from .lock import Lock

LOCK_PATIENCE = 20.0
SHORTEST_LIMIT = 2.0
"""Seconds. Even `--timeout 0` must leave time to take a lock, or to ask a remote once."""
PATIENCE = 30.0
"""Seconds for which a remote may be unreachable, unless someone is following the discussion."""
T = TypeVar("T")


class Deadline:
    """When a timeout runs out. None never does."""

    def __init__(self, timeout: float | None) -> None:
        if timeout is not None and math.isnan(timeout):
            raise InputError("--timeout takes a number of seconds, or inf.")
        self._at = math.inf if timeout is None else time.monotonic() + timeout

    @property
    def left(self) -> float:
        return self._at - time.monotonic()


class Waits:
    """Every loop that waits in this folder pauses through here."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._closed = threading.Event()
        self._deadline = Deadline(None)

    def limit(self, seconds: float | None) -> None:
        self._deadline = Deadline(None if seconds is None else max(seconds, SHORTEST_LIMIT))

    def close(self) -> None:
        self._closed.set()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def pause(self, seconds: float, waiting_for: str) -> None:
        """Sleep, and raise if the store is closed or the time is up."""
        if self._closed.wait(max(0.0, min(seconds, self._deadline.left))):
            raise StorageError(f"{self._file_name} was closed while waiting for {waiting_for}.")
        if self._deadline.left <= 0:
            raise TimedOut(f"The time ran out while waiting for {waiting_for}. Try again, or give a longer --timeout.")

    @contextlib.contextmanager
    def holding(self, path: Path) -> Iterator["Lock"]:
        """A lock that each holder keeps for a moment only."""
        from .lock import Lock, pauses

        lock, deadline, pause = Lock(path), Deadline(LOCK_PATIENCE), pauses()
        while not lock.try_acquire():
            if deadline.left < 0:
                raise StorageError(
                    f"Another process has held the lock on {self._file_name} for {LOCK_PATIENCE:.0f} seconds. "
                    "It is probably suspended: resume it or end it, then try again."
                )
            self.pause(next(pause), f"the lock on {self._file_name}")
        try:
            yield lock
        finally:
            lock.release()


class Retries:
    """Tells the user once when a remote stops answering, and once when it is back."""

    def __init__(self, remote: str, waits: Waits, notice: Callable[[str], object]) -> None:
        self._remote, self._waits, self._notice = remote, waits, notice
        self._is_unreachable = False
        self.followers = 0
        """How many are watching the discussion. While any is, nothing is given up."""

    def until_done(self, attempt: Callable[[], T | None]) -> T:
        """The attempt gives None or False if it must be made again."""
        give_up_at = time.monotonic() + PATIENCE
        pause = 0.05
        while True:
            try:
                result = attempt()
            except Unreachable as outage:
                if not self.followers and time.monotonic() > give_up_at:
                    raise
                if not self._is_unreachable:
                    self._notice(f"{outage} Trying again.")
                self._is_unreachable = True
                pause = min(pause * 2, 3.0)
            else:
                if self._is_unreachable:
                    self._notice("The remote answers again.")
                self._is_unreachable = False
                if result is not None and result is not False:
                    return result
            self._waits.pause(pause, self._remote)
