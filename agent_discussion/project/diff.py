"""`--diff`: what the user has changed since a commit, uncommitted and new files included.

Git says which files differ. Both sides of each are masked whole before they are compared. So a hunk in the middle of a
private key shows nothing, UTF-16 reads as text, and no diff driver runs.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .briefing import MAX_BYTES
from .changed_files import ABSENT, KEPT_BACK, ChangedFile, changed_files, is_own_record, reasons_to_leave_out
from .committed import LARGEST_FILE, PROMISOR, BaseFiles, contents
from .comparing import hunks
from .decoding import NotText, text_of
from .diff_base import Base, find_base, head_of
from .gate import Gate
from .masks import Masks
from .repository import GitFailed, git

__all__ = ["Base", "Diff", "find_base", "read_diff"]

_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "REVIEW.md")
_MOST_COMMITS = 100
_LONGEST_MESSAGES = 8_000


@dataclass(frozen=True)
class Diff:
    """The change, as seats get it. All its text is masked, and its paths are from the top of the repository."""

    base: Base
    head: str | None
    patches: dict[str, str]
    left_out: dict[str, str]
    """Why each other changed file is not shown, in words that can follow "it is"."""
    kept_back: tuple[str, ...]
    """The files that are secret or excluded, or were so before they were renamed."""
    commit_messages: str
    instructions: dict[str, str]
    """What the project tells its reviewers, as it was at the base."""


class _Sides(NamedTuple):
    """A file's masked text before and after, and what to say if that shows no difference."""

    old: str
    new: str
    remark: str


def read_diff(base: Base, gate: Gate, masks: Masks) -> Diff:
    """The changes of the whole repository, whichever of its folders is the gate's root."""
    top = gate.top
    try:
        head, at_base = head_of(top), BaseFiles(gate, base.commit)
        changes = [change for change in changed_files(top, base.commit) if not is_own_record(change, gate)]
        reasons = reasons_to_leave_out(changes, gate, at_base.committed)
        allowed = [change for change in changes if change.name not in reasons]
        readable = {}
        for change, old, new in _contents(top, allowed):
            if gate.is_record(Path(change.name), old or new or b""):
                reasons[change.name] = "a discussion"
                continue
            try:
                readable[change] = _sides(old, new, masks)
            except NotText as error:
                reasons[change.name] = str(error)
        patches = _patches(readable)
        _check_size(patches)
        return Diff(
            base=base,
            head=head,
            patches=patches,
            left_out={_sendable(each.name): _why(each, reasons[each.name]) for each in changes if each.name in reasons},
            kept_back=tuple(name for name, reason in reasons.items() if reason == KEPT_BACK),
            commit_messages=_commit_messages(top, base, masks) if head else "",
            instructions=_instructions(changes, at_base, masks),
        )
    except GitFailed as failure:
        if PROMISOR in str(failure):
            fetch = f"git diff --shortstat {base.commit[:12]}"
            raise InputError(f"This partial clone lacks the old files. Run `{fetch}`, which fetches them.") from None
        raise InputError(f"--diff cannot ask git: {failure}") from None


def _sendable(name: str) -> str:
    """One line that can be encoded, whatever bytes the name has, and that no other name shares."""
    return name if name.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in name)


def _why(change: ChangedFile, reason: str) -> str:
    """Nobody would learn otherwise that the old name is gone."""
    return reason if change.name == change.old_name else f"{reason}, and was {_sendable(change.old_name)}"


def _contents(top: Path, changes: list[ChangedFile]) -> Iterator[tuple[ChangedFile, bytes | None, bytes | None]]:
    """Before and after. A side with no file is empty, and one that is too large is None."""
    stored = contents(top, [blob for change in changes for blob in (change.old_blob, change.blob) if blob])
    for change in changes:
        old = next(stored) if change.old_blob else b""
        if change.blob:
            yield change, old, next(stored)
        else:
            yield change, old, b"" if change.mode == ABSENT else _on_disk(os.path.join(top, change.name))


def _on_disk(path: str) -> bytes | None:
    """As git would store it: a link is its target's name."""
    try:
        if os.path.islink(path):
            return os.fsencode(os.readlink(path))
        if not os.path.isfile(path):
            return b""
        if os.path.getsize(path) > LARGEST_FILE:
            return None
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(f"--diff cannot read {path}: {error.strerror}. Leave it out with --exclude.") from None


def _sides(old: bytes | None, new: bytes | None, masks: Masks) -> _Sides:
    if old is None or new is None:
        raise NotText(f"larger than {LARGEST_FILE >> 20} MiB")
    old_text, new_text = text_of(old), text_of(new)
    if old_text == new_text:
        return _Sides("", "", "" if old == new else "Only its line ends or its encoding have changed.")
    return _Sides(masks.apply(old_text), masks.apply(new_text), "Only a masked value has changed.")


def _patches(readable: dict[ChangedFile, _Sides]) -> dict[str, str]:
    patches = {}
    pairs = [(sides.old.encode(errors="replace"), sides.new.encode(errors="replace")) for sides in readable.values()]
    for (change, sides), compared in zip(readable.items(), hunks(pairs), strict=True):
        is_new, is_deleted = change.old_mode == ABSENT, change.mode == ABSENT
        lines = [
            f"--- {'/dev/null' if is_new else _sendable(change.old_name)}",
            f"+++ {'/dev/null' if is_deleted else _sendable(change.name)}",
        ]
        if not (is_new or is_deleted) and change.mode != change.old_mode:
            mode_changed = f"Its mode has changed from {change.old_mode} to {change.mode}."
            lines.append(mode_changed if change.mode else "Git no longer tracks it.")
        lines.append(compared.decode(errors="replace").removesuffix("\n") or sides.remark)
        patches[_sendable(change.name)] = "\n".join(filter(None, lines))
    return patches


def _check_size(patches: dict[str, str]) -> None:
    sizes = {name: len(patch.encode()) for name, patch in patches.items()}
    if sum(sizes.values()) > MAX_BYTES:
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
        names = ", ".join(f"{name} ({sizes[name] >> 10:,} KiB)" for name in largest)
        raise InputError(
            f"The --diff is limited to {MAX_BYTES >> 20} MiB. Among its largest files are {names}. "
            "Leave some out with --exclude, or name a later commit: --diff REF."
        )


def _commit_messages(top: Path, base: Base, masks: Masks) -> str:
    """The newest first, so that a cut takes the oldest."""
    options = ("--no-show-signature", "--no-merges", "--encoding=UTF-8", f"--max-count={_MOST_COMMITS}", "--format=%B")
    printed = git(top, "log", *options, "HEAD", f"^{base.commit}", "--")
    messages = masks.apply(printed.decode(errors="replace")).strip()
    return messages if len(messages) <= _LONGEST_MESSAGES else f"{messages[:_LONGEST_MESSAGES]}\n[The rest is cut.]"


def _instructions(changes: list[ChangedFile], at_base: BaseFiles, masks: Masks) -> dict[str, str]:
    """Outer folders come first."""
    names = {name for change in changes for name in (change.old_name, change.name)}
    folders = {"", *(name[: slash.end()] for name in names for slash in re.finditer("/", name))}
    by_text: dict[tuple[str, str], str] = {}  # one is often a link to its neighbour, or a copy of it
    for folder in sorted(folders):
        for name in (folder + each for each in _INSTRUCTIONS):
            with contextlib.suppress(NotText):
                by_text.setdefault((folder, text_of(at_base.read(name) or b"")), name)
    return {_sendable(name): masks.apply(text) for (_, text), name in by_text.items() if text.strip()}
