"""The run: `agent-discussion` with no command."""

from typing import Annotated

import typer

from .. import __version__
from ..errors import InputError
from ..format.model import SEAT_TIMEOUT
from .options import File, Remote, Topic

_ACCESS = "What seats may see and spend"
Agents = Annotated[
    list[str] | None,
    typer.Option("--agent", "-a", metavar="NAME[=DRIVER[:ARG]]", help="A seat to run. Repeat it for more."),
]
Context = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="Files to put before every seat.", rich_help_panel=_ACCESS)
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="More files to keep from seats.", rich_help_panel=_ACCESS)
]
Tools = Annotated[
    bool | None, typer.Option("--tools/--no-tools", help="Whether seats may read the project.", rich_help_panel=_ACCESS)
]
Web = Annotated[bool, typer.Option("--web", help="Let the seats that can, search the web.", rich_help_panel=_ACCESS)]
SeatTimeout = Annotated[
    float,
    typer.Option(metavar="SECONDS", min=0.01, help="End a seat that is silent this long.", rich_help_panel=_ACCESS),
]
Budget = Annotated[
    float | None,
    typer.Option(metavar="USD", min=0, help="Pause once this run has cost so much.", rich_help_panel=_ACCESS),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Seat the agents that are found, without asking.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON event a line.")]


def _version(asked: bool) -> None:
    if asked:
        print(f"agent-discussion {__version__}")
        raise typer.Exit


def run(
    invocation: typer.Context,
    agent: Agents = None,
    topic: Topic = None,
    file: File = None,
    remote: Remote = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="The last round. Default: 12")] = None,
    words: Annotated[int | None, typer.Option(metavar="N", help="The length of a message. Default: 150")] = None,
    perspective: Annotated[list[str] | None, typer.Option(metavar="NAME=TEXT", help="A seat's starting side.")] = None,
    context: Context = None,
    exclude: Exclude = None,
    tools: Tools = None,
    web: Web = False,
    seat_timeout: SeatTimeout = SEAT_TIMEOUT,
    budget: Budget = None,
    yes: Yes = False,
    as_json: Json = False,
    version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True, help="Print it.")] = False,
) -> None:
    """AI coding agents argue a question to a decision, through one Markdown file.

    With no command: create, join or resume the discussion, and speak for each seat until it ends.

    Seat the agents that you have: `agent-discussion --topic "Should we split the billing module?"`

    One seat in each of two terminals: `agent-discussion --agent claude --file discussion.md`

    Resume: `agent-discussion`
    """
    if name := invocation.invoked_subcommand:
        raise InputError(f"Options go after the command: agent-discussion {name} --help")
    from ..runner.options import Options
    from .attend import discuss

    perspectives = dict(map(_pair, perspective or []))
    shared = access(context, exclude, tools, web, seat_timeout, budget)
    options = Options.checked(rounds=rounds, words=words, perspectives=perspectives, **shared)
    raise typer.Exit(discuss(file, remote, agent or [], topic, options, yes=yes, as_json=as_json))


def access(
    context: list[str] | None,
    exclude: list[str] | None,
    tools: bool | None,
    web: bool,
    timeout: float,
    budget: float | None,
) -> dict[str, object]:
    return {
        "context": context or [],
        "exclude": exclude or [],
        "tools": tools,
        "web": web,
        "seat_timeout": timeout,
        "budget": budget,
    }


def _pair(perspective: str) -> tuple[str, str]:
    name, _, text = perspective.partition("=")
    if not text.strip():
        raise InputError("--perspective takes NAME=TEXT, such as: --perspective 'codex=Argue for Postgres.'")
    return name.strip(), text
