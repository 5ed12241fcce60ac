"""Finds the values of secret variables: those of this process, and those in the project's .env files."""

import io
import os
import re
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path

from . import listing, sidecar_folder
from .decoding import NotText, text_of
from .logins import logins_in
from .randomness import is_plain
from .repository import is_repository, project_root

# DB_PASSWORD, PGPASSWORD, OPENAI_API_KEY_2 and SECRET_KEY_BASE, but not TOKEN_ISSUER, MONKEY or PWD.
_SECRET_NAME = re.compile(
    r"""
    (?: TOKEN | SECRET | PASSWORD | PASSWD | PASSPHRASE | CREDENTIALS?
      | (?:API|SECRET|ACCESS|PRIVATE|MASTER) _?KEY (?:_BASE)?
      | _ (?:PWD?|PASS|PAT)
      | (?P<any_key> (?:^|_) KEY )
    )
    (?:_?[0-9]+)? \Z
    """,
    re.VERBOSE | re.IGNORECASE,
)
# API_KEY_STAGING does not end as a secret, so its value has to look like one.
_SECRET_WORD = re.compile(r"(?:API_?KEY|TOKEN|SECRET|PASSWORD)_", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w+=-]*?[A-Za-z0-9]{20}[\w+/=-]*", re.ASCII)
# A password that is also the user's or the database's name stands all over the project, and is no secret.
_NAME_OF_ACCOUNT = re.compile(r"_(?:USER|USERNAME|DB|DATABASE|NAME)\Z", re.IGNORECASE)
_WORDS = re.compile(r"[A-Za-z_.:-]+")
# ~/.ssh/deploy, certs/server.key, ${OTHER_VARIABLE} and <your key> point at a secret, and are none.
_POINTER = re.compile(r"~/\S+|[\w./-]*/[\w-]+\.[a-z0-9]{2,4}|\$\{\w+\}|\$[A-Z_]+|<.*>")
_SHORTEST = 8
_SHORTEST_WORDS = 16

_ENV_FILE = re.compile(r"(?:^|/)(?:\.env[^/]*|[^/]*\.env|\.dev\.vars)\Z", re.IGNORECASE)
_GENERATED = (".venv", "venv", "node_modules", "__pycache__", sidecar_folder.FOLDER)
_TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".dist")
_LARGEST_FILE = 1 << 20
_MOST_FILES = 500_000
_MOST_FILES_WITHOUT_GIT = 10_000  # such a folder may be the user's home, or a whole disk
_RESCAN_SECONDS = 30


def secret_values(folder: Path) -> frozenset[str]:
    """For the project that holds `folder`. Each call of a tool needs these, so the files are cached."""
    values = set(secret_values_among(os.environ))
    for path in _env_files(folder):
        try:
            status = os.stat(path)
        except OSError:
            continue
        if status.st_size <= _LARGEST_FILE:
            values |= _in_file(path, status.st_mtime_ns, status.st_size)
    return frozenset(values)


def secret_values_among(variables: Mapping[str, str]) -> frozenset[str]:
    return _among(list(variables.items()))


def _among(variables: list[tuple[str, str]]) -> frozenset[str]:
    """A file may set one name twice, and then both values are secret."""
    values = set()
    names = {value for name, value in variables if _NAME_OF_ACCOUNT.search(name) and is_plain(value)}
    for name, value in variables:
        value = value.strip()
        if _is_secret(name, value):
            values.add(value)
        for login in logins_in(value):
            if login.literal and _is_secret("PASSWORD", login.password):
                values.add(login.password)
            elif login.literal and "." in login.host and not login.is_dummy:
                values.add(f"{login.password}@{login.host}")  # too ordinary to mask anywhere else
    return frozenset(values - names)


def _is_secret(name: str, value: str) -> bool:
    """A short or ordinary value is left alone, because masking `postgres` everywhere would garble decisions."""
    if len(value) < _SHORTEST:
        return False
    ending = _SECRET_NAME.search(name)
    if ending is None:
        return bool(_SECRET_WORD.search(name)) and _looks_random(value)
    if _POINTER.fullmatch(value) or (os.path.isabs(value) and os.path.exists(value)):
        return False
    # SORT_KEY=created_at is no secret, and DB_PASSWORD=open_sesame is one.
    is_ordinary = _WORDS.fullmatch(value) if ending["any_key"] else value.isalpha()
    return not is_ordinary or len(value) >= _SHORTEST_WORDS


def _looks_random(value: str) -> bool:
    return len(value) < 500 and _RANDOM.fullmatch(value) is not None


@lru_cache(maxsize=256)
def _in_file(path: Path, changed_at: int, size: int) -> frozenset[str]:
    """`changed_at` and `size` are only there to expire the cache."""
    from dotenv.parser import parse_stream  # dotenv_values would print a warning for each line of shell code

    try:
        text = text_of(path.read_bytes())
    except (OSError, NotText):
        return frozenset()
    bindings = parse_stream(io.StringIO(text))
    values = _among([(binding.key, binding.value) for binding in bindings if binding.key and binding.value])
    if path.name.endswith(_TEMPLATE_ENDINGS):  # mostly placeholders, which the project's manual may well quote
        return frozenset(filter(_looks_random, values))
    return values


def _env_files(folder: Path) -> set[Path]:
    folder, top = folder.resolve(), project_root(folder)
    found = set(_env_files_below(top, int(time.monotonic() / _RESCAN_SECONDS)))
    for each in (folder, *folder.parents):
        if each.is_relative_to(top):
            found |= _env_files_among(each, listing.every_file(each, enters=lambda _: False))
    return found


@lru_cache(maxsize=8)
def _env_files_below(top: Path, period: int) -> set[Path]:
    """Such as apps/web/.env. The walk is bounded, shallow folders first. `period` is only there to expire the cache."""
    is_project = is_repository(top) and top != Path(os.path.expanduser("~"))
    names = listing.every_file(top, lambda folder: folder.rpartition("/")[2] not in _GENERATED)
    return _env_files_among(top, islice(names, _MOST_FILES if is_project else _MOST_FILES_WITHOUT_GIT))


def _env_files_among(folder: Path, names: Iterable[str]) -> set[Path]:
    """Not a pipe, and not a link to a virtual environment."""
    return {folder / name for name in names if _ENV_FILE.search(name) and os.path.isfile(folder / name)}
