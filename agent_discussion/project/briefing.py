"""What stands in every seat's prompt: the project's instructions for agents, `--context` files and the `--diff`."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ..discussion import quoting
from .decoding import lines_of

if TYPE_CHECKING:
    from .diff import Diff
    from .gate import Gate
    from .subject import Subject

MAX_BYTES = 1 << 20
"""For all of it together."""
_MOST_LEFT_OUT_NAMED = 200
_FEW = 5
_Item = TypeVar("_Item")


class Part(NamedTuple):
    """One file's masked text, or its changes. Piped input has no path."""

    path: Path | None
    text: str


@dataclass(frozen=True)
class Briefing:
    """The subject as a seat reads it."""

    context: str
    """The `--context` files and the `--diff`."""
    instructions: str
    files: frozenset[Path]
    """Those in `context`."""
    size: int
    """Of all the texts together, in bytes."""

    @classmethod
    def of(cls, subject: "Subject", gate: "Gate") -> "Briefing":
        """Without what the gate hides, since another terminal may have excluded more."""

        def allowed(parts: Iterable[Part]) -> list[Part]:
            distinct = dict.fromkeys(parts)
            return [part for part in distinct if not (part.path and gate.hides(part.path, named_by_user=True))]

        files = allowed(part for parts in subject.context.values() for part in parts)
        instructions = allowed(part for part in subject.instructions if part not in files)
        blocks, changes = [_quoted(part, gate.root) for part in files], []
        if subject.diff:
            changes = [Part(gate.top / name, patch) for name, patch in subject.diff.patches.items()]
            blocks.append(_quoted_diff(subject.diff))
        if subject.since_last_pass:
            about = ' about="what has changed since the commit that the last pass reviewed"'
            blocks.append(quoting.tagged("since-last-pass", subject.since_last_pass, about))
        return cls(
            context="\n".join(blocks),
            instructions="\n".join(_quoted(part, gate.root) for part in instructions),
            files=frozenset(part.path for part in (*files, *changes) if part.path),
            size=size_of([*files, *instructions, *changes]),
        )

    @cached_property
    def text(self) -> str:
        return quoting.joined(
            self.instructions and f"The project's conventions, for your information:\n{self.instructions}",
            self.context and f"Files that the user gives as evidence:\n{self.context}",
        )


def _quoted_diff(diff: "Diff") -> str:
    about = ' about="the changes that the user has made, with paths from the top of the repository"'
    blocks = [quoting.tagged("diff", "\n".join(diff.patches.values()), about)]
    if diff.commit_messages:
        blocks.append(quoting.tagged("commits", diff.commit_messages, ' about="what their author says of them"'))
    if diff.left_out:
        lines = [f"{name}: {why}" for name, why in islice(diff.left_out.items(), _MOST_LEFT_OUT_NAMED)]
        about = f' about="{counted_files(len(diff.left_out))} changed and not shown, for which you cannot vouch"'
        blocks.append(quoting.tagged("left-out", "\n".join(lines), about))
    return "\n".join(blocks)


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
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def few_of(items: Sequence[_Item], name_of: Callable[[_Item], str] = str) -> str:
    """The first few, for a notice."""
    more = f" and {len(items) - _FEW:,} more" if len(items) > _FEW else ""
    return ", ".join(map(name_of, items[:_FEW])) + more


def counted_files(count: int) -> str:
    return "1 file" if count == 1 else f"{count:,} files"
