"""The command line of bubblewrap, and the probe that shows whether it confines on this machine.

The sandbox starts empty. It holds what is mounted in it, and nothing else.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .. import shell

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
"""Of an installation's folders, those that hold no settings, and so no logins."""
_SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "passwd", "group", "localtime", "os-release"),
    *("mime.types", "protocols", "services", "ssl/certs", "ssl/openssl.cnf"),
)
# The command's shell is the first process, so that the kernel ends all the others with it.
_ISOLATION = ("--unshare-all", "--die-with-parent", "--as-pid-1", "--new-session", "--cap-drop", "ALL")
_PROBE_SECONDS = 30


class Mount(NamedTuple):
    """What is at `source` on this machine is at `place` in the sandbox."""

    source: Path
    place: Path
    is_writable: bool = False


def system_mounts() -> Iterator[Mount]:
    folders = [Path(prefix, name) for prefix in ("/", "/usr", "/usr/local") for name in PROGRAM_FOLDERS]
    settings = [Path("/etc", name) for name in _SYSTEM_SETTINGS]
    return (Mount(path, path) for path in (*folders, *settings) if path.exists())


def command_line(mounts: Iterable[Mount], *rest: str) -> list[str]:
    """`rest` are further options and then the command. It inherits the variables that this is started with."""
    line = [shell.find_program("bwrap") or "/usr/bin/bwrap", *_ISOLATION, "--proc", "/proc", "--dev", "/dev"]
    for source, place, is_writable in sorted(mounts, key=lambda mount: len(mount.place.parts)):
        line += ["--bind" if is_writable else "--ro-bind", os.fspath(source), os.fspath(place)]
    # These two are in memory, where what is written would count against no bound.
    return [*line, "--remount-ro", "/dev", "--remount-ro", "/", *rest]


def obstacle() -> str | None:
    """None if the sandbox starts and cannot see a file outside. Otherwise the cause and the fix, as sentences."""
    if sys.platform != "linux":
        return "Commands are confined by bubblewrap, which only Linux has. Use a Linux machine, or WSL 2 on Windows."
    if shell.find_program("bwrap") is None:
        return "bubblewrap is not installed. Install it, for example with: sudo apt install bubblewrap"
    try:
        with tempfile.NamedTemporaryFile() as outside:
            script = 'git --version > /dev/null && if [ -e "$0" ]; then echo seen; else echo unseen; fi'
            line = command_line(system_mounts(), "/bin/bash", "-c", script, outside.name)
            variables = {"PATH": SYSTEM_PATH}
            probe = subprocess.run(line, env=variables, input=b"", capture_output=True, timeout=_PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return f"The sandbox did not start within {_PROBE_SECONDS} s. Try again when the machine is less busy."
    except OSError as error:
        return f"The sandbox could not be tried ({error}). Check that bwrap runs, and that TMPDIR is writable."
    if probe.stdout == b"unseen\n":
        return None
    if probe.stdout == b"seen\n":
        return (
            "The sandbox could see a file outside it. Check that bwrap is bubblewrap, and that TMPDIR is not in /usr."
        )
    complaint = " ".join(probe.stderr.decode(errors="replace").split())
    return (
        f"The sandbox did not start ({complaint}). It needs bash and git in /usr, and the right to make user "
        "namespaces, which a container, an agent's own sandbox or an AppArmor rule may withhold."
    )
