"""`--diff`: what the user has changed since a commit, uncommitted and new files included.

The repository is only asked which files differ, and for their old contents. Both sides are masked whole before they are
compared. So a hunk in the middle of a private key shows nothing, UTF-16 reads as text, and no diff driver runs.
"""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from . import sidecar_folder
from .briefing import MAX_BYTES, Part, counted_files, few_of, shown, size_of
from .decoding import NotText, lines_of, text_of
from .gate import Gate
from .masks import Masks
from .repository import GitFailed, git, names_in, repository_of

_DEFAULT_REFS = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "HEAD")
_OBJECT_NAME = re.compile(r"[0-9a-f]{7,64}")
_LARGEST_FILE = 2 << 20
_AS_THEY_ARE = {"core.autocrlf": "false", "core.attributesFile": os.devnull}
_ABSENT, _SUBMODULE = "000000", "160000"


class Base(NamedTuple):
    """What the work tree is compared with, and how to call that for the user."""

    commit: str
    description: str


class _Change(NamedTuple):
    """One file that may differ. Names are from the top of the repository, and a new file's old mode is `_ABSENT`."""

    old_name: str
    name: str
    old_mode: str = _ABSENT
    mode: str = ""
    old_blob: str = ""


def merge_base(cwd: Path, ref: str) -> Base:
    """Where the checked-out branch left `ref`. An empty `ref` is the repository's main branch."""
    top = _top(cwd)
    try:
        if not ref and not _commit_of(top, "HEAD"):
            empty_tree = git(top, "hash-object", "-t", "tree", "--stdin").decode().strip()
            return Base(empty_tree, "the start, as there is no commit yet")
        ref = ref or next(name for name in _DEFAULT_REFS if _commit_of(top, name))
        commit = _commit_of(top, ref)
        if not commit:
            raise InputError(f"--diff {ref}: there is no such branch, tag or commit here. Name one, such as main.")
        base = git(top, "merge-base", commit, "HEAD").decode().strip()
    except GitFailed as failure:
        raise InputError(f"--diff cannot ask git: {failure}") from None
    if not base:
        raise InputError(
            f"--diff: {ref} and this branch have no commit in common. "
            "If this is a shallow clone, run `git fetch --unshallow`. Otherwise name another ref."
        )
    return Base(base, f"{ref} ({base[:7]})")


def recorded_base(cwd: Path, commit: str) -> Base:
    """A file may be someone else's, so only the name of an object gets as far as git."""
    if not _OBJECT_NAME.fullmatch(commit):
        raise InputError("The file's `diff` setting must be the name of a commit. Give --diff REF to replace it.")
    try:
        git(_top(cwd), "cat-file", "-e", f"{commit}^{{tree}}")
    except GitFailed:
        raise InputError(
            f"This discussion is about the changes since commit {commit[:7]}, which is not in this clone. "
            "Fetch it, or give --diff REF."
        ) from None
    return Base(commit, commit[:7])


def changes_since(base: Base, gate: Gate, masks: Masks, notice: Callable[[str], None]) -> tuple[Part, ...]:
    """A patch for each changed file of the whole repository that the gate lets through."""
    top = _top(gate.root)
    parts, size = [], 0
    left_out = defaultdict[str, list[str]](list)
    try:
        changes = _changes(top, base.commit)
        deleted_and_ignored = _ignored(top, [change.name for change in changes if change.mode == _ABSENT])
        allowed = []
        for change in changes:
            reason = _reason_to_keep_back(change, gate, deleted_and_ignored)
            if reason:
                left_out[reason].append(change.name)
            else:
                allowed.append(change)
        for change, old in zip(allowed, _old_contents(top, allowed), strict=True):
            patch = _patch(change, old, top, masks)
            if patch:
                parts.append(Part(top / change.name, patch))
                size += size_of(parts[-1:])
            if size > MAX_BYTES:
                raise _too_large(parts, gate.root)
    except GitFailed as failure:
        raise InputError(f"--diff cannot ask git: {failure}") from None
    for reason, names in left_out.items():
        notice(f"--diff leaves out {counted_files(len(names))}, as {reason}: {few_of(names)}.")
    return tuple(parts)


def _top(cwd: Path) -> Path:
    top = repository_of(cwd)
    if top is None:
        raise InputError(f"--diff needs a git repository, and {cwd} is in none. Pipe a patch in with --context -.")
    return top


def _commit_of(top: Path, ref: str) -> str:
    """Empty if there is none."""
    return git(top, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()


def _changes(top: Path, base: str) -> list[_Change]:
    """Unlike `git diff`, `diff-index` never rewrites the index. So it also names files that were merely touched."""
    arguments = ("diff-index", "--raw", "-z", "--no-abbrev", "--find-renames", "--ignore-submodules=dirty", base, "--")
    fields = iter(names_in(git(top, *arguments, config=_without_filters(top))))
    changes = {}
    for summary in fields:  # such as ":100644 100644 OLD NEW R90", and then one name, or two for a rename
        old_mode, mode, old_blob, _, status = summary.removeprefix(":").split()
        old_name = next(fields)
        name = next(fields) if status.startswith("R") else old_name
        changes[name] = _Change(old_name, name, old_mode, mode, old_blob)
    for name in names_in(git(top, "ls-files", "-z", "--others", "--exclude-standard")):
        if not name.endswith("/") and not _is_discussion(top / name):
            changes.setdefault(name, _Change(name, name))
    return [changes[name] for name in sorted(changes)]


def _without_filters(top: Path) -> dict[str, str]:
    """Git would run a repository's `clean` filters to compare a file with the index."""
    keys = names_in(git(top, "config", "-z", "--name-only", "--get-regexp", r"^filter\."))
    drivers = {key.rpartition(".")[0] for key in keys}
    turned_off = {"clean": "", "process": "", "required": "false"}
    return {f"{driver}.{key}": value for driver in drivers for key, value in turned_off.items()}


def _is_discussion(path: Path) -> bool:
    """The record of an earlier review is no part of the work under review."""
    return sidecar_folder.path_for(path).is_dir()


def _ignored(top: Path, names: list[str]) -> set[str]:
    """A dump that was committed by mistake, and is now removed and ignored, would be shown whole as a deletion."""
    given = os.fsencode("".join(f"./{name}\0" for name in names))
    found = names_in(git(top, "check-ignore", "--no-index", "-z", "--stdin", given=given)) if names else []
    return {name.removeprefix("./") for name in found}


def _reason_to_keep_back(change: _Change, gate: Gate, deleted_and_ignored: set[str]) -> str | None:
    path = gate.top / change.name
    if gate.hides(path) or gate.hides(gate.top / change.old_name):
        return "secret or excluded"
    if change.name in deleted_and_ignored and not gate.includes(path):
        return "ignored by git"
    if Path(os.path.realpath(path.parent)) != path.parent:
        return "behind a link"
    return None


def _old_contents(top: Path, changes: list[_Change]) -> Iterator[bytes | None]:
    """One for each change: empty for a new file, and None for one that is too large to compare."""
    blobs = [change.old_blob for change in changes if change.old_mode not in (_ABSENT, _SUBMODULE)]
    sizes = git(top, "cat-file", "--batch-check=%(objectsize)", given=_lines(blobs)).decode().splitlines()
    if not all(size.isdecimal() for size in sizes):
        raise GitFailed("this partial clone lacks the old files. Run `git diff` once, which fetches them.")
    size_of_blob = dict(zip(blobs, map(int, sizes), strict=True))
    small = [blob for blob in blobs if size_of_blob[blob] <= _LARGEST_FILE]
    contents, position = git(top, "cat-file", "--batch=", given=_lines(small)), 0
    for change in changes:
        size = size_of_blob.get(change.old_blob)
        if size is None:
            yield b""
        elif size > _LARGEST_FILE:
            yield None
        else:  # an empty line, the blob, and a line feed
            yield contents[position + 1 : position + 1 + size]
            position += size + 2


def _lines(names: list[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _new_content(path: Path) -> bytes | None:
    """As git would store it: a link is its target's name. None if it is too large to compare."""
    try:
        if path.is_symlink():
            return os.fsencode(os.readlink(path))
        if not path.is_file():
            return b""
        return path.read_bytes() if path.stat().st_size <= _LARGEST_FILE else None
    except OSError as error:
        raise InputError(f"--diff cannot read {path}: {error.strerror}. Leave it out with --exclude.") from None


def _patch(change: _Change, old: bytes | None, top: Path, masks: Masks) -> str:
    """Empty if the file was only touched."""
    path = top / change.name
    is_new, is_deleted = change.old_mode == _ABSENT, not os.path.lexists(path)
    new = _new_content(path)
    remarks = []
    if _SUBMODULE in (change.old_mode, change.mode):
        remarks.append("This submodule has changed.")
    elif old is None or new is None:
        remarks.append(f"Not compared, as it is larger than {_LARGEST_FILE >> 20} MiB.")
    elif old != new:
        remarks += _hunks(old, new, masks)
    if not (is_new or is_deleted) and change.mode not in (change.old_mode, _ABSENT):
        remarks.insert(0, f"Its mode has changed from {change.old_mode} to {change.mode}.")
    if not (remarks or is_new or is_deleted or change.name != change.old_name):
        return ""
    before = "/dev/null" if is_new else shown(top / change.old_name, top)
    after = "/dev/null" if is_deleted else shown(path, top)
    return "\n".join([f"--- {before}", f"+++ {after}", *remarks])


def _hunks(old: bytes, new: bytes, masks: Masks) -> list[str]:
    try:
        old_text, new_text = text_of(old), text_of(new)
    except NotText as error:
        return [f"Not shown, as it is {error}."]
    if old_text == new_text:  # git checks files out with other line ends on Windows
        return []
    return _compared(masks.apply(old_text), masks.apply(new_text)) or ["Only a masked value has changed."]


def _compared(old: str, new: str) -> list[str]:
    """By git, away from any repository. Python's difflib takes minutes for a large lock file."""
    options = ("--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--text", "--unified=3")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "old").write_bytes(old.encode())
        (folder / "new").write_bytes(new.encode())
        patch = git(folder, f"--git-dir={folder / 'none'}", "diff", *options, "old", "new", config=_AS_THEY_ARE)
    return list(dropwhile(lambda line: not line.startswith("@@"), lines_of(patch.decode(errors="replace"))))


def _too_large(parts: list[Part], cwd: Path) -> InputError:
    largest = sorted(parts, key=lambda part: len(part.text), reverse=True)[:3]
    names = ", ".join(f"{shown(path, cwd)} ({len(text) >> 10:,} KiB)" for path, text in largest if path)
    return InputError(
        f"The --diff is limited to {MAX_BYTES >> 20} MiB. Among its largest files are {names}. "
        "Leave some out with --exclude, or name a later commit: --diff REF."
    )
