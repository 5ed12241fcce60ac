"""Our side of the guard. One guard serves the whole process, and `guard.py` lists its orders."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from . import guard

if sys.platform == "win32":
    from . import windows


class Stages(NamedTuple):
    """When each comes, in seconds after we end a program or are killed. SIGKILL comes 3 seconds after SIGTERM."""

    close_input_after: float
    sigterm_after: float


SECONDS_TO_RENEW = 15.0
"""The longest that the renewal of a login is taken to last."""
BY_CLOSING_INPUT = Stages(close_input_after=0, sigterm_after=2.5)
AFTER_A_PAUSE = Stages(close_input_after=SECONDS_TO_RENEW, sigterm_after=SECONDS_TO_RENEW + 2.5)
"""For a program that may be renewing its login. None gives a sign of that, or waits for it once its input closes."""
BY_SIGTERM = Stages(close_input_after=0, sigterm_after=0)
"""For a program whose input is closed already, or that has no login to save."""

_lock = threading.Lock()
_guard: subprocess.Popen[bytes] | None = None


def running_guard() -> subprocess.Popen[bytes]:
    """The guard's process, which is started if there is none or if someone has killed it."""
    global _guard
    with _lock:
        if _guard is None or _guard.poll() is not None:
            _guard = _start_helper([guard.__file__])
        return _guard


def _start_helper(arguments: list[str], pass_fds: Sequence[int] = ()) -> subprocess.Popen[bytes]:
    """A bare Python with a pipe to its input, by whose closing it learns that we have gone."""
    python, creation_flags = sys.executable, 0
    if sys.platform == "win32":
        # A virtual environment's python.exe only launches the real one, and would get the handles meant for it.
        python, creation_flags = getattr(sys, "_base_executable", python), subprocess.DETACHED_PROCESS
    # It shares no terminal, output or folder with us, so Ctrl-C misses it and nothing waits for it.
    return subprocess.Popen(
        [python, "-I", "-S", *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=pass_fds,
        cwd=os.path.abspath(os.sep),
        start_new_session=True,
        creationflags=creation_flags,
    )


def _hold_open(pipe: IO[bytes], seconds: float) -> IO[bytes]:
    """Have a helper hold a copy of `pipe`. It lets go `seconds` after the pipe that this returns has closed.

    Anything that is written to that pipe makes it let go at once.
    """
    arguments = ["-c", f"import sys, time; sys.stdin.read(1) or time.sleep({seconds})"]
    if sys.platform == "win32":
        holder = _start_helper(arguments)
        windows.share_handle(pipe.fileno(), holder.pid)  # the `fileno` of asyncio's pipes is a handle
    else:
        holder = _start_helper(arguments, pass_fds=[pipe.fileno()])
    threading.Thread(target=holder.wait, daemon=True).start()  # so that it leaves no zombie
    assert holder.stdin
    return holder.stdin


def _order(guard_process: subprocess.Popen[bytes], line: str) -> bool:
    """Whether the guard was there to take it."""
    assert guard_process.stdin
    with _lock:
        try:
            guard_process.stdin.write(f"{line}\n".encode())
        except OSError:
            return False
    return True


class GuardedGroup:
    """A new child and all that it will start. The guard ends them at `end`, or when we have gone."""

    def __init__(self, stages: Stages) -> None:
        self._guard = running_guard()
        self.stages = stages
        self._input_holder: IO[bytes] | None = None

    def watch(self, child: subprocess.Popen[bytes]) -> None:
        if sys.platform == "win32":
            self._our_number = windows.put_in_a_job(child.pid)
            self._guards_number = windows.share_handle(self._our_number, self._guard.pid)
        else:
            self._our_number = self._guards_number = child.pid
        _order(self._guard, f"watch {self._guards_number} {self.stages.sigterm_after}")
        if self.stages.close_input_after:
            assert child.stdin
            self._input_holder = _hold_open(child.stdin, self.stages.close_input_after)

    def drop_pause(self) -> None:
        """For a child that turns out to have no login to renew."""
        if self._input_holder:
            with self._input_holder, contextlib.suppress(OSError):
                self._input_holder.write(b"\n")
            self._input_holder, self.stages = None, BY_CLOSING_INPUT
            _order(self._guard, f"watch {self._guards_number} {self.stages.sigterm_after}")

    def end(self) -> None:
        """Begin the stages, and return at once. Close our end of the child's input too, and call this only once."""
        if self._input_holder:
            self._input_holder.close()
            self._input_holder = None
        group = guard.Group(self._our_number)
        if _order(self._guard, f"end {self._guards_number}"):
            group.close()
        else:
            threading.Thread(target=guard.end_in_stages, args=(group, self.stages.sigterm_after)).start()


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder for a child, which may hold a token. End the child before leaving the `with`.

    The guard removes the folder once the child has gone, also if we are killed.
    """
    guard_process = running_guard()
    folder = Path(tempfile.mkdtemp(prefix="agent-discussion-")).resolve()
    name = os.fsencode(folder).hex()
    _order(guard_process, f"own {name}")
    try:
        yield folder
    finally:
        if not _order(guard_process, f"remove {name}"):
            shutil.rmtree(folder, ignore_errors=True)
