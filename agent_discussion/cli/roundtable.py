"""The roundtable command."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer

from ..options import Options
from .common import File, Json, Remote
from .flags import takes_options


@takes_options(lambda _, flag: not flag.not_at_a_table)
def roundtable(
    options: Options,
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
    file: File = None,
    remote: Remote = None,
    as_json: Json = False,
) -> None:
    """Test a motion with opposed seats, and keep the dissent.

    It takes two rounds at most.

    Example: `agent-discussion roundtable "We should move the queue to Postgres" --context 'docs/*.md'`
    """
    from ..roundtable.agenda import Agenda, asked_of_a_table
    from ..roundtable.run import begin_roundtable
    from .attend import Attendance

    agenda = Agenda.of(seat or [], audience=table, exact=exact, quick=quick)
    asked = asked_of_a_table(options, agent or [], chair, motion, file, remote)
    own_flags: dict[str, Sequence[str | None]] = {"--chair": [chair], "--seat": seat or [], "--table": [table]}
    words = [word for flag, values in own_flags.items() for value in values if value for word in (flag, value)]
    words += ["--exact"] * exact + ["--quick"] * quick
    command = ["roundtable", *([asked.topic] if asked.topic else []), *words]
    raise typer.Exit(Attendance(asked, as_json, command, partial(begin_roundtable, agenda)).attend())
