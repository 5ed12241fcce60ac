"""Starting a program in a group of its own, away from our terminal, and under the guard."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .... import shell
from ....errors import SeatError
from .endings import Ending
from .guard_link import GuardedGroup, running_guard

if sys.platform == "win32":
    import msvcrt
    from asyncio import windows_utils

    from . import windows


@dataclass(frozen=True)
class Outputs:
    """Where a program's standard output and standard error go."""

    stdout: IO[bytes]
    stderr: IO[bytes]
    reading_ends: Sequence[Any] = ()
    """If they are pipes, the program holds these open too. Otherwise its first write after we have gone would fail,
    which could kill it before it has saved its login."""


def output_pipe() -> tuple[Any, IO[bytes]]:
    """The reading end, in the form that this system's event loop takes, and the writing end."""
    if sys.platform == "win32":
        reader, writer = windows_utils.pipe(overlapped=(True, False))
        return windows_utils.PipeHandle(reader), open(msvcrt.open_osfhandle(writer, 0), "wb", buffering=0)
    reader, writer = os.pipe()
    return open(reader, "rb", buffering=0), open(writer, "wb", buffering=0)


def launch(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], outputs: Outputs, ending: Ending
) -> tuple[subprocess.Popen[bytes], GuardedGroup]:
    """The process has a pipe to its input."""
    program = shell.find_program(argv[0])
    if program is None:
        raise SeatError(f"{argv[0]} could not be started: it was not found, or is not executable.")
    try:
        return _launch([program, *argv[1:]], cwd, env, outputs, ending)
    except OSError as error:
        raise SeatError(f"{argv[0]} could not be started: {error.strerror}.") from None
    except ValueError as error:  # such as a null byte in a model's name
        raise SeatError(f"{argv[0]} could not be started: {error}.") from None


if sys.platform == "win32":

    def _launch(
        argv: list[str], cwd: Path, env: Mapping[str, str], outputs: Outputs, ending: Ending
    ) -> tuple[subprocess.Popen[bytes], GuardedGroup]:
        guard_process = running_guard()
        command: Any = argv
        if windows.is_batch_file(argv[0]):
            command, variables = windows.through_cmd_exe(argv)
            env = {**env, **variables}
        process: subprocess.Popen[Any] = windows_utils.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=outputs.stdout,
            stderr=outputs.stderr,
            cwd=cwd,
            env=env,
            # With a hidden console it misses our Ctrl-C. While suspended, it can start nothing outside its job.
            creationflags=subprocess.CREATE_NO_WINDOW | windows.CREATE_SUSPENDED,
        )
        try:
            group = GuardedGroup(guard_process, process, ending)
            for end in outputs.reading_ends:
                windows.share_handle(end.handle, process.pid)
            windows.resume(process.pid)
        except BaseException:
            process.kill()
            raise
        return process, group

else:

    def _launch(
        argv: list[str], cwd: Path, env: Mapping[str, str], outputs: Outputs, ending: Ending
    ) -> tuple[subprocess.Popen[bytes], GuardedGroup]:
        guard_process = running_guard()
        process = subprocess.Popen(
            argv,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=outputs.stdout,
            stderr=outputs.stderr,
            pass_fds=[end.fileno() for end in outputs.reading_ends],
            cwd=cwd,
            env=env,
            start_new_session=True,
        )
        return process, GuardedGroup(guard_process, process, ending)
