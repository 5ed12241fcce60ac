"""The detached process that runs an open agent's seats. `background` starts it, and says how the two sides meet."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from ..errors import DiscussionError, InputError
from ..events import Event
from ..options import Options
from ..runner import run, seats
from ..runner.files import LONGEST_SILENCE
from ..runner.live_file import cancel_at, together
from ..runner.seats import Seat
from ..runner.start import Asked, Notice
from ..storage import Store
from .background import ANSWER, BackgroundSeats, Started, Status

_LOOK_EVERY = 2.0


class _AgentIsSilent(DiscussionError):
    """Its window has probably been closed."""


class _Process:
    """Enters the seats, answers the command that started it, and runs them for as long as they are wanted."""

    def __init__(self, asked: Asked) -> None:
        self._asked = replace(asked, options=asked.options.replaced(on_event=self._hear))
        self._owner = asked.open_agent or ""
        self._early_notices: list[str] = []
        self._has_answered = False
        self._claimed: Sequence[Seat] = ()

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
        begun = await run.begin(self._asked, held, claim=self._claim)
        begun.store.limit_waits(None)
        self._background, self._claimed = BackgroundSeats(begun.store, self._owner), begun.claimed
        for seat in begun.claimed:
            self._background.record(seat.name, Status(self._owner))
        self._background.give_sign_of_life()
        self._answer(Started(self._early_notices, begun.store.name))

        async def take_part() -> None:
            await begun.take_part(reports_silence=False)

        if begun.claimed:
            await together([take_part()], [self._end_when_the_agent_is_silent()])

    def _claim(self, store: Store, wanted: Sequence[Seat], held: ExitStack, notice: Notice) -> list[Seat]:
        """The same command always means the same names, so a seat that is running already is not seated again."""
        claimed = []
        for seat in seats.named_beside(self._owner, wanted, store.read()):
            if seat.driver == "human":
                raise InputError(f"A person cannot be a background seat. {seat.name} can join from a terminal.")
            with ExitStack() as both:
                for hold in (BackgroundSeats(store, self._owner).hold, store.hold):
                    release = hold(seat.name)
                    if release is None:
                        notice(f"{seat.name} is running already.")
                        break
                    both.callback(release)
                else:
                    held.push(both.pop_all())
                    claimed.append(seat)
        return claimed

    async def _end_when_the_agent_is_silent(self) -> None:
        heard_at = time.time()
        while time.time() - heard_at < LONGEST_SILENCE:
            await asyncio.sleep(_LOOK_EVERY)
            heard_at = self._background.last_sign_of_life() or heard_at
        raise _AgentIsSilent(f"{self._owner or 'The asker'} had been silent for {LONGEST_SILENCE / 60:.0f} minutes.")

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
            self._answer(Started(self._early_notices, error=why, exit_code=exit_code))
        for seat in self._claimed:
            with contextlib.suppress(DiscussionError):  # the project may have been deleted
                self._background.record(seat.name, Status(self._owner, why))

    def _answer(self, started: Started) -> None:
        """And let go of the pipe, since nobody reads it after this."""
        self._has_answered = True
        with contextlib.suppress(OSError):  # the command was cut off, and its agent will run it again
            os.write(sys.stdout.fileno(), f"\n{ANSWER}{json.dumps(started)}\n".encode())
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nowhere, descriptor)


if __name__ == "__main__":
    job = json.load(sys.stdin.buffer)
    job |= {"options": Options.checked(**job["options"]), "seats": seats.parse(job["seats"])}
    asyncio.run(_Process(Asked(**job)).serve())
