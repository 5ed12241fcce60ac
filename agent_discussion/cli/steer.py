"""What a person does with a discussion: steer it, take its text, or settle a remote that went backwards."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..actions.discussion_file import DiscussionFile
from ..discussion import result
from ..runner.advice import command, ways_after_reopening
from ..storage import DEFAULT_FILE
from ..views import summary
from ..views.plain import explain
from .common import File, NamedDocument, Remote, Round
from .streams import notice_unread_input, tell


def note(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What everyone must take into account.")],
    to: Annotated[str | None, typer.Option(metavar="NAME", help="Also give this participant the turn.")] = None,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Add a binding Note, or answer a question.

    Example: `agent-discussion note "We cannot run a second server."`
    """
    notice_unread_input("A Note is only the text that is given as its argument.")
    with DiscussionFile(file, remote=remote, notice=tell) as discussion:
        d = discussion.note(text, to=to)
        if d.over and d.settings.review:
            explain("Noted. The next pass is given it: agent-discussion review")
        elif d.over:
            explain(f"Noted. The discussion is over, and stays so until: {command(discussion.store, 'reopen')}")
        else:
            explain(f"Noted. {result.waiting_for(d)}")


def drop(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The participant.")],
    file: File = None,
    remote: Remote = None,
) -> None:
    """Remove a participant.

    Two must remain, and the outcome names the one that was dropped.
    """
    with DiscussionFile(file, remote=remote, notice=tell) as discussion:
        explain(f"Dropped {name}. {result.waiting_for(discussion.drop(name))}")


def stop(file: File = None, remote: Remote = None) -> None:
    """Close the discussion without agreement.

    Its seats end, in the background too.
    """
    with DiscussionFile(file, remote=remote, notice=tell) as discussion:
        explain(summary.outcome(discussion.stop()))


def reopen(
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="A Note to reopen it with.")] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="How many more Rounds. Default: 6")] = None,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Bring a finished discussion back, and void its decision.

    Example: `agent-discussion reopen "Assume ten times the traffic."`
    """
    with DiscussionFile(file, remote=remote, notice=tell) as discussion:
        d = discussion.reopen(text, rounds=rounds)
        explain(f"Reopened, up to Round {d.limit}. {result.waiting_for(d)}")
        for way in ways_after_reopening(discussion.store):
            explain(way)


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

    with DiscussionFile(file, remote=remote, notice=tell) as discussion:
        change = discussion.apply(round=number, document=document, force=force)
    name = shown(change.path, Path.cwd())
    text = "the agreed text" if number is None else f"the text of Round {number}"
    if change.after == change.before:
        explain(f"{name} already has {text}, and is left as it is.")
    else:
        explain(f"Put {text} into {name}{', and kept your own edits' if change.is_merge else ''}.")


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
