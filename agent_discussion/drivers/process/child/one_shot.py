"""Running a program for one short answer, such as its version."""

import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from typing import IO

from ....errors import SeatError
from .endings import BY_CLOSING_INPUT
from .guard_link import private_folder
from .launch import Outputs, launch

_VERSION = re.compile(r"\d+(\.\d+)+")  # 2.1.358


def ask(
    argv: Sequence[str], env: Mapping[str, str] | None = None, *, seconds: float = 30
) -> subprocess.CompletedProcess[str] | None:
    """Run it in an empty folder, away from any project. None if it cannot start, or does not end in time."""
    if env is None:
        env = os.environ
    try:
        # Files, and not pipes, so that nothing that it leaves in the background is waited for.
        with private_folder() as empty, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            process, group = launch(argv, empty, env, Outputs(stdout, stderr), BY_CLOSING_INPUT)
            try:
                assert process.stdin
                process.stdin.close()
                exit_code = _wait(process, seconds)
            finally:
                group.end()
            if exit_code is None:
                return None
            return subprocess.CompletedProcess(argv, exit_code, _text_of(stdout), _text_of(stderr))
    except (OSError, SeatError):
        return None


def _wait(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    """`Popen.wait` would poll if given a time limit. The thread also collects a program that ends late."""
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    waiter.join(seconds)
    return process.returncode


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace").replace("\r\n", "\n")


def version_of(program: str) -> str | None:
    answer = ask([program, "--version"])
    if answer is None:
        return None
    found = _VERSION.search(answer.stdout)
    return found[0] if found else None
