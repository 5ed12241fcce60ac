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
from .patterns import Globs, Pattern, is_on_other_host, located, without_braces

INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
TOO_LARGE = f"The --context files, the --diff and AGENTS.md are limited to {MAX_BYTES >> 20} MiB together."

_HIDDEN = "secret or excluded"
_LINK_OUT = "a link out of the project"
_IGNORED = "ignored by git"
_RECORD = "the record of a discussion, which has to be named by itself"
_LINK_TO_FOLDER = "a link to a folder, which has to be named by itself"


class KeptBack(InputError):
    """The files of a pattern may well be there, and this run may not read them."""


class FileReader:
    """Reads for a run in `gate.root`, and tells the user whatever it leaves out."""

    def __init__(self, gate: Gate, masks: Masks, notice: Callable[[str], object]) -> None:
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

    def recorded_pattern(self, text: str, origin: Path) -> Pattern:
        pattern = None if is_on_other_host(text, self._cwd) else located(text, origin)
        if pattern is None or not self._is_inside(pattern):
            raise KeptBack(
                f"The file names {text}, which is missing or outside the working directory. "
                "Give --context again to use it."
            )
        return pattern

    def context(self, text: str, pattern: Pattern, *, typed: bool) -> tuple[Part, ...]:
        """The files of one `--context`. `text` is how the user knows it."""
        parts, size = [], 0
        kept_back = defaultdict[str, list[Path]](list)
        not_text = []
        for path, reason in dict(self._judged(pattern, typed=typed)).items():
            if reason:
                kept_back[reason].append(path)
                continue
            if path == pattern.path and os.path.getsize(path) > MAX_BYTES:
                raise InputError(f"{TOO_LARGE} {text} alone is more than that. Give a part of it.")
            try:
                parts.append(self._part(path))
            except NotText as error:
                if path == pattern.path:
                    raise InputError(f"--context {text} is {error}. {error.fix}") from None
                not_text.append(f"{shown(path, self._cwd)} is {error}")
                continue
            size += size_of(parts[-1:])
            if size > MAX_BYTES:
                raise InputError(f"{TOO_LARGE} --context {text} is more than that. Name fewer files.")

        left_out = [self._account(reason, paths) for reason, paths in kept_back.items()]
        if not_text:
            left_out.append(f"Skipped {counted_files(len(not_text))} that we cannot read: {few_of(not_text)}.")
        account = " ".join(left_out)
        if not parts and left_out:
            raise KeptBack(f"--context {text} gives seats nothing. {account}")
        if not parts:
            raise InputError(f"--context {text} matches no file in {self._cwd}. Correct it, or give other files.")
        if typed and not any(part.text.strip() for part in parts):
            raise InputError(f"--context {text} gives seats nothing, because it is empty. {account}".strip())
        if left_out:
            self._notice(f"--context {text}: {account}")
        return tuple(parts)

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
        lines = sorted({document.text.count("\n", 0, start) + 1 for start, _ in self._masks.spans(document.text)})
        if lines:
            raise InputError(
                f"--document {text} holds a password, a key or a token on {', '.join(f'line {n}' for n in lines)}, and "
                "the document is stored in the discussion and sent to every seat. Put a placeholder such as "
                "<password> there."
            )
        return document

    def _judged(self, pattern: Pattern, *, typed: bool) -> Iterator[tuple[Path, str | None]]:
        """Each file that `pattern` names, with the reason to keep it back if there is one."""
        for alternative in _alternatives(pattern):
            path = alternative.path
            assert path is not None
            if not (typed or self._is_inside(alternative)):
                yield path, "outside the working directory"
            elif self._is_link_out(path):
                yield path, _LINK_OUT
            elif os.path.isdir(path):
                yield from self._swept(path, alternative.glob, typed=typed)
            elif os.path.isfile(path) and not alternative.glob:
                yield path, self._reason_to_keep_back(path, typed=typed)

    def _swept(self, folder: Path, glob: str, *, typed: bool) -> Iterator[tuple[Path, str | None]]:
        """A folder or a glob does not name its files, so those that git ignores are kept back."""
        walk = _Walk(glob)
        unignored = set(self._gate.candidates(Path(os.path.realpath(folder)), walk.enters))
        for name in sorted(walk.names(folder)):
            path = folder / name
            if name not in unignored:
                yield path, _HIDDEN if self._gate.hides_name(path) else _IGNORED
            elif os.path.isdir(path):
                yield path, _LINK_TO_FOLDER
            elif self._gate.is_record(Path(os.path.realpath(path))):
                yield path, _RECORD
            elif os.path.islink(path) and os.path.isfile(path):  # it may lead to a file that git ignores
                yield path, self._reason_to_keep_back(path, typed=False)
            elif os.path.isfile(path):
                yield path, self._reason_by_name(path, typed=typed)

    def _reason_to_keep_back(self, path: Path, *, typed: bool) -> str | None:
        reason = self._reason_by_name(path, typed=typed)
        if reason is None and not typed and self._gate.ignores(Path(os.path.realpath(path))):
            return _IGNORED
        return reason

    def _reason_by_name(self, path: Path, *, typed: bool) -> str | None:
        if self._gate.hides(path, named_by_user=typed):
            return _HIDDEN
        return _LINK_OUT if self._is_link_out(path) else None

    def _is_link_out(self, path: Path) -> bool:
        return path.is_relative_to(self._project) and not Path(os.path.realpath(path)).is_relative_to(self._project)

    def _is_inside(self, pattern: Pattern) -> bool:
        path = pattern.path
        return path is not None and path.is_relative_to(self._project) and not self._is_link_out(path)

    def _account(self, reason: str, paths: list[Path]) -> str:
        """One sentence on the files that were kept back for one reason."""
        verb = "is" if len(paths) == 1 else "are"
        names = few_of(paths, lambda path: shown(path, self._cwd))
        sentence = f"{counted_files(len(paths))} {verb} kept from seats, as {reason}: {names}."
        if reason == _IGNORED:
            sentence += " Name such a file with --context, or let it through with --include."
        return sentence

    def _part(self, path: Path) -> Part:
        data = _bytes(path, MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            with contextlib.suppress(OtherEncoding):  # the cut may have split a letter
                decode(data[:MAX_BYTES])  # a large image or PDF is skipped as a small one is
            raise InputError(f"{TOO_LARGE} {shown(path, self._cwd)} alone is more than that. Give a part of it.")
        return Part(path, self._masks.apply(with_line_feeds(decode(data))))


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

    def names(self, folder: Path) -> Iterator[str]:
        return (name for name in listing.every_file(folder, self.enters) if self._sees(name) and self._glob.match(name))

    def _sees(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return not name.startswith(".") or self._dotted.match(name)


def _bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
