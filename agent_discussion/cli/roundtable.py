"""The roundtable command."""

from typing import Annotated

import typer

from ..format.model import SEAT_TIMEOUT, Discussion
from ..storage import ROUNDTABLE_FILE
from ..views.base import View
from .options import Remote, store_for
from .run import Budget, Context, Exclude, Json, SeatTimeout, Tools, Web, Yes, access


def roundtable(
    motion: Annotated[str | None, typer.Argument(help="The decision to test. Leave it out to resume.")] = None,
    agent: Annotated[
        list[str] | None, typer.Option("--agent", "-a", metavar="DRIVER[:ARG]", help="Seats are spread over these.")
    ] = None,
    chair: Annotated[str | None, typer.Option(metavar="DRIVER[:ARG]", help="Default: the first --agent.")] = None,
    seat: Annotated[
        list[str] | None, typer.Option(metavar="NAME[=BRIEF]", help="Three to five, for your own table.")
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Have the chair seat a table of such people.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Use the motion and the files as they are.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Skip the cross-review.")] = False,
    file: Annotated[str | None, typer.Option("--file", "-f", metavar="PATH", help="Default: roundtable.md")] = None,
    remote: Remote = None,
    context: Context = None,
    exclude: Exclude = None,
    tools: Tools = None,
    web: Web = False,
    seat_timeout: SeatTimeout = SEAT_TIMEOUT,
    budget: Budget = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Test a motion with opposed seats, in two rounds at most, and keep the dissent.

    Example: `agent-discussion roundtable "We should move the queue to Postgres" --context 'docs/*.md'`
    """
    from dataclasses import replace

    from ..roundtable.agenda import Agenda
    from ..roundtable.run import convene
    from ..runner.options import Options
    from . import choice
    from .attend import attend

    agenda = Agenda.of(motion, agent or [], chair, seat or [], audience=table, exact=exact, quick=quick)
    store = store_for(file, remote, motion, ROUNDTABLE_FILE)
    options = access(context, exclude, tools, web, seat_timeout, budget)

    async def sit(view: View) -> Discussion:
        find = motion and not agenda.agents and not store.read().seats
        agents = await choice.best_found(view, yes=yes) if find else agenda.agents

        async def hold() -> Discussion:
            await convene(
                store, replace(agenda, agents=agents), Options.checked(**options, on_event=view, ask=view.ask)
            )
            return store.read()

        return await view.during(hold)

    raise typer.Exit(attend(store, sit, as_json=as_json))
