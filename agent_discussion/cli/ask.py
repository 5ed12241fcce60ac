"""`ask`: a quick answer from each seat, with no argument."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..errors import SeatError
from ..events import Event
from ..options import Options
from ..views.plain import write
from .common import Agents, File, Json, Remote
from .flags import notice_unread_input, takes_options
from .streams import tell


@takes_options(lambda name, flag: name in ("diff", "run") or not flag.not_at_a_table)
def ask(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="What each seat is to answer.")],
    options: Options,
    agent: Agents = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, help="Run the seats in the background, and exit 4 after this long."),
    ] = None,
    file: File = None,
    remote: Remote = None,
    as_json: Json = False,
) -> None:
    """Have each agent answer one question, once.

    Example: agent-discussion ask "Is this lock order safe?" --agent codex
    """
    from ..actions import asking
    from ..actions.discussion_file import StillWaiting
    from ..discussion import result
    from ..project.masks import Masks
    from ..runner import advice
    from ..runner.start import Asked
    from ..views.json_lines import print_outcome
    from .attend import Attendance

    asked = Asked.of(options.replaced(question=True), agent, question, file, remote)
    if timeout is None:
        raise typer.Exit(Attendance(asked, as_json, ["ask", str(asked.topic)]).attend())

    def hear(event: Event) -> None:
        tell(event.text)

    asked = replace(asked, options=asked.options.replaced(on_event=hear))
    store = asking.in_the_background(asked)
    notice_unread_input(asked.options)
    try:
        d = asking.collect(asked, store, timeout)
    except (SeatError, StillWaiting) as error:
        if as_json:
            print_outcome(store, store.read(), error.exit_code, str(error))
        elif isinstance(error, SeatError):
            write(result.laid_out("Not everyone answered.", result.answers(store.read())))
        raise
    if as_json:
        print_outcome(store, d, 0)
    else:
        write(f"{result.brief(d)}\n\nThe record is {store.name}.")
        write(Masks.of(Path.cwd()).apply(advice.way_to_argue(store, [seat.as_flag for seat in asked.seats])))
