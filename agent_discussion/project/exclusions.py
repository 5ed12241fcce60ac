"""Reads `--exclude`, `--include` and the saved exclusions, and checks that each names something."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from ..errors import InputError
from ..options import Options
from . import listing
from .gate import Gate
from .patterns import Matcher, Pattern, as_in_gitignore
from .repository import GitFailed, git, names_in, repository_of

_SEARCH_SECONDS = 1.0


def parsed(flag: str, texts: Sequence[str], origin: Path) -> list[Pattern]:
    for text in texts:
        if text.startswith("!") and not os.path.lexists(origin / text):
            raise InputError(f"{flag} {text}: a pattern cannot undo another with `!`. Give narrower patterns.")
    return [pattern for text in texts for pattern in as_in_gitignore(text, origin)]


def decrypted_files(cwd: Path) -> list[Pattern]:
    """What git stores encrypted is a secret, although a filter such as git-crypt's keeps it readable on the disk."""
    top = repository_of(cwd)
    if top is None:
        return []
    try:
        keys = names_in(git(top, "config", "-z", "--name-only", "--get-regexp", r"^filter\..*crypt.*\.clean$"))
        filtered = [f":(attr:filter={key.removeprefix('filter.').removesuffix('.clean')})" for key in keys]
        listed = git(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *filtered) if keys else b""
    except GitFailed:  # without git, no filter has run either
        return []
    return [Pattern(top / name, "") for name in names_in(listed)]


def check(options: Options, gate: Gate, further_files: Iterable[Path], notice: Callable[[str], object]) -> None:
    """A mistyped --exclude would send the files, so it stops the run. `further_files` need not be in the project."""
    patterns = {("--exclude", text): as_in_gitignore(text, gate.root) for text in options.exclude}
    patterns |= {("--include", text): as_in_gitignore(text, gate.root) for text in options.include}
    patterns |= {("The saved exclusion", text): as_in_gitignore(text, gate.top) for text in options.saved_exclude}
    for source, text in _matching_nothing(patterns, gate.top, further_files):
        if source == "--exclude" and not set(text) & set("*?[{"):
            raise InputError(
                f"--exclude {text} names nothing, so nothing would be kept from seats. Give the path from "
                f"{gate.root}, with one --exclude for each."
            )
        notice(f"{source} {text} matches no file. Check its spelling.")
    if gate.root != gate.top and gate.ignores(gate.root):
        notice("Git ignores the working directory, so seats cannot read its files. --include . lets them.")


def _matching_nothing(
    patterns: Mapping[tuple[str, str], list[Pattern]], top: Path, further_files: Iterable[Path]
) -> list[tuple[str, str]]:
    # A pattern that is a path with no glob has been found on the disk.
    unmatched = {
        key: Matcher(meanings, top)
        for key, meanings in patterns.items()
        if not any(path and not glob for path, glob in meanings)
    }
    outside = [path for key in unmatched for path, _ in patterns[key] if path and not path.is_relative_to(top)]
    further = [path.as_posix() for path in further_files]
    outside += {Path(path).parent for path in further if not Path(path).is_relative_to(top)}
    paths = chain(further, _files_below(top, outside))
    while unmatched and (path := next(paths, None)):
        unmatched = {key: matcher for key, matcher in unmatched.items() if not matcher.match(path)}
    return list(unmatched)


def _files_below(top: Path, outside: Iterable[Path]) -> Iterator[str]:
    """All that seats could read, and then others for a moment, since nobody should wait for a walk of their disk."""
    for name in listing.unignored_files(top, top, lambda _: True):
        yield (top / name).as_posix()
    deadline = time.monotonic() + _SEARCH_SECONDS
    for folder in (*outside, top):
        for name in listing.every_file(folder, lambda _: time.monotonic() < deadline):
            yield (folder / name).as_posix()
