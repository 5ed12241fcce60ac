"""Commands that read a discussion, and take no turn in it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .. import shell
from ..actions.discussion_file import DiscussionFile
from ..errors import InputError
from ..views import exports, summary
from ..views.exports import Format
from ..views.plain import columns_of, explain, write
from .common import ANY_KIND, File, Json, NamedDocument, Remote, Round, store_for
from .streams import tell


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Say where a discussion or a roundtable stands.

    Example: `agent-discussion status --json | jq .positions`
    """
    with DiscussionFile(file, remote=remote, notice=tell) as discussion:
        d = discussion.read()
    if as_json:
        write(summary.as_json(summary.status_as_data(d)))
    else:
        explain(summary.report(d))


def watch(
    as_json: Json = False,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Follow a discussion or a roundtable until it ends.

    In a terminal, type a line to add a Note.

    Example: `agent-discussion watch --file docs/queue.md`
    """
    from ..options import Options
    from ..runner.start import Asked
    from .attend import Attendance

    watching = Attendance(Asked(Options(), file=file, remote=remote), as_json, ["watch"])
    raise typer.Exit(watching.attend(store_for(file, remote, kinds=ANY_KIND, writes=False)))


def export(
    kind: Annotated[
        Format | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="adr: a decision record. html: one page. brief: the whole result, for a coding agent. "
            "text: the agreed text alone. diff: a patch to the --document. "
            "comment, sarif: a review, for a pull request. "
            "Default: html, diff or sarif if --output ends so, or else adr.",
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: standard output.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace --output even if it is not an unedited export of this discussion.")
    ] = False,
    number: Round = None,
    document: NamedDocument = None,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Write the result as a record, a page, a text or a patch.

    It calls no model. With no agreement, text and diff print nothing and exit 1.

    Example: `agent-discussion export --format brief`

    Example: `agent-discussion export --output docs/decisions/0007-queue.md`
    """
    from ..views.exports import destination

    path = None if output is None or str(output) == "-" else output.expanduser()
    kind = kind or exports.format_for(path, Format.ADR if number is None else Format.TEXT)
    if number is not None and kind not in (Format.TEXT, Format.DIFF):
        raise InputError(f"--format {kind} is about the whole discussion. With --round, use --format text or diff.")
    if document is not None and kind is not Format.DIFF:
        raise InputError("--document names the file that a patch is for. Add --format diff, or leave it out.")
    with DiscussionFile(file, remote=remote, notice=tell) as discussion:
        change = discussion.applying(number, document).as_patch() if kind is Format.DIFF else None
        d, store = discussion.read(), discussion.store
    if change:
        from ..views.exports import patch

        data, advice = patch.render(change), patch.how_to_apply(change)
    else:
        data, advice = exports.export(d, kind, store.path, number, path.parent if path else Path()), None
    if path:
        destination.save(data, path, d, store, force=force)
        tell(f"Wrote {output}.")
    elif shell.is_terminal(sys.stdout):
        write(data.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(data)
    if advice:
        tell(advice)


def list_folder(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help="Default: this one, and the saved folder for records.", show_default=False
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
) -> None:
    """List the discussions with their results, the latest first.

    Example: `agent-discussion list docs/discussions`
    """
    from ..views import listing

    files = listing.find(folder, left_out=lambda reason: tell(f"Left out: {reason}"))
    if as_json:
        write(summary.as_json([listed.as_data() for listed in files]))
    elif files:
        write(listing.table(files, columns_of(sys.stdout)))
    else:
        where = (folder or Path()).resolve()
        explain(f"There is no discussion in {where}. Start one with: agent-discussion --topic QUESTION")
