"""OpenCode. It runs whatever code its settings folders hold, so it gets new ones with only providers and the model.

Its logins are in its data folder, which stays the user's.
"""

import json
import os
import re
import secrets
from pathlib import Path
from typing import Any

from ...errors import SeatError
from ..acp import Acp, server, settings
from ..acp.maker import Account, Launch, Maker, Place
from ..base import Setup
from ..facts import Facts, Kind

_KEPT = ("model", "small_model", "provider", "enabled_providers", "disabled_providers")
_AGENT = "discussion-seat"


def _data() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "opencode")


def _read(path: Path) -> dict[str, Any]:
    """`{file:…}` is relative to the settings file, and ours is elsewhere."""
    folder = json.dumps(f"{path.absolute().parent}/")[1:-1]
    text = re.sub(r"\{file:(?![/~]|\w:)", lambda found: found[0] + folder, json.dumps(settings.read(path)))
    return settings.parse(text)


def _theirs() -> dict[str, Any]:
    main = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    names = ("opencode.json", "opencode.jsonc")
    paths = [main / "config.json", *(main / name for name in names), os.environ.get("OPENCODE_CONFIG")]
    folders = (Path.home() / ".opencode", os.environ.get("OPENCODE_CONFIG_DIR"))
    paths += [Path(folder, name) for folder in folders if folder for name in names]
    try:
        inline = settings.parse(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))
    except ValueError as error:
        raise SeatError(f"OPENCODE_CONFIG_CONTENT could not be read: {error}. Mend it, or unset it.") from None
    whole = settings.merged(*(_read(Path(path)) for path in paths if path), inline)
    return {key: whole[key] for key in _KEPT if key in whole}


def _launch(setup: Setup, place: Place) -> Launch:
    # The last rule that matches holds.
    permission = {"*": "deny", f"{server.NAME}_*": "allow", **({"websearch": "allow"} if setup.web else {})}
    ours = {
        **({"model": setup.argument} if setup.argument else {}),
        "default_agent": _AGENT,
        "agent": {_AGENT: {"mode": "primary", "permission": permission}, "title": {"disable": True}},
        "permission": permission,
        "share": "disabled",
        **dict.fromkeys(("snapshot", "autoupdate", "lsp", "formatter"), False),
    }
    env = {
        "OPENCODE_CONFIG_CONTENT": json.dumps(_theirs() | ours),
        "XDG_CONFIG_HOME": str(place.private / "config"),
        "OPENCODE_TEST_HOME": str(place.private / "home"),  # the only way to keep it out of ~/.opencode
        **dict.fromkeys(("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_PERMISSION"), ""),
        "OPENCODE_AUTO_SHARE": "0",
        **{f"OPENCODE_DISABLE_{part}": "1" for part in ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS")},
        # It also listens on a loopback port, which would be open to every user of the machine.
        "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(),
        **({"OPENCODE_ENABLE_EXA": "1"} if setup.web else {}),
    }
    # Two that set up a database at once collide. It holds the logins to its console, so one that exists is kept.
    if not any(_data().glob("opencode*.db")):
        env["OPENCODE_DB"] = str(place.private / "opencode.db")
    return Launch(["opencode", "acp", "--pure"], env, servers=place.servers)


def _account() -> Account:
    model = settings.dig(_theirs(), "model")
    provider = (model or "").partition("/")[0]
    logins = settings.read(_data() / "auth.json")
    if method := settings.dig(logins, provider, "type"):
        return Account(True, model, f"your {provider} {'subscription' if method == 'oauth' else 'key'}")
    # A provider's key may be in any of a hundred variables, and some models need none.
    return Account(bool(logins) or None, model, f"the provider {provider}" if provider else "its default provider")


class OpenCode(Acp):
    facts = Facts("opencode", Kind.MAKER, program="opencode", install="npm install -g opencode-ai", rank=5)
    maker = Maker(
        _launch,
        login="Run `opencode auth login`.",
        account=_account,
        restarts_silently=True,
        searches_web=True,
    )


DRIVER = OpenCode
