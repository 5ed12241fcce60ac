"""Reads the agent-discussion.toml files: the user's own, and the project's, from its top to the working directory.

A project's is someone else's text, so it may narrow what seats see and never choose an address. `panels` has the
rules for what a panel in it may do.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import ConfigDict, Field, ValidationError

from ..errors import InputError
from ..format.value import Model
from ..project.decoding import read_text
from ..project.repository import project_root

FILE_NAME = "agent-discussion.toml"
_MAX_BYTES = 256 << 10


class SavedEndpoint(Model):
    """An `[endpoints.NAME]` table: a server that speaks OpenAI's chat API."""

    model_config = ConfigDict(extra="forbid")

    url: str = Field(pattern=r"^https?://\S+$")
    key_variable: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")


class Contents(Model):
    """What one file holds."""

    model_config = ConfigDict(extra="forbid")

    exclude: list[str] = Field(default=[])
    folder: str | None = Field(None, min_length=1, pattern=r"^[^\x00]*$")
    panels: dict[str, dict[str, Any]] = Field(default={})
    endpoints: dict[str, SavedEndpoint] = Field(default={})


class SetupFile(NamedTuple):
    """One agent-discussion.toml that exists."""

    path: Path
    is_users_own: bool
    contents: Contents
    below_top: str = ""
    """The way from the top of the project to the folder that its patterns start from, such as `app/`."""

    def from_top(self, patterns: Iterable[str]) -> list[str]:
        """A bare name holds at any depth, as in .gitignore."""
        if not self.below_top:
            return list(patterns)
        return [self.below_top + text.lstrip("/") if re.search(r"[/\\].", text) else text for text in patterns]

    def mistake(self, key: str, what: str) -> InputError:
        return InputError(f"{self.path}, key {key}: {what}")


class SavedSetups(NamedTuple):
    """The files in force in one project. The nearest comes last, and wins where several set one thing."""

    root: Path
    files: list[SetupFile]

    @classmethod
    def of(cls, cwd: Path) -> Self:
        root = project_root(cwd.resolve())
        own = users_file()
        files = [_read(own, is_users_own=True)] if os.path.exists(own) else []
        way = cwd.resolve().relative_to(root)
        for folder in (*reversed(way.parents), way):
            path = root / folder / FILE_NAME
            if path != own and os.path.exists(path):
                below_top = "".join(f"{part}/" for part in folder.parts)
                files.append(_read(path, is_users_own=False)._replace(below_top=below_top))
        return cls(root, files)

    @property
    def exclude(self) -> list[str]:
        return [pattern for file in self.files for pattern in file.from_top(file.contents.exclude)]

    @property
    def folder(self) -> Path | None:
        """Where new records go."""
        for file in reversed(self.files):
            if file.contents.folder is None:
                continue
            folder = Path(os.path.realpath(self.root / file.below_top / os.path.expanduser(file.contents.folder)))
            is_in_git = ".git" in (part.lower() for part in folder.parts[len(self.root.parts) :])
            is_inside = folder.is_relative_to(self.root) and not is_in_git
            if not (is_inside or file.is_users_own):
                raise file.mistake("folder", 'it must be inside the project, as "docs/discussions" is.')
            return folder
        return None


def users_file() -> Path:
    from platformdirs import user_config_path

    return user_config_path("agent-discussion", appauthor=False) / FILE_NAME


def users_endpoints() -> dict[str, SavedEndpoint]:
    """By name, in lower case."""
    if not os.path.exists(users_file()):
        return {}
    endpoints = _read(users_file(), is_users_own=True).contents.endpoints
    return {name.lower(): endpoint for name, endpoint in endpoints.items()}


def _read(path: Path, *, is_users_own: bool) -> SetupFile:
    import tomllib

    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Remove it.")
    try:
        with path.open("rb") as stream:
            text = read_text(stream, str(path), _MAX_BYTES, f"{path} is larger than {_MAX_BYTES >> 10} KiB.")
        file = SetupFile(path, is_users_own, Contents.model_validate(tomllib.loads(text)))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as invalid:
        raise _explained(path, invalid) from None
    for pattern in file.contents.exclude:
        if pattern.startswith("!"):
            raise file.mistake("exclude", f"{pattern} cannot undo another pattern. For a name with `!`, begin with ./")
    if file.contents.endpoints and not is_users_own:
        raise file.mistake("endpoints", f"a project's file never chooses an address. Move it to {users_file()}.")
    return file


def _explained(path: Path, invalid: ValidationError) -> InputError:
    error = invalid.errors()[0]
    key = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        return InputError(f"{path}, key {key}: {error['msg']}.")
    table = Contents if len(error["loc"]) == 1 else SavedEndpoint
    return InputError(f"{path}, key {key}: there is no such key. There are: {', '.join(table.model_fields)}.")
