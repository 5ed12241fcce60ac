"""A folder's discussions as a table."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..discussion import result, review_rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..format.escape import one_line, visible
from ..format.model import Discussion
from ..roundtable import status_of
from ..runner.files import discussion_in, is_finished, markdown_files, record_folders
from .wrapping import cut, width

_HEADINGS = ("FILE", "STATE", "ROUND", "TURN", "DATE", "TOPIC")
_SHORTEST_TOPIC = 20
_GAP = "  "


class ListedFile(NamedTuple):
    """A discussion or a roundtable, under the name that leads to it from here."""

    name: str
    modified: float
    d: Snapshot

    @property
    def state(self) -> str:
        if self.d.settings.review and self.d.over:
            return review_rules.verdict(self.d).word
        return "answered" if is_finished(self.d) and not self.d.over else status_of(self.d).state

    def as_data(self) -> dict[str, Any]:
        """As `list --json` gives it. A key that is only for the other kind of file is null."""
        d, status = self.d, status_of(self.d)
        data = {key: getattr(status, key, None) for key in ("state", "summary", "round", "limit", "stage", "outcome")}
        data |= {key: getattr(d, key) for key in ("kind", "topic", "turn", "dropped", "unconfirmed", "started")}
        data |= {"marked": result.unusual_status(d), "finished": is_finished(d), "verdict": result.verdict(d)}
        return {"file": self.name, "modified": self.modified, **data}


def find(folder: Path | None, left_out: Callable[[str], None]) -> list[ListedFile]:
    """The latest first, by the date in the file. `left_out` is told of each that may be one and cannot be read."""
    if folder and not (folder.is_dir() and os.access(folder, os.R_OK)):
        raise InputError(f"{folder} cannot be listed. Name a folder that you can read.")
    files = []
    for path in markdown_files([folder] if folder else record_folders()):
        try:
            if d := discussion_in(path):
                files.append(ListedFile(path.name if folder else os.path.relpath(path), path.stat().st_mtime, d))
        except (InputError, OSError) as error:
            left_out(str(error))
    return sorted(files, key=lambda file: (file.d.started or "", file.modified, file.name), reverse=True)


def table(files: Sequence[ListedFile], columns: int | None) -> str:
    """A row for each file, with its result below it. Given `columns`, a topic that has no room goes below it too."""
    rows = [_HEADINGS, *map(_row, files)]
    widths = [max(width(row[place]) for row in rows) for place in range(len(_HEADINGS) - 1)]
    has_room = not columns or columns - sum(widths) - len(_GAP) * len(widths) >= _SHORTEST_TOPIC
    lines = []
    for file, (*cells, topic) in zip([None, *files], rows, strict=True):
        padded = [cell + " " * (wide - width(cell)) for cell, wide in zip(cells, widths, strict=True)]
        lines.append(_GAP.join([*padded, topic if has_room else ""]).rstrip())
        if file:
            below = [*([] if has_room else [topic]), *_remarks(file.d)]
            lines += [_GAP + visible(one_line(remark)) for remark in below]
    return "\n".join(cut(line, columns) if columns else line for line in lines)


def _row(file: ListedFile) -> tuple[str, ...]:
    d, status = file.d, status_of(file.d)
    progress = f"{d.round}/{d.limit}" if isinstance(status, Discussion) else "-" if d.over else status.stage
    turn = None if is_finished(d) else d.turn
    cells = (file.name, file.state, progress, turn or "-", (d.started or "-")[: len("YYYY-MM-DD")], d.topic)
    return tuple(visible(one_line(cell)) for cell in cells)


def _remarks(d: Discussion) -> Iterator[str]:
    status = status_of(d)
    if d.settings.review and d.over:
        yield f"Pass {d.settings.review}: {review_rules.verdict(d).reason}"
    elif status.summary and status.state == "agreed":
        yield f"Decision: {status.summary}"
    elif status.summary and status.state == "verdict" and not isinstance(status, Discussion):
        yield f"Verdict ({status.outcome}): {status.summary}" if status.outcome else f"Verdict: {status.summary}"
    if d.unconfirmed:
        yield f"Not confirmed by: {', '.join(d.unconfirmed)}"
    if d.dropped:
        yield f"Dropped: {', '.join(d.dropped)}"
    if marked := result.unusual_status(d):
        yield f"The file is marked: {marked}"
