"""What a Codex seat is run with, and what is kept of the user's own configuration."""

import os
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path

from ....project.gate import matches
from ...base import Probe
from ...process.child import ask, version_of
from ...process.persistent import Json

FEATURES_OFF = (
    *("shell_tool", "shell_snapshot", "view_image", "image_generation", "browser_use", "computer_use"),
    *("hooks", "apps", "plugins", "tool_suggest", "skill_mcp_dependency_install"),
    *("multi_agent", "multi_agent_v2", "goals", "memories", "sleep_tool", "unbounded_connection_retries"),
)


def overrides(config: Json, skills: list[str], web: bool) -> Json:
    """MCP servers and skills have no common switch, so each is turned off by name."""
    off = {"enabled": False}
    return {
        "features": dict.fromkeys(FEATURES_OFF, False),
        "agents": off,
        "notify": [],
        "web_search": "live" if web else "disabled",
        "mcp_servers": dict.fromkeys(config.get("mcp_servers") or (), off),
        "skills": {"include_instructions": False, "config": [{"path": path, **off} for path in skills]},
        # The seat does the retrying. Codex allows this only for providers that the user defined.
        "model_providers": {
            name: {"request_max_retries": 0, "stream_max_retries": 0}
            for name, provider in (config.get("model_providers") or {}).items()
            if provider.get("base_url")
        },
    }


def denied(config: Json, root: Path) -> Iterator[str]:
    """What the user's permission profile forbids reading in the project, as our patterns."""
    profiles, name = dict(config.get("permissions") or {}), config.get("default_permissions")
    while profile := profiles.pop(name, None):
        for place, access in (profile.get("filesystem") or {}).items():
            base = root if place in (":workspace_roots", ":project_roots") else Path(os.path.expanduser(place))
            for below, mode in (access if isinstance(access, dict) else {".": access}).items():
                if mode in ("deny", "none") and base.is_absolute():
                    yield from _within(Path(os.path.realpath(base / below)), root)
        name = profile.get("extends")


def _within(glob: Path, root: Path) -> Iterator[str]:
    """A denied folder above the project is passed over: a profile opens the project with a narrower entry."""
    for index, part in enumerate(glob.parts):
        if part == "**" or index == len(root.parts):
            yield "/" + "/".join(glob.parts[index:])
            return
        if index and not matches(Path(root.parts[index]), part):
            return


def probe() -> Probe:
    if not shutil.which("codex"):
        return Probe(found=False, fix="npm install -g @openai/codex")
    try:
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        config = tomllib.loads((home / "config.toml").read_text("utf-8"))
    except (OSError, ValueError):
        config = {}
    logged_in, billing, fix = _login(config)
    return Probe(
        found=True,
        version=version_of("codex"),
        logged_in=logged_in,
        model=config.get("model"),
        billing=billing if logged_in is not False else None,
        fix=fix if logged_in is False else None,
    )


def _login(config: Json) -> tuple[bool | None, str | None, str | None]:
    name = config.get("model_provider", "openai")
    provider = config.get("model_providers", {}).get(name, {})
    if variable := provider.get("env_key"):
        return bool(os.environ.get(variable)), f"the key in {variable}", f"set {variable}"
    if name != "openai" and not provider.get("requires_openai_auth"):
        return None, f"your provider {name}", None
    answer = ask(["codex", "login", "status"])
    if not answer:
        return None, None, None
    billing = "your ChatGPT subscription" if "ChatGPT" in answer.stdout + answer.stderr else "the key from codex login"
    return answer.returncode == 0, billing, "codex login"
