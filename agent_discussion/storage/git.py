"""Runs the user's `git` on a bare repository of our own, with the configuration of the user's repository."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .. import shell
from ..errors import InputError, StorageError
from .failures import Unreachable
from .waits import Waits

CALL_SECONDS = 60.0
Setting = tuple[str, str]

# Set inside a hook or an alias, these would point our commands at the user's repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
)
# How to reach a server, how to log in, and who commits.
_BORROWED_KEYS = (
    "credential.",
    "http.",
    "url.",
    "protocol.",
    "ssh.",
    "user.",
    "author.",
    "committer.",
    "core.sshcommand",
    "core.gitproxy",
    "core.askpass",
)
_LOGIN = re.compile(r"(?<=://) [^/@\s]+ @  # the `me:password@` of https://me:password@host", re.VERBOSE)


class Answer(NamedTuple):
    """What one git command gave."""

    succeeded: bool
    output: bytes
    errors: bytes

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).strip()

    @property
    def message(self) -> str:
        """Git's own words, on one line."""
        return without_login(" ".join(self.errors.decode(errors="replace").split()))


def without_login(text: str) -> str:
    return _LOGIN.sub("", text)


class Git:
    """No command writes to the user's repository, asks a question or outlasts `waits`."""

    def __init__(self, project: Path, repository: Path, waits: Waits) -> None:
        self._program = shell.find_program("git") or ""
        if not self._program:
            raise InputError("--remote needs git, which is not on the PATH. Install it.")
        self.project, self.repository, self._waits = project.absolute(), repository, waits
        self.cwd = self.project
        """What a remote's relative path is relative to."""
        self._environment = {key: value for key, value in os.environ.items() if key not in _REPOSITORY_VARIABLES}
        self._environment |= {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}

    def in_project(self, *arguments: str) -> Answer:
        """A command that only reads the user's repository."""
        return self._run(["-C", str(self.project), *arguments])

    def project_settings(self) -> list[Setting]:
        return _settings_in(self.in_project("config", "--list", "-z"))

    def refuse_tracked(self, folder: str) -> None:
        """Our repository is in `folder`. One that came with a clone would have someone else's hooks and settings."""
        if self.in_project("ls-files", "--", f":(icase){folder}").output:
            raise InputError(
                f"{self.project / folder} is tracked by git, so someone else may have written it. Remove it: "
                f"{shell.join(['git', '-C', str(self.project), 'rm', '-rf', folder])}"
            )

    def create_repository(self) -> None:
        """Call with it locked against other processes."""
        ready = self.repository / "ready"
        if not ready.exists():
            shutil.rmtree(self.repository, ignore_errors=True)
            self.checked("init", "--quiet", "--bare", "--template=")
            ready.touch()

    def borrow_settings(self) -> None:
        """Take over what holds in the user's repository and not in ours, such as its own file and an `includeIf`."""
        already_set = _settings_in(self.run("config", "--list", "-z"))
        wanted = [setting for setting in self.project_settings() if setting[0].startswith(_BORROWED_KEYS)]
        self.configure(setting for setting in wanted if setting not in already_set)
        self.configure([("maintenance.auto", "false"), ("gc.auto", "0")])  # they would leave a process behind
        if not self.run("var", "GIT_COMMITTER_IDENT").succeeded:
            for role in ("AUTHOR", "COMMITTER"):
                self._environment |= {f"GIT_{role}_NAME": "agent-discussion", f"GIT_{role}_EMAIL": ""}

    def configure(self, settings: Iterable[Setting]) -> None:
        """Through the environment, so that a login reaches no file and no command line of ours."""
        for key, value in settings:
            index = int(self._environment.get("GIT_CONFIG_COUNT") or 0)
            self._environment[f"GIT_CONFIG_KEY_{index}"] = key
            self._environment[f"GIT_CONFIG_VALUE_{index}"] = value
            self._environment["GIT_CONFIG_COUNT"] = str(index + 1)

    def run(self, *arguments: str, given: bytes = b"", waiting_for: str = "git") -> Answer:
        """A command in our own repository."""
        return self._run(["--git-dir", str(self.repository), *arguments], given, waiting_for)

    def checked(self, *arguments: str, given: bytes = b"") -> Answer:
        """The same, for a command that needs no network and has no reason to fail."""
        answer = self.run(*arguments, given=given)
        if not answer.succeeded:
            raise StorageError(f"git failed in {self.repository}: {answer.message} Delete that folder, and try again.")
        return answer

    def _run(self, arguments: list[str], given: bytes = b"", waiting_for: str = "git") -> Answer:
        give_up_at = time.monotonic() + CALL_SECONDS
        with subprocess.Popen(
            [self._program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.cwd,
            env=self._environment,
            start_new_session=True,
        ) as process:
            try:
                unsent: bytes | None = given
                while time.monotonic() < give_up_at:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        output, errors = process.communicate(unsent, timeout=0.1)
                        return Answer(process.returncode == 0, output, errors)
                    unsent = None
                    self._waits.pause(0, waiting_for)
                raise Unreachable(f"No answer came from {waiting_for} in {CALL_SECONDS:.0f} seconds.")
            finally:
                _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is not None:
        return
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with its ssh or its helper


def _settings_in(listing: Answer) -> list[Setting]:
    settings = []
    for entry in filter(None, os.fsdecode(listing.output).split("\0")):
        key, has_value, value = entry.partition("\n")
        settings.append((key, value if has_value else "true"))
    return settings
