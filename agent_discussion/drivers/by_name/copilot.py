"""GitHub Copilot CLI. No flag turns off a user's hooks, so it gets a home with only the user's login and model."""

import json
import os
import re
from pathlib import Path
from typing import Any

from ..acp import Acp, server, settings
from ..acp.maker import Account, Launch, Maker, Place, model_flag
from ..base import Setup
from ..facts import Facts, Kind

_LOGIN = re.compile(r"logged_?in_?users?$|^(copilot|auth)_?tokens$", re.IGNORECASE)
_MODEL = re.compile(r"^(model|effortLevel|reasoning_?effort|contextTier|autoTier|proxy.*)$", re.IGNORECASE)
_TOKENS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")


def _theirs(wanted: re.Pattern[str]) -> dict[str, Any]:
    home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    both = settings.read(home / "config.json") | settings.read(home / "settings.json")
    return {key: value for key, value in both.items() if wanted.search(key)}


def _launch(setup: Setup, place: Place) -> Launch:
    tools = ",".join(f"{server.NAME}-{name}" for name in server.TOOL_NAMES)
    argv = [
        *("copilot", "--acp", f"--available-tools={tools}", f"--allow-tool={server.NAME}", *model_flag(setup)),
        *("--disable-builtin-mcps", "--no-custom-instructions", "--disallow-temp-dir", "--no-ask-user"),
        "--no-remote-export",
    ]
    ours = {"disableAllHooks": True, "memory": False, "ide": {"autoConnect": False}}
    home = place.private / "home"
    # Its sessions take only servers on the network.
    contents = {
        "config": _theirs(_LOGIN),
        "settings": _theirs(_MODEL) | ours,
        "mcp-config": {"mcpServers": place.servers},
    }
    files = {home / f"{name}.json": json.dumps(content) for name, content in contents.items()}
    return Launch(argv, {"COPILOT_HOME": str(home), "COPILOT_ALLOW_ALL": "false"}, files)


def _account() -> Account:
    model = os.environ.get("COPILOT_MODEL") or settings.dig(_theirs(_MODEL), "model")
    if os.environ.get("COPILOT_PROVIDER_BASE_URL"):
        return Account(True, model, "the provider in COPILOT_PROVIDER_BASE_URL")
    # It can also borrow the login of `gh`, which we cannot see.
    known = any(_theirs(_LOGIN).values()) or any(map(os.environ.get, _TOKENS))
    return Account(known or None, model, "your Copilot subscription")


class Copilot(Acp):
    facts = Facts("copilot", Kind.MAKER, program="copilot", install="npm install -g @github/copilot", rank=4)
    maker = Maker(
        _launch,
        login="Run `copilot login`.",
        account=_account,
        # Its own warnings come whole, and a model's in small pieces.
        notices=r"Info: |Warning: .{40}",
        running_totals=True,
        error_prefix="Error: ",
    )


DRIVER = Copilot
