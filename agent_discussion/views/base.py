"""What a run asks of any view."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from ..events import Event, Usage
from ..format.model import Discussion, Message
from ..storage import Store

if TYPE_CHECKING:
    from ..drivers.base import Request

Result = TypeVar("Result", bound=Discussion)


class View:
    """Is called with each event of a run, and keeps count of what the seats have used."""

    ask: "Callable[[Request], Awaitable[str]] | None" = None
    """The editor for a human seat, if this view has one."""
    has_keyboard = False
    """Whether someone can type an answer to the seats' questions in it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        """The start-up may put another in its place, before the work begins."""
        self.latest: Discussion | None = None
        self.usage: dict[str, Usage] = {}
        self._arrived: list[Message] = []
        self._usage_before_reopening: dict[str, Usage] = {}

    def __call__(self, event: Event) -> None:
        if event.usage:
            self.usage[event.name] = self._usage_before_reopening.get(event.name, Usage()) + event.usage
        if event.kind in ("text", "notice") and "\r" in event.text:
            # A Windows line end may be split between two pieces of a draft, so it is not looked for whole.
            event = replace(event, text=event.text.replace("\r", ""))
        if event.kind == "message" and event.message:
            self._arrived.append(event.message)
        elif event.kind == "state" and event.discussion:
            arrived, self._arrived = self._arrived, []
            self.follow(event.discussion, arrived)
            self.latest = event.discussion
        self.show(event)

    @property
    def total(self) -> Usage:
        return sum(self.usage.values(), Usage())

    def show(self, event: Event) -> None:
        raise NotImplementedError

    def follow(self, d: Discussion, arrived: list[Message]) -> None:
        """The file has changed since `latest`. Only `d` tells what the messages that `arrived` accept or revise."""

    async def during(self, work: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        """Hold the screen while `work` runs. It is run again if the user reopens a deadlock."""
        return await work()

    async def wait_for_answers(self, patience: float) -> None:
        """Give the user `patience` seconds to answer the open questions. The run cancels this when a Note comes."""
        import asyncio  # `status` and `export` load this module, and start sooner without it

        await asyncio.sleep(patience)

    def conclude(self, d: Discussion) -> None:
        """Called with the result, if the run came to one."""
        self.latest = d

    def close(self, exit_code: int, error: str | None, resume: str | None) -> None:
        """Called last, however the run ended."""
