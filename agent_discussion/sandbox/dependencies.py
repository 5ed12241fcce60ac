"""The project's installed packages, which a command may read and not change.

They are known by their folder's name, and never by a file or a link, which the change under review could have added.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..project import listing
from ..project.gate import Gate
from ..project.patterns import Matcher
from .bubblewrap import Mount

_NODE = "node_modules"
_INSTALLED = ".installed"
_ENVIRONMENTS = (".venv", "venv", "env")
# They may hold what was built from excluded files, and tools want to write them.
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".astro")
_MOST_COVERS = 300


class Dependencies:
    """Those beside the files of a copy, whose `names` are relative to the gate's top.

    A folder that is mounted read-only cannot gain a cache. So a copy's node_modules is a folder of its own, with a
    link for each package, and the real one is mounted inside it.
    """

    def __init__(self, gate: Gate, names: Iterable[str], blanks: Path) -> None:
        """`blanks` holds an empty `file` and an empty `folder`, with which to cover what is excluded."""
        self._gate, self._blanks = gate, blanks
        self._excluded = Matcher(gate.excluded, gate.top)
        self.folders: list[Path] = []
        self.left_out: list[Path] = []
        self.mounts: list[Mount] = []
        for folder in self._found(names):
            covers = list(self._covers(folder))
            if len(covers) > _MOST_COVERS:
                self.left_out.append(folder)
            else:
                self.folders.append(folder)
                self.mounts += [Mount(folder, _place_of(folder)), *covers]

    def links(self) -> Iterator[tuple[Path, dict[Path, str]]]:
        """Each node_modules, with the name of each link that a copy needs in it, and what that leads to."""
        for folder in self.folders:
            if folder.name == _NODE:
                yield folder, {each.relative_to(folder): _target_of(each, folder) for each in self._packages(folder)}

    def programs(self) -> list[str]:
        """For the PATH, as if the environment of the working directory were activated."""
        nearest = [folder for folder in self.folders if self._gate.root.resolve().is_relative_to(folder.parent)]
        return [str(folder / (".bin" if folder.name == _NODE else "bin")) for folder in nearest]

    def _found(self, names: Iterable[str]) -> Iterator[Path]:
        """Inner ones first. A folder from which anything was copied is part of the project, whatever its name."""
        copied = {""}
        for name in names:
            while (name := name.rpartition("/")[0]) not in copied:
                copied.add(name)
        possible = {os.path.join(parent, name) for parent in copied for name in (_NODE, *_ENVIRONMENTS)} - copied
        present = [self._gate.top / name for name in possible if os.path.isdir(f"{self._gate.top}/{name}")]
        for folder in sorted(present, key=lambda folder: (-len(folder.parts), folder)):
            if folder.resolve() != folder or self._excluded.match(folder.as_posix()):
                continue
            # A change can bring a pyvenv.cfg, but git never ignores a file that it tracks.
            if folder.name == _NODE or listing.is_ignored(folder / "pyvenv.cfg", self._gate.top):
                yield folder

    def _covers(self, folder: Path) -> Iterator[Mount]:
        covered = [name for name in _CACHES if os.path.isdir(folder / name)]

        def enters(name: str) -> bool:
            if name not in covered and self._excluded.match(f"{folder}/{name}"):
                covered.append(name)
            return name not in covered

        if self._may_hold_excluded(folder):
            files = [name for name in listing.every_file(folder, enters) if self._excluded.match(f"{folder}/{name}")]
            covered += files
        for name in covered:
            if not os.path.islink(folder / name):  # a mount would follow it. What it leads to is decided by itself.
                blank = self._blanks / ("folder" if os.path.isdir(folder / name) else "file")
                yield Mount(blank, _place_of(folder) / name)

    def _may_hold_excluded(self, folder: Path) -> bool:
        """Most runs exclude only the discussion's file, and need not wait for a walk."""
        return any(
            path is None or path.is_relative_to(folder) or (glob and folder.is_relative_to(path))
            for path, glob in self._gate.excluded
        )

    def _packages(self, folder: Path) -> Iterator[Path]:
        for entry in folder.iterdir():
            if entry.name in (*_CACHES, _INSTALLED) or self._excluded.match(entry.as_posix()):
                continue
            holds_packages = entry.name == ".bin" or entry.name.startswith("@")
            if holds_packages and entry.is_dir() and not entry.is_symlink():
                yield from self._packages(entry)
            else:
                yield entry


def _place_of(folder: Path) -> Path:
    """Packages find each other, and tools know them, by having node_modules above them."""
    return folder / _INSTALLED / _NODE if folder.name == _NODE else folder


def _target_of(package: Path, folder: Path) -> str:
    if package.is_symlink():  # a workspace's link is relative, and must lead into the copy
        return os.readlink(package)
    return os.path.relpath(_place_of(folder) / package.relative_to(folder), package.parent)
