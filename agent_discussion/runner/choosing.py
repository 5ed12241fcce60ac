"""Who is seated: those whom the user named, a saved panel, or else the agents that are installed.

Nobody's code goes to a maker that they did not name until they have agreed to it, by `yes` or at the terminal.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from .. import drivers
from ..discussion.snapshot import Snapshot
from ..drivers.base import Probe
from ..drivers.facts import Kind
from ..drivers.function import in_thread
from ..errors import InputError
from ..format import names
from ..options import Options
from ..storage import Store
from . import follow_up, seats
from .seats import NoDriver, Seat
from .start import Asked, Resolved

MOST_MAKERS = 3


class Person(Protocol):
    """Someone at a terminal, who can be asked what the command line left open."""

    async def ask(self, question: str) -> str: ...

    async def confirm(self, question: str) -> bool: ...

    async def choose(self, question: str, choices: Sequence[str]) -> str: ...


async def choose_seats(asked: Asked, resolved: Resolved, store: Store, person: Person | None) -> list[Seat]:
    """Empty if the seats on record are meant."""
    d = store.read()
    options, panel = resolved.options, resolved.panel
    is_review = options.review or bool(d.settings.review)
    if is_review:
        _refuse_local(asked.seats or (panel.seats if panel else ()))
    is_alone = not (asked.open_agent or asked.chair or seats.on_record(d))
    takes_two = is_alone and asked.kind == "discussion" and not options.question
    if named := await _named_seats(asked, resolved, d, person):
        is_twinned = is_review and not asked.open_agent and (takes_two or _has_idle_twin(named[0], store))
        return _in_two_seats(named, d) if is_twinned else named
    if not is_alone or not (asked.topic or d.is_unstarted):
        return []
    if resolved.earlier and seats.on_record(resolved.earlier):
        same = follow_up.same_seats(resolved.earlier)
        return _in_two_seats(same, d) if is_review else same
    return await _best_found(options, d, person, takes_two=takes_two)


async def _named_seats(asked: Asked, resolved: Resolved, d: Snapshot, person: Person | None) -> list[Seat]:
    """By `--agent`, or else by a panel."""
    options, panel = resolved.options, resolved.panel
    if asked.seats or not (panel and panel.seats):
        return await _with_drivers(asked.seats, d, options, person)
    if not panel.is_confirmed():
        heading = f"Panel {panel.name} of {panel.file.path} would seat these"
        await _confirm(heading, panel.agents, panel.agents, options, person)
        panel.remember_confirmation()
    return _without_the_place_of(asked.open_agent, panel.seats)


async def refuse_unusable(wanted: Sequence[Seat], d: Snapshot, project: Path) -> None:
    """Before the user is asked for a topic. A run that has one finds the same out sooner by starting its seats."""
    used = {seats.resolve(seat, seats.record_of(d, seat.name)).driver for seat in wanted}
    makers = [name for name in drivers.ranked(Kind.MAKER) if name in used]
    for name, probe in (await in_thread(partial(probe_all, makers, project))).items():
        if not probe.usable:
            raise InputError(f"{name} cannot be seated, {_why(probe)}")


def probe_all(driver_names: Sequence[str], project: Path) -> dict[str, Probe]:
    """Side by side, because some programs take seconds to say their version."""
    loaded = [drivers.load(name) for name in driver_names]
    with ThreadPoolExecutor(len(loaded) or 1) as threads:
        return dict(zip(driver_names, threads.map(lambda driver: driver.probe(project), loaded), strict=True))


async def _with_drivers(wanted: Sequence[Seat], d: Snapshot, options: Options, person: Person | None) -> list[Seat]:
    """Check each seat before anything is asked or written. A person may choose a driver for one that has none."""
    checked = []
    for seat in wanted:
        try:
            seats.resolve(seat, seats.record_of(d, seat.name))
        except NoDriver as missing:
            if person is None:
                raise
            options.notice(missing.cause)
            driver = await person.choose(f"Who speaks for {seat.name}?", missing.available)
            seat = replace(seat, driver=driver, argument=None)
        checked.append(seat)
    return checked


def _refuse_local(wanted: Sequence[Seat]) -> None:
    if any((seat.driver or seat.name.lower()) == "local" for seat in wanted):
        raise InputError(
            "The embedded model is too small to review code, and its PASS would mean nothing. Name another --agent. "
            "`agent-discussion doctor` says which are ready."
        )


def _in_two_seats(wanted: list[Seat], d: Snapshot) -> list[Seat]:
    """Nobody can agree alone, so a lone agent takes two seats."""
    if len(wanted) != 1:
        return wanted
    (seat,) = wanted
    return [seat, replace(seats.resolve(seat, seats.record_of(d, seat.name)), name=f"{seat.name}-2")]


def _has_idle_twin(seat: Seat, store: Store) -> bool:
    """The command that gave an agent two seats resumes both, or the first would wait for the second for ever."""
    twin = names.find(f"{seat.name}-2", seats.on_record(store.read()))
    return twin is not None and not store.running_seats([twin])


def _without_the_place_of(open_agent: str | None, panel: list[Seat]) -> list[Seat]:
    """In a panel of claude and codex, the claude that is open is that panel's claude."""
    own = next((seat for seat in panel if names.same(open_agent, seat.name)), None)
    others = list(panel)
    if own and len(panel) > 1:
        others.remove(own)
    return others


async def _best_found(options: Options, d: Snapshot, person: Person | None, *, takes_two: bool) -> list[Seat]:
    """Up to three makers that are usable, or else the embedded model."""
    makers = [name for name in drivers.ranked(Kind.MAKER) if not drivers.load(name).facts.only_when_named]
    probes = await in_thread(partial(probe_all, makers, options.project_folder))
    for name, probe in probes.items():
        if probe.found and not probe.usable:
            options.notice(f"{name} is left out, {_why(probe)}")
    usable = [name for name, probe in probes.items() if probe.usable]
    # One that is known to be logged in goes before one that only may be.
    chosen = sorted(usable, key=lambda name: probes[name].logged_in is None)[:MOST_MAKERS]
    if options.review and not chosen:
        _refuse_local([Seat("local")])
    if not chosen and not drivers.load("local").is_installed():
        raise InputError(
            "No agent is ready to be seated, and the embedded model is not installed. `agent-discussion doctor` "
            "gives the fix for each; or name a chat API, as in: --agent openai:MODEL"
        )
    found = [Seat(name, name) for name in chosen or ["local"]]
    found = _in_two_seats(found, d) if takes_two else found
    if chosen:
        described = [_described(seat.name, probes[str(seat.driver)]) for seat in found]
        await _confirm("These would be seated", described, chosen, options, person)
    else:
        options.notice("No agent is ready to be seated, so the embedded model speaks.")
    return found


def _why(probe: Probe) -> str:
    fix = f" Fix: {probe.fix}" if probe.fix else ""
    return f"because {str(probe.cause).rstrip('.')}.{fix}"


def _described(name: str, probe: Probe) -> str:
    return f"{name}: {probe.model or 'its default model'}, on {probe.billing or 'its own login'}"


async def _confirm(
    heading: str, described: list[str], agents: list[str], options: Options, person: Person | None
) -> None:
    options.notice("\n  ".join([f"{heading}, and this project's code would go to their makers:", *described]))
    if options.yes:
        return
    if person is None:
        raise InputError(f"If the user agrees, pass --yes to seat them. Or name them: {', '.join(agents)}.")
    if not await person.confirm("Go ahead?"):
        raise InputError("Nothing was started. To choose for yourself, use --agent.")
