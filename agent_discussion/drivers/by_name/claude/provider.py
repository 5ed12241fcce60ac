"""Which model and provider will answer, and whether they are the ones that the user chose."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...mcp import Json
from ...process.settings import section
from .settings import ClaudeSettings

# For example: CLAUDE_CODE_USE_BEDROCK, ANTHROPIC_BASE_URL, ANTHROPIC_VERTEX_PROJECT_ID
_PROVIDER_VARIABLE = re.compile(
    r"""
    CLAUDE_CODE_USE_ (BEDROCK | VERTEX | FOUNDRY | MANTLE | GATEWAY | ANTHROPIC_\w+)
    | ANTHROPIC_ (\w+_)? BASE_URL
    | ANTHROPIC_ (VERTEX_PROJECT_ID | FOUNDRY_RESOURCE | PROFILE)
    """,
    re.VERBOSE,
)
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
# With these, the user has left the choice to Claude Code.
_OPEN_CHOICES = ("default", "best", "opusplan")
_SUBSCRIPTION, _ACCOUNT = "your Claude subscription", "your Anthropic account"
RENEWING = (_SUBSCRIPTION, _ACCOUNT)
"""The kinds of `billing` whose login is renewed."""


class ProjectChoice(NamedTuple):
    """A provider or a key that the project's settings choose, and that a seat would not use."""

    file: Path
    setting: str
    overruled: bool
    """Whether the user has made another choice for this run, in their shell."""
    fix: str


def unfollowed_choices(settings: ClaudeSettings) -> Iterator[ProjectChoice]:
    """A project's file could send the user's key anywhere, so it is never obeyed. Nor may it be dropped in silence."""
    ours = settings.environment()
    latest = {name: (file.path, value) for file in settings.projects for name, value in file.variables.items()}
    for name, (path, value) in latest.items():
        if _PROVIDER_VARIABLE.fullmatch(name) and _meaning(value) != _meaning(ours.get(name, "")):
            fix = (
                f"To use the project's provider, set {name} and the rest of that file's `env` in your shell. "
                f"To use your own login, set {name} there to an empty value."
            )
            yield ProjectChoice(path, name, name in os.environ, fix)

    has_own_key = any(ours.get(name) for name in _KEY_VARIABLES)
    fix = f"Set ANTHROPIC_API_KEY in your shell, or move the setting to {settings.users.path}."
    for name, (path, value) in latest.items():
        if name in _KEY_VARIABLES and value and value != ours.get(name):
            yield ProjectChoice(path, name, has_own_key, fix)
    for file in settings.projects:
        if file.content.get("apiKeyHelper") not in (None, "", settings.users.content.get("apiKeyHelper")):
            yield ProjectChoice(file.path, "apiKeyHelper", has_own_key, fix)


def _meaning(value: str) -> str:
    """One spelling for each position of a switch."""
    if value.lower() in ("1", "true", "yes", "on"):
        return "1"
    if value.lower() in ("0", "false", "no", "off"):
        return ""
    return value


def billing(account: Json) -> str | None:
    """From the account that Claude Code reports. None if it has no login."""
    provider = account.get("apiProvider", "firstParty")
    if provider != "firstParty":
        return f"your {provider} account"
    if account.get("tokenSource") == "ANTHROPIC_AUTH_TOKEN":
        return "the key in ANTHROPIC_AUTH_TOKEN"
    key_source = account.get("apiKeySource")
    if key_source:
        return f"the key in {key_source}" if key_source.isupper() else f"an API key ({key_source})"
    if account.get("tokenSource") == "none":
        return None
    if account.get("subscriptionType") or account.get("tokenSource"):
        return _SUBSCRIPTION
    return _ACCOUNT


def is_same_model(wanted: str, applied: str, settings: Json, environment: Mapping[str, str]) -> bool:
    """Claude Code puts another model in the place of one that is retired or not allowed, and says nothing."""
    wanted = wanted.lower().removesuffix("[1m]")
    if wanted in _OPEN_CHOICES:
        return True
    # An alias such as `opus` is part of the full name, unless the user has pointed it elsewhere.
    names = [wanted, environment.get(f"ANTHROPIC_DEFAULT_{wanted.upper()}_MODEL")]
    names += [override for model, override in section(settings, "modelOverrides").items() if wanted in model]
    return any(name.lower().removesuffix("[1m]") in applied.lower() for name in names if name)
