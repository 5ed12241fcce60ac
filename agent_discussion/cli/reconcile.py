"""The command with which the user settles a remote that went backwards."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..storage import DEFAULT_FILE
from ..views.plain import explain


class Keep(StrEnum):
    """Whose text is kept."""

    REMOTE = "remote"
    LOCAL = "local"


def reconcile(
    keep: Annotated[
        Keep, typer.Option(help="remote: drop here what the remote has lost. local: publish that text again.")
    ],
    remote: Annotated[str, typer.Option(metavar="URL-OR-NAME", help="The git repository that has the discussion.")],
    file: Annotated[Path, typer.Option("--file", "-f", metavar="PATH", help="The local file.")] = Path(DEFAULT_FILE),
) -> None:
    """Say which text to keep, after a remote lost some.

    That happens if the discussion's branch is rolled back or deleted.

    Example: `agent-discussion reconcile --keep remote --remote origin`
    """
    from ..storage.remote import RemoteStore

    with RemoteStore(file, remote) as store:
        store.notice = explain
        explain(store.reconcile(keep_local=keep is Keep.LOCAL))
