"""GitHub Copilot CLI. No flag turns off a user's hooks, so it gets a private home with only their login and model."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from .. import mcp
from ..acp.driver import AcpDriver, Login
from ..acp.log import JsonLog
from ..acp.selectors import MODEL
from ..acp.turn import Dialect, Turn, require_whole
from ..base import Reply
from ..facts import Facts, Kind
from ..mcp import Json
from ..process import settings
from ..process.program import Launch, at_host

_USER_KEYS = ("lastLoggedInUser", "loggedInUsers")
_SETTING_KEYS = ("model", "effortLevel", "contextTier", "autoTier", "proxyUrl", "proxyKerberosServicePrincipal")
_SEAT_SETTINGS = {"disableAllHooks": True, "memory": False, "ide": {"autoConnect": False}}
_TOKEN_VARIABLES = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
_PROJECT_FILES = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
_PROVIDER = "COPILOT_PROVIDER_BASE_URL"
_MODEL_VARIABLES = ("COPILOT_PROVIDER_WIRE_MODEL", "COPILOT_MODEL", "COPILOT_PROVIDER_MODEL_ID")
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_OWN_NOTICE = re.compile(
    r"""
      Info:\            # Info: Disabled tools: bash, edit
    | Warning:\ .{40}   # its own warnings come whole, and a model's in small pieces
    """,
    re.VERBOSE,
)


def _users_home() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")


def _users_settings() -> Json:
    return settings.read(_users_home() / "config.json") | settings.read(_users_home() / "settings.json")


def _stored_login(users: Json) -> dict[str, str]:
    """Variables that stand for a token in the user's config.json, where it is kept if they have no keychain.

    A copy in the private home would outlive a crash.
    """
    if any(os.environ.get(name) for name in _TOKEN_VARIABLES):
        return {}
    host = settings.text_at(users, "lastLoggedInUser", "host")
    user = f"{host}:{settings.text_at(users, 'lastLoggedInUser', 'login')}"
    token = settings.text_at(users, "authTokens", f"{user}:github", "token")
    token = token or settings.text_at(users, "copilotTokens", user)
    if not host or not token:
        return {}
    return {"COPILOT_GITHUB_TOKEN": token, "COPILOT_GH_HOST": urlsplit(host).netloc}


class Copilot(AcpDriver):
    """A seat on GitHub Copilot CLI, with a GitHub login or the user's own provider."""

    # 1.0.92 runs two tries at a reply together, and does not record how a reply ended.
    facts = Facts(
        "copilot",
        Kind.MAKER,
        program="copilot",
        install="npm install -g @github/copilot",
        least_version="1.0.102",
        rank=4,
    )
    login_fix = "Run `copilot login`."
    takes_servers_in_session = False
    dialect = Dialect(
        tokens_are_running_total=True,
        our_command=f"{mcp.SERVER}-run_command",
        own_notice=_OWN_NOTICE,
        retry_notice="Retrying",
        error_prefix="Error: ",
    )

    def saved_login(self) -> Login:
        saved_model = settings.text_at(_users_settings(), "model")
        if os.environ.get(_PROVIDER):
            return Login(
                True,
                self._model_of_own_provider() or saved_model,
                at_host(f"the provider in {_PROVIDER}", os.environ[_PROVIDER]),
            )
        model = self.setup.argument or os.environ.get("COPILOT_MODEL") or saved_model
        settings.ProjectSettings(self, *_PROJECT_FILES).require_model(model, "model")
        billing = "your Copilot subscription"
        if (_users_home() / "providers.json").is_file():
            billing += " or a provider in its providers.json"
        # Only GitHub knows whether the login holds, which models it has, and whether it may use our tools.
        return Login(None, model, billing)

    def _model_of_own_provider(self) -> str | None:
        named = self.setup.argument
        in_variables = [os.environ[name] for name in _MODEL_VARIABLES if os.environ.get(name)]
        sent = os.environ.get("COPILOT_PROVIDER_WIRE_MODEL")
        if named and sent and named not in in_variables:
            raise self.unusable(
                f"COPILOT_PROVIDER_WIRE_MODEL would have {sent} answer in place of {named}", "Unset it."
            )
        return sent or named or next(iter(in_variables), None)

    async def how_to_launch(self) -> Launch:
        tools = ",".join(f"{mcp.SERVER}-{name}" for name in mcp.tool_names(self.setup.gate))
        argv = [
            *("copilot", "--acp", f"--available-tools={tools}", f"--allow-tool={mcp.SERVER}", *self.model_flag()),
            *("--disable-builtin-mcps", "--no-custom-instructions", "--disallow-temp-dir", "--no-ask-user"),
            "--no-remote-export",
        ]
        if self.setup.effort and os.environ.get(_PROVIDER):
            self.check_effort(_EFFORTS)
            argv.append(f"--reasoning-effort={self.setup.effort}")

        timeout = {"timeout": mcp.SECONDS_FOR_A_CALL * 1000}
        servers = {name: command | timeout for name, command in self.servers.items()}
        users = _users_settings()
        home = self.private / "home"
        settings.lend(_users_home() / "providers.json", home / "providers.json")
        files = {
            home / "config.json": json.dumps(settings.only(users, _USER_KEYS)),
            home / "settings.json": json.dumps(settings.only(users, _SETTING_KEYS) | _SEAT_SETTINGS),
            home / "mcp-config.json": json.dumps({"mcpServers": servers}),
        }
        env = {"COPILOT_HOME": str(home), "COPILOT_ALLOW_ALL": "false", **_stored_login(users)}
        return Launch(argv, env, files)

    async def confirm_model(self, session: Json) -> str | None:
        self._events = JsonLog(self.private / "home/session-state" / self.session_id / "events.jsonl")
        if os.environ.get(_PROVIDER):
            return self.chosen.model  # the name goes to the provider as it is
        if MODEL not in self.selectors:
            raise self.not_logged_in("it has no model for this login")
        # Its default is selected too: until then, the model that it lists as current need not be the one that answers.
        model = self.chosen.model or self.selectors[MODEL].current
        await self.select_model(model)
        return model

    def users_effort(self) -> str | None:
        return settings.text_at(_users_settings(), "effortLevel")

    async def apply_effort(self) -> None:
        if not os.environ.get(_PROVIDER):
            await super().apply_effort()

    async def confirm_tools(self) -> None:
        if not self.reads or os.environ.get(_PROVIDER):
            return
        if f"- {mcp.SERVER} (" not in await self.run_command("/mcp"):
            raise self.unusable(
                "your organisation's policy turns off the MCP server through which it would read the project",
                "Ask its administrator, or run with --no-tools and give the files with --context.",
            )

    async def check_reply(self, reply: Reply, turn: Turn) -> Reply:
        """At the token limit it asks the model to go on, twice, and then ends the turn as if all were well."""
        calls = []
        for event in self._events.new_records():
            match event:
                case {"type": "session.usage_record", "data": {"usage": dict(call)}}:
                    calls.append(call)
        if not calls:
            return reply
        if "finishReason" in calls[-1]:
            require_whole(calls[-1]["finishReason"])
        return replace(reply, model=calls[-1].get("model") or reply.model)


DRIVER = Copilot
