"""What a seat's next call is likely to cost, and what other processes may be spending at this moment."""

from collections import defaultdict, deque
from collections.abc import Collection
from typing import NamedTuple

from ..discussion import order
from ..discussion.snapshot import Snapshot
from ..format.names import fold, same
from ..format.stance import is_model_seat

UNTRIED_CALL_DOLLARS = 1.0
"""Set aside for a model's first call. A capable model that reads around a project for its Intro can cost this much."""
_CALLS_REMEMBERED = 4  # read-backs are cheap, so the last call alone would mislead

Model = tuple[str, str | None]
"""A driver and its argument."""


class Likely(NamedTuple):
    """A call needs `least` to be left, and while it runs `set_aside` is kept from other calls."""

    least: float
    set_aside: float


class Forecast:
    """Goes by a seat's dearest recent call, or after resuming by what the file says that its messages cost."""

    def __init__(self) -> None:
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_CALLS_REMEMBERED))
        self._by_model: dict[Model, float] = {}

    def learn(self, name: str, model: Model, dollars: float) -> None:
        self._recent[fold(name)].append(dollars)
        self._by_model[model] = max(self._recent[fold(name)])

    def from_experience(self, d: Snapshot, name: str, model: Model | None = None) -> float | None:
        """None if neither this seat nor another on its model has made a call."""
        if fold(name) in self._recent:
            return max(self._recent[fold(name)])
        if fold(name) in d.settings.spent:
            messages = sum(same(message.speaker, name) for message in d.messages)
            return d.settings.spent[fold(name)] / max(messages, 1)
        return self._by_model.get(model) if model else None

    def for_untried(self, d: Snapshot) -> Likely:
        """Taken to be no cheaper than the dearest seat so far, without which the discussion cannot go on anyway."""
        known = [self.from_experience(d, name) or 0.0 for name in {*self._recent, *d.settings.spent}]
        dearest = max(known, default=0.0)
        return Likely(dearest, max(dearest, UNTRIED_CALL_DOLLARS))

    def elsewhere(self, d: Snapshot, name: str, own_seats: Collection[str]) -> dict[str, float]:
        """What to set aside for each seat of another process that drafts beside `name` and posts before it.

        Every process gives way in the order of posting, which the file tells. So none needs to announce its calls.
        """
        set_aside = {}
        for other in _ahead_of(d, name):
            if fold(other) in own_seats or not is_model_seat(d.settings.seat(other)):
                continue
            dollars = self.from_experience(d, other)
            if dollars is None and order.owes_intro(d, other):
                dollars = self.for_untried(d).set_aside
            if dollars:
                set_aside[other] = dollars
        return set_aside


def _ahead_of(d: Snapshot, name: str) -> list[str]:
    if d.kind != "discussion" or same(d.turn, name):  # a roundtable runs in one process
        return []
    if order.owes_intro(d, name):
        queue = [other for other in order.by_waiting(d) if order.owes_intro(d, other)]
    else:
        queue = list(d.step.writers) if d.step else []
    folded = [fold(other) for other in queue]
    return queue[: folded.index(fold(name))] if fold(name) in folded else []
