"""The one way to run git, and what is asked of the user's repository. `git` never changes that."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import shell

GitSetting = tuple[str, str]
_SECONDS = 60.0
# Inside a hook or an alias these are set, and would point git at another repository than the folder's.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE")
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
# Otherwise glibc gives zlib's memory back after each object, and git writes thousands of them five times slower.
_KEEP_MEMORY = {"MALLOC_TOP_PAD_": str(16 << 20)}
_NO_PROGRAMS = {"core.fsmonitor": "", "core.hooksPath": os.devnull}
# An empty list of protocols keeps a partial clone from fetching what it lacks.
_ONLY_LOOK = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": ""}
_ERROR = re.compile(rb"^(?:error|fatal): ", re.MULTILINE)
_LOGIN = re.compile(r"(?<=://) [^/\s]+ @  # the `me:password@` of https://me:password@host", re.VERBOSE)


class GitFailed(Exception):
    """Git is missing, was too slow, or said no. `output` is what it had printed by then."""

    def __init__(self, message: str, output: bytes = b"") -> None:
        super().__init__(message)
        self.output = output


class GitAnswer(NamedTuple):
    """What one git command gave."""

    exit_code: int
    output: bytes
    errors: bytes

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).strip()

    @property
    def complaint(self) -> str:
        """Git's own words, on one line."""
        return without_login(" ".join(self.errors.decode(errors="replace").split()))


def without_login(text: str) -> str:
    return _LOGIN.sub("", text)


def repository_of(folder: Path) -> Path | None:
    """The top of the git work tree that holds `folder`."""
    return next(filter(is_repository, (folder, *folder.parents)), None)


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
        return git_text(folder, "rev-parse", "--short", "HEAD")
    except GitFailed:
        return None


def has_commit(folder: Path, commit: str) -> bool:
    """`commit` may be from anyone's file."""
    try:
        return commit.isalnum() and bool(git(folder, "rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}"))
    except GitFailed:
        return False


def git(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    config: Mapping[str, str] | None = None,
    index: Path | None = None,
    seconds: float = _SECONDS,
) -> bytes:
    """What git prints. Exit code 1 with no error is no failure: it means "none found" or "they differ"."""
    settings = (_NO_PROGRAMS | dict(config or {})).items()
    variables = _ONLY_LOOK | _KEEP_MEMORY | ({"GIT_INDEX_FILE": str(index)} if index else {})
    answer = run_git(
        ["-C", str(folder), *arguments], given=given, settings=settings, variables=variables, seconds=seconds
    )
    if not answer.succeeded and (answer.exit_code != 1 or _ERROR.search(answer.errors)):
        raise GitFailed(answer.complaint, answer.output)
    return answer.output


def git_text(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git(folder, *arguments)).strip()


def names_in(output: bytes) -> list[str]:
    """The whole entries of what git prints with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def run_git(
    arguments: Sequence[str],
    *,
    cwd: Path | None = None,
    given: bytes = b"",
    settings: Iterable[GitSetting] = (),
    variables: Mapping[str, str] | None = None,
    seconds: float = _SECONDS,
    meanwhile: Callable[[], None] = lambda: None,
) -> GitAnswer:
    """Any command, which can ask no question. `meanwhile` is called while it runs, and may raise to end it."""
    give_up_at = time.monotonic() + seconds
    with _started(arguments, cwd, given, _environment(settings) | dict(variables or {})) as process:
        try:
            while True:
                try:
                    output, errors = process.communicate(timeout=0.1)
                    return GitAnswer(process.returncode, output, errors)
                except subprocess.TimeoutExpired as so_far:
                    if time.monotonic() > give_up_at:
                        raise GitFailed(f"git took more than {seconds:g} s", so_far.output or b"") from None
                meanwhile()
        finally:
            _end(process)


def _started(
    arguments: Sequence[str], cwd: Path | None, given: bytes, environment: dict[str, str]
) -> subprocess.Popen[bytes]:
    program = shell.find_program("git")
    if program is None:
        raise GitFailed("git is not on the PATH")
    try:
        # Not a pipe, because `communicate` sends no more of its input once it has timed out.
        with tempfile.TemporaryFile() if given else open(os.devnull, "rb") as source:
            if given:
                source.write(given)
                source.seek(0)
            return subprocess.Popen(
                [program, *arguments],
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=cwd,
                env=environment,
                start_new_session=True,
            )
    except OSError as error:
        raise GitFailed(f"git could not be started ({error.strerror})") from None


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is not None:
        return
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with its ssh, its helper or its filter


def _environment(settings: Iterable[GitSetting]) -> dict[str, str]:
    """Settings go here and not after `-c`, so that a login reaches no command line."""
    environment = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE} | _UNATTENDED
    inherited = environment.get("GIT_CONFIG_COUNT", "")
    count = int(inherited) if inherited.isdecimal() else 0
    for key, value in settings:
        environment |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
        count += 1
    return environment | {"GIT_CONFIG_COUNT": str(count)}
