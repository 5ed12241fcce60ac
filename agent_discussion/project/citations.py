"""Looks up each `path:line` that a seat cites, and marks those that the project does not have."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from ..discussion.result import NOT_FOUND
from ..format.stance import read_stance, split_last_line
from .committed import BaseFiles
from .decoding import NotText, lines_of, text_of
from .gate import Gate
from .patterns import is_on_other_host
from .repository import GitFailed

# src/app.py:3, app.py:3-9, app.py:3,400, app.py:3:14, app.py#L3-L9 and C:\work\app.py:2
_CITATION = re.compile(
    r"""
    (?<![\w./\\:@~%=-])                        # not the middle of a word or a URL
    (?P<path> (?:[A-Za-z]:(?=[\\/]))? [\w./\\@~-]{1,300}+ )
    (?: :L? | \#L )
    (?P<lines> [0-9]{1,7}+ (?: [-–,] L? [0-9]{1,7}+ ){0,20}+ )
    (?: [:C][0-9]++ )?+                        # a column
    (?! [A-Za-z0-9_/] | \.[0-9] )              # not a version or an address
    `?+
    """,
    re.VERBOSE,
)
_MAY_CITE = re.compile(r"(?::L?|#L)[0-9]")
_FILE_TYPE = re.compile(r"(?<=[^/])\.[A-Za-z]\w{0,9}\Z|(?:Make|Docker|Just|Gem|Rake|Proc|Jenkins)file\Z")
# `db.prod:5432` is an address. With no folder before it, a file's name ends as these do, or as the project's do.
_USUAL_TYPES = re.compile(
    r"""
    \.(?: c|h|cc|cpp|hpp|cs|go|rs|zig|java|kt|kts|scala|swift|dart|clj|hs|ml|ex|exs|erl|jl|lua|php|py|pyi|rb
        | js|jsx|mjs|cjs|ts|tsx|vue|svelte|html|css|scss|sh|bash|ps1|bat|sql|proto|graphql|prisma|ipynb
        | tf|hcl|nix|gradle|cmake|json|toml|yaml|yml|xml|ini|cfg|conf|lock|csv|md|mdx|rst|txt )
    | \w+file
    """,
    re.VERBOSE,
)
# Node.js:20 is a product and its version.
_PRODUCT = re.compile(r"[A-Z]\w*\.js")
_BEST_KNOWN_PRODUCTS = ("node.js", "next.js", "nuxt.js", "vue.js", "react.js", "express.js")
_PATH_CHARACTER = re.compile(r"[A-Za-z0-9_./-]")
_NOT_THE_PROJECT = (".venv", "venv", "node_modules", "__pycache__", ".tox", "target")
_MOST_FILES = 200_000


def may_be_in(text: str) -> bool:
    """A quick test, which spares most messages the look-up."""
    return _MAY_CITE.search(text) is not None


class Citations:
    """The files that a seat can have seen: those that the gate allows, and those that it was `given` in its prompt."""

    def __init__(self, gate: Gate, given: frozenset[Path]) -> None:
        self._gate, self._given = gate, given

    def missing(self, text: str) -> list[str]:
        """As they are spelled in `text`."""
        cited = {_spelling(match): match for match in _CITATION.finditer(text)}
        return [spelling for spelling, match in cited.items() if self._is_missing(match)]

    def _is_missing(self, citation: re.Match[str]) -> bool:
        name = citation["path"].replace("\\", "/")
        lines = [int(number) for number in re.findall("[0-9]+", citation["lines"])]
        file_type = _FILE_TYPE.search(name)
        if not file_type:
            return False
        path = Path(os.path.abspath(self._gate.root / os.path.expanduser(name)))
        if not is_on_other_host(name, self._gate.root) and self._has_lines(path, lines):
            return False

        # A path may hold spaces or brackets, and models often leave out its first folders.
        text_so_far = citation.string[max(0, citation.start() - 300) : citation.end("path")].replace("\\", "/")
        of_same_type = self._by_type.get(file_type[0], [])
        meant = [path for path in of_same_type if _ends_with_part_of(text_so_far, path)]
        if meant:
            return not any(self._has_lines(Path(path), lines) for path in meant)
        if "/" in name:
            return True
        if _is_product(name, of_same_type):
            return False
        return bool(of_same_type or _USUAL_TYPES.fullmatch(file_type[0]))

    def _has_lines(self, path: Path, lines: list[int]) -> bool:
        return lines[0] > 0 and (self._has_line_now(path, max(lines)) or self._had_line(path, max(lines)))

    def _has_line_now(self, path: Path, line: int) -> bool:
        try:
            return os.path.isfile(path) and (path in self._given or self._gate.allows(path)) and _has_line(path, line)
        except OSError:
            return False

    def _had_line(self, path: Path, line: int) -> bool:
        """At the base of the diff, which shows deleted lines and files under their old numbers."""
        if not (self._gate.base and path.is_relative_to(self._gate.top)):
            return False
        try:
            data = BaseFiles(self._gate, self._gate.base).read(path.relative_to(self._gate.top).as_posix())
            return len(lines_of(text_of(data or b""))) >= line
        except (GitFailed, NotText):
            return False

    @cached_property
    def _by_type(self) -> dict[str, list[str]]:
        root = self._gate.root
        names = self._gate.candidates(root, lambda folder: folder.rpartition("/")[2] not in _NOT_THE_PROJECT)
        prefix = root.as_posix()
        paths = [
            *(path.as_posix() for path in self._given),
            *(f"{prefix}/{name}" for name in islice(names, _MOST_FILES)),
        ]
        found = defaultdict[str, list[str]](list)
        for path in paths:
            name = path.rpartition("/")[2]
            file_type = _FILE_TYPE.search(name)
            if file_type and not name.startswith(".env"):  # .env.prod does not make a file of db.prod:5432
                found[file_type[0]].append(path)
        return found


def _spelling(citation: re.Match[str]) -> str:
    return citation[0].rstrip("`")


def _is_product(name: str, scripts: list[str]) -> bool:
    """For a name that no file has. In a project with files such as App.js, only the best-known ones are products."""
    if name.lower() in _BEST_KNOWN_PRODUCTS:
        return True
    is_our_habit = any(_PRODUCT.fullmatch(path.rpartition("/")[2]) for path in scripts)
    return _PRODUCT.fullmatch(name) is not None and not is_our_habit


def _has_line(path: Path, line: int) -> bool:
    line_ends, last_byte = 0, b"\n"
    with path.open("rb") as file:
        for piece in iter(lambda: file.read(1 << 16), b""):
            line_ends += piece.count(b"\n")
            last_byte = piece.rstrip(b"\0")[-1:]  # in UTF-16 a zero follows the line feed
            if line_ends >= line:
                return True
    return last_byte != b"\n" and line_ends + 1 >= line


def _ends_with_part_of(text: str, path: str) -> bool:
    """Whether `text` ends with the file's name, and with no folders before that but the file's own."""
    parts = path.split("/")
    if not text.endswith(parts[-1]):
        return False
    for first in range(len(parts)):
        tail = "/".join(parts[first:])
        if text.endswith(tail) and not _PATH_CHARACTER.match(text.removesuffix(tail)[-1:]):
            return True
    return False


def marked(text: str, missing: Sequence[str]) -> str:
    """`text` with each missing citation flagged. A stance keeps its exact words, so its flags go above it."""
    body, stance = split_last_line(text)
    if not read_stance(stance):
        body, stance = text, ""

    def flagged(citation: re.Match[str]) -> str:
        return citation[0] + NOT_FOUND if _spelling(citation) in missing else citation[0]

    only_in_stance = [cited + NOT_FOUND for cited in missing if cited in stance and cited not in body]
    paragraphs = [_CITATION.sub(flagged, body).rstrip(), " ".join(only_in_stance), stance]
    return "\n\n".join(filter(None, paragraphs))
