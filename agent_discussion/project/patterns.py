"""Patterns for files: those of .gitignore, with either slash and with braces. A path that exists means itself."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import bracex
import regex
from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from ..errors import InputError

_MOST_ALTERNATIVES = 200
_MATCH_SECONDS = 2.0


class Pattern(NamedTuple):
    """A `glob` below a `path` that exists. With no glob it is that path. With no path it holds at any depth, in the
    project or outside it: it is a name, or it starts with `**/`."""

    path: Path | None
    glob: str


def located(text: str, origin: Path) -> Pattern:
    """`text` as a shell would take it in the folder `origin`. As much of it as exists is taken literally."""
    if not os.path.lexists(origin / text):
        text = os.path.expanduser(_with_slashes(text))
    whole = Path(os.path.abspath(origin / text))
    existing = next((path for path in (whole, *whole.parents) if _exists(path)), Path(whole.anchor))
    return Pattern(existing, "/".join(whole.parts[len(existing.parts) :]))


def as_in_gitignore(text: str, origin: Path) -> list[Pattern]:
    """All that `text` can mean in the folder `origin`. `/a/b` may start at `origin`, or at the root of the disk."""
    spelled = _with_slashes(text).strip()
    name = spelled.rstrip("/")
    meanings = []
    if name and "/" not in name and name not in (".", "..", "~"):
        meanings.append(Pattern(None, name))
        if _exists(origin / text):
            meanings.append(located(text, origin))
    elif name.startswith("**/"):
        meanings.append(Pattern(None, name))
    elif spelled.startswith("/"):
        meanings += _from_origin_or_root(spelled, origin)
    else:
        meanings.append(located(text if _exists(origin / text) else spelled, origin))
    # Whoever names a link means what it leads to as well.
    targets = [Pattern(Path(os.path.realpath(path)), glob) for path, glob in meanings if path]
    return list(dict.fromkeys([*meanings, *targets]))


def _from_origin_or_root(text: str, origin: Path) -> list[Pattern]:
    from_origin, from_root = located(text.lstrip("/"), origin), located(text, origin)
    assert from_root.path is not None
    is_below_a_folder = len(from_root.path.parts) > 1 and text.strip("/").count("/") > 0
    is_above_origin = not from_root.glob and from_root.path in origin.parents
    if from_root.path != origin and (is_above_origin or not is_below_a_folder):
        return [from_origin]  # such as /tmp, copied from a .gitignore
    if from_origin.path == origin and from_root.path.is_relative_to(origin):
        return [from_root]
    return [from_origin, from_root]


def without_braces(glob: str) -> list[str]:
    """`*.{csv,txt}` gives `*.csv` and `*.txt`."""
    if "{" not in glob:
        return [glob]
    try:
        return bracex.expand(glob, keep_escapes=True, limit=_MOST_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        raise InputError(f"The braces in {glob} give more than {_MOST_ALTERNATIVES} patterns. Use a *.") from None


def is_on_other_host(text: str, origin: Path) -> bool:
    """On Windows, merely asking whether //host/share exists logs in to that host. Only the user may choose one."""
    drive = Path(text.strip()).drive
    return drive.startswith("\\\\") and drive.lower() != origin.drive.lower()


def _with_slashes(text: str) -> str:
    if "\\]" in text:  # brackets that are escaped as in .gitignore, and no Windows path
        text = text.replace("\\[", "[").replace("\\]", "]")
    return text.replace("\\", "/")


def _exists(path: Path) -> bool:
    # Windows answers for a name with a wildcard in it as for the first file that fits.
    has_wildcard = os.name == "nt" and any(character in str(path) for character in "*?")
    return not has_wildcard and os.path.lexists(path)


class Globs:
    """Tests a relative path against several globs at once. Case is ignored, as some file systems ignore it."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = list(globs)
        expressions = [expression for glob in self._globs for expression in _expressions(_folded(glob))]
        self._expression = regex.compile("|".join(expressions) or "(?!)", regex.DOTALL)

    def match(self, relative: str) -> bool:
        try:
            return self._expression.match(_folded(relative), timeout=_MATCH_SECONDS) is not None
        except TimeoutError:
            raise InputError(f"The pattern {max(self._globs, key=len)} has too many wildcards.") from None


def _expressions(glob: str) -> Iterator[str]:
    """Brackets count both as a set of letters and as themselves, because folders such as `[id]` are common."""
    for alternative in dict.fromkeys([glob, *without_braces(glob)]):
        alternative = alternative.replace("\\", "\\\\")
        for spelling in dict.fromkeys([alternative, alternative.replace("[", "\\[")]):
            expression, _ = GitIgnoreBasicPattern.pattern_to_regex("/" + spelling)
            try:
                if "[" in spelling:
                    regex.compile(str(expression))
            except regex.error:  # such as [z-a], which can only mean itself
                continue
            yield f"(?:{expression})"


def _folded(text: str) -> str:
    """macOS may store é as two characters."""
    return unicodedata.normalize("NFC", text).lower()


class Matcher:
    """Tells whether any of some patterns names a path, or a folder above it.

    Paths are absolute, with forward slashes, and are strings because a search asks about every file of a project.
    A pattern that holds at any depth does not count in `top` or the folders above it.
    """

    def __init__(self, patterns: Iterable[Pattern], top: Path) -> None:
        names, globs_anywhere = [], []
        globs_below = defaultdict[str, list[str]](list)
        self._whole_paths = set()
        for path, glob in patterns:
            if path is None and "/" in glob:
                globs_anywhere.append(glob)
            elif path is None:
                names.append(glob)
            elif glob:
                globs_below[_folded(path.as_posix()).rstrip("/") + "/"].append(glob)
            else:
                self._whole_paths.add(_folded(path.as_posix()))
        self._names = Globs(names)
        self._globs_anywhere = Globs(globs_anywhere) if globs_anywhere else None
        self._top_prefix = top.as_posix().rstrip("/") + "/"
        self._globs_below = {prefix: Globs(globs) for prefix, globs in globs_below.items()}
        self._top_and_above = {folder.as_posix() for folder in (top, *top.parents)}
        self._folders: dict[str, bool] = {"": False}

    def match(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            self._folders[folder] = self.match(folder)
        if self._folders[folder]:
            return True
        if self._matches_at_any_depth(path, name) and path not in self._top_and_above:
            return True
        folded = _folded(path)
        for prefix, globs in self._globs_below.items():
            if folded.startswith(prefix) and globs.match(folded.removeprefix(prefix)):
                return True
        return folded in self._whole_paths

    def _matches_at_any_depth(self, path: str, name: str) -> bool:
        if self._globs_anywhere and self._globs_anywhere.match(path.removeprefix(self._top_prefix).lstrip("/")):
            return True
        return self._names.match(name)
