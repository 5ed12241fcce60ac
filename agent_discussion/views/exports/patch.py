"""What `apply` would do, as a patch that `git apply` takes, against the exact bytes of the user's document."""

import os
from pathlib import Path

from ... import shell
from ...actions.applying import DocumentChange
from ...errors import InputError
from ...project.briefing import shown
from ...project.comparing import hunks
from ...project.repository import GitFailed, project_root


def render(change: DocumentChange) -> bytes:
    """Git reads the path from the top of the project that we are in."""
    path = shown(change.path, project_root(Path.cwd()))
    before, after = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    try:
        return f"diff --git {before} {after}\n--- {before}\n+++ {after}\n".encode() + _hunks(change)
    except GitFailed as failure:
        raise InputError(f"The patch cannot be made: {failure}. Use `agent-discussion apply`.") from None


def _hunks(change: DocumentChange) -> bytes:
    if change.after != change.before:
        return hunks([(change.before, change.after)])[0]
    # Git refuses an empty patch. So the first line is marked, and then replaced by itself without the mark.
    mark = os.urandom(8).hex().encode()
    return hunks([(change.before, mark + change.before)])[0].replace(mark, b"")


def how_to_apply(change: DocumentChange) -> str | None:
    """What the user must know to apply the patch, where `| git apply` here would not do what they expect."""
    root = project_root(Path.cwd())
    path = shown(change.path, root)
    if change.after == change.before:
        why = "already has these changes" if change.is_merge else "was accepted as it is"
        return f"{path} {why}, so this patch changes nothing."
    if change.path.is_relative_to(Path.cwd().resolve()):
        return None
    # In a subfolder, git passes over any file outside it without a word.
    command = ["git", "apply"] if root == Path.cwd() else ["git", "-C", str(root), "apply"]
    if not change.path.is_relative_to(root):
        command.append("--unsafe-paths")
    return (
        f"{path} is outside this folder. Run `agent-discussion apply`, or give this patch to `{shell.join(command)}`."
    )


def _quoted(path: str) -> str:
    """A path as git reads it in a patch: bare if it is simple, and otherwise in C's quotes and octal escapes."""
    data = path.encode(errors="surrogateescape")
    spelled = "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in data)
    return path if spelled == path and " " not in path else f'"{spelled}"'
