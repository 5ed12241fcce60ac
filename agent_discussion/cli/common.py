"""The flags that name a file, a topic or an agent, which most commands share."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from ..discussion.snapshot import Snapshot
from ..runner.files import ANY_KIND as ANY_KIND
from ..runner.files import Place
from ..storage import Store
from .streams import tell

File = Annotated[
    str | None,
    typer.Option("--file", "-f", metavar="PATH", help="Default: the one at work, or else the latest."),
]
Remote = Annotated[str | None, typer.Option(metavar="URL-OR-NAME", help="Keep it on a branch of this git repository.")]
Topic = Annotated[
    str | None, typer.Option("--topic", "-t", metavar="TEXT", help="The question. Only a topic starts a discussion.")
]
Name = Annotated[str, typer.Option("--agent", "-a", metavar="NAME", help="Your name in the discussion.")]
Agents = Annotated[
    list[str] | None,
    typer.Option("--agent", "-a", metavar="NAME[=DRIVER]", help="A seat to run. Repeat it for more."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON event a line.")]
Round = Annotated[
    int | None,
    typer.Option("--round", metavar="N", min=0, help="Take this Round's text as your own choice, agreed or not."),
]
NamedDocument = Annotated[
    str | None,
    typer.Option(
        "--document", metavar="PATH", help="The document, if it has moved, is outside the project or is kept back."
    ),
]


def store_for(
    file: str | None,
    remote: str | None,
    acts_on: Callable[[Snapshot], bool] = lambda _: True,
    timeout: float | None = None,
    **how: Any,
) -> Store:
    """The file that is named, or else the one that `Place.meant` chooses, which is said on standard error."""
    place = Place(remote=remote, timeout=timeout, notice=tell)
    return place.meant(acts_on, **how) if file is None else place.named(file)
