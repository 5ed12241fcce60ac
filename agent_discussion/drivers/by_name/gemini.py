"""Gemini CLI. It keeps the user's home, and settings in its empty folder overrule the user's."""

import json
import os
from pathlib import Path

from ...errors import SeatError
from ..acp import Acp, server, settings
from ..acp.maker import Account, Launch, Maker, Place, model_flag
from ..base import Setup
from ..facts import Facts, Kind

_SETTINGS = {
    "general": {"maxAttempts": 1, "enableAutoUpdate": False, "checkpointing": {"enabled": False}},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    # It has no tools to confine, and ours could not start in a container.
    "tools": {"discoveryCommand": "", "callCommand": "", "sandbox": False},
    "mcp": {"serverCommand": ""},
    "advanced": {"ignoreLocalEnv": True},  # or it loads a .env that anyone left in the temporary folder
    # It would list the user's `includeDirectories` to the model, and look for a GEMINI.md above its folder.
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
}


def _rule(decision: str, priority: int, tool: str) -> str:
    return f'[[rule]]\ntoolName = "{tool}"\ndecision = "{decision}"\npriority = {priority}\n'


def _launch(setup: Setup, place: Place) -> Launch:
    if os.environ.get("GEMINI_RESTRICTED_MODE") == "true":
        raise SeatError(
            "With GEMINI_RESTRICTED_MODE set, gemini ignores the settings that make it read-only. Unset it."
        )
    web = ["google_web_search"] if setup.web else []
    rules = [_rule("deny", 998, "*")]
    rules += [
        _rule("allow", 999, name) for name in (*web, *(f"mcp_{server.NAME}_{tool}" for tool in server.TOOL_NAMES))
    ]
    policy = place.private / "policy.toml"
    ours = settings.merged(_SETTINGS, {"tools": {"core": web}})
    argv = [
        *("gemini", "--acp", "--approval-mode=default", "--extensions=none", *model_flag(setup)),
        *(f"--allowed-mcp-server-names={server.NAME}", f"--policy={policy}"),
    ]
    # Only a trusted folder's settings count.
    env = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_SANDBOX": "false"}
    files = {policy: "\n".join(rules), place.empty / ".gemini/settings.json": json.dumps(ours)}
    return Launch(argv, env, files, place.servers)


def _account() -> Account:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    theirs = settings.read(home / "settings.json")
    model = os.environ.get("GEMINI_MODEL") or settings.dig(theirs, "model", "name")
    method = settings.dig(theirs, "security", "auth", "selectedType")
    if method == "oauth-personal":
        # The login may be in the system's keychain instead.
        return Account((home / "oauth_creds.json").exists() or None, model, "your Google account")
    if method not in (None, "gemini-api-key"):
        return Account(None, model, "your Google Cloud project")
    if os.environ.get("GEMINI_API_KEY"):
        return Account(True, model, "the key in GEMINI_API_KEY")
    if method or (home / ".env").exists():
        return Account(None, model, "your Gemini API key")
    return Account(False, model)


class Gemini(Acp):
    facts = Facts("gemini", Kind.MAKER, program="gemini", install="npm install -g @google/gemini-cli", rank=3)
    maker = Maker(
        _launch,
        login="Run `gemini` and sign in, or set GEMINI_API_KEY.",
        account=_account,
        usage_ends_message=True,
        searches_web=True,
    )


DRIVER = Gemini
