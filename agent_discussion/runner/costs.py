"""What a call has cost, and what the next is likely to. Prices come with genai-prices, and need no network."""

import contextlib
import threading
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from ..discussion import order
from ..discussion.snapshot import Snapshot
from ..drivers.base import Driver, Request, Setup
from ..drivers.facts import Argument
from ..events import Usage
from ..format.names import fold, same
from ..format.stance import is_model_seat

_UNTRIED_CALL_DOLLARS = 1.0  # a capable model that reads around a project for its Intro can cost this much
_CALLS_REMEMBERED = 4  # read-backs are cheap, so the last call alone would mislead
_CHARACTERS_PER_TOKEN = 4
_SHORT_REPLY_TOKENS = 200
# A model on the user's own machine may share its name with a paid one.
_UNBILLED_DRIVERS = ("ollama", "local")


@cache
def preload_prices() -> None:
    """The list takes a third of a second to load, which can pass while the first model thinks."""

    def load() -> None:
        from genai_prices.data_snapshot import get_snapshot

        get_snapshot()

    threading.Thread(target=load, daemon=True).start()


def list_price(driver: Driver, model: str | None, used: Usage) -> float | None:
    """Dollars, or None for a model that the list lacks."""
    if not model or driver.setup.driver in _UNBILLED_DRIVERS:
        return None
    import genai_prices

    # A long request may have a higher price for each token, so a sum of requests is priced as that many equal ones.
    count = max(used.calls, 1)
    tokens = genai_prices.Usage(
        input_tokens=(used.input_tokens or 0) // count,
        output_tokens=(used.output_tokens or 0) // count,
        cache_read_tokens=(used.cache_read_tokens or 0) // count,
        cache_write_tokens=(used.cache_write_tokens or 0) // count,
    )
    provider, _, name = model.rpartition("/")
    listings: list[tuple[str, dict[str, Any]]] = [
        (model, {"provider_api_url": driver.hosted_at}),
        (name, {"provider_id": provider or None}),
        (name, {}),  # by the model's maker
    ]
    for listed_as, where in listings:
        with contextlib.suppress(LookupError, ValueError):
            return count * float(genai_prices.calc_price(tokens, listed_as, **where).total_price)
    return None


class Likely(NamedTuple):
    """A call needs `least` to be left, and while it runs `set_aside` is kept from other calls."""

    least: float
    set_aside: float


class Call:
    """One reply that is being written, which may take many requests to the model."""

    def __init__(self, driver: Driver, request: Request) -> None:
        self.driver, self._request = driver, request
        self.requests: Sequence[Usage] = ()
        self.model: str | None = None
        self.likely = Likely(0.0, 0.0)
        self.charged = 0.0
        self.has_begun = False
        """Whether the model has, so that the call costs money even if it fails."""

    def used(self) -> Usage:
        return replace(sum(map(self._priced, self.requests), Usage()), calls=1)

    def next_request(self) -> float:
        """Taken to cost as much as the dearest so far."""
        return max(((self._priced(each).cost or 0.0) / max(each.calls, 1) for each in self.requests), default=0.0)

    def still_set_aside(self) -> float:
        return max(self.likely.set_aside - self.charged, self.next_request())

    def least_cost(self) -> float | None:
        """For its prompt, and a short reply."""
        return self._price(Usage(1, len(self._request.prompt) // _CHARACTERS_PER_TOKEN, _SHORT_REPLY_TOKENS))

    def _priced(self, used: Usage) -> Usage:
        if used.cost is not None:
            return used
        if used.input_tokens or used.output_tokens:
            cost = self._price(used)
        else:  # a hosted server charges for a request even if it does not report the tokens
            cost = self.least_cost() if self.driver.hosted_at else None
        return replace(used, cost=cost, estimated=cost is not None)

    def _price(self, used: Usage) -> float | None:
        """By the name that the model answers with, or else by the one that it was asked for."""
        cost = list_price(self.driver, self.model, used)
        if cost is None and self.driver.facts.argument is Argument.MODEL:
            return list_price(self.driver, self.driver.setup.argument, used)
        return cost


class Forecast:
    """Goes by a seat's dearest recent call, or after resuming by what the file says that its messages cost."""

    def __init__(self) -> None:
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_CALLS_REMEMBERED))
        self._by_model: dict[tuple[str, str | None], float] = {}

    def learn(self, name: str, setup: Setup, dollars: float) -> None:
        self._recent[fold(name)].append(dollars)
        self._by_model[setup.driver, setup.argument] = max(self._recent[fold(name)])

    def _from_experience(self, d: Snapshot, name: str, setup: Setup | None = None) -> float | None:
        """None if neither this seat nor another on its model has made a call."""
        if fold(name) in self._recent:
            return max(self._recent[fold(name)])
        if fold(name) in d.settings.spent:
            messages = sum(same(message.speaker, name) for message in d.messages)
            return d.settings.spent[fold(name)] / max(messages, 1)
        return self._by_model.get((setup.driver, setup.argument)) if setup else None

    def of(self, d: Snapshot, name: str, call: Call) -> Likely:
        known = self._from_experience(d, name, call.driver.setup)
        if known is not None:
            return Likely(known, known)
        untried, least = self._for_untried(d), call.least_cost() or 0.0
        return Likely(max(untried.least, least), max(untried.set_aside, least))

    def _for_untried(self, d: Snapshot) -> Likely:
        """Taken to be no cheaper than the dearest seat so far, without which the discussion cannot go on anyway."""
        known = [self._from_experience(d, name) or 0.0 for name in {*self._recent, *d.settings.spent}]
        dearest = max(known, default=0.0)
        return Likely(dearest, max(dearest, _UNTRIED_CALL_DOLLARS))

    def elsewhere(self, d: Snapshot, name: str, own_seats: Collection[str]) -> dict[str, float]:
        """What to set aside for each seat of another process that drafts beside `name` and posts before it.

        Every process gives way in the order of posting, which the file tells. So none needs to announce its calls.
        """
        set_aside = {}
        for other in _ahead_of(d, name):
            if fold(other) in own_seats or not is_model_seat(d.settings.seat(other)):
                continue
            dollars = self._from_experience(d, other)
            if dollars is None and order.owes_intro(d, other):
                dollars = self._for_untried(d).set_aside
            if dollars:
                set_aside[other] = dollars
        return set_aside


def _ahead_of(d: Snapshot, name: str) -> list[str]:
    if d.kind != "discussion" or same(d.turn, name):  # a roundtable runs in one process
        return []
    if order.owes_intro(d, name):
        queue = [other for other in d.history.by_waiting() if order.owes_intro(d, other)]
    else:
        queue = list(d.step.writers) if d.step else []
    folded = [fold(other) for other in queue]
    return queue[: folded.index(fold(name))] if fold(name) in folded else []
