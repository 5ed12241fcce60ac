"""The folder beside the file: locks, drafts and rescued text.

Deleting it while anything runs breaks the locks. At other times it loses what the file does not hold: unposted drafts,
rescued text, piped `--context`, the receipts of `apply` and `export`, and what was last seen of a remote.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import StorageError
from ..format.names import fold
from ..project import sidecar_folder
from .failures import explained
from .waits import Waits

if TYPE_CHECKING:
    from .lock import Lock


def _keep_renewing(locks: "list[Lock]", interval: float) -> None:
    while True:
        time.sleep(interval)
        if not locks:
            return
        for lock in locks.copy():
            lock.renew()


class Sidecar:
    """One file's own part of that folder. It is made when something is first put in it."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.path = sidecar_folder.path_for(file)
        self._seat_locks: list[Lock] = []

    def make(self) -> Path:
        return sidecar_folder.make_for(self._file)

    def hold(self, name: str, waits: Waits) -> Callable[[], None] | None:
        """Lock a seat's name until the function returned is called. None if a running process has it."""
        from .lock import LEASE

        with self._trying(name, waits) as lock:
            if lock is None:
                return None
        if not self._seat_locks:
            self._seat_locks = []  # the thread of an earlier run ends with its own list
            threading.Thread(target=_keep_renewing, args=(self._seat_locks, LEASE / 3), daemon=True).start()
        self._seat_locks.append(lock)

        def release() -> None:
            self._seat_locks.remove(lock)
            lock.release()

        return release

    def is_running(self, name: str, waits: Waits) -> bool:
        """Whether a process holds a seat's name. Process ids mean nothing from inside a sandbox, but locks do."""
        if not os.path.exists(f"{self._seat(name)}.claim"):
            return False
        try:
            with self._trying(name, waits) as lock:
                if lock:
                    lock.release()
                return lock is None
        except StorageError:  # a read-only sandbox, which has only the claim to go by
            return True

    @contextlib.contextmanager
    def _trying(self, name: str, waits: Waits) -> "Iterator[Lock | None]":
        """A name's lock, if it is free. One process tries at a time, so that nobody takes a look for a holder."""
        from .lock import Lock

        with explained(self.path), waits.holding(self.make() / "seats") as turn:
            lock = Lock(self._seat(name))
            while not (is_free := lock.try_acquire()) and not lock.rival_lives:
                turn.renew()
                waits.pause(0.05, f"the name {name}")
            yield lock if is_free else None

    def _seat(self, name: str) -> Path:
        return self.path / f"seat-{fold(name)}"

    def save(self, label: str, data: bytes) -> Path:
        """Store something that must not be lost, where only this user can read it."""
        with explained(self.path):
            path = self.make() / label
            path.unlink(missing_ok=True)  # rewriting in place would make ext4 flush
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(data)
        return path

    def save_copy(self, why: str, text: bytes) -> Path:
        """Save a text of the discussion that is about to be lost, under a name that says why and when."""
        return self.save(time.strftime(f"{why}-%Y%m%d-%H%M%S.md"), text)

    def load(self, label: str) -> bytes | None:
        """What was saved. None if nothing was, or if another user could have written it."""
        if os.path.islink(self.path / label):  # it may have come with a clone, and lead to any file
            return None
        try:
            with open(self.path / label, "rb") as file:
                others_may_write = os.name == "posix" and os.fstat(file.fileno()).st_mode & 0o022
                return None if others_may_write else file.read()
        except OSError:
            return None

    def discard(self, label: str) -> None:
        with contextlib.suppress(OSError):
            (self.path / label).unlink()
