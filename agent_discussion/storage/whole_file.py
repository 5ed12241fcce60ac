"""Replaces one of the user's own files whole, or not at all."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

from ..errors import StorageError


def replace_whole(target: Path, data: bytes, *, expected: bytes | None = None) -> None:
    """It keeps its mode and its owner. If it no longer holds what is `expected`, it is left as it is."""
    partial = target.with_name(f".partial-{os.urandom(6).hex()}")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                _copy_owner(target, partial)
                shutil.copymode(target, partial)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if expected is not None and target.read_bytes() != expected:
            raise StorageError(f"{target} was saved by another program just now, and is left as it is. Try again.")
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def _copy_owner(source: Path, target: Path) -> None:
    """Root in a container would otherwise take the file from its user."""
    if sys.platform != "win32":
        status = source.stat()
        with contextlib.suppress(OSError):  # only root may give a file away
            os.chown(target, status.st_uid, status.st_gid)
