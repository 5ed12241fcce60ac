"""Asks git about the user's repository. Nothing here changes it, or runs a program that its configuration names."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .. import shell

_SECONDS = 60.0
# Inside a hook or an alias these are set, and would point git at another repository than the folder's.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE")
_NO_PROGRAMS = {"core.fsmonitor": "", "core.hooksPath": os.devnull}
# An empty list of protocols keeps a partial clone from fetching what it lacks.
_ONLY_LOOK = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
_ERROR = re.compile(rb"^(?:error|fatal): ", re.MULTILINE)


class GitFailed(Exception):
    """Git is missing, was too slow, or said no. `output` is what it had printed by then."""

    def __init__(self, message: str, output: bytes = b"") -> None:
        super().__init__(message)
        self.output = output


def repository_of(folder: Path) -> Path | None:
    """The top of the git work tree that holds `folder`."""
    for candidate in (folder, *folder.parents):
        if is_repository(candidate):
            return candidate
    return None


def is_repository(folder: Path) -> bool:
    marker = os.path.join(folder, ".git")  # a file in a submodule or a linked work tree
    return os.path.isfile(marker) or os.path.exists(os.path.join(marker, "HEAD"))


def project_root(folder: Path) -> Path:
    """The top of the git work tree that holds `folder`, or else `folder` itself. It starts no process."""
    folder = folder.resolve()
    return repository_of(folder) or folder


def head_commit(folder: Path) -> str | None:
    """The short name of the commit that is checked out, if there is one."""
    if repository_of(folder.resolve()) is None:
        return None
    try:
        return git(folder, "rev-parse", "--short", "HEAD").decode().strip()
    except GitFailed:
        return None


def git(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    config: Mapping[str, str] | None = None,
    index: Path | None = None,
    seconds: float = _SECONDS,
) -> bytes:
    """What git prints. Exit code 1 with no error is no failure: it means "none found" or "they differ"."""
    program = shell.find_program("git")
    if program is None:
        raise GitFailed("git is not on the PATH")
    command = [program, "-C", str(folder), *arguments]
    environment = _environment(_NO_PROGRAMS | dict(config or {}))
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    try:
        done = subprocess.run(command, input=given, env=environment, capture_output=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired as expired:
        raise GitFailed(f"git took more than {seconds:g} s", expired.output or b"") from None
    except OSError as error:
        raise GitFailed(f"git could not be started ({error.strerror})") from None
    is_answer = done.returncode == 0 or (done.returncode == 1 and not _ERROR.search(done.stderr))
    if not is_answer:
        raise GitFailed(done.stderr.decode(errors="replace").strip(), done.stdout)
    return done.stdout


def git_text(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git(folder, *arguments)).strip()


def names_in(output: bytes) -> list[str]:
    """The whole entries of what git prints with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def _environment(config: Mapping[str, str]) -> dict[str, str]:
    """Settings go here and not after `-c`, which cannot spell a key that holds an equals sign."""
    environment = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE} | _ONLY_LOOK
    inherited = environment.get("GIT_CONFIG_COUNT", "")
    first = int(inherited) if inherited.isdecimal() else 0
    for index, (key, value) in enumerate(config.items(), first):
        environment[f"GIT_CONFIG_KEY_{index}"] = key
        environment[f"GIT_CONFIG_VALUE_{index}"] = value
    environment["GIT_CONFIG_COUNT"] = str(first + len(config))
    return environment
