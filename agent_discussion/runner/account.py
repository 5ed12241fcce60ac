"""A discussion's budget and what each seat has spent of it, as they stand in the file."""

import asyncio
import contextlib
from typing import NamedTuple

from ..discussion import order, rules
from ..discussion.snapshot import Snapshot
from ..errors import DiscussionError
from ..format.names import fold
from ..format.settings import Settings
from ..storage import Store

# The original skill's agents look for the marker in the last ten lines.
_MOST_LINES_BELOW_MARKER = 8


class Balance(NamedTuple):
    """In dollars, for the whole discussion."""

    budget: float
    spent: float

    @property
    def left(self) -> float:
        return self.budget - self.spent


class Account:
    """One process runs each seat, so it alone writes that seat's `spent` line, and the lines add up to the whole."""

    def __init__(self, store: Store, new_budget: float | None) -> None:
        self._store = store
        self._new_budget = None if new_budget is None else round(new_budget, 6)
        """This run's --budget, until the file has it. After that a later one, from any process, replaces it."""
        self._spent: dict[str, float] = {}
        """By this run's seats, since the discussion first had a budget."""

    def budget(self, recorded: Settings) -> float | None:
        if self._new_budget == recorded.budget:
            self._new_budget = None
        return recorded.budget if self._new_budget is None else self._new_budget

    def balance(self, recorded: Settings) -> Balance:
        return Balance(self.budget(recorded) or 0.0, sum(self._spent_by_seat(recorded).values()))

    def _spent_by_seat(self, recorded: Settings) -> dict[str, float]:
        return recorded.spent | {fold(name): dollars for name, dollars in self._spent.items()}

    def charge(self, name: str, dollars: float) -> None:
        before = self._spent_by_seat(self._store.read().settings).get(fold(name), 0.0)
        self._spent[name] = round(before + dollars, 6)

    def to_record(self) -> Settings:
        return Settings(budget=self._new_budget, spent=dict(self._spent))

    async def save(self) -> None:
        # A reply that is paid for must not be lost here. Posting it reports the fault, and the next save catches up.
        with contextlib.suppress(DiscussionError):
            await asyncio.to_thread(self._store.append, self._lines_to_append)

    def _lines_to_append(self, d: Snapshot) -> str:
        if d.is_unstarted:  # a roundtable's file begins after the chair's first call, with `to_record`
            return ""
        lines = rules.record(d, self.to_record())
        below_marker = d.file_end.lines - d.file_end.marker_line + (d.file_end.gap + lines).count("\n")
        if lines and (d.over or below_marker > _MOST_LINES_BELOW_MARKER or order.by_hand(d)):
            return lines + rules.marker(d)
        return lines
