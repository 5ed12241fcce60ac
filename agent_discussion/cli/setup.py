"""Commands that get a machine ready."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..views.plain import explain

if TYPE_CHECKING:
    from ..drivers.base import Probe

_LOGINS = {True: "logged in", False: "not logged in", None: None}


def doctor() -> None:
    """Check which agents can be seated, and say how to fix that.

    It lists each driver with its version and its login, and the saved set-ups in force. It calls no model.
    """
    from .. import drivers, sandbox
    from ..runner.choosing import probe_all

    for name, probe in probe_all(drivers.ranked(), Path.cwd()).items():
        _row(name, _described(probe))
        if probe.fix:
            _row("", f"Fix: {probe.fix}")
    _row("--run", sandbox.obstacle() or "works: commands run in a bubblewrap sandbox")
    _show_saved_setups()


def install_skills(
    user: Annotated[bool, typer.Option("--user", help="For all your projects, and not just this one.")] = False,
    host: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Default: each that is installed.")] = None,
) -> None:
    """Teach your coding agents to use this program.

    It puts the skills where Claude Code, Codex, Gemini and the others look for them.
    """
    from ..actions import skills

    for line in skills.install(host or [], user=user):
        explain(line)


def _row(name: str, words: str) -> None:
    explain(f"{name:<12} {words}", hanging=13 if name else 0)


def _described(probe: "Probe") -> str:
    if not probe.found:
        return "not found"
    facts = ["found", probe.version, _LOGINS[probe.logged_in], probe.model, probe.billing]
    described = ", ".join(filter(None, facts))
    return described if probe.usable else f"{described}. It cannot be seated, because {str(probe.cause).rstrip('.')}."


def _show_saved_setups() -> None:
    from ..runner import panels
    from ..runner.setups import FILE_NAME, SavedSetups, users_endpoints, users_file

    saved = SavedSetups.of(Path.cwd())
    if not saved.files:
        explain(f"\nNo set-up is saved. It would be in {saved.root / FILE_NAME} or {users_file()}.")
        return
    explain("\nSaved set-ups:")
    for file in saved.files:
        explain(f"  {'your own' if file.is_users_own else 'the project'}: {file.path}")
    for name, panel in panels.in_force(saved).items():
        whose = "your own" if panel.file.is_users_own else "the project's"
        unconfirmed = ", not confirmed yet" if panel.agents and not panel.is_confirmed() else ""
        explain(f"  panel {name} ({whose}{unconfirmed}): {panel.described()}")
    for name, endpoint in users_endpoints().items():
        key = f"the key in {endpoint.key_variable}" if endpoint.key_variable else "no key"
        explain(f"  endpoint {name}: {endpoint.url}, with {key}")
    if saved.exclude:
        explain(f"  exclude: {', '.join(saved.exclude)}")
    if saved.folder:
        explain(f"  folder: {saved.folder}")
