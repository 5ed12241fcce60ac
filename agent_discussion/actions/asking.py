"""`ask`: each seat answers one question once, blind and side by side. The answers are the Intros of a discussion."""

import asyncio
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..discussion.snapshot import Snapshot
from ..errors import InputError, SeatError
from ..format.model import Discussion
from ..options import Options
from ..project.briefing import digest
from ..runner import files, host, meanwhile, start
from ..runner.live_file import blocking
from ..runner.run import to_the_end
from ..runner.seats import Agents
from ..runner.start import Asked
from ..storage import Store
from ..storage.waits import Deadline
from . import background
from .background import BackgroundSeats
from .discussion_file import StillWaiting

_UNCOLLECTED = "uncollected"
"""The label of a digest of what was asked, which is beside the file until the asker has had the answers."""
_LOOK_EVERY = 0.2


async def aask(
    question: str,
    agents: Agents = (),
    *,
    file: str | Path | None = None,
    remote: str | None = None,
    timeout: float | None = None,
    **options: Any,
) -> Discussion:
    """Have each of `agents` answer once. The answers are the `messages`, and the other keywords are those of `run`.

    With a `timeout`, the seats run in the background, and this raises `StillWaiting` until their answers are in.
    """
    asked = Asked.of(Options.checked(**options, question=True), agents, question, file, remote)
    if timeout is not None:
        store = await asyncio.to_thread(in_the_background, asked)
        return await asyncio.to_thread(collect, asked, store, timeout)
    _, d = await to_the_end(asked)
    return d.plain


ask = blocking(aask)


def in_the_background(asked: Asked) -> Store:
    """Start the seats, unless the same command has. Then its answers are wanted, whatever has changed since."""
    if any(seat.speak for seat in asked.seats):
        raise InputError("A function cannot run in the background. Leave out the timeout.")
    # With --afresh too, the same command must find the question that it has asked.
    same_question = replace(asked, options=asked.options.replaced(afresh=False))
    with start.open_file(same_question, lambda _: None) as store:
        is_started = store.sidecar.load(_UNCOLLECTED) == _identity(asked) and store.path.exists()
    place = files.Place(remote=asked.remote, notice=asked.options.notice)
    if is_started:
        return place.named(store.name)
    host.require_lasting_processes()
    store = place.named(background.start(asked, asked.options.notice))
    store.sidecar.save(_UNCOLLECTED, _identity(asked))
    return store


def collect(asked: Asked, store: Store, timeout: float) -> Discussion:
    """Wait for the answers. Raises `SeatError` once the seats have stopped without all of them."""
    in_background, deadline, stirred = BackgroundSeats(store, ""), Deadline(timeout), threading.Event()
    with store, store.watch(stirred.set):
        while True:
            in_background.give_sign_of_life()
            reasons = in_background.why_stopped(store.read())
            d = store.read()
            for notice in in_background.take_notices():
                asked.options.notice(notice)
            if files.is_finished(d) or reasons:
                store.sidecar.discard(_UNCOLLECTED)
                if not files.is_finished(d):
                    raise SeatError("\n".join(dict.fromkeys(reasons.values())))
                return _with_a_note_of_changes(asked, store).plain
            if deadline.left <= 0:
                raise StillWaiting("The answers are not in yet. To go on waiting, run the same command again.")
            stirred.wait(_LOOK_EVERY)
            stirred.clear()


def _with_a_note_of_changes(asked: Asked, store: Store) -> Snapshot:
    """The answers may have lain uncollected for any time."""
    if not start.project_has_changed(asked.options, store):
        return meanwhile.note_changes(asked.options, store)
    return meanwhile.note(store, ["the project has changed"])


def _identity(asked: Asked) -> bytes:
    words = [asked.topic, *(seat.as_flag for seat in asked.seats), *asked.options.as_flags(), asked.options.piped]
    return digest(ascii(words)).encode()
