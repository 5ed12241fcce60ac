"""What each seat has used in this run, for whoever is watching."""

from collections import defaultdict

from ..drivers.base import Reply
from ..events import Event, Listener, Usage
from . import prices


class Meter:
    """Adds up calls, tokens and cost, and reports each seat's new total. It never waits for the price list."""

    def __init__(self, emit: Listener) -> None:
        self._emit = emit
        self._totals: dict[str, Usage] = defaultdict(Usage)
        self._unpriced: list[tuple[str, str, Reply]] = []

    def count(self, name: str, driver: str, reply: Reply) -> float | None:
        """Gives the call's cost, if that is known by now."""
        cost = reply.usage.cost
        if prices.is_needed(driver, reply):
            if prices.loading().done():
                self._catch_up()
                cost = prices.estimate(driver, reply)
            else:
                self._unpriced.append((name, driver, reply))
        is_estimate = cost is not None and reply.usage.cost is None
        self.add(name, Usage(1, reply.usage.input_tokens, reply.usage.output_tokens, cost, is_estimate))
        return cost

    def add(self, name: str, used: Usage) -> None:
        self._totals[name] += used
        self._emit(Event("usage", name, usage=self._totals[name]))

    def _catch_up(self) -> None:
        """Price the calls that ended before the list had loaded."""
        unpriced, self._unpriced = self._unpriced, []
        for name, driver, reply in unpriced:
            cost = prices.estimate(driver, reply)
            if cost is not None:
                self.add(name, Usage(cost=cost, estimated=True))
