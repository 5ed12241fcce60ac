"""The files that are put before every seat: `--context`, and the project's instructions for agents."""

import glob
import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..discussion import quoting
from ..errors import InputError
from .decoding import read_text
from .gate import is_hidden, matches
from .masks import Masks

INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
MAX_BYTES = 1 << 20
_TOO_LARGE = f"The --context files and AGENTS.md are limited to {MAX_BYTES >> 20} MiB together. Name fewer files."


@dataclass(frozen=True)
class Briefing:
    context: str
    instructions: str
    files: frozenset[Path]
    """Those in `context`."""

    @property
    def text(self) -> str:
        return quoting.joined(
            self.instructions and f"The project's conventions, for your information:\n{self.instructions}",
            self.context and f"Files that the user gives as evidence:\n{self.context}",
        )


def portable(pattern: str, cwd: Path) -> str:
    """How a pattern is recorded: from the working directory, so that it means the same in another clone."""
    path = Path(os.path.abspath(cwd / os.path.expanduser(pattern)))
    return path.relative_to(cwd).as_posix() if path.is_relative_to(cwd) else pattern


def exclusion(pattern: str, cwd: Path) -> str:
    """An `--exclude` as `privacy.matches` takes it, however the user spelled the way to a file of the project."""
    if not (os.path.isabs(pattern) or pattern.startswith("~") or ".." in Path(pattern).parts):
        return pattern
    path = Path(os.path.realpath(cwd / os.path.expanduser(pattern)))
    return "/" + (path.relative_to(cwd).as_posix() if path != cwd else "*") if path.is_relative_to(cwd) else pattern


def _is_hidden_outside(path: Path, cwd: Path, hidden: Sequence[str]) -> bool:
    rules = [*hidden, *(Path(os.path.realpath(cwd / os.path.expanduser(rule))).as_posix() for rule in hidden)]
    spellings = [Path(spelling.as_posix().lstrip("/")) for spelling in (path, path.resolve())]
    return any(matches(spelling, rule) for rule in rules for spelling in spellings)


def gather(
    patterns: Sequence[str], cwd: Path, hidden: Sequence[str], *, typed: bool, notice: Callable[[str], None]
) -> Briefing:
    """Only patterns that the user `typed`, and not those that a file recorded, may lead out of `cwd`."""
    files: dict[Path, str] = {}
    room = MAX_BYTES
    for pattern in patterns:
        outside = not Path(os.path.abspath(cwd / os.path.expanduser(pattern))).is_relative_to(cwd)
        if outside and not typed:
            raise InputError(
                f"The file names {pattern}, outside the working directory. Give --context again to use it."
            )
        named = (cwd / os.path.expanduser(pattern)).is_file()
        found, withheld = 0, 0
        for path in _expand(pattern, cwd):
            if (_is_hidden_outside if outside else is_hidden)(path, cwd, hidden):
                withheld += 1
                continue
            found += 1
            if path not in files and (named or not _is_binary(path)):
                files[path] = _read(path, room)
                room -= path.stat().st_size
        if withheld and not found:
            raise InputError(
                f"--context {pattern} is kept from seats: it is a secret, excluded, or a link out of the project."
            )
        if withheld:
            notice(f"{withheld} of the files in --context {pattern} are kept from seats, as secret or excluded.")
        if not found:
            raise InputError(
                f"--context {pattern} matches no file in {cwd}. Correct it, or give other --context files."
            )
    instructions: dict[Path, str] = {}
    for path in (cwd / name for name in INSTRUCTIONS):
        wanted = path.is_file() and path not in files and not is_hidden(path, cwd, hidden)
        if wanted and (text := _read(path, room)) not in instructions.values():  # one is often a link to the other
            instructions[path] = text
    return Briefing(_quote(files, cwd), _quote(instructions, cwd), frozenset(files))


def _expand(pattern: str, cwd: Path) -> Iterator[Path]:
    path = cwd / os.path.expanduser(pattern)
    matched = [str(path)] if path.exists() else glob.glob(os.path.expanduser(pattern), root_dir=cwd, recursive=True)
    for match in sorted(matched):
        path = Path(os.path.abspath(cwd / match))
        inside = (
            sorted(glob.glob("**", root_dir=path, recursive=True)) if path.is_dir() and "*" not in pattern else [""]
        )
        yield from (file for name in inside if (file := path / name).is_file())


def _is_binary(path: Path) -> bool:
    """For what a glob sweeps up beside the text: images, compiled files."""
    try:
        with path.open("rb") as file:
            start = file.read(4096)
    except OSError:
        return False  # reading it will say why
    return (b"\0" in start and json.detect_encoding(start) in ("utf-8", "utf-8-sig")) or b"\0\0\0\0" in start


def _read(path: Path, room: int) -> str:
    try:
        with path.open("rb") as file:
            return read_text(file, str(path), room, _TOO_LARGE)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _quote(files: dict[Path, str], cwd: Path) -> str:
    """With line numbers, so that a seat without tools can cite too."""
    parts = []
    for path, text in files.items():
        lines = "\n".join(f"{number}| {line}" for number, line in enumerate(text.rstrip().split("\n"), 1))
        parts.append(quoting.tagged("file", lines, f" path={json.dumps(portable(str(path), cwd), ensure_ascii=False)}"))
    return Masks.of(cwd).apply("\n".join(parts)) if parts else ""
