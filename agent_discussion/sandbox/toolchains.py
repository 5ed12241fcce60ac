"""The folders of Python, Node, Rust and Go that a command may read, and the variables that lead to them.

They are named one by one, because logins lie beside them, such as ~/.cargo/credentials.toml. Only the user's own
variables say where to look. Nothing in the project does.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from .bubblewrap import PROGRAM_FOLDERS, SYSTEM_PATH, Mount, system_mounts

# The variable that moves a folder, its usual place in the home folder, and the parts of it that are let in, if not all.
_MANAGED = (
    ("PYENV_ROOT", ".pyenv", ("versions", "shims", "libexec", "bin", "pyenv.d", "version")),
    ("PYTHONUSERBASE", ".local", ("lib/python3*",)),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ()),
    ("VOLTA_HOME", ".volta", ("bin", "tools")),
    ("PNPM_HOME", ".local/share/pnpm", ("pnpm", "bin", ".tools", "global", "nodejs")),
    ("COREPACK_HOME", ".cache/node/corepack", ()),
    ("RUSTUP_HOME", ".rustup", ("toolchains", "settings.toml")),
    ("CARGO_HOME", ".cargo", ("bin", "registry", "git")),
    ("GOPATH", "go", ("bin", "pkg/mod")),
    ("GOMODCACHE", "go/pkg/mod", ()),
)
# An installation is known by one of these, which no mere folder of the user's has.
_SIGNS = ("lib/python3*/os.py", "pyvenv.cfg", "include/node/node.h", "lib/node_modules", "pkg/tool/*/compile")
_PARTS_OF_GO = ("pkg", "src", "api", "go.env", "VERSION")
_PROGRAMS = ("python3", "uv", "node", "pnpm", "yarn", "go")
_WITHOUT_NETWORK = {"CARGO_NET_OFFLINE": "true", "GOPROXY": "off", "UV_OFFLINE": "1", "UV_NO_SYNC": "1"}


def whereabouts() -> dict[str, str]:
    """Those variables of this process that say where toolchains are."""
    moved = {name: os.environ[name] for name, _, _ in _MANAGED if os.environ.get(name)}
    return moved | {"HOME": str(Path.home()), "PATH": os.pathsep.join(os.get_exec_path())}


class Toolchains:
    """Those that the user's `whereabouts` lead to, for a project whose top is `top`."""

    def __init__(self, top: Path, whereabouts: Mapping[str, str]) -> None:
        self._top, self._whereabouts = top, dict(whereabouts)
        self.home = Path(whereabouts["HOME"])
        self._path = [folder for folder in map(Path, os.get_exec_path(whereabouts)) if self._is_outside_project(folder)]
        self.mounts = list(system_mounts())
        """With the system's."""
        for folder in sorted(filter(self._may_be_let_in, {*self._managed(), *self._installed()})):
            if not self._is_mounted(folder):
                self.mounts.append(Mount(folder, folder))

    def variables(self) -> dict[str, str]:
        path = []
        for folder in self._path:
            if self._is_mounted(folder):
                path.append(folder)
            else:  # such as ~/.local/bin, which may hold links to programs that are let in
                programs = (program.resolve() for program in _programs_in(folder))
                path += [program.parent for program in programs if self._is_mounted(program)]
        folders = [*map(str, dict.fromkeys(path)), SYSTEM_PATH]
        return self._whereabouts | _WITHOUT_NETWORK | {"PATH": ":".join(folders)}

    def homes_elsewhere(self) -> list[Path]:
        """Folders that were moved out of the home folder, such as /usr/local/rustup. Their tools write in them."""
        moved = [Path(self._whereabouts[name]) for name, _, _ in _MANAGED if name in self._whereabouts]
        in_use = [folder for folder in moved if any(folder in mount.place.parents for mount in self.mounts)]
        return [folder for folder in in_use if not folder.is_relative_to(self.home)]

    def _managed(self) -> Iterator[Path]:
        for variable, usual, parts in _MANAGED:
            folder = Path(self._whereabouts.get(variable) or self.home / usual)
            yield from [path for part in parts for path in folder.glob(part)] if parts else [folder]

    def _installed(self) -> Iterator[Path]:
        """The parts of each installation on the PATH, and of the Python that runs us."""
        prefixes = {Path(sys.base_prefix)}
        for folder in self._path:
            yield (folder / "uv").resolve()  # which is one file
            for program in _programs_in(folder):
                prefixes |= {folder.resolve().parent, program.resolve().parent.parent}
        for prefix in prefixes:
            if self._is_narrow(prefix) and any(any(prefix.glob(sign)) for sign in _SIGNS):
                parts = _PARTS_OF_GO if (prefix / "pkg" / "tool").is_dir() else ("pyvenv.cfg",)
                yield from (prefix / part for part in (*PROGRAM_FOLDERS, *parts))

    def _is_mounted(self, path: Path) -> bool:
        return any(path.is_relative_to(mount.place) for mount in self.mounts)

    def _may_be_let_in(self, path: Path) -> bool:
        return os.path.exists(path) and self._is_narrow(path) and self._is_outside_project(path)

    def _is_narrow(self, path: Path) -> bool:
        """Whether it is no home folder and no ~/.local, and holds neither those nor the project."""
        never = (self.home / ".local" / "share", self.home / ".config", self.home / ".cache", self._top)
        return not any(folder.resolve().is_relative_to(path.resolve()) for folder in never)

    def _is_outside_project(self, path: Path) -> bool:
        """Also on the way there, since a link in the project can lead anywhere."""
        return path.is_absolute() and not any(
            each.resolve().is_relative_to(self._top) for each in (path, *path.parents)
        )


def _programs_in(folder: Path) -> list[Path]:
    return [folder / name for name in _PROGRAMS if os.path.exists(folder / name)]
