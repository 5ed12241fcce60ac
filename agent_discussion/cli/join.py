"""`join`: an open agent's first command, which takes a run's flags and can bring seats of its own."""

from typing import Annotated

import typer

from ..actions.discussion_file import DiscussionFile, NameTaken, StillWaiting
from ..errors import Refused
from ..format import names
from ..options import Options
from ..runner.advice import command, repeated
from ..views.plain import write
from .common import File, Name, Remote, Topic
from .flags import notice_unread_input, takes_options
from .review import for_review
from .streams import tell
from .take_part import Timeout, deadline_for, wait_and_report


@takes_options()
def join(
    agent: Name,
    options: Options,
    topic: Topic = None,
    with_seats: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="NAME[=DRIVER[:ARG]]", help="A seat to run in the background. Repeat it."),
    ] = None,
    review: Annotated[
        str | None, typer.Option(metavar="[REF]", help="Review your branch, in place of a --topic.")
    ] = None,
    timeout: Timeout = None,
    file: File = None,
    remote: Remote = None,
) -> None:
    """For an open agent: start or join, and wait for your turn.

    With another window: `agent-discussion join --agent claude --topic "Postgres or SQLite?"`

    From this window alone: `agent-discussion join --agent claude --with codex --review`
    """
    deadline = deadline_for(timeout)
    options = options if review is None else for_review(options, review)
    notice_unread_input(options)
    with DiscussionFile(file, remote=remote, notice=tell) as discussion:
        try:
            d = discussion.join(agent, topic, timeout=deadline.left, with_seats=with_seats or (), **options.given())
        except NameTaken as taken:
            seats = repeated("--with", with_seats or ())
            raise Refused(
                f"{taken}\nIf that was you, carry on: {command(discussion.store, 'wait', '--agent', agent)}\n"
                f"If not, join as another: {command(discussion.store, 'join', '--agent', taken.free, *seats)}"
            ) from None
        except StillWaiting as waiting:
            if topic or with_seats or options.given():
                write(f"{waiting} To go on waiting, run the same command again.")
            else:
                write(f"{waiting} To go on waiting: {command(discussion.store, 'join', '--agent', agent)}")
            raise typer.Exit(waiting.exit_code) from None
        others = ", ".join(name for name in d.participants if not names.same(name, agent))
        write(f"You are {agent} in {discussion.store.name}, with {others or 'nobody else yet'}.")
        wait_and_report(discussion, agent, deadline)
