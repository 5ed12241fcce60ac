"""Lists the files below a folder: all of them, or those that git does not ignore.

Git itself is asked wherever it can be. Where it cannot, as in an unpacked archive or in a repository of another user,
the .gitignore files are read here, so that what they name is still kept back.

Names are relative to the folder, with forward slashes, and shallow ones come first. Links are listed and not followed.
"""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .decoding import NotText, lines_of, text_of
from .repository import GitFailed, git, is_repository, names_in, repository_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Enters = Callable[[str], bool]
"""Whether a subfolder is worth walking. It only saves time: git may list that folder's files anyway."""

_UNIGNORED = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def every_file(folder: Path, enters: Enters) -> Iterator[str]:
    waiting = deque([""])
    while waiting:
        files, subfolders = _entries(folder, waiting.popleft())
        yield from files
        waiting.extend(f"{name}/" for name in subfolders if enters(name))


def unignored_files(folder: Path, top: Path, enters: Enters) -> Iterator[str]:
    """Outside any repository, the .gitignore files from `top` down count."""
    if _is_in_ignored_clone(folder, top):
        return
    waiting = deque([""])
    rules = _IgnoreFiles(repository_of(folder) or top)
    while waiting:
        prefix = waiting.popleft()
        listed = _ask_git(folder / prefix, may_be_inside=not prefix)
        if listed is None:
            files, subfolders = _entries(folder, prefix)
            yield from rules.unignored(folder, files)
            waiting.extend(rules.unignored(folder, [f"{name}/" for name in subfolders if enters(name)]))
        else:
            yield from (prefix + name for name in listed.files)
            waiting.extend(f"{prefix}{name}/" for name in listed.repositories if enters(prefix + name))


def is_ignored(path: Path, top: Path) -> bool:
    """For a path with no link in it. A file that git tracks is never ignored, and nor is one that does not exist."""
    if not os.path.lexists(path):
        return False
    if _is_in_ignored_clone(path.parent, top):
        return True
    repository = repository_of(path.parent)
    is_folder = path.is_dir()
    if repository:
        name = path.relative_to(repository).as_posix()
        try:
            if is_folder:
                return bool(git(repository, "check-ignore", "-z", "--stdin", given=os.fsencode(f"./{name}\0")))
            return not git(repository, *_UNIGNORED, "--", f":(literal){name}")
        except GitFailed:
            pass
    name = f"{path.name}/" if is_folder else path.name
    return not _IgnoreFiles(repository or top).unignored(path.parent, [name])


def _is_in_ignored_clone(folder: Path, top: Path) -> bool:
    """A clone knows nothing of the project around it, which may ignore it whole."""
    clone = repository_of(folder)
    return clone is not None and top in clone.parents and is_ignored(clone, top)


def _entries(folder: Path, prefix: str) -> tuple[list[str], list[str]]:
    """The files and the subfolders of one folder, each with `prefix` before its name."""
    files: list[str] = []
    subfolders: list[str] = []
    try:
        with os.scandir(folder / prefix) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    files.append(prefix + entry.name)
                elif entry.name != ".git":
                    subfolders.append(prefix + entry.name)
    except OSError:  # not ours to read, or gone meanwhile
        pass
    return sorted(files), sorted(subfolders)


class _Listed(NamedTuple):
    """What git lists. It does not look into submodules and other clones."""

    files: list[str]
    repositories: list[str]


def _ask_git(folder: Path, *, may_be_inside: bool) -> _Listed | None:
    has_repository = repository_of(folder) if may_be_inside else is_repository(folder)
    if not has_repository:
        return None
    try:
        names = names_in(git(folder, *_UNIGNORED))
        submodules = _submodules(folder)
    except GitFailed:
        return None
    clones = [name.rstrip("/") for name in names if name.endswith("/")]
    # A file with a merge conflict is listed once for each side.
    files = [name for name in dict.fromkeys(names) if not name.endswith("/")]
    files.sort(key=lambda name: name.count("/"))
    return _Listed(files, [name for name in (*clones, *submodules) if is_repository(folder / name)])


def _submodules(folder: Path) -> list[str]:
    staged = git(folder, "ls-files", "-z", "--stage")
    mode = "160000 "
    if mode.encode() not in staged:
        return []
    return [entry.partition("\t")[2] for entry in names_in(staged) if entry.startswith(mode) and "\t./" not in entry]


class _IgnoreFiles:
    """The .gitignore files in `top` and below it."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._above: dict[Path, list[tuple[Path, GitIgnoreSpec]]] = {}

    def unignored(self, folder: Path, names: list[str]) -> list[str]:
        """Of `names`, which are siblings somewhere below `folder`. A folder's name ends with a slash."""
        if not names:
            return []
        parent = (folder / names[0]).parent
        if not self._rules_for(parent):
            return names
        folders_above = [each for each in (parent, *parent.parents) if self._top in each.parents]
        if any(self._ignores(each, is_folder=True) for each in folders_above):
            return []  # as in git, no rule brings back a file from an ignored folder
        return [name for name in names if not self._ignores(folder / name, is_folder=name.endswith("/"))]

    def _ignores(self, path: Path, *, is_folder: bool) -> bool:
        for folder, rules in self._rules_for(path.parent):
            ignores = rules.check_file(path.relative_to(folder).as_posix() + ("/" if is_folder else "")).include
            if ignores is not None:
                return ignores
        return False

    def _rules_for(self, folder: Path) -> "list[tuple[Path, GitIgnoreSpec]]":
        """The nearest come first, because they have the last word."""
        if folder not in self._above:
            is_below_top = folder != self._top and folder.is_relative_to(self._top)
            inherited = self._rules_for(folder.parent) if is_below_top else []
            own = (_read_rules(folder / name) for name in (".gitignore", ".git/info/exclude"))
            self._above[folder] = [*((folder, rules) for rules in own if rules), *inherited]
        return self._above[folder]


def _read_rules(path: Path) -> "GitIgnoreSpec | None":
    if not os.path.isfile(path):
        return None
    from pathspec import GitIgnoreSpec

    try:
        lines = lines_of(text_of(path.read_bytes()))
    except (OSError, NotText):
        return None
    return GitIgnoreSpec.from_lines(filter(_is_rule, lines))


def _is_rule(line: str) -> bool:
    """Git passes over a line that makes no sense, where the library would refuse the whole file."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
