"""Files as a commit holds them. No filter is run on them, so what is stored encrypted stays so."""

import os
import posixpath
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .gate import Gate
from .repository import GitFailed, git, names_in

LARGEST_FILE = 2 << 20
LINK, SUBMODULE = "120000", "160000"
PROMISOR = "promisor remote"
"""What git's errors call the remote that has what a partial clone lacks."""
WHOLE_INDEX = {"core.splitIndex": "false", "index.sparse": "false"}
"""For an index of our own, which must leave no part of itself in the user's repository."""

Attributes = dict[str, str]
"""As git prints them: `set`, `unset` or a value. Those that are unspecified are absent."""
_MOST_LINKS = 8
_BLOBS_AT_ONCE = 64 << 20


def contents(top: Path, blobs: Sequence[str], largest: int = LARGEST_FILE) -> Iterator[bytes | None]:
    """One for each blob, in order. It is None for one that is larger than `largest`."""
    sizes = git(top, "cat-file", "--buffer", "--batch-check=%(objectsize)", given=_lines(blobs)).decode().splitlines()
    if not all(size.isdecimal() for size in sizes):
        raise GitFailed(f"some files are only on the {PROMISOR}")
    for batch in _batches(zip(blobs, map(int, sizes), strict=True)):
        small = [blob for blob, size in batch if size <= largest]
        printed, position = git(top, "cat-file", "--buffer", "--batch=", given=_lines(small)), 0
        for _, size in batch:
            if size > largest:
                yield None
            else:  # an empty line, the blob, and a line feed
                yield printed[position + 1 : position + 1 + size]
                position += size + 2


def _batches(sized: Iterable[tuple[str, int]]) -> Iterator[list[tuple[str, int]]]:
    """So that a branch with thousands of images does not fill the memory."""
    batch, total = [], 0
    for blob, size in sized:
        batch.append((blob, size))
        total += size
        if total > _BLOBS_AT_ONCE:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


class CommittedFiles:
    """The files of one commit, by their names from the top of the repository."""

    def __init__(self, top: Path, commit: str) -> None:
        self._top = top
        listed = names_in(git(top, "ls-tree", "-r", "-z", "--end-of-options", commit))
        # Each is such as "100644 blob NAME_OF_BLOB", a tab, and the file's name.
        self._entries = {name: entry for entry, _, name in (line.partition("\t") for line in listed)}

    def __contains__(self, name: str) -> bool:
        return name in self._entries and not self._entries[name].startswith(SUBMODULE)

    def entries(self) -> dict[str, tuple[str, str]]:
        """The mode and the blob of each name."""
        return {name: (entry.split()[0], entry.split()[2]) for name, entry in self._entries.items()}

    def way_to(self, name: str) -> list[str]:
        """`name`, and then what each link leads to, for the gate to judge. It is empty unless it ends at a file."""
        way = [name]
        while way[-1] in self and len(way) <= _MOST_LINKS:
            if not self._entries[way[-1]].startswith(LINK):
                return way
            target = os.fsdecode(self.read(way[-1]) or b"")
            way.append(posixpath.normpath(posixpath.join(posixpath.dirname(way[-1]), target)))
        return []

    def read(self, name: str) -> bytes | None:
        """None if it is too large."""
        return next(contents(self._top, [self._entries[name].split()[2]]))

    def attributes(self, names: Iterable[str]) -> dict[str, Attributes]:
        """By this commit's .gitattributes files. Before version 2.40, git can take those only from an index."""
        rules = [f"{entry}\t{name}" for name, entry in self._entries.items() if name.endswith(".gitattributes")]
        with tempfile.TemporaryDirectory() as folder:
            index = Path(folder, "index")
            git(self._top, "update-index", "-z", "--index-info", given=_ended(rules), index=index, config=WHOLE_INDEX)
            return attributes_of(self._top, names, index)


def attributes_of(top: Path, names: Iterable[str], index: Path | None = None) -> dict[str, Attributes]:
    """By the work tree's .gitattributes files, or else by those in `index`."""
    found: dict[str, Attributes] = {name: {} for name in names}
    source = ["--cached"] if index else []
    fields = names_in(git(top, "check-attr", "-z", "--stdin", "--all", *source, given=_ended(found), index=index))
    for name, attribute, value in zip(fields[0::3], fields[1::3], fields[2::3], strict=True):
        found[name][attribute] = value
    return found


class BaseFiles:
    """The files that a seat may read as they were at the gate's base."""

    def __init__(self, gate: Gate, base: str) -> None:
        self._gate, self.committed = gate, CommittedFiles(gate.top, base)

    def read(self, name: str) -> bytes | None:
        """None if there was no such file, if it is kept back, or if it is too large."""
        gate, way = self._gate, self.committed.way_to(name)
        if not way or any(gate.hides_name(gate.top / step) for step in way):
            return None
        for path in (gate.top / step for step in ignored_names(gate, way)):
            if gate.ignores(path) or not os.path.lexists(path):  # so git no longer tracks it
                return None
        data = self.committed.read(way[-1])
        return None if gate.is_record(Path(way[-1]), data or b"") else data


def ignored_names(gate: Gate, names: list[str]) -> set[str]:
    """Those that git's rules ignore, though a commit has them: such as a dump that was committed by mistake."""
    top = gate.top
    # Git refuses to judge a name that has a link above it.
    names = [name for name in names if os.path.realpath((top / name).parent) == str((top / name).parent)]
    given = _ended(f"./{name}" for name in names)
    found = names_in(git(top, "check-ignore", "--no-index", "-z", "--stdin", given=given)) if names else []
    return {name.removeprefix("./") for name in found if not gate.includes(top / name)}


def _ended(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\0" for name in names))
