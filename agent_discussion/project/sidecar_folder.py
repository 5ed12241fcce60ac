"""Where a discussion keeps what is not in its file, such as drafts and piped input. Seats never read it."""

import contextlib
from pathlib import Path

from ..errors import InputError

FOLDER = ".agent-discussion"


def path_for(file: Path) -> Path:
    return file.parent / FOLDER / f"{file.name}.d"


def make_for(file: Path) -> Path:
    """Git ignores it."""
    path = path_for(file)
    for folder in (path.parent, path):
        if folder.is_symlink():  # it may have come with a clone, and lead anywhere
            raise InputError(f"{folder} is a link, and drafts are never written through one. Remove it.")
    if not path.is_dir():
        for folder in (path.parent, path):
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                # Whoever may write beside the file may take its locks, whatever our umask.
                folder.chmod(file.parent.stat().st_mode & 0o3777)
        gitignore = path.parent / ".gitignore"
        if not gitignore.exists():
            gitignore.write_text("*\n")
    return path
