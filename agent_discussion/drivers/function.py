"""A Python function in a seat."""

import asyncio
import contextlib
import inspect
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ..errors import InputError, SeatError, StorageError
from .base import Driver, Reply, Request, Setup, Show

Speak = Callable[[Request], str | Awaitable[str]]
T = TypeVar("T")


def in_thread(call: Callable[[], T]) -> asyncio.Future[T]:
    """Unlike `asyncio.to_thread`, a call that is cancelled and never returns does not keep the program from ending."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def work() -> None:
        try:
            result = call()
        except BaseException as error:
            failure = RuntimeError("it ran out of replies") if isinstance(error, StopIteration) else error
            deliver(lambda: future.set_exception(failure))
        else:
            deliver(lambda: future.set_result(result))

    def deliver(settle: Callable[[], None]) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: None if future.done() else settle())

    threading.Thread(target=work, daemon=True).start()
    return future


class Function(Driver):
    """Calls the user's function, in a thread unless it is async."""

    confirms_by_repeating = True

    def __init__(self, setup: Setup, speak: Speak) -> None:
        super().__init__(setup)
        self._speak = speak

    async def reply(self, request: Request, show: Show) -> Reply:
        try:
            if inspect.iscoroutinefunction(self._speak):
                answer: object = self._speak(request)
            else:
                answer = await in_thread(lambda: self._speak(request))
            text = await answer if inspect.isawaitable(answer) else answer
        except (SeatError, InputError, StorageError):
            raise
        except Exception as error:
            raise SeatError(f"Its function raised {error!r}.") from error
        if not isinstance(text, str):
            raise SeatError(f"Its function returned {type(text).__name__}, and must return the message as a str.")
        show(text)
        return Reply(text)
