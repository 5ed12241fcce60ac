"""A folder's discussions as a table."""

import os
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..discussion import result
from ..errors import InputError
from ..format.escape import one_line, visible
from ..format.model import Discussion
from ..roundtable import status_of
from ..runner.files import discussion_in, record_folders
from . import summary

_HEADINGS = ("FILE", "STATE", "ROUND", "TURN", "LAST ACTIVITY", "TOPIC")
_SHORTEST_TOPIC = 20
_GAP = "  "


class ListedFile(NamedTuple):
    """What `list` says of one file. These are the keys of `list --json`."""

    file: str
    kind: str
    topic: str
    state: str
    turn: str | None
    modified: float
    summary: str | None
    dropped: tuple[str, ...]
    round: int | None = None
    limit: int | None = None
    unconfirmed: tuple[str, ...] = ()
    marked: str | None = None
    stage: str | None = None
    outcome: str | None = None

    @classmethod
    def of(cls, path: Path, name: str, d: Discussion) -> "ListedFile":
        status = status_of(d)
        listed = cls(name, d.kind, d.topic, status.state, d.turn, path.stat().st_mtime, status.summary, d.dropped)
        listed = listed._replace(marked=result.unusual_status(d))
        if isinstance(status, Discussion):
            return listed._replace(round=d.round, limit=d.limit, unconfirmed=d.unconfirmed)
        return listed._replace(stage=status.stage, outcome=status.outcome)


def find(folder: Path | None, left_out: Callable[[str], None]) -> list[ListedFile]:
    """The latest first. `left_out` is told of each file that may be a discussion and cannot be read."""
    files = []
    for place in [folder] if folder else record_folders():
        for path in _markdown_files(place, must_exist=folder is not None):
            try:
                d = discussion_in(path)
                if d:
                    files.append(ListedFile.of(path, path.name if folder else os.path.relpath(path), d))
            except (InputError, OSError) as error:
                left_out(str(error))
    return sorted(files, key=lambda file: -file.modified)


def _markdown_files(folder: Path, *, must_exist: bool) -> list[Path]:
    if not must_exist and not folder.exists():
        return []
    try:
        return sorted(path for path in folder.iterdir() if path.suffix.lower() in (".md", ".markdown"))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}. Name a folder.") from None


def table(files: Sequence[ListedFile], width: int | None) -> str:
    """A row for each file, with its decision below it. Topics and decisions are cut to fit `width`, if there is one."""
    rows = [_HEADINGS, *map(_row, files)]
    widths = [max(_width(row[column]) for row in rows) for column in range(len(_HEADINGS) - 1)]
    topic_width = width and max(_SHORTEST_TOPIC, width - sum(widths) - len(_GAP) * len(widths))

    def aligned(row: tuple[str, ...]) -> str:
        *cells, topic = row
        padded = [cell + " " * (wide - _width(cell)) for cell, wide in zip(cells, widths, strict=True)]
        return _GAP.join([*padded, _cut(topic, topic_width)])

    lines = [aligned(_HEADINGS)]
    for file, row in zip(files, rows[1:], strict=True):
        lines.append(aligned(row))
        lines += [_cut(_GAP + visible(one_line(remark)), width) for remark in _remarks(file)]
    return "\n".join(lines)


def _row(file: ListedFile) -> tuple[str, ...]:
    age = f"{summary.elapsed(time.time() - file.modified)} ago"
    cells = (file.file, file.state, _progress(file), file.turn or "-", age, file.topic)
    return tuple(visible(one_line(cell)) for cell in cells)


def _progress(file: ListedFile) -> str:
    if file.stage is None:
        return f"{file.round}/{file.limit}"
    return "-" if file.stage == "over" else file.stage


def _remarks(file: ListedFile) -> Iterator[str]:
    if file.summary and file.state == "agreed":
        yield f"Decision: {file.summary}"
    elif file.summary and file.state == "verdict":
        yield f"Verdict ({file.outcome}): {file.summary}" if file.outcome else f"Verdict: {file.summary}"
    if file.unconfirmed:
        yield f"Not confirmed by: {', '.join(file.unconfirmed)}"
    if file.dropped:
        yield f"Dropped: {', '.join(file.dropped)}"
    if file.marked:
        yield f"The file is marked: {file.marked}"


def _width(text: str) -> int:
    """In a terminal's cells. rich could tell us, but takes longer to import than a short list takes to print."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def _cut(text: str, width: int | None) -> str:
    if not width or _width(text) <= width:
        return text
    text = text[: width - 1]
    while _width(text) >= width:
        text = text[:-1]
    return text + "…"
