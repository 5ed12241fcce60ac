"""Gets a usable reply out of a driver: retries, the silence limit, repairs and read-backs."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..discussion import prompts, rules
from ..discussion.cleaning import cleaned
from ..discussion.quoting import joined
from ..drivers.base import Reply, Request, Setup
from ..errors import InputError, SeatError
from ..events import Event
from ..project import citations
from .seats import Seat
from .shared import Shared

REPAIRS = 2
BACKOFF = (1.0, 2.0, 4.0, 8.0)
LONGEST_RETRY_AFTER = 300.0


class SeatFailed(SeatError):
    """A seat has had its retries. `name` is the seat, and the message is its maker's."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(f"{name} failed: {message}")
        self.name = name


class Drafted(NamedTuple):
    """A reply, and what is still wrong with it after its repairs."""

    text: str
    fault: str | None
    missing_citations: list[str]

    @property
    def marked(self) -> str:
        """The text, with a flag after each citation that was not found."""
        return citations.marked(self.text, self.missing_citations) if self.missing_citations else self.text


class Speaker:
    """One seat's driver, and everything that is done around a call to it."""

    def __init__(self, seat: Seat, shared: Shared, *, tools: bool = True) -> None:
        self.name, self._shared = seat.name, shared
        self._heard_at = 0.0
        self._has_read = self._has_told_of_not_reading = False
        setup = Setup(
            name=seat.name,
            driver=str(seat.driver),
            argument=seat.argument,
            cwd=shared.cwd,
            tools=tools and shared.access.tools,
            web=tools and shared.options.web,
            effort=shared.effort_of(seat.name),
            narrowed_gate=shared.access.gate,
            show_read=self._show_read,
            notice=shared.notice,
            progress=lambda text: self._report(Event("progress", self.name, text)),
            alive=self._alive,
            purse=shared.budget.purse(seat.name),
            ask=shared.options.ask,
        )
        self.driver = seat.make_driver(setup)

    async def draft(
        self,
        request: Request,
        label: str,
        find_fault: Callable[[str], str | None],
        own_words: Callable[[str], str] = str,
        *,
        repairs_citations: bool = True,
    ) -> Drafted:
        """The reply, sent back while `find_fault` objects to it. Citations are checked in its `own_words`."""
        asked = request
        with self._drafting():
            for may_repair in self._tries():
                text = await self._call(asked, label)
                fault = find_fault(text) if text else "It was empty."
                missing = await self._missing_citations(own_words(text))
                complaints = [fault] if fault else []
                if missing and repairs_citations:
                    repairs_citations = False  # once is enough, since what remains is flagged
                    complaints.append(f"Not found in the project: {', '.join(missing[:20])}. Correct or remove each.")
                if not (complaints and may_repair):
                    break
                complaint = " ".join(complaints)
                self._shared.notice(f"{self.name}'s draft goes back: {complaint}")
                asked = asked_again(request, self._shared.masks.apply_known(text), complaint)
        self._tell_if_it_has_not_read(request)
        return Drafted(self._fit_to_post(text), fault, missing)

    async def ask(self, request: Request, label: str, reminder: str, question: str, *, remembers: bool = True) -> str:
        """One question about the reply to `request`. An answer that holds a secret is of no use, and is left empty.

        A driver that does not remember that reply is sent the `reminder` with it, and nothing else.
        """
        asked = replace(
            request,
            compose=lambda: joined(reminder, question),
            followup=question if remembers else None,
            fault=question,
            stable_length=0,
            context="",
            is_read_back=True,
        )
        with self._drafting():
            answer = await self._call(asked, f"{label}, read-back")
        return answer if self._shared.masks.apply_known(answer) == answer else ""

    def _tries(self) -> Iterator[bool]:
        """For each try, whether another may follow it."""
        if self.driver.is_model:
            return iter([True] * REPAIRS + [False])
        if self.driver.setup.ask:  # a person at the terminal may try for as long as they like
            return itertools.repeat(True)
        return iter([False])  # a pipe cannot be asked again

    @contextlib.contextmanager
    def _drafting(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._shared.emit(Event("drafted", self.name))

    def _tell_if_it_has_not_read(self, request: Request) -> None:
        goes_by_the_diff_alone = request.kind == "intro" and self._shared.access.subject.diff is not None
        if self.driver.reads and not (self._has_read or self._has_told_of_not_reading or goes_by_the_diff_alone):
            self._has_told_of_not_reading = True
            self._shared.notice(f"{self.name} has tools, but has read nothing beyond its prompt so far.")

    def _fit_to_post(self, text: str) -> str:
        if not text:
            raise SeatFailed(self.name, "its reply was empty, every time that it was asked.")
        masked = self._shared.masks.apply_known(text)
        if masked != text:
            self._shared.notice(f"{self.name}'s message held a secret value, which is masked.")
        try:
            rules.check_length(masked)
        except InputError as error:
            raise SeatFailed(self.name, str(error)) from None
        return masked

    async def _missing_citations(self, text: str) -> list[str]:
        if not (self.driver.is_model and citations.may_be_in(text)):
            return []
        return await asyncio.to_thread(self._shared.access.missing_citations, text)

    async def _call(self, request: Request, label: str) -> str:
        pauses, steps_kept = iter(BACKOFF), 0
        while True:
            try:
                call = partial(self._reply_unless_silent, request, label)
                reply = await self._shared.budget.pay_for(self.driver, request, call)
                return cleaned(reply.text, self.name)
            except SeatError as error:
                if self.driver.steps_kept > steps_kept:  # it got further, so this is a new fault
                    pauses, steps_kept = iter(BACKOFF), self.driver.steps_kept
                message, pause = self._shared.masks.apply(str(error).strip()), next(pauses, None)
                if not error.passing or pause is None or (error.retry_after or 0.0) > LONGEST_RETRY_AFTER:
                    raise SeatFailed(self.name, message) from error
                if error.retry_after is not None:
                    pause = error.retry_after
                self._shared.notice(f"{self.name}: {message} Trying again in {pause:g} s.")
                await asyncio.sleep(pause)

    async def _reply_unless_silent(self, request: Request, label: str) -> Reply:
        loop = asyncio.get_running_loop()
        limit = (self.driver.is_model and self._shared.options.seat_timeout) or float("inf")
        stream = self._shared.masks.stream()

        timer: asyncio.TimerHandle

        def show(piece: str) -> None:
            self._alive()
            self._shared.emit(Event("text", self.name, stream.add(piece)))

        def check() -> None:
            nonlocal timer
            seconds_left = self._heard_at + limit - time.monotonic()
            if seconds_left > 0:
                timer = loop.call_later(seconds_left, check)
            else:
                silence.reschedule(loop.time())

        self._shared.emit(Event("drafting", self.name, label))
        self._heard_at = time.monotonic()
        timer = loop.call_later(limit, check)
        try:
            async with asyncio.timeout(None) as silence:
                reply = await self.driver.reply(request, show)
            if rest := stream.finish():
                self._shared.emit(Event("text", self.name, rest))
            return reply
        except TimeoutError:
            await self.driver.stop()
            raise SeatError(f"It was silent for {limit:g} s, and was ended. --seat-timeout allows longer.") from None
        finally:
            timer.cancel()

    def _alive(self) -> None:
        self._heard_at = time.monotonic()
        self._shared.budget.heard_from(self.name)

    def _report(self, event: Event) -> None:
        self._alive()
        self._shared.emit_masked(event)

    def _show_read(self, what: str) -> None:
        self._has_read = True
        self._report(Event("reading", self.name, what))


def asked_again(request: Request, reply: str, fault: str) -> Request:
    """The same kind and round, with `fault` set. A driver that remembers its reply is sent only what it is asked."""
    asking = prompts.sent_back(fault)

    def compose() -> str:
        return joined(request.compose(), prompts.with_last_reply(reply, asking))

    return replace(request, compose=compose, followup=asking, fault=fault)
