"""A store as the tasks of one run see it: the discussion as it stands, and a way to await its next change."""

import asyncio
import contextlib
import inspect
import signal
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, ParamSpec, TypeVar

from ..errors import InputError
from ..events import Event, Listener
from ..format.model import Question
from ..storage import Store
from ..storage.file import Decide

P = ParamSpec("P")
T = TypeVar("T")


class LiveFile:
    """Follows a store for asyncio, and tells the run's listener of each change."""

    def __init__(self, store: Store, emit: Listener) -> None:
        self.store, self._emit = store, emit
        self._loop = asyncio.get_running_loop()
        self.changed: asyncio.Future[None] = self._loop.create_future()
        """Done at the next change, and then replaced. Await it only through `asyncio.wait`, which never cancels it."""
        self.discussion = store.read()
        self._announce(0, ())

    def refresh(self) -> None:
        before, latest = self.discussion, self.store.read()
        if latest is not before:
            self.discussion = latest
            self.wake()
            self._announce(len(before.messages), before.open_questions)

    def wake(self) -> None:
        """Have everyone who is waiting look again."""
        changed, self.changed = self.changed, self._loop.create_future()
        changed.set_result(None)

    def _announce(self, messages_told: int, questions_told: tuple[Question, ...]) -> None:
        d = self.discussion
        for message in d.messages[messages_told:]:
            self._emit(Event("message", message.speaker, message.text, message=message))
        self._emit(Event("state", discussion=d.plain))
        for question in () if d.over else d.open_questions:
            if question not in questions_told:
                self._emit(Event("question", question.speaker, question.text))

    async def wait(self, timeout: float | None = None, *, unless_done: asyncio.Future[Any] | None = None) -> None:
        """Until the next change."""
        endings = [self.changed, unless_done] if unless_done else [self.changed]
        await asyncio.wait(endings, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)

    async def append(self, decide: Decide) -> None:
        try:
            await asyncio.to_thread(self.store.append, decide)
        finally:
            self.refresh()

    async def follow(self) -> None:
        """Keep up with the file, until cancelled."""
        stirred = asyncio.Event()

        def stir() -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(stirred.set)

        def notice(text: str) -> None:
            self._loop.call_soon_threadsafe(self._emit, Event("notice", text=text))

        self.store.notice = notice
        with self.store.watch(stir):
            while True:
                self.refresh()
                await stirred.wait()
                stirred.clear()


async def together(work: Iterable[Coroutine[Any, Any, None]], beside: Iterable[Coroutine[Any, Any, None]] = ()) -> None:
    """Run all of `work`, and `beside` for as long. The first failure cancels the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            helpers = [group.create_task(job) for job in beside]
            if tasks := [group.create_task(job) for job in work]:
                await asyncio.wait(tasks)
            for helper in helpers:
                helper.cancel()
    except BaseExceptionGroup as failures:
        first = failures.exceptions[0]
        raise first from first.__cause__


def blocking(start: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The same function, for a program that has no event loop."""

    def run(*arguments: P.args, **options: P.kwargs) -> T:
        if _is_in_an_event_loop():
            raise InputError(f"An event loop is running here, as in a notebook. Use: await {start.__name__}(…)")
        return asyncio.run(start(*arguments, **options))

    vars(run)["__signature__"], run.__doc__ = inspect.signature(start), start.__doc__
    return run


def _is_in_an_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def cancel_at(signals: Iterable[signal.Signals]) -> None:
    """Have each of these signals cancel the task that calls this, once, so that its seats end their programs."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()

    def cancel(*_: object) -> None:
        if task and not task.cancelling():
            loop.call_soon_threadsafe(task.cancel)

    for number in signals:
        try:
            loop.add_signal_handler(number, cancel)
        except NotImplementedError:  # Windows
            signal.signal(number, cancel)
