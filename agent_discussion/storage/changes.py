"""Calls back when a file may have changed: at once through watchdog, and by `stat` where no event arrives."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from watchdog.events import (
    FileCreatedEvent,
    FileDeletedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer

POLL = 0.2


class _Handler(FileSystemEventHandler):
    """Picks one file's events out of those of its folder."""

    def __init__(self, path: Path, changed: Callable[[], None]) -> None:
        self._path, self._changed = str(path), changed

    def dispatch(self, event: FileSystemEvent) -> None:
        if self._path in (event.src_path, event.dest_path):
            self._changed()


@contextlib.contextmanager
def watching(path: Path, has_news: Callable[[], bool], changed: Callable[[], None]) -> Iterator[None]:
    """Call `changed` from another thread, at each event and whenever `has_news`, until the block ends."""
    stopped = threading.Event()

    def report() -> None:
        if not stopped.is_set():
            changed()

    def poll() -> None:
        while not stopped.wait(POLL):
            if has_news():
                report()
        observer.stop()  # here, because it joins watchdog's threads, which nobody should have to wait for

    observer = Observer()
    # Without the filter, our own reads would wake us.
    kinds = [FileModifiedEvent, FileCreatedEvent, FileMovedEvent, FileDeletedEvent]
    # If inotify's limits are used up, or Windows is slow to open the folder (queue.Empty), the poll carries on alone.
    with contextlib.suppress(OSError, queue.Empty):
        observer.schedule(_Handler(path, report), str(path.parent), event_filter=kinds)
        observer.start()
    threading.Thread(target=poll, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
