"""The roundtable command."""

from typing import Annotated

import typer

from ..format.model import Discussion
from ..views.base import View
from .flags import SeatFlags, expands_flags
from .options import File, Json, Remote, store_for


@expands_flags
def roundtable(
    flags: SeatFlags,
    motion: Annotated[
        str | None, typer.Argument(metavar="[MOTION]", help="The decision to test. Leave it out to resume.")
    ] = None,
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
    words: Annotated[
        int | None, typer.Option(metavar="N", help="The length of a statement or a review. Default: 300")
    ] = None,
    # These two are here to be turned away, with the command that does take them.
    diff: Annotated[str | None, typer.Option(hidden=True)] = None,
    document: Annotated[str | None, typer.Option(hidden=True)] = None,
    file: File = None,
    remote: Remote = None,
    as_json: Json = False,
) -> None:
    """Test a motion with opposed seats, in two rounds at most, and keep the dissent.

    Example: `agent-discussion roundtable "We should move the queue to Postgres" --context 'docs/*.md'`
    """
    from ..roundtable.agenda import Agenda, checked_options
    from ..roundtable.run import convene, settled
    from .attend import attend, person, watched

    agenda = Agenda.of(motion, agent or [], chair, seat or [], audience=table, exact=exact, quick=quick)
    given = checked_options(**flags.given(), words=words, diff=diff, document=document)
    store = store_for(file, remote, topic=motion, kinds=("roundtable",))

    async def sit(view: View) -> Discussion:
        with_agents, options = await settled(store, agenda, watched(given, view), person())
        if not with_agents.has_a_person(store.read()):
            flags.notice_unread_input()

        async def hold() -> Discussion:
            await convene(store, with_agents, options)
            return store.read()

        return await view.during(hold)

    raise typer.Exit(attend(store, sit, as_json=as_json))
