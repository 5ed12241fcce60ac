"""Reads the files that the user names, through the gate: `--context`, `--document`, and AGENTS.md.

What the user types may lie outside the project, or be a file that git ignores. What a discussion file or a saved
set-up names may be neither, because someone else may have written it.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from ..errors import InputError
from ..format.model import MAX_DOCUMENT_BYTES, Document
from . import listing
from .briefing import MAX_BYTES, Part, counted_files, few_of, shown, size_of
from .decoding import NotText, OtherEncoding, decode, with_line_feeds
from .document import document_from
from .gate import Gate
from .masks import Masks
from .patterns import Globs, Pattern, located, without_braces

INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
TOO_LARGE = f"The --context files, the --diff and AGENTS.md are limited to {MAX_BYTES >> 20} MiB together."

_HIDDEN = "secret or excluded"
_LINK_OUT = "a link out of the project"
_IGNORED = "ignored by git"
_NOT_TEXT = "not text"


class FileReader:
    """Reads for a run in `gate.root`, and tells the user whatever it leaves out."""

    def __init__(self, gate: Gate, masks: Masks, notice: Callable[[str], None]) -> None:
        self._gate, self._masks, self._notice = gate, masks, notice
        self._cwd = gate.root
        # People keep their home folder in git for its settings. That does not make all of it the project.
        self._project = gate.root if gate.top == Path(os.path.expanduser("~")) else gate.top

    def typed_pattern(self, text: str) -> Pattern:
        """A way into the project through a link, such as /tmp on macOS, is spelled as the project's own."""
        path, glob = located(text, self._cwd)
        assert path is not None
        target = Path(os.path.realpath(path))
        enters_project = target.is_relative_to(self._project) and not path.is_relative_to(self._project)
        return Pattern(target if enters_project else path, glob)

    def recorded_pattern(self, text: str, readings: list[Pattern]) -> Pattern:
        """The first of the readings that names some file of the project."""
        inside = [pattern for pattern in readings if self._is_inside(pattern)]
        for pattern in inside:
            if any(next(_files_of(one), None) for one in _alternatives(pattern)):
                return pattern
        if len(inside) < len(readings):
            raise InputError(
                f"The file names {text}, which is missing or outside the working directory. "
                "Give --context again to use it."
            )
        return readings[0]

    def context(self, text: str, pattern: Pattern, *, typed: bool) -> tuple[Part, ...]:
        """The files of one `--context`. `text` is how the user knows it."""
        parts: dict[Path, Part] = {}
        left_out = defaultdict[str, list[str]](list)
        size = 0
        for path, reason in self._judged(pattern, typed=typed):
            if reason is None and path not in parts:
                if path == pattern.path and os.path.getsize(path) > MAX_BYTES:
                    raise InputError(f"{TOO_LARGE} {text} alone is more than that. Give a part of it.")
                try:
                    parts[path] = self._part(path)
                    size += size_of([parts[path]])
                except NotText as error:
                    if path == pattern.path:
                        raise InputError(f"--context {text} is {error}. {error.fix}") from None
                    left_out[_NOT_TEXT].append(f"{shown(path, self._cwd)} is {error}")
            elif reason:
                left_out[reason].append(shown(path, self._cwd))
            if size > MAX_BYTES:
                raise InputError(f"{TOO_LARGE} --context {text} is more than that. Name fewer files.")

        account = " ".join(_account(reason, names) for reason, names in left_out.items())
        if not parts and left_out:
            raise InputError(f"--context {text} gives seats nothing. {account}")
        if not parts:
            raise InputError(f"--context {text} matches no file in {self._cwd}. Correct it, or give other files.")
        if left_out:
            self._notice(f"--context {text}: {account}")
        return tuple(parts.values())

    def instructions(self) -> list[Part]:
        """The project's AGENTS.md and CLAUDE.md."""
        by_text: dict[str, Part] = {}  # one is often a link to the other
        for name in INSTRUCTIONS:
            path = self._cwd / name
            if not os.path.isfile(path):
                continue
            reason = self._reason_to_keep_back(path, typed=False)
            if reason is None:
                try:
                    part = self._part(path)
                    by_text.setdefault(part.text, part)
                except NotText as error:
                    self._notice(f"Seats are not given {name}, which is {error}. {error.fix}")
            elif reason == _IGNORED:
                self._notice(f"Seats are not given {name}, which git ignores. --include {name} lets it through.")
        return list(by_text.values())

    def document(self, text: str) -> Document:
        path, glob = self.typed_pattern(text)
        if glob or path is None or not os.path.isfile(path):
            raise InputError(f"--document {text} is not a file. Name one text file that exists.")
        reason = self._reason_to_keep_back(path, typed=True)
        if reason:
            raise InputError(f"--document {text} is kept from seats, as {reason}. Name another file.")
        # A patch has to name the file that a link leads to.
        name = shown(Path(os.path.realpath(path)), self._gate.top)
        document = document_from(_bytes(path, MAX_DOCUMENT_BYTES + 1), name)
        secrets = self._masks.spans(document.text)
        if secrets:
            line = document.text.count("\n", 0, secrets[0][0]) + 1
            raise InputError(
                f"--document {text} holds a password, a key or a token on line {line}, and the document is stored in "
                "the discussion and sent to every seat. Put a placeholder such as <password> there."
            )
        return document

    def _judged(self, pattern: Pattern, *, typed: bool) -> Iterator[tuple[Path, str | None]]:
        """Each file that `pattern` names, with the reason to keep it back if there is one."""
        for alternative in _alternatives(pattern):
            folder = alternative.path
            assert folder is not None
            if not (typed or self._is_inside(alternative)):
                yield folder, "outside the working directory"
            elif not os.path.isdir(folder):
                yield from ((path, self._reason_to_keep_back(path, typed=typed)) for path in _files_of(alternative))
            else:
                real_folder = Path(os.path.realpath(folder))
                unignored = set(self._gate.candidates(real_folder, _Walk(alternative.glob).enters))
                for path in _files_of(alternative):
                    if path.relative_to(folder).as_posix() in unignored:
                        yield path, self._reason_for_swept_file(path, typed=typed)
                    elif self._gate.hides(path):
                        yield path, _HIDDEN
                    else:
                        yield path, _IGNORED

    def _reason_for_swept_file(self, path: Path, *, typed: bool) -> str | None:
        """For a file that git does not ignore. It may be a link to one that git does."""
        if os.path.islink(path):
            return self._reason_to_keep_back(path, typed=False)
        return self._reason_by_name(path, typed=typed)

    def _reason_to_keep_back(self, path: Path, *, typed: bool) -> str | None:
        reason = self._reason_by_name(path, typed=typed)
        if reason is None and not typed and self._gate.ignores(Path(os.path.realpath(path))):
            return _IGNORED
        return reason

    def _reason_by_name(self, path: Path, *, typed: bool) -> str | None:
        if self._gate.hides(path, named_by_user=typed):
            return _HIDDEN
        if path.is_relative_to(self._project) and not Path(os.path.realpath(path)).is_relative_to(self._project):
            return _LINK_OUT
        return None

    def _is_inside(self, pattern: Pattern) -> bool:
        return pattern.path is not None and pattern.path.is_relative_to(self._project)

    def _part(self, path: Path) -> Part:
        data = _bytes(path, MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            with contextlib.suppress(OtherEncoding):  # the cut may have split a letter
                decode(data[:MAX_BYTES])  # a large image or PDF is skipped as a small one is
            raise InputError(f"{TOO_LARGE} {shown(path, self._cwd)} alone is more than that. Give a part of it.")
        return Part(path, self._masks.apply(with_line_feeds(decode(data))))


def _account(reason: str, names: list[str]) -> str:
    """One sentence on the files that were left out for one reason."""
    count = counted_files(len(names))
    if reason == _NOT_TEXT:
        return f"Skipped {count} that we cannot read as text: {few_of(names)}."
    way_through = " Name such a file with --context, or let it through with --include." if reason == _IGNORED else ""
    verb = "is" if len(names) == 1 else "are"
    return f"{count} {verb} kept from seats, as {reason}: {few_of(names)}.{way_through}"


def _alternatives(pattern: Pattern) -> list[Pattern]:
    assert pattern.path is not None
    return [located(glob or ".", pattern.path) for glob in without_braces(pattern.glob)]


class _Walk:
    """Which names a glob reaches, as in a shell: `*` stays in its folder, and passes over names with a dot first."""

    def __init__(self, glob: str) -> None:
        self._deepest = None if not glob or "**" in glob else glob.count("/")
        self._dotted = Globs(part for part in glob.split("/") if part.startswith("."))
        self._glob = Globs([glob or "**"])

    def enters(self, folder: str) -> bool:
        is_too_deep = self._deepest is not None and folder.count("/") >= self._deepest
        return not is_too_deep and self._sees(folder)

    def takes(self, name: str) -> bool:
        return self._sees(name) and self._glob.match(name)

    def _sees(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return not name.startswith(".") or self._dotted.match(name)


def _files_of(pattern: Pattern) -> Iterator[Path]:
    """For a pattern without braces."""
    path, glob = pattern
    assert path is not None
    if not glob and os.path.isfile(path):
        yield path
        return
    walk = _Walk(glob)
    for name in sorted(filter(walk.takes, listing.every_file(path, walk.enters))):
        if os.path.isfile(path / name):
            yield path / name


def _bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
