"""Compares and merges texts with git, away from any repository. Python's difflib can take minutes, and cannot merge."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from ..discussion import differences
from .repository import GitFailed, git, run_git

_AS_THEY_ARE = {
    "core.attributesFile": os.devnull,
    "diff.suppressBlankEmpty": "false",
    "pack.compression": "0",
    "core.fsync": "none",
    "fastimport.unpackLimit": "0",
}
_FILE_HEADER = re.compile(rb"^diff --git .*/([0-9]+)\n(?:[^@].*\n)*", re.MULTILINE)
_MOST_CONFLICTS = 127
"""`git merge-file` exits with their number, and with more if it fails."""


class Conflict(Exception):
    """Both sides have changed the same lines, or neighbouring ones. `lines` are where, in ours."""

    def __init__(self, lines: list[int]) -> None:
        self.lines = lines


def hunks(pairs: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
    """For each pair of old and new, a patch without its header. They are compared all at once."""
    # As two commits of a scratch repository, because writing and removing thousands of files takes far longer.
    commits = _commit("old", (old for old, _ in pairs)) + _commit("new", (new for _, new in pairs))
    with tempfile.TemporaryDirectory() as name:
        scratch = partial(git, Path(name), "--git-dir=.", config=_AS_THEY_ARE)
        scratch("init", "--quiet", "--bare", "--template=")
        scratch("fast-import", "--quiet", "--depth=0", given=commits)
        patch = scratch("diff-tree", "--text", "--unified=3", "old", "new")
    _, *pieces = _FILE_HEADER.split(patch)
    by_number = dict(zip(map(int, pieces[0::2]), pieces[1::2], strict=True))
    return [by_number.get(number, b"") for number in range(len(pairs))]


def _commit(branch: str, contents: Iterable[bytes]) -> bytes:
    """In the language of `git fast-import`, with each file named after its number."""
    files = (b"M 100644 inline %d\ndata %d\n%b\n" % (number, len(data), data) for number, data in enumerate(contents))
    return f"commit refs/heads/{branch}\ncommitter <> 0 +0000\ndata 0\n".encode() + b"".join(files)


def merged(ours: str, base: str, theirs: str) -> str:
    """What both have made of `base`. The texts have line feeds, and none after the last line."""
    if base == ours:
        return theirs
    label = os.urandom(8).hex()  # a document may hold conflict markers of its own
    with tempfile.TemporaryDirectory() as name:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        for side, text in sides.items():
            Path(name, side).write_bytes(f"{text}\n".encode(errors="replace"))
        answer = run_git(["--git-dir=none", "merge-file", "--stdout", "-L", label, *sides], cwd=Path(name))
    if not 0 <= answer.exit_code <= _MOST_CONFLICTS:
        raise GitFailed(answer.complaint)
    text = answer.output.decode().removesuffix("\n")
    if not answer.succeeded:
        raise Conflict(_lines_in_conflict(ours.split("\n"), text.split("\n"), f"<<<<<<< {label}"))
    return text


def _lines_in_conflict(ours: list[str], marked: list[str], marker: str) -> list[int]:
    changes = differences.between(ours, marked)
    return [change.old.start + 1 for change in changes if marker in (marked[place] for place in change.new)]
