"""Looking at other processes, on any system."""

import subprocess
import sys


def has_gone(pid):
    """A zombie has gone: in a container, nothing may ever collect it."""
    if sys.platform != "win32":
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False)
        return state.stdout.strip()[:1] in ("", "Z")

    import _winapi

    try:
        process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
    except OSError:
        return True
    try:
        return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_OBJECT_0
    finally:
        _winapi.CloseHandle(process)
