"""Ends our children if we are killed. Closing their input is not enough: claude goes on with its turn, and bills it."""

import atexit
import contextlib
import subprocess
import sys
import threading
from functools import cache

# Each line lists the process groups that are alive. The input ends when we do, however that comes about.
_SCRIPT = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups'
_groups: set[int] = set()
_lock = threading.Lock()


@cache
def _watcher() -> subprocess.Popen[bytes]:
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT], bufsize=0, stdin=pipe, stdout=null, stderr=null, cwd="/", start_new_session=True
    )
    atexit.register(watcher.communicate)
    return watcher


def track(group: int, *, alive: bool) -> None:
    if sys.platform == "win32":
        return
    with _lock, contextlib.suppress(OSError):  # a seat can work without its watcher
        (_groups.add if alive else _groups.discard)(group)
        pipe = _watcher().stdin
        assert pipe
        pipe.write(" ".join(f"-{each}" for each in _groups).encode() + b"\n")
