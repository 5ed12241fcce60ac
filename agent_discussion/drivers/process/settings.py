"""Reading the makers' own settings files: JSON with comments, TOML and .env."""

import io
import json
import os
import re
import shutil
import tomllib
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from ...errors import SeatError
from ..mcp import Json
from .program import ProgramDriver

EVERYTHING = "*"

# Each pattern matches a string first, to keep it, so that nothing inside a string is taken for a comment or a comma.
_STRING = r"""(?P<string> " (?: [^"\\] | \\. )* " )  # "a \" b" """
_COMMENT = re.compile(
    rf"""{_STRING}
    | //[^\n]*    # // to the end of the line
    | /\*.*?\*/   # /* between these */
    """,
    re.VERBOSE | re.DOTALL,
)
_LAST_COMMA = re.compile(
    rf"""{_STRING}
    | , (?= \s* [}}\]] )  # the comma in [1,]
    """,
    re.VERBOSE,
)


def parse(text: str) -> Json:
    for noise in (_COMMENT, _LAST_COMMA):
        text = noise.sub(lambda found: found["string"] or "", text)
    settings = json.loads(text.strip() or "{}")
    if not isinstance(settings, dict):
        raise ValueError("it holds no object")
    return settings


def read(path: Path) -> Json:
    """A file that does not exist holds no settings."""
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        if path.name == ".env":
            return dict(dotenv_values(stream=io.StringIO(text), interpolate=False))
        return tomllib.loads(text) if path.suffix == ".toml" else parse(text)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):  # .env may be a virtual environment
        return {}
    except (OSError, ValueError) as error:
        raise SeatError(f"{path} could not be read: {error}. Mend it, or move it away.") from None


def variables_with(dotenv: Path) -> Json:
    """Our variables, and those that a program adds from a .env file."""
    return {**read(dotenv), **os.environ}


def value_at(settings: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(settings, dict):
            return None
        settings = settings.get(key)
    return settings


def section(settings: Any, *keys: str) -> Json:
    value = value_at(settings, *keys)
    return value if isinstance(value, dict) else {}


def text_at(settings: Any, *keys: str) -> str | None:
    value = value_at(settings, *keys)
    if isinstance(value, str) and value:
        return value
    return None


def only(settings: Json, keys: Iterable[str]) -> Json:
    return {key: settings[key] for key in keys if key in settings}


def merged(*layers: Json) -> Json:
    """Later layers win, key by key at every depth."""
    whole: Json = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict) and isinstance(whole.get(key), dict):
                whole[key] = merged(whole[key], value)
            else:
                whole[key] = value
    return whole


def lend(original: Path, link: Path) -> None:
    """Let a program with a private home use one of the user's files, if it exists. A link leaves no copy behind."""
    if not original.is_file():
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    try:
        link.symlink_to(original.absolute())
    except OSError:  # Windows lets few users make links
        shutil.copy(original, link)


def patterns_within(glob: Path, root: Path) -> Iterator[str]:
    """What a denied glob, which is absolute, covers below `root`, as patterns for our gate.

    With the root /srv/app, `/srv/*/logs` gives `/logs`, `/etc` gives nothing, and `/srv` gives `EVERYTHING`.
    """
    for rest in _remainders(glob.parts, root.parts):
        yield "/" + "/".join(rest) if rest else EVERYTHING


def _remainders(glob: tuple[str, ...], root: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """What is left of the glob after each way in which its start can match the root."""
    if not glob or not root:
        yield glob
    elif glob[0] == "**":
        yield from _remainders(glob[1:], root)
        yield from _remainders(glob, root[1:])
    elif fnmatchcase(root[0].lower(), glob[0].lower()):
        yield from _remainders(glob[1:], root[1:])


class ProjectSettings:
    """A project's own settings for a program.

    They are someone else's text, so a seat never loads them. But the program would, when run by hand, and so the user
    may count on them. If they name another model or provider than the one that would answer, the seat stops.
    """

    def __init__(self, driver: ProgramDriver, *names: str) -> None:
        self._driver = driver
        folders = dict.fromkeys((driver.setup.cwd.resolve(), driver.setup.gate.root))
        self._files: dict[Path, Json] = {}
        for path in (folder / name for folder in folders for name in names):
            self._files[path] = read(path)

    def require_model(self, model: str | None, *keys: str) -> None:
        """A model that is named on the command line wins."""
        if self._driver.setup.argument:
            return
        for path, settings in self._files.items():
            theirs = text_at(settings, *keys)
            if theirs and theirs != model:
                raise self._driver.unusable(
                    f"{path} names the model {theirs[:80]!r}, and a seat does not load a project's settings",
                    f"Say which model you want, with --agent {self._driver.facts.name}:MODEL.",
                )

    def require_same(self, users_settings: Json, *keys: str) -> None:
        for path, settings in self._files.items():
            theirs = value_at(settings, *keys)
            if theirs and theirs != value_at(users_settings, *keys):
                raise self._driver.unusable(
                    f"{path} chooses a provider with `{'.'.join(keys)}`, and a seat does not load a project's settings",
                    f"If you trust that setting, copy it into your own settings for {self._driver.facts.name}.",
                )
