"""Spells patterns for a discussion's file, and reads them back, so that they mean the same files from any folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..format.settings import Settings
from .briefing import shown
from .patterns import Pattern, as_in_gitignore, is_on_other_host
from .repository import repository_of


class Spelling:
    """Patterns start from the top of the git repository. Without git, they start from the file's own folder."""

    def __init__(self, cwd: Path, file: Path) -> None:
        self.file = Path(os.path.realpath(file))
        self._cwd, self._repository, self._folder = cwd, repository_of(cwd), self.file.parent
        is_near = cwd.is_relative_to(self._folder) or self._folder.is_relative_to(cwd)
        self.origin = self._repository or (self._folder if is_near else cwd)

    def of_context(self, typed: str, pattern: Pattern) -> str:
        assert pattern.path is not None
        is_inside = pattern.path.is_relative_to(self._repository or self._cwd)
        if os.path.isabs(os.path.expanduser(typed)) and not is_inside:
            return typed
        return shown(pattern.path / pattern.glob, self.origin)

    def of_exclusions(self, patterns: Iterable[Pattern]) -> list[str]:
        spellings = []
        for path, glob in patterns:
            spellings.append(glob if path is None else _anchored(path / glob, self._repository or self._folder))
            if path and not self._repository and path.is_relative_to(self._cwd):
                spellings.append(_anchored(path / glob, self._cwd))  # another machine may have the project elsewhere
        return spellings

    def exclusions_in(self, recorded: Settings) -> list[Pattern]:
        """Where the file does not tell which folder is the top, they hold from each, as hiding too much is safe."""
        if self._repository and recorded.format >= 2:
            origins = [self._repository]
        else:
            above_both = [folder for folder in self._cwd.parents[:-1] if self._folder.is_relative_to(folder)]
            origins = [self._folder, self._cwd, *([self._repository] if self._repository else above_both[:1])]
        texts = [text for text in recorded.exclude if not is_on_other_host(text, self._cwd)]
        return [pattern for text in texts for origin in origins for pattern in as_in_gitignore(text, origin)]


def _anchored(path: Path, origin: Path) -> str:
    """As in .gitignore, a slash at the start keeps a name from matching at every depth."""
    way = shown(path, origin)
    if way == ".":
        return "/*"
    if way == "..":
        return "../"
    return way if way.startswith("../") or Path(way).is_absolute() else f"/{way}"
