"""The folders of Python, Node, Rust and Go that a command may read, and the variables that lead to them.

They are named one by one, because logins lie beside them, such as ~/.cargo/credentials.toml. Only the user's own
variables say where to look. Nothing in the project does.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from .bubblewrap import PROGRAM_FOLDERS, SYSTEM_PATH, Mount, system_mounts

# The variable that moves a folder, its usual place in the home folder, and the parts of it that are let in.
_MANAGED = (
    ("PYENV_ROOT", ".pyenv", ("versions", "shims", "libexec", "bin", "pyenv.d", "version")),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", (".",)),
    ("VOLTA_HOME", ".volta", ("bin", "tools")),
    ("PNPM_HOME", ".local/share/pnpm", ("pnpm", "bin", ".tools", "global", "nodejs")),
    ("COREPACK_HOME", ".cache/node/corepack", (".",)),
    ("RUSTUP_HOME", ".rustup", ("toolchains", "settings.toml")),
    ("CARGO_HOME", ".cargo", ("bin", "registry", "git/checkouts")),
    ("GOPATH", "go", ("bin", "pkg/mod")),
    ("GOMODCACHE", "go/pkg/mod", (".",)),
)
# An installation is known by one of these, which no mere folder of the user's has.
_SIGNS = ("lib/python3*/os.py", "pyvenv.cfg", "include/node/node.h", "lib/node_modules", "pkg/tool/*/compile")
_PARTS_OF_GO = ("pkg", "src", "api", "go.env", "VERSION")
_PROGRAMS = ("python3", "node", "pnpm", "yarn", "go")
_WITHOUT_NETWORK = {"CARGO_NET_OFFLINE": "true", "GOPROXY": "off", "UV_OFFLINE": "1", "UV_NO_SYNC": "1"}


class Toolchains:
    """Those of this user, for a project whose top is `top`."""

    def __init__(self, top: Path) -> None:
        self._top, self._home = top, Path.home()
        self._system = list(system_mounts())
        self._path = [folder for folder in map(Path, os.get_exec_path()) if self._is_outside_project(folder)]
        self._folders = [*dict.fromkeys(filter(self._may_be_let_in, [*self._managed(), *self._installed()]))]

    def mounts(self) -> list[Mount]:
        """With the system's."""
        mounts = list(self._system)
        for folder in sorted(self._folders):
            if not any(folder.is_relative_to(mount.place) for mount in mounts):
                mounts.append(Mount(folder, folder))
        return mounts

    def variables(self) -> dict[str, str]:
        places = [mount.place for mount in self.mounts()]
        # A folder that is not let in may still hold something that is, or lead to it.
        path = [
            str(spelling)
            for folder in self._path
            for spelling in (folder, folder.resolve())
            if any(spelling.is_relative_to(place) or spelling == place.parent for place in places)
        ]
        moved = {name: os.environ[name] for name, _, _ in _MANAGED if name in os.environ}
        return {"PATH": ":".join(dict.fromkeys([*path, *SYSTEM_PATH.split(":")]))} | moved | _WITHOUT_NETWORK

    def _managed(self) -> Iterator[Path]:
        for variable, usual, parts in _MANAGED:
            folder = Path(os.environ.get(variable) or self._home / usual)
            yield from (folder / part for part in parts)

    def _installed(self) -> Iterator[Path]:
        """The parts of each installation on the PATH, and of the Python that runs us."""
        prefixes = [Path(sys.base_prefix)]
        for folder in self._path:
            for program in (folder / name for name in _PROGRAMS if os.path.exists(folder / name)):
                prefixes += [folder.resolve().parent, program.resolve().parent.parent]
        for prefix in dict.fromkeys(prefixes):
            if self._is_narrow(prefix) and any(any(prefix.glob(sign)) for sign in _SIGNS):
                parts = _PARTS_OF_GO if (prefix / "pkg" / "tool").is_dir() else ("pyvenv.cfg",)
                yield from (prefix / part for part in (*PROGRAM_FOLDERS, *parts))

    def _may_be_let_in(self, path: Path) -> bool:
        return os.path.exists(path) and self._is_narrow(path) and self._is_outside_project(path)

    def _is_narrow(self, path: Path) -> bool:
        """Whether it is no home folder and no ~/.local, and holds neither those nor the project."""
        never = (self._home / ".local" / "share", self._home / ".config", self._home / ".cache", self._top)
        return not any(folder.resolve().is_relative_to(path.resolve()) for folder in never)

    def _is_outside_project(self, path: Path) -> bool:
        """Also on the way there, since a link in the project can lead anywhere."""
        return path.is_absolute() and not any(
            each.resolve().is_relative_to(self._top) for each in (path, *path.parents)
        )
