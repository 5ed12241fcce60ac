"""The command that puts a discussion's text into the user's document."""

from pathlib import Path
from typing import Annotated

import typer

from ..actions.discussion_file import DiscussionFile
from ..views.plain import explain
from .common import File, Remote, store_for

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


def apply(
    number: Round = None,
    document: NamedDocument = None,
    force: Annotated[bool, typer.Option("--force", help="Do it although it was done before.")] = False,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Put the agreed text into your document.

    It is merged with your edits since. A conflict changes nothing and exits 1.

    Example: `agent-discussion apply`

    Example: `agent-discussion apply --round 4`
    """
    from ..project.briefing import shown

    with DiscussionFile(store_for(file, remote, writes=False)) as discussion:
        change = discussion.apply(round=number, document=document, force=force)
    name = shown(change.path, Path.cwd())
    text = "the agreed text" if number is None else f"the text of Round {number}"
    if change.after == change.before:
        explain(f"{name} already has {text}, and is left as it is.")
    else:
        explain(f"Put {text} into {name}{', and kept your own edits' if change.is_merge else ''}.")
