"""Turns the paths that a user has denied to a maker's own tools into patterns for our gate."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

EVERYTHING = "*"


def patterns_within(glob: Path, root: Path) -> Iterator[str]:
    """What an absolute glob covers below `root`, as in a .gitignore there.

    With the root /srv/app, `/srv/*/logs` gives `/logs`, `/etc` gives nothing, and `/srv` gives `EVERYTHING`.
    """
    for rest in _remainders(glob.parts, root.parts):
        yield "/" + "/".join(rest) if rest else EVERYTHING


def _remainders(glob: tuple[str, ...], root: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """What is left of the glob after each way in which its start can match the root."""
    if not glob or not root:
        yield glob
    elif glob[0] == "**":
        yield from _remainders(glob[1:], root)
        yield from _remainders(glob, root[1:])
    elif fnmatchcase(root[0].lower(), glob[0].lower()):
        yield from _remainders(glob[1:], root[1:])
