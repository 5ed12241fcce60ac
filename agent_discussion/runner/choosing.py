"""Who is seated when the user names nobody: a saved panel, or else the agents that are installed.

Nobody's code goes to a maker that they did not name until they have agreed to it, by `yes` or at the terminal.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from .. import drivers
from ..discussion.snapshot import Snapshot
from ..drivers.base import Probe
from ..drivers.facts import Kind
from ..drivers.function import in_thread
from ..errors import InputError
from ..format import names
from . import panels, seats
from .options import Options
from .panels import Panel
from .seats import NoDriver, Seat
from .setups import FILE_NAME, SavedSetups

MOST_MAKERS = 3


class Person(Protocol):
    """Someone at a terminal, who can be asked what the command line left open."""

    async def ask(self, question: str) -> str: ...

    async def confirm(self, question: str) -> bool: ...

    async def choose(self, question: str, choices: Sequence[str]) -> str: ...


async def choose_seats(
    wanted: list[Seat], options: Options, *, needed: bool, person: Person | None = None, roundtable: bool = False
) -> tuple[list[Seat], Options]:
    """The seats, and the options with the saved set-ups taken in. Seats are `needed` if the file records none."""
    saved = SavedSetups.of(options.project_folder)
    options = options.over({"saved_exclude": saved.exclude})
    panel = _panel_meant(saved, options.panel, default_serves=needed and not wanted)
    if panel:
        if panel.seats and not wanted:
            await _confirm_panel(panel, options, person)
            wanted = panel.seats
        options = options.over(_options_of(panel, wanted, roundtable) | {"panel": panel.name})
    if needed and not wanted:
        wanted = await _best_found(options, person)
        if len(wanted) == 1 and not roundtable:
            wanted = wanted * 2
    return wanted, options


def brings_input(options: Options, *, default_serves: bool) -> bool:
    """Whether the run, or its panel, brings changes, a document or an earlier result for the seats to read."""
    panel = _panel_meant(SavedSetups.of(options.project_folder), options.panel, default_serves=default_serves)
    combined = options.over(panel.options) if panel else options
    return any(given is not None for given in (combined.diff, combined.document, combined.follows))


async def with_drivers(wanted: list[Seat], d: Snapshot, options: Options, person: Person | None) -> list[Seat]:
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


def probe_all(driver_names: Sequence[str], project: Path) -> dict[str, Probe]:
    """Side by side, because some programs take seconds to say their version."""
    loaded = [drivers.load(name) for name in driver_names]
    with ThreadPoolExecutor(len(loaded)) as threads:
        return dict(zip(driver_names, threads.map(lambda driver: driver.probe(project), loaded), strict=True))


def _panel_meant(saved: SavedSetups, name: str | None, *, default_serves: bool) -> Panel | None:
    in_force = panels.in_force(saved)
    if name is None:
        return in_force.get(panels.DEFAULT) if default_serves else None
    if name not in in_force:
        others = f"There are: {', '.join(in_force)}." if in_force else f"None is saved in any {FILE_NAME}."
        raise InputError(f"There is no panel called {name!r}. {others}")
    return in_force[name]


def _options_of(panel: Panel, wanted: list[Seat], roundtable: bool) -> dict[str, Any]:
    """Without those that have no use in this run, so that one panel can serve many."""
    options = {key: value for key, value in panel.options.items() if not (roundtable and key in panels.FOR_DISCUSSIONS)}
    replaced = [seat.name for seat in panel.seats if not names.find(seat.name, (each.name for each in wanted))]
    for key in ("efforts", "perspectives"):
        if key in options:
            options[key] = {name: value for name, value in options[key].items() if not names.find(name, replaced)}
    return options


async def _confirm_panel(panel: Panel, options: Options, person: Person | None) -> None:
    if panel.is_confirmed():
        return
    heading = f"Panel {panel.name} of {panel.file.path} would seat these"
    await _confirm(heading, panel.agents, panel.agents, options, person)
    panel.remember_confirmation()


async def _best_found(options: Options, person: Person | None) -> list[Seat]:
    """Up to three makers that are usable, or else the embedded model."""
    probes = await in_thread(partial(probe_all, drivers.ranked(Kind.MAKER), options.project_folder))
    for name, probe in probes.items():
        if probe.found and not probe.usable:
            fix = f" Fix: {probe.fix}" if probe.fix else ""
            options.notice(f"{name} is left out, because {str(probe.cause).rstrip('.')}.{fix}")
    usable = [name for name, probe in probes.items() if probe.usable]
    # One that is known to be logged in goes before one that only may be.
    chosen = sorted(usable, key=lambda name: probes[name].logged_in is None)[:MOST_MAKERS]
    if chosen:
        described = [_described(name, probes[name]) for name in chosen]
        await _confirm("These would be seated", described, chosen, options, person)
        return [Seat(name, name) for name in chosen]
    if not drivers.load("local").is_installed():
        raise InputError(
            "No agent is ready to be seated, and the embedded model is not installed. `agent-discussion doctor` "
            "gives the fix for each; or name a chat API, as in: --agent openai:MODEL"
        )
    options.notice("No agent is ready to be seated, so the embedded model speaks.")
    return [Seat("local", "local")]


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
