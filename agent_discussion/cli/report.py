"""Commands that read a discussion, and take no turn in it."""

import os
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..actions.discussion_file import DiscussionFile
from ..discussion.parser import parse
from ..errors import InputError, NotADiscussion, StorageError
from ..format.model import MAX_FILE_BYTES, Discussion
from ..storage import Store
from ..views import summary
from ..views.plain import write
from .options import ANY_KIND, File, Remote, store_for


class Format(StrEnum):
    ADR = "adr"
    HTML = "html"


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Say where a discussion or a roundtable stands.

    Example: `agent-discussion status --json | jq .positions`
    """
    with DiscussionFile(_store(file, remote)) as discussion:
        d = discussion.read()
    if as_json:
        write(summary.as_json(summary.status(d).model_dump()))
        return
    write(f"{d.topic}\nParticipants: {', '.join(d.participants) or 'none yet'}\n{summary.outcome(d)}")
    for message in d.unfinished:
        write(f"{message.speaker}'s {message.label} (line {message.line}) is unfinished: no marker follows it.")
    for warning in d.warnings:
        write(f"Warning, line {warning.line}: {warning.message}")


def watch(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON event a line.")] = False,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Follow a discussion or a roundtable until it ends. In a terminal, type a line to add a Note.

    Example: `agent-discussion watch --file docs/queue.md`
    """
    from .attend import follow

    raise typer.Exit(follow(_store(file, remote), as_json=as_json))


def export(
    kind: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="Default: html if --output ends so, or else adr."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: standard output.")] = None,
    file: File = None,
    remote: Remote = None,
) -> None:
    """Write the record: a decision record in the MADR layout, or one HTML page. Calls no model.

    Example: `agent-discussion export --format adr --output docs/decisions/0007-queue.md`

    Example: `agent-discussion export --format html --output queue.html`
    """
    with DiscussionFile(_store(file, remote)) as discussion:
        d = discussion.read()
    if kind is Format.HTML or (kind is None and output and output.suffix.lower() in (".html", ".htm")):
        from ..views.page import render
    else:
        from ..views.adr import render
    if output is None or str(output) == "-":
        sys.stdout.writelines(render(d))
    else:
        _save(render(d), output.expanduser())
        write(f"Wrote {output}.", sys.stderr)


def list_folder(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Default: this one.", show_default=False)] = Path(),
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
) -> None:
    """List a folder's discussions and roundtables, the latest first.

    Example: `agent-discussion list docs/discussions`
    """
    from ..views.listing import Entry, table

    try:
        paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".md", ".markdown"))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}. Name a folder.") from None
    entries = []
    for path in paths:
        try:
            if d := _discussion_in(path):
                entries.append(Entry.of(path.name, d, path.stat().st_mtime))
        except (InputError, OSError) as error:
            write(f"Left out: {error}", sys.stderr)
    entries.sort(key=lambda entry: -entry.modified)
    if as_json:
        write(summary.as_json([entry._asdict() for entry in entries]))
    elif entries:
        write(table(entries, (os.get_terminal_size().columns or None) if sys.stdout.isatty() else None))
    else:
        write(f"There is no discussion in {folder.resolve()}. Start one with: agent-discussion --topic QUESTION")


def _store(file: str | None, remote: str | None) -> Store:
    return store_for(file, remote, kinds=ANY_KIND, writes=False)


def _discussion_in(path: Path) -> Discussion | None:
    """None for any other file. Raises if it may be a discussion, and cannot be read as one."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        # Of a file that is over the limit, the beginning tells what it is.
        too_large = (size := path.stat().st_size) > MAX_FILE_BYTES
        data = stream.read(1 << 16 if too_large else size)
    try:
        d = parse(data)
    except NotADiscussion:
        return None
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    if too_large:
        raise InputError(f"{path} is a discussion of more than {MAX_FILE_BYTES >> 20} MiB.")
    return d if d.topic else None


def _save(pieces: Iterable[str], path: Path) -> None:
    try:
        if _discussion_in(path):
            raise InputError(f"{path} is a discussion.")
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.open("w", encoding="utf-8", errors="replace", newline="\n")
    except InputError as error:
        raise InputError(f"{error} It is left as it is: name another --output.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Name another --output.") from None
    try:
        with stream:
            stream.writelines(pieces)
    except OSError as error:
        raise StorageError(f"{path} is incomplete: {error.strerror}. Export it again once that is put right.") from None
