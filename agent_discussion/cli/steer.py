"""A person's ways of steering a discussion."""

from typing import Annotated

import typer

from ..actions.discussion_file import DiscussionFile, command
from ..views import summary
from ..views.plain import write
from .options import File, Remote, store_for


def note(
    text: Annotated[str, typer.Argument(help="What everyone must take into account.")],
    to: Annotated[str | None, typer.Option(metavar="NAME", help="Also give this participant the turn.")] = None,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Add a binding Note, without taking a turn.

    Example: `agent-discussion note "We cannot run a second server."`
    """
    with DiscussionFile(store_for(file, remote)) as discussion:
        d = discussion.note(text, to=to)
        again = f"The discussion is over, and stays so until: {command(discussion.store, 'reopen')}"
        write(f"Noted. {again if d.over else summary.waiting_for(d)}")


def drop(
    name: Annotated[str, typer.Argument(help="The participant.")], file: File = None, remote: Remote = None
) -> None:
    """Remove a participant. Two must remain, and the outcome names it."""
    with DiscussionFile(store_for(file, remote)) as discussion:
        write(f"Dropped {name}. {summary.waiting_for(discussion.drop(name))}")


def stop(file: File = None, remote: Remote = None) -> None:
    """Close the discussion without agreement."""
    with DiscussionFile(store_for(file, remote)) as discussion:
        write(summary.outcome(discussion.stop()))


def reopen(
    text: Annotated[str | None, typer.Argument(help="A Note to reopen it with.")] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="How many more rounds. Default: 6")] = None,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Bring a finished discussion back.

    Example: `agent-discussion reopen "Assume ten times the traffic."`
    """
    with DiscussionFile(store_for(file, remote)) as discussion:
        d = discussion.reopen(text, rounds=rounds)
        write(f"Reopened, up to Round {d.limit}. {summary.waiting_for(d)}")
        write(f"To run its seats: {command(discussion.store)}")
