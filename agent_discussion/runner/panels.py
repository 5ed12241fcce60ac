"""A saved panel: seats and options under one name, and what a project's file is trusted to put in one."""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_state_path

from .. import drivers
from ..errors import InputError
from ..format.model import EXTERNAL
from . import seats
from .options import BadOption, Options
from .seats import Seat
from .setups import SavedSetups, SetupFile, users_file

DEFAULT = "default"
FOR_ANY_RUN = ("effort", "context", "exclude", "include", "tools", "web", "seat_timeout", "budget")
FOR_DISCUSSIONS = (
    *("rounds", "words", "text_words", "in_turn", "options", "perspectives"),
    *("patience", "background", "diff", "document"),
)
_USERS_OWN = ("web", "include", "document")
"""Each lets something out of the machine that would otherwise stay."""


class Panel(NamedTuple):
    """One `[panels.NAME]` table, checked."""

    name: str
    file: SetupFile
    agents: list[str]
    seats: list[Seat]
    options: dict[str, Any]
    """Keywords of `Options`."""

    def described(self) -> str:
        """Its agents, and the keys that it sets. A command may hold a key, so it is not shown."""
        agents = [
            seat.name if seat.runs_or_downloads else agent for seat, agent in zip(self.seats, self.agents, strict=True)
        ]
        table = self.file.contents.panels[self.name]
        options = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items() if key != "agents"
        ]
        return "; ".join([", ".join(agents) or "no agents", *options])

    def is_confirmed(self) -> bool:
        """Whether the user has agreed to these makers for this project."""
        return self.file.is_users_own or self._confirmation().exists()

    def remember_confirmation(self) -> None:
        with contextlib.suppress(OSError):  # then the user is asked again
            self._confirmation().parent.mkdir(parents=True, exist_ok=True)
            self._confirmation().touch()

    def _confirmation(self) -> Path:
        """Outside the project, which therefore cannot confirm itself."""
        digest = hashlib.sha256(repr((str(self.file.path), self.agents)).encode()).hexdigest()
        return user_state_path("agent-discussion", appauthor=False) / "confirmed-panels" / digest


def in_force(saved: SavedSetups) -> dict[str, Panel]:
    """Every panel by name. Raises at the first mistake in any of them."""
    _check_endpoint_names(saved)
    return {name: _checked(name, file) for file in saved.files for name in file.contents.panels}


def _check_endpoint_names(saved: SavedSetups) -> None:
    """One that a driver has would be passed over, and the code sent to that driver's maker."""
    for file in saved.files:
        for name in file.contents.endpoints:
            if name.lower() in (*drivers.names(), seats.PYTHON, EXTERNAL):
                raise file.mistake(f"endpoints.{name}", "a driver has this name. Give the endpoint another.")


def _checked(name: str, file: SetupFile) -> Panel:
    table, where = dict(file.contents.panels[name]), f"panels.{name}"
    agents = table.pop("agents", [])
    if not (isinstance(agents, list) and all(isinstance(agent, str) for agent in agents)):
        raise file.mistake(f"{where}.agents", 'it must be a list such as ["claude", "codex"].')
    try:
        wanted = seats.parse(agents)
    except InputError as error:
        raise file.mistake(f"{where}.agents", str(error)) from None
    for key in table:
        if key not in (*FOR_ANY_RUN, *FOR_DISCUSSIONS):
            known = ", ".join(("agents", *FOR_ANY_RUN, *FOR_DISCUSSIONS))
            raise file.mistake(f"{where}.{key}", f"there is no such key. There are: {known}.")
    if isinstance(table.get("effort"), dict):
        table["efforts"] = table.pop("effort")
    if isinstance(table.get("diff"), bool):
        table["diff"] = "" if table["diff"] else None
    try:
        options = Options.checked(**table).given()
    except BadOption as bad:
        raise file.mistake(f"{where}.{bad.keyword.replace('efforts', 'effort')}", bad.reason) from None
    if "exclude" in options:
        options["saved_exclude"] = options.pop("exclude")
    panel = Panel(name, file, agents, wanted, options)
    return panel if file.is_users_own else _distrusted(panel)


def _distrusted(panel: Panel) -> Panel:
    """A project's panel, with no more power than a discussion file's own settings have."""
    where, options = f"panels.{panel.name}", dict(panel.options)
    instead = f"Give it on the command line, or in {users_file()}."
    for key in _USERS_OWN:
        if options.get(key):
            raise panel.file.mistake(f"{where}.{key}", f"a project's file cannot set this. {instead}")
    if any(seat.runs_or_downloads for seat in panel.seats):
        raise panel.file.mistake(
            f"{where}.agents", f"a project's file never chooses a program or a download. {instead}"
        )
    if options.get("tools"):  # it may turn them off, and never back on
        del options["tools"]
    if "context" in options:
        options["saved_context"] = options.pop("context")
    return panel._replace(options=options)
