"""What the seats of a run share, and how one waits for our tools without holding up the others."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from .base import Setup, Show
from .function import in_thread

T = TypeVar("T")
_SECONDS_BETWEEN_SIGNS = 0.1

_shared: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, Any]] = WeakKeyDictionary()


def shared_in_run(name: str, make: Callable[[], T]) -> T:
    """The one thing of this name that all the seats of a run have, which is known by its event loop."""
    thing: T = _shared.setdefault(asyncio.get_running_loop(), {}).setdefault(name, make())
    return thing


def notice_once(setup: Setup, sentence: str) -> None:
    """However many seats have it to say, and however often they are started."""
    said: set[str] = shared_in_run("notices", set)
    if sentence not in said:
        said.add(sentence)
        setup.notice(sentence)


async def while_tool_runs(setup: Setup, call: Callable[[Show], T]) -> T:
    """`call` may block for minutes, which is not the model's silence. It is given a way to show what it looks at."""
    loop = asyncio.get_running_loop()

    def show_look(subject: str) -> None:
        loop.call_soon_threadsafe(setup.show_look, subject)

    running = in_thread(lambda: call(show_look))
    try:
        while not running.done():
            setup.alive()
            await asyncio.wait([running], timeout=_SECONDS_BETWEEN_SIGNS)
        return running.result()
    finally:
        running.cancel()
