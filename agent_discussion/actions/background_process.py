"""The detached process that runs an open agent's seats. `background` starts it, and says how the two sides meet."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import time
from contextlib import ExitStack

from ..errors import DiscussionError, InputError
from ..events import Event
from ..runner import run, seats
from ..runner.files import choose_store
from ..runner.live_file import together
from ..runner.options import Options
from ..runner.seats import Seat
from ..runner.shared import Shared
from ..runner.signals import cancel_at
from .background import ANSWER, LONGEST_SILENCE, BackgroundSeats, Job, StartReport, Status

_LOOK_EVERY = 2.0


class _AgentIsSilent(DiscussionError):
    """Its window has probably been closed."""


class _Process:
    """Enters the seats, answers the `join` that started it, and runs them for as long as they are wanted."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._early_notices: list[str] = []
        self._has_answered = False
        self._claimed: list[Seat] = []

    async def serve(self) -> None:
        cancel_at([signal.SIGINT, signal.SIGTERM])
        # The locks are let go last of all, so whoever finds them free finds the reason too.
        with ExitStack() as held:
            try:
                await self._enter_and_take_part(held)
                self._stop("It left when the discussion was over.")
            except DiscussionError as error:
                self._stop(str(error), error.exit_code)
            except asyncio.CancelledError:
                self._stop("Its process was told to end.")
            except Exception as error:
                self._stop(f"Its process crashed: {error!r}")

    async def _enter_and_take_part(self, held: ExitStack) -> None:
        job = self._job
        store = held.enter_context(choose_store(job.file, job.remote, timeout=job.timeout, notice=self._notice))
        self._background = BackgroundSeats(store, job.open_agent)
        options = Options.checked(**job.options, on_event=self._hear)
        asked = run.Run(store, seats.parse(job.agents), job.topic, options, open_agent=job.open_agent)
        await asked.settle()
        shared = Shared(store, asked.options)
        named = self._named(asked)
        shared.options = run.for_the_names_taken(asked.options, asked.wanted, named)
        staying = run.without_the_dropped(named, store.read(), shared.notice)
        claimed = [seat for seat in staying if self._claim(seat, shared, held)]
        group = await run.enter(shared, claimed, job.topic, job.open_agent)
        store.limit_waits(None)
        self._claimed = claimed
        for seat in claimed:
            self._background.record(seat.name, Status(job.open_agent))
        self._background.give_sign_of_life()
        self._answer(StartReport(self._early_notices))

        async def take_part() -> None:
            await run.take_part(shared, claimed, group, reports_silence=False)

        if claimed:
            await together([take_part()], [self._end_when_the_agent_is_silent()])

    def _named(self, asked: run.Run) -> list[Seat]:
        named = seats.named_beside(self._job.open_agent, asked.wanted, asked.store.read())
        for seat in named:
            if seat.driver == "human":
                raise InputError(f"A person cannot be a background seat. {seat.name} can join from a terminal.")
        return named

    def _claim(self, seat: Seat, shared: Shared, held: ExitStack) -> bool:
        """False if it is running already, here or in a terminal."""
        with ExitStack() as both:
            for hold in (self._background.hold, shared.store.hold):
                release = hold(seat.name)
                if release is None:
                    shared.notice(f"{seat.name} is running already.")
                    return False
                both.callback(release)
            held.push(both.pop_all())
        return True

    async def _end_when_the_agent_is_silent(self) -> None:
        heard_at = time.time()
        while time.time() - heard_at < LONGEST_SILENCE:
            await asyncio.sleep(_LOOK_EVERY)
            heard_at = self._background.last_sign_of_life() or heard_at
        raise _AgentIsSilent(f"{self._job.open_agent} had been silent for {LONGEST_SILENCE / 60:.0f} minutes.")

    def _hear(self, event: Event) -> None:
        if event.kind == "notice":
            self._notice(event.text)
        elif event.kind == "seated":
            self._notice(f"Seated {event.name} ({event.text}) in the background.")

    def _notice(self, text: str) -> None:
        if self._has_answered:
            self._background.leave_notice(text)
        else:
            self._early_notices.append(text)

    def _stop(self, why: str, exit_code: int = DiscussionError.exit_code) -> None:
        if not self._has_answered:
            self._answer(StartReport(self._early_notices, why, exit_code))
        for seat in self._claimed:
            with contextlib.suppress(DiscussionError):  # the project may have been deleted
                self._background.record(seat.name, Status(self._job.open_agent, why))

    def _answer(self, answer: StartReport) -> None:
        """And let go of the pipe, since nobody reads it after this."""
        self._has_answered = True
        with contextlib.suppress(OSError):  # the `join` was cut off, and its agent will run it again
            os.write(sys.stdout.fileno(), f"\n{ANSWER}{json.dumps(answer)}\n".encode())
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nowhere, descriptor)


if __name__ == "__main__":
    asyncio.run(_Process(Job(*json.load(sys.stdin.buffer))).serve())
