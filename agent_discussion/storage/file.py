"""The store: read, append and watch one file."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..discussion import order, rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError, StorageError
from ..format.model import MAX_FILE_BYTES
from .follower import TOO_LARGE, Follower
from .side import SideFolder, explained

if TYPE_CHECKING:
    from .lock import Lock

Decide = Callable[[Snapshot], str]
LOCK_PATIENCE = 20.0
REWRITE_WINDOW = 0.25
"""Seconds between a by-hand writer's reading the file and writing all of it back, over whatever came between."""
NUDGE_AFTER = 1.1
"""The original skill's watcher misses a write in the same second as the one before."""


class Store:
    """Safe to use from several threads."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.arguments = ["--file", self.name]
        """How a command line names this store."""
        self.path = Path(os.path.realpath(os.path.expanduser(path)))  # every spelling of a file must meet at one lock
        if not self.path.parent.is_dir():
            raise InputError(f"The folder of {path} does not exist. Create it, or name another --file.")
        self.side = SideFolder(self.path)
        self.notice: Callable[[str], object] = lambda _: None
        self._follower = Follower(self.path, self.name, self.side, lambda text: self.notice(text))
        self._closing = threading.Event()
        self._nudger: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self) -> Snapshot:
        return self._follower.read()

    def quiet_for(self) -> float:
        """Seconds since the text that `read` last gave was written."""
        return self._follower.quiet_for()

    def watch(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
        """Call `changed`, from another thread, whenever `read` may give something new."""
        from .changes import watching

        return watching(self.path, self._follower.is_behind, changed)

    def append(self, decide: Decide) -> Snapshot:
        """Lock, read, decide, write and read back. `decide` may be called again.

        An unfinished message is repaired first, and `decide` sees the discussion as it will be after that.
        """
        if not self.side.path.is_dir():
            self._plan(decide, self.read())  # a refusal leaves no folder behind
        while True:
            with explained(self.path), self._locked() as lock, self._follower.mutex:
                self._follower.revalidate()
                before, earlier, size = self.read(), self._follower.data, len(self._follower.data)
                if (data := self._plan(decide, before)) == b"":
                    return before
                # By-hand writers take no lock, so the last look at the file comes last.
                if data and not self._closing.is_set() and lock.is_held() and not self._follower.is_behind():
                    self._write(data)
                    confirmed, after = self._follower.confirm(data), self._follower.discussion
                else:
                    data = None
            if data is None:
                self._pause(0.05)
                continue
            self._flush()
            if confirmed and not any(order.has_turn(before, name) for name in order.by_hand(before)):
                break
            if self._survives(data, earlier[:size]):
                after = after if confirmed else self.read()
                break
        if order.by_hand(after):
            self._nudger = threading.Thread(target=self._nudge, args=(size + len(data),), daemon=True)
            self._nudger.start()
        return after

    def hold(self, name: str, *, insist: bool = False) -> Callable[[], None] | None:
        """Take a seat's name until the function returned is called. None if a running process has it.

        `insist` takes it where nothing can tell whether that process still runs.
        """
        return self.side.hold(name)

    def close(self) -> None:
        """Wait for a write that is under way, and abandon any that is still waiting."""
        self._closing.set()
        with self._follower.mutex:
            nudger = self._nudger
        if nudger:
            nudger.join()

    def _pause(self, seconds: float) -> None:
        if self._closing.wait(seconds):
            raise StorageError(f"{self.name} was closed before the append.")

    @contextlib.contextmanager
    def _locked(self) -> Iterator["Lock"]:
        from .lock import Lock, pauses

        lock = Lock(self.side.make() / "append")
        deadline, pause = time.monotonic() + LOCK_PATIENCE, pauses()
        while not lock.try_acquire():
            if time.monotonic() > deadline:
                raise StorageError(
                    f"Another process has held the lock on {self.name} for {LOCK_PATIENCE:.0f} seconds. "
                    "It is probably suspended: resume it or end it, then try again."
                )
            self._pause(next(pause))
        try:
            yield lock
        finally:
            lock.release()

    def _plan(self, decide: Decide, d: Snapshot) -> bytes | None:
        """What to append. None if someone may be half way through writing, so that nothing can be appended yet."""
        if self._follower.in_doubt:
            return None
        repair = rules.repair(d)
        text = decide(self._follower.parser.copy().feed((d.file_end.gap + repair).encode()) if repair else d)
        if text and not isinstance(text, rules.Continuation):
            text = d.file_end.gap + (repair + "\n" if repair else "") + text
        elif repair:
            text = d.file_end.gap + repair
        data = text.encode(errors="surrogateescape")
        if data and len(self._follower.data) + len(data) > MAX_FILE_BYTES:
            raise InputError(f"{self.name} is full. {TOO_LARGE}")
        return None if data and order.awaits_marker(d) and self.quiet_for() < order.MARKER_GRACE else data

    def _write(self, data: bytes) -> None:
        with FileIO(self.path, "a") as file:
            rest = memoryview(data)
            while rest:  # a full disk first gives a short write, and only then an error
                rest = rest[file.write(rest) :]

    def _flush(self) -> None:
        """Outside the lock, so that the next speaker does not wait for the disk."""
        with explained(self.path), contextlib.suppress(FileNotFoundError), FileIO(self.path, "r+") as file:
            os.fsync(file.fileno())

    def _survives(self, added: bytes, earlier: bytearray) -> bool:
        """Whether an append is still there once a by-hand writer has had time to write the whole file over it."""
        time.sleep(REWRITE_WINDOW)
        while self.read() and self._follower.in_doubt:
            self._pause(0.05)
        # A rewrite may change the line ends. Counting tells this append from an earlier one with the same text.
        was, now = (text.replace(b"\r\n", b"\n").count(added.strip()) for text in (earlier, self._follower.data))
        return now > was

    def _nudge(self, size: int) -> None:
        deadline = time.monotonic() + NUDGE_AFTER
        with contextlib.suppress(OSError):
            while self.path.stat().st_size == size:
                if time.monotonic() > deadline:
                    # As `touch` does: a new time for those who poll, and a close for those who wait on events.
                    os.utime(self.path)
                    os.close(os.open(self.path, os.O_WRONLY))
                    return
                time.sleep(0.02)
