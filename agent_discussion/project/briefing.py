"""What stands in every seat's prompt: the project's instructions for agents, `--context` files and the `--diff`."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..discussion import quoting
from .decoding import lines_of

MAX_BYTES = 1 << 20
"""For all of it together."""
DIFF = "--diff"
_FEW = 5
_Item = TypeVar("_Item")


class Part(NamedTuple):
    """One file's masked text, or its changes. Piped input has no path."""

    path: Path | None
    text: str


class Input(NamedTuple):
    """What one `--context` pattern or the `--diff` gave. `name` is the flag, with the pattern as it is recorded."""

    name: str
    parts: tuple[Part, ...]

    def fingerprint(self, top: Path) -> str:
        """The same in every clone, and from every folder of it."""
        return digest(json.dumps([(shown(path, top) if path else "", text) for path, text in self.parts]))


@dataclass(frozen=True)
class Briefing:
    """The inputs as a seat reads them."""

    context: str
    """The `--context` files and the `--diff`."""
    instructions: str
    files: frozenset[Path]
    """Those in `context`."""

    @classmethod
    def of(cls, inputs: Sequence[Input], instructions: Iterable[Part], cwd: Path) -> "Briefing":
        files = dict.fromkeys(part for each in inputs if each.name != DIFF for part in each.parts)
        changes = [part for each in inputs if each.name == DIFF for part in each.parts]
        blocks = [_quoted(part, cwd) for part in files]
        if changes:
            about = ' about="the changes that the user has made, with paths from the top of the repository"'
            blocks.append(quoting.tagged("diff", "\n".join(part.text for part in changes), about))
        further_instructions = [_quoted(part, cwd) for part in instructions if part not in files]
        paths = frozenset(part.path for part in (*files, *changes) if part.path)
        return cls("\n".join(blocks), "\n".join(further_instructions), paths)

    @cached_property
    def text(self) -> str:
        return quoting.joined(
            self.instructions and f"The project's conventions, for your information:\n{self.instructions}",
            self.context and f"Files that the user gives as evidence:\n{self.context}",
        )


def _quoted(part: Part, cwd: Path) -> str:
    """With line numbers, so that a seat without tools can cite too."""
    lines = "\n".join(f"{number}| {line}" for number, line in enumerate(lines_of(part.text.rstrip()), 1))
    name = shown(part.path, cwd) if part.path else "piped input"
    return quoting.tagged("file", lines, f" path={json.dumps(name, ensure_ascii=False)}")


def shown(path: Path, folder: Path) -> str:
    """The way from `folder` to `path`, with forward slashes, in text that can be sent whatever bytes the name has."""
    try:
        way = Path(os.path.relpath(path, folder))
    except ValueError:  # another drive
        way = path
    return way.as_posix().encode(errors="replace").decode()


def size_of(parts: Iterable[Part]) -> int:
    return sum(len(part.text.encode(errors="replace")) for part in parts)


def digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode()).hexdigest()[:12]


def few_of(items: Sequence[_Item], name_of: Callable[[_Item], str] = str) -> str:
    """The first few, for a notice."""
    more = f" and {len(items) - _FEW:,} more" if len(items) > _FEW else ""
    return ", ".join(map(name_of, items[:_FEW])) + more


def counted_files(count: int) -> str:
    return "1 file" if count == 1 else f"{count:,} files"
