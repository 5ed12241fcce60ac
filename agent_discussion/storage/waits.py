"""What cuts a store's waits short: its closing, and --timeout."""

import math
import threading
import time

from ..errors import StorageError
from .failures import TimedOut

SHORTEST_LIMIT = 2.0
"""Seconds. Even `--timeout 0` must leave time to take a lock, or to ask a remote once."""


class Waits:
    """Every loop that waits in this folder pauses through here."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._closed = threading.Event()
        self._deadline = math.inf

    def limit(self, seconds: float | None) -> None:
        self._deadline = math.inf if seconds is None else time.monotonic() + max(seconds, SHORTEST_LIMIT)

    def close(self) -> None:
        self._closed.set()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def pause(self, seconds: float, waiting_for: str) -> None:
        """Sleep, and raise if the store is closed or the time is up."""
        if self._closed.wait(max(0.0, min(seconds, self._deadline - time.monotonic()))):
            raise StorageError(f"{self._file_name} was closed while waiting for {waiting_for}.")
        if time.monotonic() >= self._deadline:
            raise TimedOut(f"The time ran out while waiting for {waiting_for}. Try again, or give a longer --timeout.")
