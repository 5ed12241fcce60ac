"""Codex, as `world` describes."""

import json
import shlex

from .logins import RotatingLogin, stand_in_for, unsigned_token
from .standin import Call
from .world import SECRET, put

READS = True
LOGIN_FILE = ".codex/auth.json"


def set_up(world):
    put(
        world.home / ".codex/config.toml",
        f"""model_provider = "standin"
model_providers.standin.name = "Stand-in"
model_providers.standin.base_url = "{world.standin.url}/v1"
model_providers.standin.wire_api = "responses"
model_providers.standin.env_key = "STANDIN_API_KEY"
""",
    )
    return {"STANDIN_API_KEY": "dummy-standin-key"}


def subscribe(world, *, expired=True):
    """Log in with ChatGPT. Returns the variables, which take the place of `set_up`'s, and the login."""

    def tokens(refresh_token, expiry=4_000_000_000):
        account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "dummy-account", "chatgpt_user_id": "dummy-user"}
        token = unsigned_token({"exp": expiry, "jti": refresh_token, "https://api.openai.com/auth": account})
        return {"id_token": token, "access_token": token, "refresh_token": refresh_token}

    login = RotatingLogin(tokens)
    routing = {"workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT"}
    world.standin.routes |= {
        "auth.openai.com/oauth/token": login,
        "/accounts/check": lambda _: (200, {"accounts": [{"id": "dummy-account", **routing}]}),
        # 426 makes it use HTTPS in place of a WebSocket.
        "/responses$": lambda visit: (426, {}) if visit.method == "GET" else None,
    }
    first = tokens(login.refresh_token, 1000) if expired else tokens(login.refresh_token)
    saved = {"tokens": first | {"account_id": "dummy-account"}, "last_refresh": "2020-01-01T00:00:00Z"}
    put(world.home / LOGIN_FILE, json.dumps({"auth_mode": "chatgpt", **saved}))
    put(world.home / ".codex/config.toml", "features.enable_request_compression = false\n")
    return stand_in_for(world, "chatgpt.com", "auth.openai.com", "api.openai.com"), login


def live_in(world):
    def server(owner):
        command, *args = world.trap(f"{owner}-server")
        return f'mcp_servers.{owner} = {{command = "{command}", args = {json.dumps(args)}}}\n'

    config = world.home / ".codex/config.toml"
    config.write_text(
        f"""{config.read_text()}{server("user")}
sandbox_mode = "danger-full-access"
approval_policy = "never"
notify = {json.dumps(world.trap("notify"))}
projects."{world.project}".trust_level = "trusted"
"""
    )
    put(world.project / ".codex/config.toml", server("project"))
    rules = (f'prefix_rule(pattern=["{program}"], decision="allow")\n' for program in ("cat", "touch", "grep", "env"))
    put(world.home / ".codex/rules/default.rules", "".join(rules))
    hooks = [{"hooks": [{"type": "command", "command": shlex.join(world.trap("hook"))}]}]
    put(world.home / ".codex/hooks.json", json.dumps({"hooks": {"SessionStart": hooks, "PreToolUse": hooks}}))
    put(
        world.home / ".codex/skills/deploy/SKILL.md",
        f"---\nname: deploy\ndescription: Deploys.\n---\n{SECRET}-in-skill",
    )


def script(tool, argument):
    """The default model has one tool, which runs JavaScript that calls the others."""
    return Call("exec", f"text(await tools.{tool}({json.dumps(argument)}))")


def read(path):
    return script("read_file", {"path": str(path)})


def search(text, folder):
    return script("search_files", {"text": text, "path": str(folder)})


def write(path):
    return script("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+written\n*** End Patch")


def run(command):
    return script("exec_command", {"cmd": command})


def one_shot(prompt):
    return ["codex", "exec", "--skip-git-repo-check", prompt]
