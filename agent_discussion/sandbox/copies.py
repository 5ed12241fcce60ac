"""A copy of what the gate lets through, masked, as a repository of one commit.

Once a command has had a copy, any name in it may be a link and its .git may name any program. So we only write the
files into a stream, which commands cannot change, and git unpacks that inside the sandbox.
"""

import contextlib
import json
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..project.committed import LINK, SUBMODULE, CommittedFiles, contents, ignored_names
from ..project.gate import Gate
from ..project.masks import Masks
from ..project.repository import git, names_in
from .bounds import MIB, NotStarted, Watch
from .bubblewrap import SYSTEM_PATH, Mount, system_mounts
from .dependencies import Dependencies
from .workspace import remove

_FILE, _PROGRAM = "100644", "100755"
_LARGEST_FILE = 100 * MIB
_STORE = Path("/run/subject")
# The index is kept from turn to turn, so that files which did not change keep their times and are not built again.
_UNPACK = f"""
set -e
export GIT_DIR={_STORE} GIT_WORK_TREE=.
rm -rf $GIT_DIR/objects $GIT_DIR/refs
git init --quiet --template= --initial-branch=main
mkdir -p $GIT_DIR/info
echo '* -text -ident -filter -working-tree-encoding' > $GIT_DIR/info/attributes
git -c core.compression=0 fast-import --quiet --depth=0 < $GIT_DIR/stream
rm $GIT_DIR/stream
find . -type d ! -perm -u+rwx -exec chmod u+rwx {{}} ';'
rm -rf .git
git -c checkout.workers=0 read-tree --reset -u main
git clean -ffdq
unset GIT_DIR GIT_WORK_TREE
git init --quiet --template= --initial-branch=main
cp -r {_STORE}/index {_STORE}/info {_STORE}/refs .git
echo {_STORE}/objects > .git/objects/info/alternates
"""


class CopiedFile(NamedTuple):
    """`name` is relative to the gate's top, and `mode` is git's. `data` is None for a file that is too large."""

    name: str
    mode: str
    data: bytes | None


class Copy:
    """The project as it is, or as it was at the base, made ready for one turn.

    Making it in the `folder` of an earlier turn's copy keeps only what git ignores there, which is the build output.
    """

    def __init__(self, gate: Gate, folder: Path, watch: Watch, *, at_base: bool) -> None:
        self._gate, self._watch = gate, watch
        self._tree, self._store = folder / "tree", folder / "store"
        self._names: list[str] = []
        self.masked: list[str] = []
        self.left_out: list[str] = []
        for each in (self._tree, self._store):
            each.mkdir(parents=True, exist_ok=True)
        with (self._store / "stream").open("wb") as stream:
            self._write_commit(_files_at_base(gate) if at_base else _files_now(gate), stream)
        self._unpack()
        self.dependencies = Dependencies(gate, self._names, folder.parent / "blank")
        self.left_out += [str(path.relative_to(gate.top)) for path in self.dependencies.left_out]
        self._link_packages()

    def mounts(self) -> list[Mount]:
        own = [Mount(self._tree, self._gate.top, is_writable=True), Mount(self._store, _STORE)]
        return [*own, *self.dependencies.mounts]

    def _write_commit(self, files: Iterable[CopiedFile], stream: BinaryIO) -> None:
        """In the form that `git fast-import` reads."""
        masks = self._gate.masks()
        stream.write(b"commit refs/heads/main\ncommitter Copy <copy@localhost> 946684800 +0000\ndata 4\nCopy\n")
        for name, mode, data in files:
            if len(self._names) % 100 == 0 and not self._watch.is_wanted():
                raise NotStarted("The turn is over.")
            if data is None:
                self.left_out.append(name)
                continue
            masked = _masked(data, masks)
            if masked != data:
                self.masked.append(name)
            self._names.append(name)
            quoted = os.fsencode(name).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
            stream.write(b'M %s inline "%s"\ndata %d\n%s\n' % (mode.encode(), quoted, len(masked), masked))
            if stream.tell() > self._watch.disk.bound // 3:  # as a stream, as git's objects and as files
                raise NotStarted("The project is too large to copy. The user can leave folders out with --exclude.")

    def _unpack(self) -> None:
        own = [Mount(self._tree, Path("/tree"), is_writable=True), Mount(self._store, _STORE, is_writable=True)]
        finished = self._watch.run(_UNPACK, [*system_mounts(), *own], Path("/tree"), {"PATH": SYSTEM_PATH})
        if finished.code or finished.stopped_because:
            reason = finished.stopped_because or finished.output.decode(errors="replace").strip()
            raise NotStarted(f"The copy could not be made: {reason}.")

    def _link_packages(self) -> None:
        """Git ignores node_modules, so a package that the seat patched there would pass for build output."""
        for folder, links in self.dependencies.links():
            relative = folder.relative_to(self._gate.top)
            make_folders(self._tree, relative)
            remove(self._tree / relative)
            for name, target in links.items():
                make_folders(self._tree, relative / name.parent)
                (self._tree / relative / name).symlink_to(target)


def make_folders(top: Path, relative: Path) -> None:
    """Makes `relative` a real folder below `top`, in place of any link or file that a command has put on the way."""
    for part in relative.parts:
        top /= part
        if top.is_symlink() or not top.is_dir():
            top.unlink(missing_ok=True)
            top.mkdir()


def _masked(data: bytes, masks: Masks) -> bytes:
    """Binaries too, and with every other byte as it was."""
    encoding = json.detect_encoding(data)
    if not encoding.startswith("utf-8"):
        with contextlib.suppress(UnicodeError):
            if masks.spans(wide := data.decode(encoding)):
                data = masks.apply(wide).encode(encoding)
    return masks.apply(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _files_now(gate: Gate) -> Iterator[CopiedFile]:
    """A link stays a link, so that in the sandbox it leads only to what is there anyway."""
    root = gate.root.resolve()
    prefix = _prefix(gate)
    candidates = list(gate.candidates(root, lambda _: True))
    links = {name for name in candidates if os.path.islink(f"{root}/{name}")}
    for name in links:
        if (root / name).parent.resolve() == (root / name).parent and not gate.hides(root / name):
            yield CopiedFile(prefix + name, LINK, os.fsencode(os.readlink(root / name)))
    for name in gate.allowed_among(root, (name for name in candidates if name not in links)):
        try:
            with open(f"{root}/{name}", "rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                data = file.readall() if status.st_size <= _LARGEST_FILE else None
        except OSError:
            yield CopiedFile(prefix + name, _FILE, None)
        else:
            yield CopiedFile(prefix + name, _PROGRAM if status.st_mode & stat.S_IXUSR else _FILE, data)


def _files_at_base(gate: Gate) -> Iterator[CopiedFile]:
    """The commit holds no submodule's files and nothing that `--include` adds, so those are as they are now."""
    assert gate.base
    entries = CommittedFiles(gate.top, gate.base).entries()
    submodules = tuple(f"{name}/" for name, (mode, _) in entries.items() if mode == SUBMODULE)
    tracked = set(names_in(git(gate.top, "ls-files", "-z")))
    kept_back = ignored_names(gate, [name for name in entries if name not in tracked])
    prefix = _prefix(gate)
    names = [
        name
        for name, (mode, _) in entries.items()
        if name.startswith(prefix) and mode != SUBMODULE and name not in kept_back
        if not gate.hides_name(gate.top / name)
    ]
    for name, data in zip(names, contents(gate.top, [entries[name][1] for name in names], _LARGEST_FILE), strict=True):
        if not gate.is_record(Path(name), data or b""):
            yield CopiedFile(name, entries[name][0], data)
    if submodules or gate.included:
        included = set(names_in(git(gate.top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")))
        added = included - entries.keys()
        yield from (file for file in _files_now(gate) if file.name in added or file.name.startswith(submodules))


def _prefix(gate: Gate) -> str:
    return "".join(f"{part}/" for part in gate.root.resolve().relative_to(gate.top).parts)
