"""Turns a signal into the cancelling of a run, so that its seats end their programs on the way out."""

import asyncio
import signal
from collections.abc import Iterable


def cancel_at(signals: Iterable[signal.Signals]) -> None:
    """Have each of these signals cancel the task that calls this, once."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()

    def cancel(*_: object) -> None:
        if task and not task.cancelling():
            loop.call_soon_threadsafe(task.cancel)

    for number in signals:
        try:
            loop.add_signal_handler(number, cancel)
        except NotImplementedError:  # Windows
            signal.signal(number, cancel)
