"""Compares and merges texts with git, away from any repository. Python's difflib can take minutes, and cannot merge."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..discussion import differences
from .repository import GitFailed, git, run_git

_AS_THEY_ARE = {"core.autocrlf": "false", "core.attributesFile": os.devnull, "diff.suppressBlankEmpty": "false"}
_PLAIN_PATCH = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--text", "--unified=3")
_FILE_HEADER = re.compile(rb"^diff --git .*/([0-9]+)\n(?:[^@].*\n)*", re.MULTILINE)
_MOST_CONFLICTS = 127
"""`git merge-file` exits with their number, and with more if it fails."""


class Conflict(Exception):
    """Both sides have changed the same lines, or neighbouring ones. `lines` are where, in ours."""

    def __init__(self, lines: list[int]) -> None:
        self.lines = lines


def hunks(pairs: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
    """For each pair of old and new, a patch without its header. All of them take one call of git."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_numbered(folder / "old", (old for old, _ in pairs))
        _write_numbered(folder / "new", (new for _, new in pairs))
        patch = git(folder, "--git-dir=none", "diff", "--no-index", *_PLAIN_PATCH, "old", "new", config=_AS_THEY_ARE)
    _, *pieces = _FILE_HEADER.split(patch)
    by_number = dict(zip(map(int, pieces[0::2]), pieces[1::2], strict=True))
    return [by_number.get(number, b"") for number in range(len(pairs))]


def merged(ours: str, base: str, theirs: str) -> str:
    """What both have made of `base`. The texts have line feeds, and none after the last line."""
    if base == ours:
        return theirs
    label = os.urandom(8).hex()  # a document may hold conflict markers of its own
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "texts")
        _write_numbered(folder, (f"{text}\n".encode(errors="replace") for text in (ours, base, theirs)))
        answer = run_git(["--git-dir=none", "merge-file", "--stdout", "-L", label, "0", "1", "2"], cwd=folder)
    if not 0 <= answer.exit_code <= _MOST_CONFLICTS:
        raise GitFailed(answer.complaint)
    text = answer.output.decode().removesuffix("\n")
    if not answer.succeeded:
        raise Conflict(_lines_in_conflict(ours.split("\n"), text.split("\n"), f"<<<<<<< {label}"))
    return text


def _lines_in_conflict(ours: list[str], marked: list[str], marker: str) -> list[int]:
    changes = differences.between(ours, marked)
    return [change.old.start + 1 for change in changes if marker in (marked[place] for place in change.new)]


def _write_numbered(folder: Path, contents: Iterable[bytes]) -> None:
    folder.mkdir()
    for number, data in enumerate(contents):
        with open(f"{folder}/{number}", "wb") as file:
            file.write(data)
