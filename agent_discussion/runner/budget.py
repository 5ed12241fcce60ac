"""Whether --budget covers another call, or another request within one.

A call starts if what is left covers it and the calls in flight. If it would fit once those have ended, it waits.
Otherwise the run pauses. `costs.py` says what a call costs.
"""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..discussion import order, rules
from ..discussion.snapshot import Snapshot
from ..drivers.base import Driver, Purse, Reply, Request
from ..drivers.facts import Kind
from ..errors import BudgetSpent, DiscussionError, InputError
from ..events import Event, Listener, Usage
from ..format.names import fold
from ..format.settings import Settings
from ..storage import Store
from .costs import Call, Forecast, list_price, preload_prices

_POLL_SECONDS = 0.05
_LAST_SAVE_SECONDS = 2.0  # Ctrl-C must not wait for a remote that does not answer
_ROUNDING = 1e-9
# Other processes learn what a long call has spent only from the file, which a line for each request would clutter.
_SHARE_LEFT_UNSAVED = 0.1
# The original skill's agents look for the marker in the last ten lines.
_MOST_LINES_BELOW_MARKER = 8


class Budget:
    """Shared by the seats of one run. `dollars` replaces the discussion's budget; None leaves it as it is."""

    def __init__(self, store: Store, dollars: float | None, emit: Listener) -> None:
        self._store, self._emit = store, emit
        self._ledger, self._forecast = Ledger(store, dollars), Forecast()
        self._totals: dict[str, Usage] = defaultdict(Usage)
        self._in_flight: dict[str, Call] = {}
        self._own_seats: set[str] = set()
        self._why_budget_is_needed: dict[str, str] = {}
        self._notices: set[str] = set()
        self._run_is_ending = False
        self._pause_in_mid_call: BudgetSpent | None = None

    def to_record(self) -> Settings:
        """What a resumed run needs to find in the file."""
        self._balance()
        return self._ledger.to_record()

    def purse(self, name: str) -> Purse:
        return Purse(
            count=partial(self._count, name),
            check=partial(self._check_next_request, name),
            require_budget=partial(self._require_budget, name),
            require_price=partial(self._require_price, name),
        )

    def heard_from(self, name: str) -> None:
        if name in self._in_flight:
            self._in_flight[name].has_begun = True

    def stop_waiting(self) -> None:
        """A seat has failed, so calls that are waiting for money give up."""
        self._run_is_ending = True

    async def pay_for(self, driver: Driver, request: Request, make: Callable[[], Awaitable[Reply]]) -> Reply:
        """Make the call once the budget allows it, and count what it used."""
        name, call = request.name, Call(driver, request)
        if driver.facts.kind is not Kind.OTHER:
            preload_prices()
        if driver.is_model:
            await self._wait_for_money(name, call)
        self._in_flight[name] = call
        try:
            reply = await make()
        except BaseException as error:
            self._settle_unfinished(name, call, error)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._ledger.save(), _LAST_SAVE_SECONDS)
            raise
        call.requests, call.model = reply.requests, reply.model
        used = call.used()
        self._settle(name, call, used)
        self._forecast.learn(name, driver.setup, used.cost or 0.0)
        if used.cost is None and driver.is_model and self._balance():
            self._notice_once(f"{name} reports no cost, and none can be estimated, so --budget does not count it.")
        await self._ledger.save()
        return reply

    def _balance(self) -> "Balance | None":
        return self._ledger.balance(self._store.read().settings)

    def _balance_for(self, name: str) -> "Balance | None":
        """None if there is no budget. Raises if this seat must then not go on."""
        balance = self._balance()
        if not balance and name in self._why_budget_is_needed:
            raise BudgetSpent(f"Paused: {name} {self._why_budget_is_needed[name]}. To go on, give a --budget.")
        return balance

    async def _wait_for_money(self, name: str, call: Call) -> None:
        self._own_seats.add(fold(name))
        while balance := self._balance_for(name):
            if self._pause_in_mid_call:
                raise self._pause_in_mid_call
            d = self._store.read()
            likely = call.likely = self._forecast.of(d, name, call)
            here = sum(other.still_set_aside() for other in self._in_flight.values())
            elsewhere = self._forecast.elsewhere(d, name, self._own_seats)
            taken = here + sum(elsewhere.values())
            if not (balance.covers(likely.least) or here):  # what calls in flight have spent is not yet final
                raise balance.pause(f"{name}'s next call", likely.least)
            if not taken or balance.covers(taken + likely.set_aside):
                return
            if not here:
                self._notice_once(f"{name} waits for {', '.join(elsewhere)}, as the budget may not cover them at once.")
            await asyncio.sleep(_POLL_SECONDS)
            if self._run_is_ending:
                raise balance.pause(f"{name}'s next call", likely.least)

    def _count(self, name: str, requests: Sequence[Usage], model: str | None) -> None:
        if call := self._in_flight.get(name):
            call.requests, call.model = requests, model

    def _require_budget(self, name: str, why: str) -> None:
        self._why_budget_is_needed[name] = why
        self._notice_once(f"{name} {why}.")

    def _require_price(self, name: str, driver: Driver, model: str) -> None:
        if self._balance() and list_price(driver, model, Usage()) is None:
            raise InputError(
                f"No price is known for {model}, so --budget could not stop {name}. Choose another model, "
                "upgrade the package genai-prices, or start a discussion without --budget."
            )

    def _check_next_request(self, name: str) -> None:
        """It cannot wait for the others, as a maker's program would go ahead meanwhile."""
        if not self._balance_for(name):
            return
        for seat, call in self._in_flight.items():
            self._charge(seat, call, call.used())
        balance = self._balance()
        needed = sum(call.next_request() for call in self._in_flight.values())
        if balance and not balance.covers(needed):
            self._pause_in_mid_call = balance.pause(f"the next request of {' and '.join(self._in_flight)}", needed)
            raise self._pause_in_mid_call
        self._ledger.save_if_far_behind()

    def _charge(self, name: str, call: Call, used: Usage) -> None:
        """`used` is for the whole call so far, so it may also correct an estimate downwards."""
        if used.cost is not None and used.cost != call.charged and self._balance():
            self._ledger.charge(name, used.cost - call.charged)
            call.charged = used.cost

    def _settle(self, name: str, call: Call, used: Usage) -> None:
        del self._in_flight[name]
        self._charge(name, call, used)
        self._totals[name] += used
        self._emit(Event("usage", name, usage=self._totals[name]))

    def _settle_unfinished(self, name: str, call: Call, error: BaseException) -> None:
        """No maker reports what a request that was broken off has used, so its call is charged as a whole one."""
        used = call.used()
        was_broken_off = isinstance(error, asyncio.CancelledError) or (call.has_begun and not call.requests)
        if was_broken_off and call.likely.least > (used.cost or 0.0):
            used = replace(used, cost=call.likely.least, estimated=True)
        if call.requests or used.cost:
            self._settle(name, call, used)
        else:
            del self._in_flight[name]

    def _notice_once(self, text: str) -> None:
        if text not in self._notices:
            self._notices.add(text)
            self._emit(Event("notice", text=text))


class Balance(NamedTuple):
    """In dollars, for the whole discussion."""

    budget: float
    spent: float

    @property
    def left(self) -> float:
        return self.budget - self.spent

    def covers(self, dollars: float) -> bool:
        return self.left > _ROUNDING and self.left + _ROUNDING >= dollars

    def pause(self, step: str, dollars: float) -> BudgetSpent:
        message = f"Paused: this discussion has spent {_money(self.spent)} of its budget of {_money(self.budget)}"
        if dollars and self.left > 0:
            message += f", and {step} would cost about {_money(dollars)}"
        return BudgetSpent(f"{message}. To go on, give a higher --budget, which is the new total.")


class Ledger:
    """The budget and what each seat has spent of it, as they stand in the file.

    One process runs each seat, so it alone writes that seat's `spent` line, and the lines add up to the whole.
    """

    def __init__(self, store: Store, new_budget: float | None) -> None:
        self._store = store
        self._new_budget = None if new_budget is None else round(new_budget, 6)
        """This run's --budget, until the file has it. After that a later one, from any process, replaces it."""
        self._spent: dict[str, float] = {}
        """By this run's seats, since the discussion first had a budget."""
        self._saving: asyncio.Task[None] | None = None

    def balance(self, recorded: Settings) -> Balance | None:
        """None if there is no budget."""
        if self._new_budget == recorded.budget:
            self._new_budget = None
        budget = recorded.budget if self._new_budget is None else self._new_budget
        return None if budget is None else Balance(budget, sum(self._spent_by_seat(recorded).values()))

    def _spent_by_seat(self, recorded: Settings) -> dict[str, float]:
        return recorded.spent | {fold(name): dollars for name, dollars in self._spent.items()}

    def charge(self, name: str, dollars: float) -> None:
        before = self._spent_by_seat(self._store.read().settings).get(fold(name), 0.0)
        self._spent[name] = round(before + dollars, 6)

    def to_record(self) -> Settings:
        return Settings(budget=self._new_budget, spent=dict(self._spent))

    def save_if_far_behind(self) -> None:
        recorded = self._store.read().settings
        balance, is_saving = self.balance(recorded), self._saving and not self._saving.done()
        if (
            balance
            and not is_saving
            and balance.spent - sum(recorded.spent.values()) > _SHARE_LEFT_UNSAVED * balance.left
        ):
            self._saving = asyncio.create_task(self.save())

    async def save(self) -> None:
        if not self._spent and self._new_budget is None:
            return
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


def _money(dollars: float) -> str:
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:.2f}"
