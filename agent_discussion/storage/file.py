"""The store: read, append and watch one file."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from ..discussion import order, rules, starting
from ..discussion.parser import snapshot_of
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..format.model import MAX_FILE_BYTES
from .failures import explained
from .follower import TOO_LARGE, Follower
from .sidecar import Sidecar
from .waits import Waits

if TYPE_CHECKING:
    from .lock import Lock

Decide = Callable[[Snapshot], str]
REWRITE_WINDOW = 0.25
"""Seconds between a by-hand writer's reading the file and writing all of it back, over whatever came between."""
NUDGE_AFTER = 1.1
"""The original skill's waiting script misses a write in the same second as the one before."""


class _Written(NamedTuple):
    """One write to the file."""

    added: bytes
    is_confirmed: bool
    """Whether it was read back, where it was expected."""
    before: Snapshot
    after: Snapshot
    earlier_data: bytes


def _refuse_link_to_new_file(link: Path, target: Path) -> None:
    """A link may have come with a clone, so it cannot choose where a file is made, unless in the project's Markdown."""
    if not os.path.islink(link) or (os.path.isfile(target) and target.stat().st_size):
        return
    from ..project.repository import project_root

    if not (target.is_relative_to(project_root(link.parent)) and target.suffix.lower() == ".md"):
        raise InputError(
            f"{link} is a link to {target}, which holds no discussion. "
            "Remove the link, or name that path with --file if you want one there."
        )


class Store:
    """One discussion's file. Safe to use from several threads."""

    is_remote = False

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.arguments = ["--file", self.name]
        """How a command line names this store."""
        self.path = Path(os.path.realpath(os.path.expanduser(path)))  # every spelling of a file must meet at one lock
        if not self.path.parent.is_dir():
            raise InputError(f"The folder of {path} does not exist. Create it, or name another --file.")
        _refuse_link_to_new_file(Path(os.path.expanduser(path)), self.path)
        self.sidecar = Sidecar(self.path)
        self.notice: Callable[[str], object] = lambda _: None
        self._follower = Follower(self.path, self.name, self.sidecar, lambda text: self.notice(text))
        self._waits = Waits(self.name)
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

        follower, last_polled = self._follower, self._follower.discussion

        def has_news() -> bool:
            """Anyone's `read` catches up with the file, and the watcher must hear of that change too."""
            nonlocal last_polled
            earlier, last_polled = last_polled, follower.discussion
            return follower.is_behind() or last_polled is not earlier

        return watching(self.path, has_news, changed)

    def append(self, decide: Decide) -> Snapshot:
        """Lock, read, decide, write and read back. `decide` may be called again.

        An unfinished message is repaired first, and `decide` sees the discussion as it will be after that.
        """
        if not self.sidecar.path.is_dir():
            self._plan(decide, self.read())  # a refusal leaves no folder behind
        while True:
            written = self._try_to_append(decide)
            if written is None:
                self._waits.pause(0.05, f"another writer of {self.name}")
                continue
            if not written.added:
                return written.after
            self._flush()
            may_be_overwritten = any(order.has_turn(written.before, name) for name in order.by_hand(written.before))
            if (written.is_confirmed and not may_be_overwritten) or self._survives(written):
                break
        after = written.after if written.is_confirmed else self.read()
        if order.by_hand(after):
            size = len(self._follower.data)  # as read back, since a by-hand append may have crossed ours
            self._nudger = threading.Thread(target=self._nudge, args=(size,), daemon=True)
            self._nudger.start()
        return after

    def _try_to_append(self, decide: Decide) -> _Written | None:
        """None if nothing can be written just now."""
        follower = self._follower
        with explained(self.path), self._locked() as lock, follower.mutex:
            follower.revalidate()
            before, earlier_data = self.read(), follower.data
            added = self._plan(decide, before)
            if added is None:
                return None
            is_confirmed = True
            if added:
                # By-hand writers take no lock, so the last look at the file comes last.
                if self._waits.is_closed or not lock.is_held() or follower.is_behind():
                    return None
                self._write(added)
                is_confirmed = follower.confirm(added)
            return _Written(added, is_confirmed, before, follower.discussion, earlier_data)

    def limit_waits(self, seconds: float | None) -> None:
        """From `seconds` from now, but at least two, any wait for a lock or a remote raises `TimedOut`."""
        self._waits.limit(seconds)

    def hold(self, name: str, *, insist: bool = False) -> Callable[[], None] | None:
        """Take a seat's name until the function returned is called. None if a running process has it.

        `insist` takes it where nothing can tell whether that process still runs.
        """
        return self.sidecar.hold(name, self._waits)

    def running_seats(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that a process is running, as far as this machine can tell."""
        return [name for name in names if self.sidecar.is_running(name, self._waits)]

    def close(self) -> None:
        """Wait for a write that is under way, and abandon any that is still waiting."""
        self._waits.close()
        with self._follower.mutex:
            nudger = self._nudger
        if nudger:
            nudger.join()

    def _locked(self) -> AbstractContextManager["Lock"]:
        return self._waits.holding(self.sidecar.make() / "append")

    def _plan(self, decide: Decide, d: Snapshot) -> bytes | None:
        """What to append. None if someone may be half way through writing, so that nothing can be appended yet."""
        if self._follower.in_doubt:
            return None
        repair = rules.repair(d)
        repaired = snapshot_of(self._follower.data + (d.file_end.gap + repair).encode()) if repair else d
        text = decide(repaired)
        if text and not isinstance(text, starting.Continuation):
            text = d.file_end.gap + (repair + "\n" if repair else "") + text
        elif repair:
            text = d.file_end.gap + repair
        data = text.encode(errors="surrogateescape")
        if data and len(self._follower.data) + len(data) > MAX_FILE_BYTES:
            raise InputError(f"{self.name} is full. {TOO_LARGE}")
        if data and order.awaits_marker(d) and self.quiet_for() < order.MARKER_GRACE:
            return None
        return data

    def _write(self, data: bytes) -> None:
        with FileIO(self.path, "a") as file:
            rest = memoryview(data)
            while rest:  # a full disk first gives a short write, and only then an error
                rest = rest[file.write(rest) :]

    def _flush(self) -> None:
        """Outside the lock, so that the next speaker does not wait for the disk."""
        with explained(self.path), contextlib.suppress(FileNotFoundError), FileIO(self.path, "r+") as file:
            os.fsync(file.fileno())

    def _survives(self, written: _Written) -> bool:
        """Whether an append is still there once a by-hand writer has had time to write the whole file over it."""
        time.sleep(REWRITE_WINDOW)
        while self.read() and self._follower.in_doubt:
            time.sleep(0.05)  # the doubt ends by itself, and whether the append was made must be found out

        # A rewrite may change the line ends. Counting tells this append from an earlier one with the same text.
        def copies_in(data: bytes) -> int:
            return data.replace(b"\r\n", b"\n").count(written.added.strip())

        return copies_in(self._follower.data) > copies_in(written.earlier_data)

    def _nudge(self, size: int) -> None:
        """Touch the file if it still has this size in a moment, in case a by-hand writer missed its turn."""
        deadline = time.monotonic() + NUDGE_AFTER
        with contextlib.suppress(OSError):
            while self.path.stat().st_size == size:
                if time.monotonic() > deadline:
                    # As `touch` does: a new time for those who poll, and a close for those who wait on events.
                    os.utime(self.path)
                    os.close(os.open(self.path, os.O_WRONLY))
                    return
                time.sleep(0.02)
