"""Puts a discussion's text into the user's document as it now is, and loses nothing that the user wrote meanwhile."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from ..discussion import differences
from ..discussion.chosen_text import chosen_text
from ..errors import DiscussionError, InputError, Refused, StorageError
from ..format.model import MAX_DOCUMENT_BYTES, Discussion, Document
from ..project.briefing import digest, few_of
from ..project.comparing import Conflict, merged
from ..project.document import bytes_of, document_from, is_of_another_file, revised
from ..project.gate import Gate
from ..project.patterns import is_on_other_host
from ..project.repository import GitFailed, project_root, repository_of
from ..runner.files import PRIVATE_FOLDER
from ..storage import Store, explained
from ..storage.whole_file import replace_whole


class MergeConflict(DiscussionError):
    """The user and the seats have changed the same lines. Nothing was written."""

    exit_code = 1


class DocumentChange(NamedTuple):
    """The bytes of the user's document, before and after."""

    path: Path
    before: bytes
    after: bytes
    is_merge: bool
    """Whether the file was edited since the discussion began."""


class Applying:
    """`number` is the Round whose text is taken, if not the agreed one. The user may have `named` the document."""

    def __init__(self, d: Discussion, store: Store, number: int | None, named: str | Path | None) -> None:
        self._text = chosen_text(d, number)
        if d.document is None:
            raise InputError(
                "This discussion was started with no --document. For its text, use `export --format text`."
            )
        found = _find_document(d, d.document, store.path) if named is None else Path(named).expanduser()
        self._path = Path(os.path.realpath(found))
        is_another = named is not None and is_of_another_file(d, named, Path.cwd())
        # From another project, the stored path may name a file there too.
        if is_another and self._path != Path(os.path.realpath(_find_document(d, d.document, store.path))):
            raise InputError(
                f"{store.name} is about {d.document.source.path}, which is still there. "
                f"To change {named}, name its own discussion with --file."
            )
        self._stored, self._sidecar = d.document, store.sidecar
        self._round_flag = "" if number is None else f" --round {number}"
        self._may_change = named is not None or _is_in_project(self._path, store.path)
        # The receipt holds the text that was applied. A later discussion may have this one's file name.
        self._receipt = f"applied-{digest(ascii((d.topic, d.started, d.document.text, self._path)))}"

    def as_patch(self) -> DocumentChange:
        """For a file that is not here, or that holds only what the record does, the patch gives nothing away."""
        if not os.path.lexists(self._path):
            return self._change_to(self._stored)
        if not _holds(self._path, self._stored):
            self._require_permission()
        return self._change_to(self._read())

    def apply(self, *, force: bool) -> DocumentChange:
        self._require_permission()
        present = self._read()
        is_there = present.text == self._text
        if not (force or is_there) and self._sidecar.load(self._receipt) is not None:
            raise Refused(
                f"This discussion has been applied to {self._path} before. To do it again could bring back what you "
                "have taken out since, so it needs --force."
            )
        change = self._change_to(present)
        if change.after != change.before:
            if not os.access(self._path, os.W_OK):
                raise InputError(f"{self._path} is read-only. Make it writable, then try again.")
            with explained(self._path):
                replace_whole(self._path, change.after, expected=change.before)
        with contextlib.suppress(StorageError):  # the discussion may be in a read-only folder
            self._sidecar.save(self._receipt, self._text.encode(errors="replace"))
        return change

    def _require_permission(self) -> None:
        if not self._may_change:
            raise InputError(
                f"This discussion's document, {self._path}, is outside the project or kept from seats, and the record "
                "may be someone else's. If that is the file that you mean, name it with --document."
            )

    def _read(self) -> Document:
        if not os.path.isfile(self._path):
            raise InputError(f"There is no file {self._path}. If the document has moved, name it with --document.")
        with explained(self._path), self._path.open("rb") as file:
            data = file.read(MAX_DOCUMENT_BYTES + 1)
        try:
            return document_from(data, str(self._path))
        except InputError:
            raise InputError(
                f"{self._path} is left as it is, because it is now empty, larger than {MAX_DOCUMENT_BYTES >> 10} KiB, "
                "or not text in UTF-8, UTF-16 or UTF-32. Put that right, or use `export --format text`."
            ) from None

    def _change_to(self, present: Document) -> DocumentChange:
        base = self._base_of(present.text)
        try:
            text = merged(present.text, base, self._text)
        except Conflict as conflict:
            lines = f"line{'s' * (len(conflict.lines) > 1)} {few_of(conflict.lines)}"
            raise MergeConflict(
                f"{self._path} is left as it is, because your own edits conflict with the discussion's at {lines}. "
                f"Undo those edits, or merge by hand from `export --format text{self._round_flag}`."
            ) from None
        except GitFailed as failure:
            raise InputError(
                f"{self._path} was edited since the discussion began, and git cannot merge: {failure}"
            ) from None
        return DocumentChange(self._path, bytes_of(present), bytes_of(revised(present, text)), present.text != base)

    def _base_of(self, present: str) -> str:
        """What the file was last made from. Another Round's text, if that was applied, is no edit of the user's."""
        applied = (self._sidecar.load(self._receipt) or b"").decode(errors="replace")
        if applied in ("", self._text):
            return self._stored.text
        return min(self._stored.text, applied, key=lambda base: _lines_changed(base, present))


def _lines_changed(old: str, new: str) -> int:
    return sum(len(change.old) + len(change.new) for change in differences.between(old.split("\n"), new.split("\n")))


def _find_document(d: Discussion, stored: Document, file: Path) -> Path:
    """Its path is from the top of the project as that was then. Outside git, that was wherever the run began."""
    name, here = stored.source.path, project_root(Path.cwd())
    if "\0" in name or is_on_other_host(name, here):
        raise InputError("The discussion's `document` setting names no file of this machine. Name it with --document.")
    repository = repository_of(file.parent)
    began_in_git = d.settings.commit is not None
    tops = [*([repository] if repository else []), *(() if began_in_git else file.parents), here]
    places = [top / name for top in tops]
    present = [place for place in places if os.path.isfile(place)]
    unchanged = [] if began_in_git else [place for place in present if _holds(place, stored)]
    return (unchanged or present or places)[0]


def _holds(path: Path, document: Document) -> bool:
    data = bytes_of(document)
    try:
        return path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError:
        return False


def _is_in_project(path: Path, file: Path) -> bool:
    """In that of the discussion's file or the one that we are in, and open to seats. A home folder is no project."""
    beside = file.parent.parent if file.parent.name == PRIVATE_FOLDER else file.parent
    home = Path(os.path.realpath(os.path.expanduser("~")))
    for top in (project_root(beside), project_root(Path.cwd())):
        is_too_wide = home.is_relative_to(top) and path.suffix.lower() != ".md"
        if not is_too_wide and Gate(top).allows(path):
            return True
    return False
