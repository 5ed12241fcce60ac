"""Who is seated when the command line does not settle it."""

import asyncio
from dataclasses import replace

from .. import drivers
from ..discussion.snapshot import Snapshot
from ..drivers.base import Probe
from ..drivers.facts import Kind
from ..drivers.function import in_thread
from ..errors import InputError
from ..events import Event, Listener
from ..runner import seats as seating
from ..runner.seats import NoDriver, Seat
from ..views.plain import write
from .options import is_terminal

MOST_MAKERS = 3


async def probe(names: list[str]) -> dict[str, Probe]:
    """Side by side, because some programs take seconds to say their version."""
    asked = [in_thread(drivers.load(name).probe) for name in names]
    return dict(zip(names, await asyncio.gather(*asked), strict=True))


async def best_found(emit: Listener, *, yes: bool) -> list[Seat]:
    """Up to three makers that are usable, or else the embedded model."""
    probes = await probe(drivers.ranked(Kind.MAKER))
    # One that is known to be logged in goes before one that only may be.
    usable = [name for name, found in probes.items() if found.usable]
    chosen = sorted(usable, key=lambda name: probes[name].logged_in is None)[:MOST_MAKERS]
    if not chosen:
        if not drivers.load("local").is_installed():
            raise InputError(
                "No agent is installed and logged in, and neither is the embedded model. `agent-discussion doctor` "
                "gives the fix for each; or name a chat API, as in: --agent openai:MODEL"
            )
        emit(Event("notice", text="No agent is installed and logged in, so the embedded model speaks."))
        return [Seat("local", "local")]
    lines = [
        f"  {name}: {probes[name].model or 'its default model'}, on {probes[name].billing or 'its own login'}"
        for name in chosen
    ]
    emit(
        Event(
            "notice",
            text="\n".join(["These would be seated, and this project's code would go to their makers:", *lines]),
        )
    )
    if not yes and not is_terminal():
        raise InputError(f"Pass --yes to seat them, or name them: {' '.join(f'--agent {name}' for name in chosen)}")
    if not yes:
        from ..views.questions import confirm

        if not await confirm("Go ahead?"):
            raise InputError("Nothing was started. To choose for yourself, use --agent.")
    return [Seat(name, name) for name in chosen]


async def with_drivers(wanted: list[Seat], d: Snapshot) -> list[Seat]:
    """Check each seat before anything is asked or written. A terminal may choose a driver for one that has none."""
    seats = []
    for seat in wanted:
        try:
            seating.resolve(seat, seating.record_of(d, seat.name))
        except NoDriver as missing:
            if not is_terminal():
                raise
            from ..views.questions import choose

            write(missing.cause)
            seat = replace(seat, driver=await choose(f"Who speaks for {seat.name}?", missing.available), argument=None)
        seats.append(seat)
    return seats
