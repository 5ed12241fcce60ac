"""Claude Code's settings files. `--restricted` drops them all, so we hand on the parts that a seat should keep."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...mcp import Json
from ...process.settings import merged, only, read, section

# These run commands, so they are taken only from the user's own file.
_HELPERS = ("apiKeyHelper", "awsCredentialExport", "proxyAuthHelper")
# These log in to a cloud, usually in a browser. A seat never runs them.
_CLOUD_LOGINS = ("awsAuthRefresh", "gcpAuthRefresh")
_CHOICES = (
    "model",
    "modelOverrides",
    "modelSettings",
    "effortLevel",
    "alwaysThinkingEnabled",
    "forceLoginMethod",
    "forceLoginOrgUUID",
)
# For example: ANTHROPIC_MODEL, ANTHROPIC_DEFAULT_OPUS_MODEL
_MODEL_VARIABLE = re.compile(r"ANTHROPIC_(DEFAULT_\w+_)?MODEL")


def users_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


@dataclass(frozen=True)
class SettingsFile:
    """One file of settings, which is empty if it does not exist."""

    path: Path
    top: Path
    """What a leading slash means in its permission rules."""
    content: Json

    @property
    def variables(self) -> dict[str, str]:
        return {name: str(value) for name, value in section(self.content, "env").items()}


@dataclass(frozen=True)
class ClaudeSettings:
    """The files that Claude Code would load if the user started it in the project."""

    users: SettingsFile
    projects: list[SettingsFile]
    """A later one overrules an earlier one."""

    @classmethod
    def read(cls, cwd: Path) -> Self:
        """A broken file is an error, because it may hold deny rules or name a provider."""
        own = users_folder()
        projects = [
            SettingsFile(folder / name, folder, read(folder / name))
            for folder in _project_folders(cwd.resolve())
            if folder / ".claude" != own.resolve()
            for name in (".claude/settings.json", ".claude/settings.local.json")
        ]
        return cls(SettingsFile(own / "settings.json", own, read(own / "settings.json")), projects)

    @property
    def files(self) -> list[SettingsFile]:
        return [self.users, *self.projects]

    def environment(self) -> dict[str, str]:
        """The user's file may set any variable. A project's is someone else's text, and may only name models."""
        variables = {**os.environ, **self.users.variables}
        for file in self.projects:
            variables |= {name: value for name, value in file.variables.items() if _MODEL_VARIABLE.fullmatch(name)}
        return variables

    def for_seat(self) -> Json:
        return merged(only(self.users.content, _HELPERS), *(only(file.content, _CHOICES) for file in self.files))

    def cloud_login(self) -> str | None:
        """The user's command for logging in to their cloud again."""
        return next((self.users.content[key] for key in _CLOUD_LOGINS if key in self.users.content), None)


def _project_folders(cwd: Path) -> list[Path]:
    """From the top of the repository down to `cwd`, or `cwd` alone outside a repository."""
    folders: list[Path] = []
    for folder in (cwd, *cwd.parents):
        folders.insert(0, folder)
        if (folder / ".git").exists():
            return folders
    return [cwd]
