"""Notices an agent's sandbox, so as to say so before anything is written. We never work around one."""

import errno
import os
import socket
import sys
import tempfile
from pathlib import Path

from ..errors import InputError

_WAY_OUT = (
    "Nothing was written. Run this same command outside the sandbox, through your host's own approval, "
    "or ask the user to run it in a terminal."
)


class InSandbox(InputError):
    """The command cannot work where it was started."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"This command is inside a sandbox: {cause}. {_WAY_OUT}")


def require_event_loop() -> None:
    """asyncio wakes itself through a pair of sockets. Where that is forbidden, it hangs and ignores signals."""
    try:
        one_end, other_end = socket.socketpair()
        with one_end, other_end:
            one_end.send(b"\0")
    except PermissionError:
        raise InSandbox("sockets are forbidden here, so it can neither follow the file nor reach a model") from None


def require_writable_home(program: str) -> None:
    """A maker's program that renews its login and cannot save it has logged the user out."""
    if _home_is_walled_off():
        raise InSandbox(f"the home folder is read-only here, and {program} keeps its login and its state there")


def require_lasting_processes() -> None:
    """In the sandboxes of codex and claude a detached process starts, and then dies silently with the command."""
    if _home_is_walled_off():
        raise InSandbox("the home folder is read-only here, and a background seat would die as soon as it returned")
    if _is_under_codex_sandbox():
        raise InSandbox("a background seat would die as soon as it returned")
    require_event_loop()


def _home_is_walled_off() -> bool:
    """Sandboxes mount it read-only (Linux) or forbid the write (macOS). A mere lack of permission is no sandbox."""
    if sys.platform == "win32":
        return False
    try:
        tempfile.TemporaryFile(dir=os.path.expanduser("~")).close()
    except OSError as error:
        return error.errno in (errno.EROFS, errno.EPERM)
    return False


def _is_under_codex_sandbox() -> bool:
    """The home folder is writable in there if it is also the project. The first process still gives it away."""
    try:
        return Path("/proc/1/cmdline").read_bytes().startswith(b"codex-linux-sandbox")
    except OSError:
        return False
