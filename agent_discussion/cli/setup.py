"""Commands that get a machine ready."""

from typing import Annotated

import typer

from ..views.plain import write


def doctor() -> None:
    """List each driver: found or not, its version and login, and the fix. Calls no model."""
    import asyncio

    from .. import drivers
    from .choice import probe

    for name, found in asyncio.run(probe(drivers.ranked())).items():
        login = {True: "logged in", False: "not logged in", None: None}[found.logged_in] if found.found else None
        facts = [
            "found" if found.found else "not found",
            found.version,
            login,
            found.model,
            found.billing,
            found.obstacle,
        ]
        write(f"{name:<12} {', '.join(filter(None, facts))}")
        if found.fix:
            write(f"{'':<12} Fix: {found.fix}")


def install_skills(
    user: Annotated[bool, typer.Option("--user", help="For all your projects, and not just this one.")] = False,
    host: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Default: each that is installed.")] = None,
) -> None:
    """Put the skills where Claude Code, Codex, Gemini and the others look for them."""
    from ..actions import skills

    for line in skills.install(host or [], user=user):
        write(line)
