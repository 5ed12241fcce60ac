"""The flags that name a file, a topic or an agent, which most commands share."""

from typing import Annotated, Any

import typer

from ..runner.files import ANY_KIND as ANY_KIND
from ..runner.files import choose_store
from ..storage import Store
from .streams import tell

File = Annotated[
    str | None,
    typer.Option("--file", "-f", metavar="PATH", help="Default: the only one that is running, or else the latest."),
]
Remote = Annotated[
    str | None, typer.Option(metavar="URL-OR-NAME", help="Keep the discussion on a branch of this git repository.")
]
Topic = Annotated[
    str | None, typer.Option("--topic", "-t", metavar="TEXT", help="The question. Only a topic starts a discussion.")
]
Name = Annotated[str, typer.Option("--agent", "-a", metavar="NAME", help="Your name in the discussion.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON event a line.")]


def store_for(file: str | None, remote: str | None, **how: Any) -> Store:
    """`choose_store`, which says on standard error which file it chose."""
    return choose_store(file, remote, notice=tell, **how)
