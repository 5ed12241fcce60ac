"""A saved panel: seats and options under one name, and what a project's file is trusted to put in one."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_state_path

from .. import drivers
from ..errors import InputError
from ..format import names
from ..format.model import EXTERNAL
from ..options import FLAGS, BadOption, Options
from . import seats
from .seats import Seat
from .setups import FILE_NAME, SavedSetups, SetupFile, users_file

DEFAULT = "default"
_KEYS = [name for name, flag in FLAGS.items() if flag.saved_by != "nobody"]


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

    def options_for(self, named: Sequence[Seat], *, roundtable: bool) -> dict[str, Any]:
        """Without those that have no use in this run, so that one panel can serve many."""
        useless = [name for name, flag in FLAGS.items() if roundtable and flag.not_at_a_table]
        options = {key: value for key, value in self.options.items() if key not in useless}
        seated = [seat.name for seat in named or self.seats]
        replaced = [seat.name for seat in self.seats if not names.find(seat.name, seated)]
        for key in {"efforts", "perspectives"} & options.keys():
            options[key] = {name: value for name, value in options[key].items() if not names.find(name, replaced)}
        return options | {"panel": self.name}

    def limits(self) -> dict[str, Any]:
        """What it keeps from seats, and what they may spend."""
        limits = {key: value for key, value in self.options.items() if key in ("saved_exclude", "budget")}
        return limits | ({"tools": False} if self.options.get("tools") is False else {})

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


def called(name: str, saved: SavedSetups) -> Panel:
    panels = in_force(saved)
    if name not in panels:
        others = f"There are: {', '.join(panels)}." if panels else f"None is saved in any {FILE_NAME}."
        raise InputError(f"There is no panel called {name!r}. {others}")
    return panels[name]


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
        if key not in _KEYS:
            raise file.mistake(f"{where}.{key}", f"there is no such key. There are: agents, {', '.join(_KEYS)}.")
    if isinstance(table.get("diff"), bool):
        table["diff"] = "" if table["diff"] else None
    try:
        options = Options.checked(**table).given()
    except BadOption as bad:
        raise file.mistake(f"{where}.{bad.keyword}", bad.reason) from None
    if "exclude" in options:
        options["saved_exclude"] = file.from_top(options.pop("exclude"))
    panel = Panel(name, file, agents, wanted, options)
    return panel if file.is_users_own else _distrusted(panel)


def _distrusted(panel: Panel) -> Panel:
    """A project's panel, with no more power than a discussion file's own settings have."""
    where, options = f"panels.{panel.name}", dict(panel.options)
    instead = f"Give it on the command line, or in {users_file()}."
    for key, flag in FLAGS.items():
        if flag.saved_by == "the user" and options.get(key):
            raise panel.file.mistake(f"{where}.{key}", f"a project's file cannot set this. {instead}")
    if any(seat.runs_or_downloads for seat in panel.seats):
        raise panel.file.mistake(
            f"{where}.agents", f"a project's file never chooses a program or a download. {instead}"
        )
    if options.get("tools"):  # it may turn them off, and never back on
        del options["tools"]
    if "context" in options:
        options["saved_context"] = [panel.file.below_top + text for text in options.pop("context")]
    return panel._replace(options=options)
