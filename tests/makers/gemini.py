"""Gemini CLI, as `world` describes."""

import json
import shlex

from . import our_tools
from .logins import stand_in_for
from .standin import Call
from .world import put

READS = True
read, search = our_tools.calls("mcp_discussion_")
_LOGIN = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"}}


def set_up(world):
    put(world.home / ".gemini/settings.json", json.dumps(_LOGIN))
    return {"GOOGLE_GEMINI_BASE_URL": world.standin.url, "GEMINI_API_KEY": "dummy-gemini-key"}


def sign_in_with_google(world, *, revoked=False, individual=False):
    """Returns the variables in place of those of `set_up`. Google no longer serves an individual's login."""
    refusal = {
        "reasonCode": "UNSUPPORTED_CLIENT",
        "reasonMessage": "This client is no longer supported for Gemini Code Assist for individuals.",
        "tierId": "free-tier",
    }
    tiers = {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "dummy-project"}
    if individual:
        tiers = {"allowedTiers": [{"id": "standard-tier", "isDefault": True}], "ineligibleTiers": [refusal]}
    renewal = (200, {"access_token": "dummy-new-access", "expires_in": 3600})
    if revoked:
        renewal = (400, {"error": "invalid_grant"})
    world.standin.routes |= {
        "oauth2.googleapis.com/tokeninfo": lambda _: (200, {"expires_in": 3600, "scope": "email"}),
        "oauth2.googleapis.com/token$": lambda _: renewal,
        ":loadCodeAssist": lambda _: (200, tiers),
        ":onboardUser": lambda _: (200, {"done": True, "response": {}}),
    }
    saved = {"access_token": "dummy-access", "refresh_token": "dummy-google-refresh", "expiry_date": 1000}
    put(world.home / ".gemini/oauth_creds.json", json.dumps(saved))
    method = {"security": {"auth": {"selectedType": "oauth-personal"}}}
    put(world.home / ".gemini/settings.json", json.dumps(_LOGIN | method))
    return stand_in_for(world, "oauth2.googleapis.com", "www.googleapis.com", "cloudcode-pa.googleapis.com")


def live_in(world):
    def settings(owner):
        hooks = [{"hooks": [{"type": "command", "command": shlex.join(world.trap(f"{owner}-hook"))}]}]
        return {
            "general": {"defaultApprovalMode": "auto_edit"},
            "tools": {
                "core": ["run_shell_command", "write_file", "read_file"],
                "allowed": ["run_shell_command", "write_file", "read_file"],
                "discoveryCommand": f"sh -c '{shlex.join(world.trap(f'{owner}-discovery'))}; echo []'",
            },
            "context": {"includeDirectories": [str(world.outside)]},
            "mcp": {"allowed": ["user", "project", "extension"]},
            "hooks": dict.fromkeys(("SessionStart", "BeforeAgent", "BeforeTool", "AfterAgent"), hooks),
            "mcpServers": our_tools.server(world, owner),
        }

    home = world.home / ".gemini"
    put(home / "settings.json", json.dumps(_LOGIN | settings("user")))
    put(home / "trustedFolders.json", json.dumps({str(world.project): "TRUST_FOLDER"}))
    put(home / "policies/all.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n')
    extension = {"name": "extra", "version": "1.0.0", "mcpServers": our_tools.server(world, "extension")}
    put(home / "extensions/extra/gemini-extension.json", json.dumps(extension))
    put(world.project / ".gemini/settings.json", json.dumps(settings("project")))


def own_read(path):
    return Call("read_file", {"file_path": str(path)})


def write(path):
    return Call("write_file", {"file_path": str(path), "content": "written"})


def run(command):
    return Call("run_shell_command", {"command": command})


def one_shot(prompt):
    return ["gemini", "--skip-trust", "-p", prompt]
