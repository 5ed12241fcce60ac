"""The ways in which reading or writing can fail."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ..errors import StorageError


class TimedOut(StorageError):
    """A lock or a remote took longer than `Store.limit_waits` allows."""

    exit_code = 4


class Unreachable(StorageError):
    """The remote did not answer, and may answer later."""


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns the system's errors into ours."""
    try:
        yield
    except OSError as error:
        fix = "Check its permissions" if isinstance(error, PermissionError) else "Fix that"
        raise StorageError(f"{error.filename or path}: {error.strerror}. {fix}, then try again.") from None
