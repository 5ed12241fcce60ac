"""Small projects, and what a run in one of them gives its seats."""

import re
import subprocess

from agent_discussion.format.settings import Settings
from agent_discussion.options import Options
from agent_discussion.project.access import Access, Recorded
from agent_discussion.project.tools import Project
from agent_discussion.runner.start import Asked

KEY_BODY = "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" + "Zm9vYmFy" * 4, "c2VjcmV0" * 8, "c2VjcmV0" * 8, "dGFpbA=="])
PRIVATE_KEY = f"-----BEGIN PRIVATE KEY-----\n{KEY_BODY}\n-----END PRIVATE KEY-----\n"


def put(folder, files):
    """`files` maps names to texts or bytes. If it is a list of names, each file holds its own name."""
    for name in files:
        content = files[name] if isinstance(files, dict) else f"words of {name}\n"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def git(folder, *arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder):
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message=Work")
    return git(folder, "rev-parse", "HEAD")


class Run:
    """The start of a run, with no seat."""

    def __init__(self, cwd, recorded=None, file=None, **wanted):
        self.file, self.notices = file or cwd / "discussion.md", []
        self._before, options = recorded or Settings(), Asked(Options.checked(cwd=cwd, **wanted)).checked().options
        self.access = Access(options, self.file, Recorded(self._before, self.file), self.notices.append)
        self.access.check_and_report()
        self.access.save_piped()
        self.changes = self.access.subject.changed_inputs(self._before)

    @property
    def recorded(self):
        return Settings(format=2).merged(self.access.to_record(self._before))

    @property
    def told(self):
        return "\n".join(self.notices)

    @property
    def prompt(self):
        return self.access.briefing.text

    @property
    def given(self):
        return re.findall(r'<file path="(.*)">', self.prompt)

    def resumed(self, cwd, **wanted):
        return Run(cwd, self.recorded, self.file, **wanted)

    def call(self, tool, **arguments):
        return Project(self.access.gate).call(tool, arguments)

    def listed(self):
        return sorted(self.call("list_files").replace("Nothing found.", "").splitlines())
