"""What the user has set up in OpenCode: settings, the model that they picked, and logins."""

import contextlib
import json
import os
import re
import sqlite3
import time
from pathlib import Path

from ....errors import SeatError
from ...mcp import Json
from ...process import settings

SETTINGS_NAMES = ("opencode.json", "opencode.jsonc")
_RELATIVE_FILE = re.compile(
    r"""
    \{file:         # {file:key.txt}
    (?! [/~] | \w:) # and not {file:/key.txt}, {file:~/key.txt} or {file:C:/key.txt}
    """,
    re.VERBOSE,
)


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default, "opencode")


def _data_folder() -> Path:
    return _folder("XDG_DATA_HOME", ".local/share")


def read_settings() -> Json:
    """From every place that OpenCode reads but the project, in its order."""
    main = _folder("XDG_CONFIG_HOME", ".config")
    paths = [main / name for name in ("config.json", *SETTINGS_NAMES)]
    if os.environ.get("OPENCODE_CONFIG"):
        paths.append(Path(os.environ["OPENCODE_CONFIG"]))
    for folder in (Path.home() / ".opencode", os.environ.get("OPENCODE_CONFIG_DIR")):
        if folder:
            paths += [Path(folder, name) for name in SETTINGS_NAMES]
    try:
        inline = settings.parse(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))
    except ValueError as error:
        raise SeatError(f"OPENCODE_CONFIG_CONTENT could not be read: {error}. Mend it, or unset it.") from None
    return settings.merged(*map(_read_file, paths), inline)


def _read_file(path: Path) -> Json:
    """`{file:…}` is relative to the settings file, and ours is elsewhere."""
    folder = json.dumps(f"{path.absolute().parent}/")[1:-1]
    text = json.dumps(settings.read(path))
    return settings.parse(_RELATIVE_FILE.sub(lambda found: found[0] + folder, text))


def _picks() -> Json:
    """What the user picked in OpenCode's own interface, which it does not read as an ACP agent."""
    return settings.read(_folder("XDG_STATE_HOME", ".local/state") / "model.json")


def chosen_model(users: Json) -> str | None:
    """As PROVIDER/MODEL. It is the one with which OpenCode's own interface would start."""
    agent = settings.text_at(users, "default_agent") or "build"
    configured = settings.text_at(users, "agent", agent, "model") or settings.text_at(users, "model")
    if configured:
        return configured
    match _picks():
        case {"recent": [{"providerID": str(provider), "modelID": str(model)}, *_]}:
            return f"{provider}/{model}"
    return None


def picked_effort(model: str) -> str | None:
    return settings.text_at(_picks(), "variant", model)


def login_file() -> Path:
    return _data_folder() / "auth.json"


def _login(provider: str) -> Json:
    return settings.section(settings.read(login_file()), provider)


def is_subscription(provider: str) -> bool:
    return _login(provider).get("type") == "oauth"


def billing(provider: str) -> str:
    if is_subscription(provider):
        return f"your {provider} subscription"
    if _login(provider):
        return f"your {provider} key"
    if provider == "opencode" and not os.environ.get("OPENCODE_API_KEY") and not has_console_login():
        return "opencode's free service, which may train on what it is sent"
    return f"the provider {provider}"


def token_has_expired(provider: str) -> bool:
    """If so, OpenCode renews it at the next call to the model."""
    try:
        expiry = _login(provider).get("expires")
    except SeatError:  # it is rewriting the file
        return True
    # A token that never expires has 0.
    return isinstance(expiry, int | float) and 0 < expiry < time.time() * 1000


def has_console_login() -> bool:
    """Whether OpenCode's database holds a login, such as an organisation's, beside the history of sessions."""
    databases = list(_data_folder().glob("opencode*.db"))
    if os.environ.get("OPENCODE_DB"):
        databases = [_data_folder() / os.environ["OPENCODE_DB"]]
    return any(_holds_login(path) for path in databases if path.is_file())


def _holds_login(database: Path) -> bool:
    try:
        with contextlib.closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            for table in tables & {"account", "credential"}:
                if connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone():
                    return True
    except sqlite3.Error:
        return True  # it may, and without its login another provider could answer
    return False
