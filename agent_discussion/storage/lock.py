"""One lock that holds after SIGKILL, inside a sandbox and on a shared drive.

A kernel lock is freed by a crash and needs no process ids, but excludes nothing across some mounts. A file that is
created exclusively works across mounts, but outlives a crash. So a holder takes both, and writes into the second
(the claim) which kernel lock it took. Whoever gets that same kernel lock and finds the claim knows that its holder is
dead. A claim made through another mount or machine is believed until it has gone unrenewed for `LEASE` seconds.
"""

import contextlib
import os
import socket
import time
from collections.abc import Callable, Iterator
from functools import cache
from io import FileIO
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

LEASE = 6.0
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)


@cache
def _machine() -> str:
    boot = Path("/proc/sys/kernel/random/boot_id")
    return socket.gethostname() + (boot.read_text().strip() if boot.exists() else "")


def pauses() -> Iterator[float]:
    """How long to sleep between tries: the lock is mostly held for less than a millisecond."""
    pause = 0.0001
    while True:
        yield pause
        pause = min(pause * 1.5, 0.02)


class Lock:
    """A kernel lock and its claim. Not re-entrant, and for one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._path, self._claim = f"{path}.lock", f"{path}.claim"
        self._descriptor: int | None = None
        self._token = b""
        self._rival: tuple[bytes, int] | None = None
        self._rival_since = 0.0
        self.rival_lives = False
        """Whether the last failed try found a holder that is certainly running."""

    def try_acquire(self) -> bool:
        descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT | _NO_FOLLOW, 0o666)
        try:
            try:
                self.rival_lives = not lock_descriptor(descriptor, blocking=False)
                status = os.fstat(descriptor)
                kernel_lock = f"{_machine()} {status.st_dev} {status.st_ino}"
            except OSError:  # this file system has no kernel locks, so no claim is ever known to be dead
                self.rival_lives, kernel_lock = False, os.urandom(8).hex()
            if not self.rival_lives and self._stake(kernel_lock.encode()):
                self._descriptor, self._rival = descriptor, None
        finally:
            if self._descriptor is None:
                os.close(descriptor)
        return self._descriptor is not None

    def _stake(self, kernel_lock: bytes) -> bool:
        self._token = kernel_lock + b"\n" + os.urandom(8).hex().encode()
        for _ in range(2):
            try:
                claim = FileIO(self._claim, "x")
            except FileExistsError:
                if not self._clear_if_dead(kernel_lock):
                    return False
                continue
            try:
                with claim:
                    claim.write(self._token)
            except OSError:
                os.unlink(self._claim)
                raise
            return True
        return False

    def _clear_if_dead(self, kernel_lock: bytes) -> bool:
        try:
            with open(self._claim, "rb") as claim:
                rival = claim.read(1024), os.fstat(claim.fileno()).st_mtime_ns
            if rival != self._rival:
                self.rival_lives = self._rival is not None
                self._rival, self._rival_since = rival, time.monotonic()
            if rival[0].split(b"\n")[0] != kernel_lock and time.monotonic() - self._rival_since < LEASE:
                return False
            os.unlink(self._claim)
        except FileNotFoundError:
            pass
        return True

    def is_held(self) -> bool:
        """False if this holder stalled for longer than the lease, and another took over."""
        try:
            with open(self._claim, "rb", buffering=0) as claim:
                return claim.read(1024) == self._token
        except FileNotFoundError:
            return False

    def renew(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._claim)

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is None:
            return
        with contextlib.suppress(OSError):
            if self.is_held():
                os.unlink(self._claim)
        with contextlib.suppress(OSError):
            unlock_descriptor(descriptor)  # a forked child would keep it locked through its copy
        os.close(descriptor)


@contextlib.contextmanager
def exclusive(path: Path, waiting: Callable[[], None]) -> Iterator[None]:
    """Hold a kernel lock for a long job on this machine. `waiting` is called between tries, and may raise."""
    with path.open("a") as file:
        while not lock_descriptor(file.fileno(), blocking=False):
            waiting()
            time.sleep(0.1)
        yield
