"""`--context -` and `--context <(command)`. A pipe can be read only once, so its text is saved beside the discussion.

The discussion records `piped:DIGEST`, and a run that resumes reads the copy.
"""

import os
import re
import stat
import sys
import tempfile
from pathlib import Path

from .. import shell
from ..errors import InputError, StorageError
from . import sidecar_folder
from .briefing import MAX_BYTES, digest
from .decoding import read_text
from .masks import Masks

_COPY_NAME = re.compile(r"piped:([0-9a-f]{12})")
_TOO_LARGE = f"Piped --context is limited to {MAX_BYTES >> 20} MiB. Give a part of it, such as with `tail`."


def is_standard_input(name: str) -> bool:
    return name in ("-", "/dev/stdin", "/dev/fd/0")


def is_piped(name: str) -> bool:
    """Whether a `--context` value is something that cannot be read again."""
    if is_standard_input(name) or name.startswith(("/dev/fd/", "/proc/self/fd/")):
        return True
    try:
        return stat.S_ISFIFO(os.stat(name).st_mode)
    except (OSError, ValueError):
        return False


def read(name: str, masks: Masks) -> str:
    """All that the pipe gives, masked, because a saved copy goes to seats as it is."""
    return masks.apply(_unmasked(name))


def _unmasked(name: str) -> str:
    """Nothing if the pipe is a terminal, or belonged to a process that has ended."""
    if is_standard_input(name):
        if sys.stdin is None or shell.is_terminal(sys.stdin):
            return ""
        return read_text(sys.stdin.buffer, "Standard input", MAX_BYTES, _TOO_LARGE)
    try:
        with open(name, "rb") as pipe:
            return read_text(pipe, f"--context {name}", MAX_BYTES, _TOO_LARGE)
    except OSError:
        return ""


def name_of(text: str) -> str:
    return f"piped:{digest(text)}"


def is_copy(name: str) -> bool:
    return _COPY_NAME.fullmatch(name) is not None


def save(text: str, file: Path) -> None:
    """Only this user can read the copy, and git ignores it."""
    copy = path_of(name_of(text), file)
    try:
        with tempfile.NamedTemporaryFile(dir=sidecar_folder.make_for(file), delete=False) as unfinished:
            unfinished.write(text.encode())
        os.replace(unfinished.name, copy)
    except OSError as error:
        raise StorageError(f"The piped --context cannot be saved in {copy.parent}: {error.strerror}.") from None


def load(name: str, file: Path) -> str:
    """The digest is checked, so a link that someone left in the copy's place leads nowhere."""
    copy = path_of(name, file)
    text = ""
    if os.path.isfile(copy) and os.access(copy, os.R_OK):
        with copy.open("rb") as stream:
            text = stream.read(2 * MAX_BYTES).decode(errors="replace")
    if name_of(text) != name:
        raise InputError(
            f"This discussion was given piped input, and there is no copy of it in {copy.parent}. "
            "Pipe it in again with --context -, or give other --context files."
        )
    return text


def path_of(name: str, file: Path) -> Path:
    return sidecar_folder.path_for(file) / f"{name.replace(':', '-')}.txt"
