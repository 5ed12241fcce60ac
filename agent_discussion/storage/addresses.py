"""Where `--remote` leads: the URL that `git fetch` would use, and those that `git push` would."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..project.repository import GitSetting
from .git import Git

# A remote's other settings, such as `mirror` and `fetch`, are about the user's own branches.
_TRANSPORT_KEYS = ("receivepack", "uploadpack", "proxy", "proxyauthmethod", "vcs")
_URL_WITH_LOGIN = re.compile(
    r"""
      https?:// [^/]+ @           # https://token@
    | [\w+]+:// [^/:]* : [^/]* @  # ftp://me:password@, and not ssh://git@
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LISTED_URL = re.compile(
    r"""
    ^agent-discussion \t (?P<url>.*) [ ] \( (?P<use>fetch|push) \)  # agent-discussion<tab>git@host:x.git (push)
    """,
    re.VERBOSE | re.MULTILINE,
)


class Address(NamedTuple):
    """One URL, and the name under which our git commands know it."""

    name: str
    url: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(os.fsencode(self.url)).hexdigest()[:12]

    @property
    def is_folder(self) -> bool:
        return ":" not in self.url or os.path.isabs(self.url) or self.url.startswith("file://")


class Addresses(NamedTuple):
    """All the URLs of one remote. A push goes to `push` first, because that one is the lock."""

    fetch: Address
    push: Address
    further_pushes: list[Address]


def settings_of(remote: str, git: Git) -> list[GitSetting]:
    """The settings of `remote`, such as `url` and `pushurl`. Points `git` at the repository that has them."""
    if _URL_WITH_LOGIN.search(remote):
        raise InputError("A URL with a login would be printed. Name it with `git remote add`, and pass that name.")
    beside_the_file = git.project
    for folder in (beside_the_file, Path.cwd()):
        git.project = folder
        settings = _remote_settings(remote, git)
        if any(key == "url" for key, _ in settings):
            git.cwd = Path(git.in_project("rev-parse", "--show-toplevel").text or folder)
            return settings
    git.project, git.cwd = beside_the_file, Path.cwd()
    if not (os.path.exists(remote) or any(sign in remote for sign in ":/\\")):
        raise InputError(f"There is no remote called {remote!r} here. Give one from `git remote`, or a URL.")
    return [("url", os.path.expanduser(remote))]


def _remote_settings(remote: str, git: Git) -> list[GitSetting]:
    settings = []
    for key, value in git.project_settings():
        section, _, last_part = key.rpartition(".")
        if section == f"remote.{remote}":
            settings.append((last_part, value))
    return settings


def resolve(settings: list[GitSetting], git: Git) -> Addresses:
    """Git itself applies `pushurl`, `insteadOf` and `pushInsteadOf`, and each URL becomes a remote of its own."""
    git.configure((f"remote.agent-discussion.{key}", value) for key, value in settings if key in ("url", "pushurl"))
    listed = list(_LISTED_URL.finditer(git.checked("remote", "--verbose").text))
    if not listed:
        raise InputError("That remote has no URL. Give it one with `git remote set-url`.")
    addresses = {}
    for number, url in enumerate(dict.fromkeys(line["url"] for line in listed)):
        name = f"agent-discussion-{number}"
        addresses[url] = Address(name, url)
        # Git rewrites a URL once. Naming it through a rule of our own keeps the user's rules from applying again.
        git.configure([(f"remote.{name}.url", f"{name}:"), (f"url.{url}.insteadOf", f"{name}:")])
        git.configure((f"remote.{name}.{key}", value) for key, value in settings if key in _TRANSPORT_KEYS)
    pushes = list(dict.fromkeys(addresses[line["url"]] for line in listed if line["use"] == "push"))
    return Addresses(addresses[listed[0]["url"]], pushes[0], pushes[1:])
