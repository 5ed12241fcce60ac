"""Spells patterns for the discussion file, and reads them back, so that they mean the same files from any folder.

In a git repository they are recorded from its top. Elsewhere nothing marks the top, so they are recorded from the
discussion's own folder. Older files recorded them from the working directory, and do not say which that was. Wherever
there is doubt, an exclusion holds from every folder that it may have been typed in, because hiding too much does less
harm than hiding too little.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from .briefing import shown
from .patterns import Pattern, as_in_gitignore, is_on_other_host, located
from .repository import repository_of


class Recording:
    """For a run in the folder `cwd`, on the discussion `file`."""

    def __init__(self, cwd: Path, file: Path) -> None:
        self.cwd, self.file = cwd, file
        self._beside_file = file.parent
        self._repository = repository_of(cwd)
        self.top = self._repository or cwd
        is_near_file = cwd.is_relative_to(self._beside_file) or self._beside_file.is_relative_to(cwd)
        self.context_origin = self._repository or (self._beside_file if is_near_file else cwd)
        """The folder from which `--context` is recorded."""

    def spelled_context(self, typed: str, pattern: Pattern) -> str:
        assert pattern.path is not None
        if os.path.isabs(os.path.expanduser(typed)) and not pattern.path.is_relative_to(self.top):
            return typed
        return shown(pattern.path / pattern.glob, self.context_origin)

    def spelled_exclusions(self, patterns: Iterable[Pattern]) -> list[str]:
        spellings = []
        for path, glob in patterns:
            if path is None:
                spellings.append(glob)
            elif self._repository:
                spellings.append(_anchored(path / glob, self._repository))
            else:
                spellings.append(_anchored(path / glob, self._beside_file))
                if path.is_relative_to(self.cwd):  # another machine may have the project elsewhere
                    spellings.append(_anchored(path / glob, self.cwd))
        return spellings

    def exclusions(self, recorded: Iterable[str], file_format: int) -> list[Pattern]:
        """All that the recorded exclusions can mean."""
        return [
            pattern
            for text in recorded
            if not is_on_other_host(text, self.cwd)
            for origin in self._exclusion_origins(text, file_format)
            for pattern in as_in_gitignore(text, origin)
        ]

    def exclusions_from_top(self, recorded: Iterable[str], file_format: int) -> list[str]:
        """The recorded exclusions as a saved set-up spells them, for a discussion whose file may be elsewhere."""
        patterns = self.exclusions(recorded, file_format)
        return [glob if path is None else _anchored(path / glob, self.top) for path, glob in patterns]

    def _exclusion_origins(self, text: str, file_format: int) -> list[Path]:
        likely = [self.top, self._beside_file, self.cwd]
        if file_format < 2:
            above_both = [folder for folder in self.cwd.parents[:-1] if self._beside_file.is_relative_to(folder)]
            return list(dict.fromkeys([*likely, *above_both[:1]]))
        if text.startswith("../"):
            return [self._repository or self._beside_file]
        if self._repository and text.startswith("/"):
            return [self._repository]
        return list(dict.fromkeys(likely))

    def context_readings(self, text: str, *, is_older: bool) -> list[Pattern]:
        """What a recorded `--context` pattern can mean, the likeliest first."""
        if not is_older:
            origins = [self._repository] if self._repository else [self._beside_file, self.cwd]
        elif self._beside_file.is_relative_to(self.cwd):
            origins = [self.cwd, self._beside_file, self.top]
        else:
            origins = [self._beside_file, self.top, self.cwd]
        return self._readings(text, origins)

    def saved_readings(self, text: str) -> list[Pattern]:
        """A saved set-up gives its patterns from the top, and an earlier discussion as it recorded them."""
        return self._readings(text, [self.top] if self._repository else [self.top, self._beside_file])

    def _readings(self, text: str, origins: list[Path]) -> list[Pattern]:
        if is_on_other_host(text, self.cwd):
            return [Pattern(Path(text), "")]
        return [located(text, origin) for origin in dict.fromkeys(origins)]


def _anchored(path: Path, origin: Path) -> str:
    """As in .gitignore, a slash at the start keeps a name from matching at every depth."""
    way = shown(path, origin)
    if way == ".":
        return "/*"
    if way == "..":
        return "../"
    return way if way.startswith("../") or Path(way).is_absolute() else f"/{way}"
