"""From a file's bytes to a `Snapshot`. It is incremental, so that a late turn costs no more than an early one."""

import contextlib
import gc
from collections.abc import Iterator
from copy import copy
from typing import Self

from ..errors import NotADiscussion
from ..format.entries import Entry
from ..format.header import ACTIVE
from ..format.model import Discussion
from ..format.reader import Reader
from .history import History
from .snapshot import FileEnd, Snapshot

_PIECE_BYTES = 1 << 17  # a large file is read in pieces that stay in the processor's cache


def parse(data: bytes | str) -> Discussion:
    """Read the whole text of a discussion."""
    return snapshot_of(data).plain


def snapshot_of(data: bytes | str) -> Snapshot:
    return Parser().feed(data.encode() if isinstance(data, str) else data)


class Parser:
    """Gives the discussion as it stands after each further piece of its file."""

    def __init__(self) -> None:
        self._reader = Reader()
        self._settled = History()
        self._bytes_before_first_turn = b""

    def copy(self) -> Self:
        twin = copy(self)
        twin._reader, twin._settled = self._reader.copy(), self._settled.copy()
        return twin

    def feed(self, data: bytes) -> Snapshot:
        with _collector_paused() if len(data) > _PIECE_BYTES else contextlib.nullcontext():
            unsettled = self._settle(data)
        history = self._settled.copy()
        for entry in unsettled:
            history.take(entry)
        unfinished, cut_short = history.set_aside_unfinished()
        self._bytes_before_first_turn = b"" if self._settled.turn else self._bytes_before_first_turn + data
        has_started = history.turn or history.end or unfinished
        unstarted_bytes = None if has_started else self._bytes_before_first_turn
        if not history.is_discussion(unfinished) and not _may_become_a_header(unstarted_bytes):
            raise NotADiscussion(
                "is not a discussion, so it is left as it is. Name another file with --file, "
                f"or begin this one with the two lines `# Discussion: TOPIC` and `{ACTIVE}`."
            )
        reader = self._reader
        file_end = FileEnd(reader.lines, reader.gap, reader.has_open_fence, unstarted_bytes, cut_short)
        return history.snapshot(file_end, reader.known_names, unfinished)

    def _settle(self, data: bytes) -> list[Entry]:
        """Take in the entries that later bytes cannot change, and give the rest."""
        start, size = 0, _PIECE_BYTES
        while True:
            settled, unsettled = self._reader.feed(data[start : start + size])
            for entry in settled:
                self._settled.take(entry)
            start += size
            if start >= len(data):
                return unsettled
            # What does not settle is read again with the next piece, so pieces then grow to keep the cost linear.
            size = max(_PIECE_BYTES, 4 * self._reader.unsettled_length)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes many objects and no cycles, so a third of a large file's time would go to vain collections."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _may_become_a_header(data: bytes | None) -> bool:
    if data is None:
        return False
    start = data.decode("utf-8-sig", "replace").strip()
    return any(title.startswith(start) for title in ("# Discussion:", "# Roundtable:"))
