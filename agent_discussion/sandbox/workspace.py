"""The folder in which one seat's commands work, and its turns.

The process that runs the seat owns the folder. Commands may be run by another, the tool server. So turns are told by
the file `turn`, which holds a new word for each, and none between them. A command whose word has gone is ended.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from .bubblewrap import SYSTEM_PATH
from .toolchains import whereabouts

PREFIX = "agent-discussion-copy-"


class Workspace:
    """Nothing is written before the first turn. A seat that may not run commands has no `folder`."""

    def __init__(self, *, may_run: bool) -> None:
        self.folder = Path(tempfile.gettempdir()).resolve() / f"{PREFIX}{_new_word()}" if may_run else None
        self._ownership: BinaryIO | None = None

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Commands run only inside this."""
        if self.folder is None:
            yield
            return
        if self._ownership is None:
            _remove_abandoned(self.folder.parent)
            self.folder.mkdir(mode=0o700)
            self._ownership = locked(self.folder / "owner")
            (self.folder / "whereabouts").write_text(json.dumps(whereabouts()))
        (self.folder / "turn").write_text(_new_word())
        try:
            yield
        finally:
            with contextlib.suppress(FileNotFoundError):
                (self.folder / "turn").write_text("")

    def close(self) -> None:
        """Ends any command, and removes the folder. It may block for a moment."""
        if self.folder and self._ownership:
            with self._ownership:
                _remove_workspace(self.folder)
            self._ownership = None


def present_turn(folder: Path) -> str:
    try:
        return (folder / "turn").read_text()
    except FileNotFoundError:
        return ""


def owners_whereabouts(folder: Path) -> dict[str, str]:
    """A maker's program gives the tool server a home of its own, and few variables."""
    return dict(json.loads((folder / "whereabouts").read_text()))


def _new_word() -> str:
    return os.urandom(8).hex()


def locked(path: Path, *, wait: bool = True) -> BinaryIO:
    """Closing the file frees the lock, and so does a kill."""
    if sys.platform == "win32":
        raise NotImplementedError
    import fcntl

    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        raise
    return file


def _remove_abandoned(temporary: Path) -> None:
    """What a kill left. A folder has its `turn` only once its owner holds the lock."""
    for folder in temporary.glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError):  # it is in use, or another user's
            is_ours = sys.platform != "win32" and folder.lstat().st_uid == os.getuid() and not folder.is_symlink()
            if is_ours and (folder / "turn").exists():
                with locked(folder / "owner", wait=False):
                    _remove_workspace(folder)


def _remove_workspace(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        (folder / "turn").write_text("")
        with locked(folder / "command"):
            remove(folder / "work")  # first, so that a kill now leaves a folder that the next run knows
            remove(folder)


def remove(folder: Path) -> None:
    """A command may leave folders that are read-only, or nested deeper than Python can follow."""
    for program in (("chmod", "-R", "u+rwX"), ("rm", "-rf")):
        if folder.exists():
            subprocess.run([*program, folder], env={"PATH": SYSTEM_PATH}, capture_output=True)
