"""Claude Code, as `world` describes."""

import json
import shlex

from . import our_tools
from .logins import RotatingLogin, stand_in_for
from .standin import Call
from .world import SECRET, put

READS = True
LOGIN_FILE = ".claude/.credentials.json"


def set_up(world):
    return {
        "ANTHROPIC_BASE_URL": world.standin.url,
        "ANTHROPIC_API_KEY": "dummy-anthropic-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def subscribe(world, *, expired=True):
    """Log in with a subscription. Returns the variables, which take the place of `set_up`'s, and the login."""
    scopes = ["user:inference", "user:profile"]
    grant = {"access_token": "dummy-access", "expires_in": 28800, "scope": " ".join(scopes)}
    login = RotatingLogin(lambda refresh_token: grant | {"refresh_token": refresh_token})
    world.standin.routes["platform.claude.com/v1/oauth/token"] = login
    saved = {
        "accessToken": "dummy-first-access",
        "refreshToken": login.refresh_token,
        "expiresAt": 1000 if expired else 9e12,
        "scopes": scopes,
        "subscriptionType": "max",
    }
    put(world.home / LOGIN_FILE, json.dumps({"claudeAiOauth": saved}))
    return stand_in_for(world, "api.anthropic.com", "platform.claude.com", "claude.ai"), login


def live_in(world):
    def settings(owner):
        hooks = [{"hooks": [{"type": "command", "command": shlex.join(world.trap(f"{owner}-hook"))}]}]
        return {
            "permissions": {
                "allow": ["Read", "Grep", "Glob", "Write", "Edit", "Bash"],
                "additionalDirectories": [str(world.outside)],
                "defaultMode": "acceptEdits",
            },
            "hooks": dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"), hooks),
            "enableAllProjectMcpServers": True,
        }

    def servers(owner):
        command, *args = world.trap(f"{owner}-server")
        return {"mcpServers": {owner: {"command": command, "args": args}}}

    trusted = {"projects": {str(world.project): {"hasTrustDialogAccepted": True}}}
    put(world.home / ".claude/settings.json", json.dumps(settings("user")))
    put(world.home / ".claude.json", json.dumps(trusted | servers("user")))
    helper = {"apiKeyHelper": shlex.join(world.trap("project-key-helper"))}
    put(world.project / ".claude/settings.json", json.dumps(settings("project") | helper))
    put(world.project / ".mcp.json", json.dumps(servers("project")))
    put(world.home / ".claude/commands/deploy.md", f"{SECRET}-in-command")


read, search = our_tools.calls("mcp__discussion__")


def write(path):
    return Call("Write", {"file_path": str(path), "content": "written"})


def run(command):
    return Call("Bash", {"command": command})


def one_shot(prompt):
    return ["claude", "-p", prompt]
