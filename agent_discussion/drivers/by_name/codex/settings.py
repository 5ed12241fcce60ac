"""What a Codex seat is run with, and what it keeps of the user's configuration. `config` is as Codex reports it."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ...base import Probe
from ...mcp import SECONDS_FOR_A_CALL, Json
from ...process.settings import EVERYTHING, patterns_within, read, section

_FEATURES_OFF = (
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "multi_agent_v2",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "skill_mcp_dependency_install",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "view_image",
)
# A seat's folder is empty, so Codex would not find these in the project by itself.
_CHOICES = ("model_reasoning_effort", "model_reasoning_summary", "model_verbosity")


def users_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def overrides(config: Json, skills: list[str], web: bool) -> Json:
    """MCP servers and skills have no common switch, so each is turned off by name."""
    off = {"enabled": False}
    # Otherwise it goes back to the model after 30 seconds, and again at every poll, while a command still runs.
    wait_for_our_tools = {"default_exec_yield_time_ms": SECONDS_FOR_A_CALL * 1000}
    return {
        "features": dict.fromkeys(_FEATURES_OFF, False) | {"code_mode": wait_for_our_tools},
        "agents": off,
        "notify": [],
        "web_search": "live" if web else "disabled",
        "mcp_servers": dict.fromkeys(section(config, "mcp_servers"), off),
        "skills": {"include_instructions": False, "config": [{"path": path, **off} for path in skills]},
        # The seat does the retrying. Codex allows this only for providers that the user defined.
        "model_providers": {
            name: {"request_max_retries": 0, "stream_max_retries": 0}
            for name, provider in section(config, "model_providers").items()
            if provider.get("base_url")
        },
    }


def choices(config: Json) -> Json:
    return {key: config[key] for key in _CHOICES if config.get(key)}


def denied(config: Json, root: Path) -> Iterator[str]:
    """What an administrator, or the user's permission profile, forbids reading, as patterns for our gate."""
    for glob in _denied_by_administrator():
        yield from patterns_within(glob, root)
    profiles, name = dict(section(config, "permissions")), config.get("default_permissions", "")
    while profile := profiles.pop(name, None):
        for glob in _denied_globs(profile, root):
            # A denied folder above the project is passed over: a profile opens the project with a narrower entry.
            yield from (pattern for pattern in patterns_within(glob, root) if pattern != EVERYTHING)
        name = profile.get("extends")


def _administrators_file() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["PROGRAMDATA"], "OpenAI/Codex/requirements.toml")
    return Path("/etc/codex/requirements.toml")


def _denied_by_administrator() -> list[Path]:
    """Codex reports its other requirements, but not these."""
    file = _administrators_file()
    globs = section(read(file), "permissions", "filesystem").get("deny_read", ())
    return [Path(os.path.realpath(file.parent / os.path.expanduser(glob))) for glob in globs]


def _denied_globs(profile: Json, root: Path) -> Iterator[Path]:
    for place, access in section(profile, "filesystem").items():
        base = root if place in (":workspace_roots", ":project_roots") else Path(os.path.expanduser(place))
        modes = access if isinstance(access, dict) else {".": access}
        for below, mode in modes.items():
            if mode in ("deny", "none") and base.is_absolute():
                yield Path(os.path.realpath(base / below))


def provider_name(config: Json) -> str:
    return config.get("model_provider") or "openai"


def _provider(config: Json) -> Json:
    """Empty for a provider that is built in."""
    return section(config, "model_providers", provider_name(config))


def address(config: Json) -> str | None:
    """None for a maker's own."""
    return config.get("openai_base_url") if provider_name(config) == "openai" else _provider(config).get("base_url")


def login(config: Json, account: Json) -> Probe:
    """`account` is the answer to `account/read`."""
    variable = _provider(config).get("env_key")
    if variable and not os.environ.get(variable):
        return Probe(found=True, logged_in=False, fix=f"set {variable}")
    if variable:
        return Probe(found=True, logged_in=True, billing=f"the key in {variable}")
    if not account["requiresOpenaiAuth"]:
        return Probe(found=True, billing=f"your provider {provider_name(config)}")
    if not account["account"]:
        return Probe(found=True, logged_in=False, fix="codex login")
    billing = "your ChatGPT subscription" if is_subscription(account) else "the key from codex login"
    return Probe(found=True, logged_in=True, billing=billing)


def is_subscription(account: Json) -> bool:
    return (account["account"] or {}).get("type") == "chatgpt"
