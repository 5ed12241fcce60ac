"""The agreed text as a patch that `git apply` takes, against the exact bytes of the user's document."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

from ... import shell
from ...discussion import differences
from ...discussion.differences import Change
from ...errors import InputError
from ...format.model import Discussion, Document
from ...project.briefing import shown
from ...project.document import bytes_of
from ...project.repository import project_root
from . import NothingAgreed, require_agreement

CONTEXT_LINES = 3
_NO_LINE_END = b"\n\\ No newline at end of file\n"


def patch(d: Discussion) -> bytes:
    require_agreement(d)
    if d.document is None:
        raise InputError("This discussion was started with no --document, so there is no patch. Use --format text.")
    if d.agreed_text is None:
        raise NothingAgreed("The agreed proposal has no text, so there is no patch. To see it, use --format brief.")
    return between(d.document, d.agreed_text)


def as_found_from_here(d: Discussion, file: Path) -> Discussion:
    """`d`, with its document's path spelled from the top of the project that we are in, as git reads a patch.

    It was recorded from the top as it was then. That is another folder if the run began outside the repository, or
    before there was one. `file` is the discussion's, and that top is most likely above it.
    """
    if d.document is None:
        return d
    root, source = project_root(Path.cwd()), d.document.source
    places = [top / source.path for top in (root, *file.parents)]
    present = [place for place in places if os.path.isfile(place)]
    unchanged = [place for place in present if _holds(place, bytes_of(d.document))]
    found = (unchanged or present or places)[0]
    respelled = source.model_copy(update={"path": shown(Path(os.path.normpath(found)), root)})
    return d.model_copy(update={"document": Document(source=respelled, text=d.document.text)})


def _holds(path: Path, data: bytes) -> bool:
    try:
        return path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError:
        return False


def between(document: Document, text: str) -> bytes:
    # Git ends a line at each line feed byte, whatever the encoding, so the patch does too.
    old = io.BytesIO(bytes_of(document)).readlines()
    new = io.BytesIO(bytes_of(_revised(document, text))).readlines()
    # Git refuses an empty patch, so a document that was accepted as it is has its first line replaced by itself.
    changed = differences.between(old, new) or [Change(range(1), range(1))]
    before, after = _quoted(f"a/{document.source.path}"), _quoted(f"b/{document.source.path}")
    header = f"diff --git {before} {after}\n--- {before}\n+++ {after}\n".encode()
    return header + b"".join(line for group in _groups(changed) for line in _hunk(group, old, new))


def how_to_apply(d: Discussion) -> str | None:
    """What the user must know to apply the patch, where `| git apply` here would not do what they expect."""
    if d.document is None:
        return None
    path = d.document.source.path
    if d.agreed_text == d.document.text:
        return f"{path} was accepted as it is, so this patch changes nothing."
    root = project_root(Path.cwd())
    target = Path(os.path.normpath(root / path))
    if target.is_relative_to(Path.cwd()):
        return None
    # In a subfolder, git passes over any file outside it without a word.
    command = ["git", "apply"] if root == Path.cwd() else ["git", "-C", str(root), "apply"]
    if not target.is_relative_to(root):
        command.append("--unsafe-paths")
    return f"{path} is outside this folder, so give this patch to `{shell.join(command)}`."


def _revised(document: Document, text: str) -> Document:
    """The document with a new text, in which each line that stays keeps its own line end."""
    old, new = document.text.split("\n"), text.split("\n")
    changed = differences.between(old, new)
    removed = {place for change in changed for place in change.old}
    added = {place for change in changed for place in change.new}
    staying = zip(
        (place + 1 for place in range(len(old)) if place not in removed),
        (place + 1 for place in range(len(new)) if place not in added),
        strict=True,
    )
    old_ends = document.source.other_line_ends
    new_ends = {new_number: old_ends[old_number] for old_number, new_number in staying if old_number in old_ends}
    return Document(source=document.source.model_copy(update={"other_line_ends": new_ends}), text=text)


def _groups(changed: list[Change]) -> list[list[Change]]:
    """Changes share a hunk if their lines of context would touch."""
    groups = [[changed[0]]]
    for change in changed[1:]:
        if change.old.start - groups[-1][-1].old.stop <= 2 * CONTEXT_LINES:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _hunk(group: list[Change], old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    first, last = group[0], group[-1]
    above = min(CONTEXT_LINES, first.old.start)
    below = min(CONTEXT_LINES, len(old) - last.old.stop)
    old_lines = range(first.old.start - above, last.old.stop + below)
    new_lines = range(first.new.start - above, last.new.stop + below)
    yield f"@@ -{old_lines.start + 1},{len(old_lines)} +{new_lines.start + 1},{len(new_lines)} @@\n".encode()
    done = old_lines.start
    for change in group:
        yield from _signed(b" ", old[done : change.old.start])
        yield from _signed(b"-", old[change.old.start : change.old.stop])
        yield from _signed(b"+", new[change.new.start : change.new.stop])
        done = change.old.stop
    yield from _signed(b" ", old[done : old_lines.stop])


def _signed(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line if line.endswith(b"\n") else sign + line + _NO_LINE_END


def _quoted(path: str) -> str:
    """A path as git reads it in a patch: bare if it is simple, and otherwise in C's quotes and octal escapes."""
    data = path.encode(errors="surrogateescape")
    spelled = "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in data)
    return path if spelled == path and " " not in path else f'"{spelled}"'
