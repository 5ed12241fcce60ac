"""Where a discussion is stored. The only part that uses filelock and watchdog.

To append to a file on this machine, `Store.append` (file.py) takes the lock (lock.py), reads what is new (follower.py),
lets the rules decide what to add, writes it and reads it back. By-hand writers append too, and take no lock.
`Store.watch` (changes.py) tells when someone else has written. Locks, drafts and rescued text are in a folder beside
the file (sidecar.py).

Under `--remote`, `RemoteStore` (remote.py) has an `append` of its own, to a git branch (branch.py): a push is the lock,
and the local file mirrors the branch. git.py is our bare repository, with the user's own configuration.

whole_file.py replaces a file that is no discussion: an export, or the user's document.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .failures import TimedOut, explained
from .file import Store

if TYPE_CHECKING:
    from .branch import RemoteFile

__all__ = ["DEFAULT_FILE", "ROUNDTABLE_FILE", "Store", "TimedOut", "explained", "open_store", "remote_files"]

DEFAULT_FILE = "discussion.md"
ROUNDTABLE_FILE = "roundtable.md"


def open_store(file: str | Path, remote: str | None = None) -> Store:
    if remote is None:
        return Store(Path(file))
    from .remote import RemoteStore

    return RemoteStore(Path(file), remote)


def remote_files(
    remote: str, folder: Path, timeout: float | None = None, notice: Callable[[str], object] = lambda _: None
) -> "list[RemoteFile]":
    """The Markdown files that have a branch on `remote`, as the repository at `folder` knows that remote."""
    from .branch import files_on

    return files_on(remote, folder, timeout, notice)
