"""The settings of a Claude Code seat. `--restricted` drops all of the user's, so the harmless ones are handed on."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...base import Setup
from ...process.persistent import Json

_LOGIN = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_CHOICES = ("model", "modelOverrides", "effortLevel", "forceLoginMethod", "forceLoginOrgUUID")


def _load(path: Path) -> Json:
    """Claude Code ignores a file that it cannot read, too."""
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _section(settings: Json, key: str) -> Json:
    section = settings.get(key)
    return section if isinstance(section, dict) else {}


def users_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _users() -> Json:
    return _load(users_folder() / "settings.json")


def environment() -> dict[str, str]:
    """The user's settings can hold variables, such as a gateway's address. A project's are not trusted with that."""
    return {**os.environ, **{name: str(value) for name, value in _section(_users(), "env").items()}}


def default_model() -> str | None:
    return environment().get("ANTHROPIC_MODEL") or _users().get("model")


def for_seat(setup: Setup) -> Json:
    users = _users()
    projects = (_load(setup.cwd / ".claude" / name) for name in ("settings.json", "settings.local.json"))
    # In a project's settings, one leading slash means the top of the project.
    theirs = [re.sub(r"^(\w+)\(/(?!/)", r"\1(./", rule) for each in projects for rule in _refusals(each)]
    deny = [*hiding_rules(setup.gate.patterns), *_refusals(users), *theirs]
    kept = {key: users[key] for key in (*_LOGIN, *_CHOICES) if key in users}
    return {**kept, "permissions": {"deny": deny, "allow": ["WebSearch"] if setup.web else []}}


def _refusals(settings: Json) -> Iterator[str]:
    for kind in ("deny", "ask"):  # there is nobody to ask
        if isinstance(rules := _section(settings, "permissions").get(kind), list):
            yield from (rule for rule in rules if isinstance(rule, str))


def hiding_rules(patterns: tuple[str, ...]) -> list[str]:
    """A `Read` rule also binds Grep and Glob, ignores case, follows links and covers all below a folder."""
    return [f"Read({glob})" for pattern in patterns for glob in _globs(pattern)]


def _globs(pattern: str) -> Iterator[str]:
    # These would end or escape the rule. A wildcard in their place can only hide more.
    pattern = re.sub(r"[()\\]", "?", pattern.rstrip("/"))
    if "/" not in pattern:
        yield f"**/{pattern}"
        return
    pattern = "./" + pattern.removeprefix("./").lstrip("/")
    yield pattern
    # In our patterns a star can span folders, and in Claude Code's it cannot.
    for star in re.finditer(r"\*+", pattern):
        yield f"{pattern[: star.start()]}*/**/*{pattern[star.end() :]}"
