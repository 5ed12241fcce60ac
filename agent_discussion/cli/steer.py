"""A person's ways of steering a discussion."""

from typing import Annotated

import typer

from ..actions.discussion_file import DiscussionFile
from ..discussion import result
from ..runner.advice import command, ways_after_reopening
from ..views import summary
from ..views.plain import explain
from .common import File, Remote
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
        if d.over:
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
