"""Builds a run's gate from `--exclude`, `--include` and the exclusions that the discussion records."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..format.settings import Settings
from . import listing
from .gate import Gate
from .patterns import Matcher, Pattern, as_in_gitignore
from .recording import Recording

_SEARCH_SECONDS = 2.0


class Exclusions:
    """Exclusions only ever add up. The discussion file itself is the first."""

    def __init__(self, recording: Recording, recorded: Settings) -> None:
        self._recording = recording
        self._spellings: list[str] = []
        self.gate = Gate(recording.cwd, excluded=(Pattern(recording.file, ""),))
        self.follow(recorded)

    def follow(self, recorded: Settings) -> None:
        new = [text for text in recorded.exclude if text not in self._spellings]
        patterns = self._recording.exclusions(new, recorded.format)
        if recorded.format < 2:
            # The file may yet become one of format 2, whose exclusions are read from fewer folders.
            anchored = [pattern for pattern in patterns if self._names_something_in_project(pattern)]
            new += self._recording.spelled_exclusions(anchored)
        self._exclude(patterns, new)

    def add(self, *, typed: Sequence[str], saved: Sequence[str]) -> None:
        patterns = _parsed("--exclude", typed, self._recording.cwd) + _parsed("exclude", saved, self._recording.top)
        self._exclude(patterns, self._recording.spelled_exclusions(patterns))

    def include(self, typed: Sequence[str]) -> None:
        self.gate = replace(self.gate, included=tuple(_parsed("--include", typed, self._recording.cwd)))

    def to_record(self) -> Settings:
        return Settings(exclude=tuple(self._spellings)) if self._spellings else Settings()

    def reports(self, excluded: Sequence[str], included: Sequence[str], given: Iterable[Path]) -> Iterator[str]:
        """What the user should know about the typed patterns. `given` are the files in the seats' prompt."""
        outside_folders = {path.parent for path in given if not path.is_relative_to(self.gate.top)}
        for flag, texts in (("--exclude", excluded), ("--include", included)):
            for text in texts:
                patterns = as_in_gitignore(text, self.gate.root)
                if not any(self._may_match(pattern, outside_folders) for pattern in patterns):
                    yield f"{flag} {text} matches no file. Check its spelling."
        if self.gate.root != self.gate.top and self.gate.ignores(self.gate.root):
            yield "Git ignores the working directory, so seats cannot read its files. --include . lets them."

    def _exclude(self, patterns: list[Pattern], spellings: list[str]) -> None:
        self._spellings = list(dict.fromkeys([*self._spellings, *spellings]))
        excluded = tuple(dict.fromkeys([*self.gate.excluded, *patterns]))
        if excluded != self.gate.excluded:
            self.gate = replace(self.gate, excluded=excluded)

    def _names_something_in_project(self, pattern: Pattern) -> bool:
        is_inside = pattern.path is not None and pattern.path.is_relative_to(self._recording.top)
        return is_inside and self._may_match(pattern, ())

    def _may_match(self, pattern: Pattern, further_folders: Iterable[Path]) -> bool:
        """False only if it is sure. Nobody should wait for a walk of their whole disk."""
        if pattern.path and not pattern.glob:
            return True
        matcher = Matcher([pattern], self.gate.top)
        deadline = time.monotonic() + _SEARCH_SECONDS
        for folder in [pattern.path] if pattern.path else [self.gate.top, *further_folders]:
            prefix = folder.as_posix().rstrip("/") + "/"
            for name in listing.every_file(folder, lambda _: True):
                if matcher.match(prefix + name) or time.monotonic() > deadline:
                    return True
        return False


def _parsed(flag: str, texts: Sequence[str], origin: Path) -> list[Pattern]:
    for text in texts:
        if text.startswith("!") and not os.path.lexists(origin / text):
            raise InputError(f"{flag} {text}: a pattern cannot undo another with `!`. Give narrower patterns.")
    return [pattern for text in texts for pattern in as_in_gitignore(text, origin)]
