"""Trying again while a remote does not answer, or while others push first."""

import time
from collections.abc import Callable
from typing import TypeVar

from .failures import Unreachable
from .waits import Waits

PATIENCE = 30.0
"""Seconds for which a remote may be unreachable, unless someone is following the discussion."""
T = TypeVar("T")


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
