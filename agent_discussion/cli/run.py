"""The run, which is `agent-discussion` with no command, and `follow-up`, which is a run that follows another."""

from typing import Annotated

import typer

from .. import __version__
from ..errors import InputError
from .flags import DiscussionFlags, expands_flags
from .options import File, Json, Remote, Topic, store_for

Agents = Annotated[
    list[str] | None,
    typer.Option("--agent", "-a", metavar="NAME[=DRIVER[:ARG]]", help="A seat to run. Repeat it for more."),
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"agent-discussion {__version__}")
        raise typer.Exit


@expands_flags
def run(
    invocation: typer.Context,
    flags: DiscussionFlags,
    agent: Agents = None,
    topic: Topic = None,
    file: File = None,
    remote: Remote = None,
    as_json: Json = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """AI coding agents argue a question to a decision, through one Markdown file.

    With no command: create, join or resume the discussion, and speak for each seat until it ends.

    Seat the agents that you have: `agent-discussion --topic "Should we split the billing module?"`

    Improve a plan: `agent-discussion --document plan.md --topic "Make this plan safe to build"`

    One seat in each of two terminals: `agent-discussion --agent claude --file discussion.md`

    Resume: `agent-discussion`
    """
    if invocation.invoked_subcommand:
        raise InputError(f"Options go after the command: agent-discussion {invocation.invoked_subcommand} --help")
    from .discussing import Discussing

    raise typer.Exit(Discussing(flags, agent or [], topic, file, remote).attend(as_json=as_json))


@expands_flags
def follow_up(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="What to decide next.")],
    flags: DiscussionFlags,
    agent: Agents = None,
    file: Annotated[
        str | None, typer.Option("--file", "-f", metavar="PATH", help="The finished discussion. Default: the latest.")
    ] = None,
    remote: Remote = None,
    as_json: Json = False,
) -> None:
    """Start a new discussion that is given the result of a finished one, with the same seats.

    Example: `agent-discussion follow-up "How do we move the existing jobs?"`
    """
    from .discussing import Discussing

    with store_for(file or flags.follows, remote, writes=False) as earlier:
        earlier.read()  # which fetches it, if it is on a remote
        flags.follows = earlier.name
    raise typer.Exit(Discussing(flags, agent or [], question, None, remote).attend(as_json=as_json, is_follow_up=True))
