"""Keeps up with a file that others append to, edit, replace or delete."""

import contextlib
import os
import stat
import threading
import time
from collections.abc import Callable
from io import FileIO
from pathlib import Path

from ..discussion.parser import Parser
from ..discussion.snapshot import Snapshot
from ..errors import InputError, StorageError
from ..format.model import MAX_FILE_BYTES
from .failures import explained
from .sidecar import Sidecar

Stamp = tuple[int, int, int, int]
"""A file's inode, size and two times. If any of it changes, the file is read again."""
SAVE_GRACE = 1.5
"""Seconds that an editor may take between emptying or moving a file and having written it again."""
TOO_LARGE = f"A discussion is limited to {MAX_FILE_BYTES >> 20} MiB. Start a new file with a summary of this one."


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Follower:
    """The file's bytes and their meaning, as last read. While the file only grows, only the new bytes are parsed."""

    def __init__(self, path: Path, shown_as: str, sidecar: Sidecar, notice: Callable[[str], object]) -> None:
        self._path, self._shown_as, self._sidecar, self._notice = path, shown_as, sidecar, notice
        self.mutex = threading.RLock()
        self.forget()

    def forget(self) -> None:
        """Read the file as new next time, so that text which we removed on purpose is not taken for a loss."""
        self.data = b""
        self._parser = Parser()
        self.discussion = self._parser.feed(b"")
        self._stamp: Stamp | None = None
        self._changed_at = time.monotonic()
        self._shrunk_at: float | None = None

    @property
    def in_doubt(self) -> bool:
        """Whether the file has just lost messages, and may be in the middle of being saved."""
        return self._shrunk_at is not None

    def quiet_for(self) -> float:
        return time.monotonic() - self._changed_at

    def is_behind(self) -> bool:
        try:
            return self._stamp != _stamp(os.stat(self._path))
        except FileNotFoundError:
            return self._stamp is not None
        except OSError:
            return True

    def revalidate(self) -> None:
        """Make a FUSE or network mount ask for the file's present size. The link always fails, and that is enough."""
        with contextlib.suppress(OSError):
            os.link(self._path, self._path)

    def read(self) -> Snapshot:
        with self.mutex:
            if self.is_behind():
                with explained(self._path):
                    self._catch_up()
            return self.discussion

    def _catch_up(self) -> None:
        try:
            status = os.stat(self._path)
            if not stat.S_ISREG(status.st_mode):
                raise InputError(f"{self._shown_as} is not an ordinary file. Name a Markdown file with --file.")
            if status.st_size > MAX_FILE_BYTES:
                raise InputError(f"{self._shown_as} is too large. {TOO_LARGE}")
            data = self._path.read_bytes()
        except FileNotFoundError:
            self._start_again(b"", None)
            return
        if data.startswith(self.data):
            self._extend(data[len(self.data) :], status)
        else:
            self._start_again(data, status)

    def confirm(self, added: bytes) -> bool:
        """Whether the file ends with the bytes that we have just appended, where we expect them."""
        before = len(self.data)
        with contextlib.suppress(FileNotFoundError), FileIO(self._path) as file:
            status = os.fstat(file.fileno())
            file.seek(before)
            is_same_file = self._stamp is not None and self._stamp[0] == status.st_ino
            if (not before or is_same_file) and file.readall() == added:
                self._extend(added, status)
                return True
        return False

    def _extend(self, added: bytes, status: os.stat_result) -> None:
        if added:
            try:
                self.discussion = self._parser.feed(added)
            except InputError as error:
                self._parser = Parser()
                self._parser.feed(self.data)
                raise InputError(f"{self._shown_as} {error}") from None
            # A file that is first seen was last changed when it says, unless that machine's clock is ahead.
            age = 0.0 if self.data else max(0.0, time.time() - status.st_mtime)
            self._changed_at = time.monotonic() - age
            self.data += added
        self._stamp, self._shrunk_at = _stamp(status), None

    def _start_again(self, data: bytes, status: os.stat_result | None) -> None:
        parser, fault = Parser(), ""
        try:
            discussion = parser.feed(data)
        except InputError as error:
            discussion, fault = Parser().feed(b""), str(error)
        messages_lost = len(self.discussion.messages) - len(discussion.messages)
        if messages_lost > 0 or (self.discussion.topic and not discussion.topic):
            self._shrunk_at = self._shrunk_at or time.monotonic()
            if time.monotonic() - self._shrunk_at < SAVE_GRACE:
                return
            copy = self._sidecar.save_copy("last-seen", self.data)
            rescue = f"What it held before is in {copy}; copy that over it to restore it."
            if fault or self.data.startswith(data):
                loss = "was deleted." if status is None else fault or "was cut short."
                raise StorageError(f"{self._shown_as} {loss} {rescue}")
            self._notice(f"{self._shown_as} was edited, and has {messages_lost} fewer messages. {rescue}")
        elif fault:
            raise InputError(f"{self._shown_as} {fault}")
        self.data, self._parser, self.discussion = data, parser, discussion
        self._stamp = _stamp(status) if status else None
        self._shrunk_at, self._changed_at = None, time.monotonic()
