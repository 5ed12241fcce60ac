"""Runs the user's `git` on a bare repository of our own, with the configuration of the user's repository."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from .. import shell
from ..errors import InputError, StorageError
from ..project.repository import GitAnswer, GitFailed, GitSetting, names_in, run_git
from .failures import Unreachable
from .waits import Waits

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


class Git:
    """No command writes to the user's repository, asks a question or outlasts `waits`."""

    def __init__(self, project: Path, repository: Path, waits: Waits) -> None:
        if not shell.find_program("git"):
            raise InputError("--remote needs git, which is not on the PATH. Install it.")
        self.project, self.repository, self._waits = project.absolute(), repository, waits
        self.cwd = self.project
        """What a remote's relative path is relative to."""
        self._settings: list[GitSetting] = []
        self._identity: dict[str, str] = {}

    def in_project(self, *arguments: str) -> GitAnswer:
        """A command that only reads the user's repository."""
        return self._run(["-C", str(self.project), *arguments])

    def project_settings(self) -> list[GitSetting]:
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
                self._identity |= {f"GIT_{role}_NAME": "agent-discussion", f"GIT_{role}_EMAIL": ""}

    def configure(self, settings: Iterable[GitSetting]) -> None:
        """For every later command. They reach no file, as they may hold a login."""
        self._settings += settings

    def run(self, *arguments: str, given: bytes = b"", waiting_for: str = "git") -> GitAnswer:
        """A command in our own repository."""
        return self._run(["--git-dir", str(self.repository), *arguments], given, waiting_for)

    def checked(self, *arguments: str, given: bytes = b"") -> GitAnswer:
        """The same, for a command that needs no network and has no reason to fail."""
        answer = self.run(*arguments, given=given)
        if not answer.succeeded:
            raise StorageError(
                f"git failed in {self.repository}: {answer.complaint} Delete that folder, and try again."
            )
        return answer

    def _run(self, arguments: list[str], given: bytes = b"", waiting_for: str = "git") -> GitAnswer:
        try:
            return run_git(
                arguments,
                cwd=self.cwd,
                given=given,
                settings=self._settings,
                variables=self._identity,
                meanwhile=lambda: self._waits.pause(0, waiting_for),
            )
        except GitFailed as failure:
            raise Unreachable(f"No answer came from {waiting_for}: {failure}.") from None


def _settings_in(listing: GitAnswer) -> list[GitSetting]:
    settings = []
    for entry in names_in(listing.output):
        key, has_value, value = entry.partition("\n")
        settings.append((key, value if has_value else "true"))
    return settings
