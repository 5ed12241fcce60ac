"""Whether --budget covers another call.

A call starts if what is left covers it and the calls in flight. If it would fit once those have ended, it waits.
Otherwise the run pauses. `account.py` keeps the figures in the file, and `forecast.py` says what a call may cost.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from ..drivers.base import Driver, Purse, Reply, Request
from ..errors import BudgetSpent as BudgetSpent
from ..events import Event, Listener, Usage
from ..format.names import fold
from ..format.settings import Settings
from ..storage import Store
from . import prices
from .account import Account, Balance
from .forecast import Forecast, Likely
from .usage import Meter

_POLL_SECONDS = 0.05
_LAST_SAVE_SECONDS = 2.0  # Ctrl-C must not wait for a remote that does not answer
_ROUNDING = 1e-9
_CHARACTERS_PER_TOKEN = 4
_SHORT_REPLY_TOKENS = 200
_DOLLARS_PER_DEAR_TOKEN = 30 / 1_000_000


class Budget:
    """Shared by the seats of one run. `dollars` replaces the discussion's budget; None leaves it as it is."""

    def __init__(self, store: Store, dollars: float | None, emit: Listener) -> None:
        self._store, self._emit = store, emit
        self._account, self._forecast, self._meter = Account(store, dollars), Forecast(), Meter(emit)
        self._in_flight: dict[str, Likely] = {}
        self._own_seats: set[str] = set()
        self._at_work: set[str] = set()
        self._notices: set[str] = set()
        self._run_is_ending = False

    def to_record(self) -> Settings:
        """What a resumed run needs to find in the file."""
        self._account.budget(self._store.read().settings)
        return self._account.to_record()

    def purse(self, name: str) -> Purse:
        return Purse()

    def heard_from(self, name: str) -> None:
        """The model has begun on this seat's call, so the call costs money even if it fails."""
        self._at_work.add(name)

    def stop_waiting(self) -> None:
        """A seat has failed, so calls that are waiting for money give up."""
        self._run_is_ending = True

    async def pay_for(self, driver: Driver, request: Request, call: Callable[[], Awaitable[Reply]]) -> Reply:
        """Make the call once the budget allows it, and count what it used."""
        recorded = (request.discussion or self._store.read()).settings
        if not driver.is_model or self._account.budget(recorded) is None:
            reply = await call()
            self._meter.count(request.name, driver.setup.driver, reply)
            return reply
        await self._wait_for_money(driver, request)
        try:
            reply = await self._call_and_charge(driver, request, call)
        except BaseException:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._account.save(), _LAST_SAVE_SECONDS)
            raise
        await self._account.save()
        return reply

    async def _wait_for_money(self, driver: Driver, request: Request) -> None:
        name = request.name
        self._own_seats.add(fold(name))
        while True:
            likely = await self._likely_cost(driver, request)
            d = self._store.read()
            balance = self._account.balance(d.settings)
            if balance.left < _ROUNDING or balance.left + _ROUNDING < likely.least:
                raise _pause(name, balance, likely)
            here = sum(other.set_aside for other in self._in_flight.values())
            elsewhere = self._forecast.elsewhere(d, name, self._own_seats)
            taken = here + sum(elsewhere.values())
            if not taken or taken + likely.set_aside <= balance.left + _ROUNDING:
                self._in_flight[name] = likely
                return
            if not here:
                self._notice_once(f"{name} waits for {', '.join(elsewhere)}, as the budget may not cover them at once.")
            await asyncio.sleep(_POLL_SECONDS)
            if self._run_is_ending:
                raise _pause(name, balance, likely)

    async def _likely_cost(self, driver: Driver, request: Request) -> Likely:
        setup, d = driver.setup, self._store.read()
        known = self._forecast.from_experience(d, request.name, (setup.driver, setup.argument))
        if known is not None:
            return Likely(known, known)
        likely, shortest = self._forecast.for_untried(d), _shortest_reply(driver, request)
        at_most = max(likely.set_aside, (shortest.usage.input_tokens or 0) * _DOLLARS_PER_DEAR_TOKEN)
        if at_most <= self._account.balance(d.settings).left or not prices.is_needed(setup.driver, shortest):
            return Likely(likely.least, at_most)
        # Only so near the end of the budget is it worth a wait for the price list.
        await prices.loaded()
        return Likely(max(likely.least, prices.estimate(setup.driver, shortest) or 0.0), at_most)

    async def _call_and_charge(self, driver: Driver, request: Request, call: Callable[[], Awaitable[Reply]]) -> Reply:
        name, setup = request.name, driver.setup
        self._at_work.discard(name)
        prices.loading()
        try:
            reply = await call()
            if prices.is_needed(setup.driver, reply):
                await prices.loaded()
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError) or name in self._at_work:
                self._charge_unfinished(driver, request)
            raise
        finally:
            del self._in_flight[name]
        cost = self._meter.count(name, setup.driver, reply)
        self._forecast.learn(name, (setup.driver, setup.argument), cost or 0.0)
        if cost is None:
            self._notice_once(f"{name} reports no cost, and none can be estimated, so --budget does not count it.")
        elif cost > 0:
            self._account.charge(name, cost)
        return reply

    def _charge_unfinished(self, driver: Driver, request: Request) -> None:
        """No maker reports what such a call used, so it is charged as a whole one."""
        dollars = self._in_flight[request.name].least
        if not dollars and prices.loading().done():
            dollars = prices.estimate(driver.setup.driver, _shortest_reply(driver, request)) or 0.0
        if dollars:
            self._account.charge(request.name, dollars)
            self._meter.add(request.name, Usage(calls=1, cost=dollars, estimated=True))

    def _notice_once(self, text: str) -> None:
        if text not in self._notices:
            self._notices.add(text)
            self._emit(Event("notice", text=text))


def _shortest_reply(driver: Driver, request: Request) -> Reply:
    """The least that a call can use."""
    prompt_tokens = len(request.prompt) // _CHARACTERS_PER_TOKEN
    return Reply("", [Usage(1, prompt_tokens, _SHORT_REPLY_TOKENS)], model=driver.setup.argument)


def _pause(name: str, balance: Balance, likely: Likely) -> BudgetSpent:
    message = f"Paused: this discussion has spent {_money(balance.spent)} of its budget of {_money(balance.budget)}"
    if likely.least and balance.left > 0:
        message += f", and {name}'s next call would cost about {_money(likely.least)}"
    return BudgetSpent(f"{message}. To go on, give a higher --budget, which is the new total.")


def _money(dollars: float) -> str:
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:.2f}"
