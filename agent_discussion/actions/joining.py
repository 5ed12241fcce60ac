"""How an open agent comes in: alone, or with seats of its own in the background."""

from collections.abc import Callable
from dataclasses import replace

from ..discussion.snapshot import Snapshot
from ..format.model import EXTERNAL
from ..runner import files, start
from ..runner.entering import Entering, MovedOn
from ..runner.shared import Shared
from ..runner.start import Asked
from ..storage import Store
from . import background


def join(asked: Asked, store: Store, check_name: Callable[[Snapshot], None]) -> Store:
    """Gives the file that it is in, which is another than `store` if that one's result does not answer this."""
    notice, records = asked.options.notice, {str(asked.open_agent): EXTERNAL}
    if brings_seats(asked):
        check_name(store.read())
        if not asked.topic and files.is_running(store.read()):
            asked = replace(asked, file=store.path if asked.options.cwd else store.name)
        return files.Place(remote=asked.remote, notice=notice).named(background.start(asked, notice))
    while True:
        prepared = start.prepare(asked, store, notice)
        store = prepared.store
        if prepared.access is None:
            return store
        entering = Entering(asked, Shared(store, prepared.resolved.options, prepared.access), records, prepared)

        def decide(d: Snapshot, entering: Entering = entering) -> str:
            text = entering.decide(d)
            check_name(d)  # under the lock, as two windows may join at once
            return text

        try:
            entering.explain(store.append(decide))
            return store
        except MovedOn:
            store = start.open_file(asked, notice)


def brings_seats(asked: Asked) -> bool:
    return bool(asked.seats or asked.options.panel)
