"""`review`: a run whose result is a list of findings, and whose exit code is the verdict."""

from typing import Annotated

import typer

from ..discussion import result
from ..errors import InputError
from ..options import Options
from ..views.plain import explain
from . import OVER
from .common import Agents, File, Json, Remote
from .flags import takes_options

_OF_REVIEWS = ("afresh", "follows", "background")
_NOT_OF_REVIEWS = ("diff", "document")


@takes_options(lambda name, flag: name in _OF_REVIEWS or (flag.is_everyday and name not in _NOT_OF_REVIEWS))
def review(
    options: Options,
    ref: Annotated[
        str, typer.Argument(metavar="[REF]", help="Where the work began. Default: the trunk.", show_default=False)
    ] = "",
    agent: Agents = None,
    dismiss: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Close this finding for good, and ask no model. Repeat it.")
    ] = None,
    file: File = None,
    remote: Remote = None,
    as_json: Json = False,
) -> None:
    """Review your branch. Exit 0 is PASS, and 1 is BLOCKED.

    Run it again after a fix: that is the next pass, which checks each open finding.

    Example: agent-discussion review --agent codex
    """
    from ..actions.reviews import dismiss_findings
    from ..runner.start import Asked
    from ..views.json_lines import print_outcome
    from .attend import Attendance

    asked = Asked.of(for_review(options, ref), agent, None, file, remote)
    if not dismiss:
        raise typer.Exit(Attendance(asked, as_json, ["review"]).attend())
    store, d = dismiss_findings(asked, dismiss)
    code = 0 if result.succeeded(d) else OVER
    if as_json:
        print_outcome(store, d, code)
    else:
        explain(result.outcome(d))
    raise typer.Exit(code)


def for_review(options: Options, ref: str) -> Options:
    if ref and options.diff and ref != options.diff:
        raise InputError(f"Both {ref} and --diff {options.diff} say where the work began. Give one.")
    return options.replaced(review=True, **({"diff": ref} if ref else {}))
