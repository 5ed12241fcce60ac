"""The run, which is `agent-discussion` with no command, and `follow-up`, which is a run that follows another."""

from typing import Annotated

import typer

from .. import __version__
from ..discussion import rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..options import Options
from ..runner.files import is_finished
from .common import Agents, File, Json, Remote, Topic, store_for
from .flags import takes_options


def _print_version(asked: bool) -> None:
    if asked:
        print(f"agent-discussion {__version__}")
        raise typer.Exit


@takes_options(lambda _, flag: flag.is_everyday)
def run(
    invocation: typer.Context,
    options: Options,
    topic: Topic = None,
    agent: Agents = None,
    file: File = None,
    remote: Remote = None,
    as_json: Json = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """AI coding agents argue a question to a decision, through one Markdown file.

    With no command, it starts a discussion, joins one or resumes one:

      agent-discussion --topic "Should we split the billing module?"
      agent-discussion --document plan.md --topic "Make this plan safe"
    """
    if invocation.invoked_subcommand:
        raise InputError(f"Options go after the command: agent-discussion {invocation.invoked_subcommand} --help")
    from ..runner.start import Asked
    from .attend import Attendance

    raise typer.Exit(Attendance(Asked.of(options, agent, topic, file, remote), as_json).attend())


@takes_options()
def follow_up(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="What to decide next.")],
    options: Options,
    agent: Agents = None,
    file: Annotated[
        str | None, typer.Option("--file", "-f", metavar="PATH", help="The finished discussion. Default: the latest.")
    ] = None,
    remote: Remote = None,
    as_json: Json = False,
) -> None:
    """Decide a further question, with the same seats.

    Example: agent-discussion follow-up "How do we move the existing jobs?"
    """
    from ..runner.start import Asked
    from .attend import Attendance

    if file and options.follows:
        raise InputError("--file and --follows both name the discussion to follow. Give one.")

    def can_be_followed(d: Snapshot) -> bool:
        """Given again, the command follows what it followed before, and not its own result."""
        return is_finished(d) and not (d.settings.follows and rules.same_topic(d, question))

    with store_for(file or options.follows, remote, can_be_followed, writes=False) as earlier:
        earlier.read()  # which fetches it, if it is on a remote
    following = options.replaced(follows=earlier.name)
    raise typer.Exit(Attendance(Asked.of(following, agent, question, None, remote), as_json).attend())
