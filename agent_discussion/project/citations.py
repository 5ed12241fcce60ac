"""Looks up each `path:line` of a draft in the working directory."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ..format.stance import read_stance, split_last_line
from .gate import is_hidden

NOT_FOUND = " [not found]"
_CITATION = re.compile(
    r"(?<![\w./\\:@~-])(?P<path>[\w./\\@~-]{1,300}+):L?(?P<first>[0-9]{1,7}+)(?:[-–]L?(?P<last>[0-9]{1,7}+))?+"
    r"(?::[0-9]++)?+(?![A-Za-z0-9_/]|\.[0-9])`?+"
)
_SUFFIX = re.compile(r"\.[A-Za-z]\w{0,9}\Z|(?:Make|Docker|Just|Gem|Rake|Proc)file\Z")
# `db.prod:5432` is an address. With no folder before it, a file's name ends as these do, or as the project's do.
_USUAL = re.compile(
    r"\.(?:[ch]|cc|cpp|cs|css|go|html|java|[jt]sx?|json|kt|md|php|py|rb|rs|sh|sql|swift|toml|txt|ya?ml)"
)
_PATH_CHARACTER = re.compile(r"[A-Za-z0-9_./-]")
_NOT_THE_PROJECT = {".git", ".venv", "venv", "node_modules", "__pycache__", ".tox", "target"}
_MOST_FILES = 200_000


def may_be_in(text: str) -> bool:
    return re.search(r":L?\d", text) is not None


class Citations:
    def __init__(self, cwd: Path, hidden: Sequence[str], given: frozenset[Path]) -> None:
        """`given` are the `--context` files, which may lie outside `cwd`."""
        self._cwd, self._hidden, self._given = cwd, hidden, given

    def missing(self, text: str) -> list[str]:
        cited = {match[0].rstrip("`"): match for match in _CITATION.finditer(text)}
        return [spelling for spelling, match in cited.items() if self._is_missing(match)]

    def _is_missing(self, match: re.Match[str]) -> bool:
        name, first = match["path"].replace("\\", "/"), int(match["first"])
        line = max(first, int(match["last"] or 0)) if first else 0
        if not (suffix := _SUFFIX.search(name)):
            return False
        if os.path.isfile(path := os.path.abspath(self._cwd / name)):
            return not self._has_line(Path(path), line)
        alike = self._by_suffix.get(suffix[0], [])
        if not (alike or "/" in name or _USUAL.fullmatch(suffix[0])):
            return False
        # A path may hold spaces or brackets, and models often leave out its first folders.
        before = match.string[max(0, match.start() - 300) : match.end("path")].replace("\\", "/")
        return not any(_ends_with_part_of(before, path) and self._has_line(path, line) for path in alike)

    def _has_line(self, path: Path, line: int) -> bool:
        if (
            line < 1
            or not os.path.isfile(path)
            or (path not in self._given and is_hidden(path, self._cwd, self._hidden))
        ):
            return False
        try:
            with path.open("rb") as file:
                ends, last = 0, b"\n"
                while ends < line and (piece := file.read(1 << 16)):
                    ends, last = ends + piece.count(b"\n"), piece[-1:]
                return ends + (last != b"\n") >= line
        except OSError:
            return False

    @cached_property
    def _by_suffix(self) -> dict[str, list[Path]]:
        paths = list(self._given)
        for folder, folders, files in os.walk(self._cwd):
            folders[:] = [name for name in folders if name not in _NOT_THE_PROJECT and len(paths) < _MOST_FILES]
            paths += [Path(folder, name) for name in files]
        found = defaultdict[str, list[Path]](list)
        for path in paths:
            if suffix := _SUFFIX.search(path.name):
                found[suffix[0]].append(path)
        return found


def _ends_with_part_of(text: str, path: Path) -> bool:
    if not text.endswith(path.name):
        return False
    tails = ("/".join(path.parts[start:]) for start in range(1, len(path.parts)))
    return any(text.endswith(tail) and not _PATH_CHARACTER.match(text[-len(tail) - 1 : -len(tail)]) for tail in tails)


def marked(text: str, missing: Sequence[str]) -> str:
    """`text` with each missing citation flagged. A stance keeps its exact words, so its flags go above it."""
    body, last = split_last_line(text)
    if not read_stance(last):
        body, last = text, ""
    above = [cited + NOT_FOUND for cited in missing if cited in last and cited not in body]
    body = _CITATION.sub(lambda match: match[0] + NOT_FOUND * (match[0].rstrip("`") in missing), body)
    return "\n\n".join(filter(None, [body.rstrip(), " ".join(above), last]))
