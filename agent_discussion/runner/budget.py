"""What the seats have used, and whether --budget covers another call."""

from collections.abc import Awaitable, Callable

from ..drivers.base import Driver, Reply, Request
from ..errors import DiscussionError
from ..events import Event, Listener, Usage
from ..format.settings import Settings
from ..storage import Store


class BudgetSpent(DiscussionError):
    """The run has paused before a further call."""


class Budget:
    """Shared by the seats of one run."""

    def __init__(self, store: Store, dollars: float | None, emit: Listener) -> None:
        self._dollars, self._emit = dollars, emit
        self._usage: dict[str, Usage] = {}

    def to_record(self) -> Settings:
        """What a resumed run needs to find in the file."""
        return Settings()

    async def pay_for(self, driver: Driver, request: Request, call: Callable[[], Awaitable[Reply]]) -> Reply:
        """Make the call if the budget allows it, and count what it used."""
        name, spent = request.name, sum(usage.cost or 0.0 for usage in self._usage.values())
        if self._dollars is not None and spent >= self._dollars:
            raise BudgetSpent(f"Paused: this run has spent ${spent:.2f} of its --budget of ${self._dollars:.2f}.")
        reply = await call()
        if driver.is_model and reply.cost is None and name not in self._usage and self._dollars is not None:
            self._emit(Event("notice", text=f"{name} reports no cost, so --budget does not count it."))
        used = Usage(1, reply.input_tokens, reply.output_tokens, reply.cost)
        self._usage[name] = self._usage.get(name, Usage()) + used
        self._emit(Event("usage", name, usage=self._usage[name]))
        return reply
