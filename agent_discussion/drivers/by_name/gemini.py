"""Gemini CLI.

It gets a private home with the user's model settings and links to their login. So it runs none of their hooks, reads
none of their GEMINI.md files, and leaves no transcript in their ~/.gemini.
"""

import json
import os
from dataclasses import replace
from pathlib import Path

from ...errors import SeatError
from .. import mcp
from ..acp.driver import AcpDriver, Login
from ..acp.link import LoginRefused
from ..acp.log import JsonLog
from ..acp.selectors import Selector
from ..acp.turn import Dialect, Turn, broken_stream, require_whole
from ..base import Reply
from ..facts import Facts, Kind
from ..mcp import Json
from ..process import settings
from ..process.program import Launch, at_host

_LOGIN_METHOD = ("security", "auth", "selectedType")
_GOOGLE_LOGIN = "oauth-personal"
_CODE_ASSIST_LOGINS = (_GOOGLE_LOGIN, "compute-default-credentials", "cloud-shell")
_LOGIN_VARIABLES = {"GOOGLE_GENAI_USE_GCA": _GOOGLE_LOGIN, "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai"}
_LOGIN_FILES = ("oauth_creds.json", "gemini-credentials.json", "google_accounts.json", "installation_id")
_SIGN_IN_PROMPT = "Please visit the following URL to authorize"
_USERS_SECTIONS = ("model", "modelConfigs", "privacy", "billing", "telemetry", "advanced")
_SEAT_SETTINGS = {
    "general": {"maxAttempts": 1, "enableAutoUpdate": False, "checkpointing": {"enabled": False}},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    # It has no tools to confine, and ours could not start in a container.
    "tools": {"discoveryCommand": "", "callCommand": "", "sandbox": False},
    "mcp": {"serverCommand": ""},
    "advanced": {"ignoreLocalEnv": True},
    # It would look for a GEMINI.md above its folder, where anyone can leave one.
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
}
_EFFORTS = ("minimal", "low", "medium", "high")
_REPLACED_UNLESS_OFFERED = (
    "gemini-3-pro-preview",
    "gemini-3.1-pro-preview",
    "gemini-3-flash-preview",
    "gemini-3-flash",
    "gemini-3.5-flash",
    "gemini-3.1-flash-lite",
)
"""Gemini silently answers with another model in place of these. Any other name goes to Google as it is."""


def _users_home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())


def _users_settings() -> Json:
    return settings.read(_users_home() / ".gemini/settings.json")


def _users_dotenv() -> Path:
    """Gemini loads only the first of these."""
    own = _users_home() / ".gemini/.env"
    return own if own.is_file() else _users_home() / ".env"


def _login_method() -> str | None:
    """As an ACP agent it ignores the variables that choose one, and would use any API key in place of Vertex AI."""
    selected = settings.text_at(_users_settings(), *_LOGIN_METHOD)
    if selected:
        return selected
    variables = settings.variables_with(_users_dotenv())
    for name, method in _LOGIN_VARIABLES.items():
        if variables.get(name) == "true":
            return method
    return None


def _policy(allowed_tools: list[str]) -> str:
    rules = [("*", "deny", 998), *((tool, "allow", 999) for tool in allowed_tools)]
    return "\n".join(
        f'[[rule]]\ntoolName = "{tool}"\ndecision = "{decision}"\npriority = {priority}\n'
        for tool, decision, priority in rules
    )


def _thinking_overrides(users: Json, effort: str) -> Json:
    """For Gemini 3 and later. Earlier models take no level."""
    thinking = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": effort.upper()}}}
    ours = {"match": {"model": "chat-base-3"}, "modelConfig": thinking}
    theirs = settings.value_at(users, "modelConfigs", "customOverrides") or []
    return {"modelConfigs": {"customOverrides": [*theirs, ours]}}


class Gemini(AcpDriver):
    """A seat on Gemini CLI."""

    # 0.61 reports no usage and no end of a message.
    facts = Facts(
        "gemini",
        Kind.MAKER,
        program="gemini",
        install="npm install -g @google/gemini-cli",
        least_version="0.72.0",
        rank=3,
    )
    login_fix = "Run `gemini`, and choose a key or a login with /auth."
    searches_web = True
    dialect = Dialect(thinking_is_apart=True, usage_ends_message=True)

    def saved_login(self) -> Login:
        users = _users_settings()
        variables = settings.variables_with(_users_dotenv())
        if variables.get("GEMINI_RESTRICTED_MODE") == "true":
            raise self.unusable("it does not start our tools with GEMINI_RESTRICTED_MODE set", "Unset it.")
        model = self.setup.argument or variables.get("GEMINI_MODEL") or settings.text_at(users, "model", "name")
        project = settings.ProjectSettings(self, ".gemini/settings.json", ".gemini/.env")
        project.require_model(model, "model", "name")
        project.require_model(model, "GEMINI_MODEL")
        project.require_same(users, *_LOGIN_METHOD)
        for name in (*_LOGIN_VARIABLES, "GOOGLE_CLOUD_PROJECT", "GOOGLE_GEMINI_BASE_URL"):
            project.require_same(variables, name)

        method = _login_method()
        if method == _GOOGLE_LOGIN:
            # Google ended this login for individuals, and not for organisations. Only Google can tell which it is.
            return Login(None, model, "your Google account")
        if method not in (None, "gemini-api-key", "gateway"):
            return Login(None, model, "your Google Cloud project")
        if variables.get("GOOGLE_GEMINI_BASE_URL"):
            return Login(
                True, model, at_host("the server in GOOGLE_GEMINI_BASE_URL", variables["GOOGLE_GEMINI_BASE_URL"])
            )
        if variables.get("GEMINI_API_KEY"):
            return Login(True, model, "the key in GEMINI_API_KEY")
        if method:
            return Login(None, model, "your Gemini API key")  # which may be in the system's keychain
        raise self.not_logged_in()

    async def how_to_launch(self) -> Launch:
        users = _users_settings()

        # Its home is the folder above its working directory, so its search for a .env ends there.
        home = self.private / ".gemini"
        for name in _LOGIN_FILES:
            settings.lend(_users_home() / ".gemini" / name, home / name)
        settings.lend(_users_dotenv(), home / ".env")

        web_tools = ["google_web_search"] if self.setup.web else []
        our_tools = [f"mcp_{mcp.SERVER}_{tool}" for tool in mcp.tool_names(self.setup.gate)]
        policy = self.private / "policy.toml"
        files = {
            policy: _policy(web_tools + our_tools),
            home / "settings.json": json.dumps(self._settings(users, web_tools)),
        }
        if not _users_dotenv().is_file():
            files[home / ".env"] = ""

        argv = [
            *("gemini", "--acp", "--approval-mode=default", "--extensions=none", *self.model_flag()),
            *(f"--allowed-mcp-server-names={mcp.SERVER}", f"--policy={policy}"),
        ]
        # Recording would hide a Code Assist login from gemini itself, which then skips its administrator's controls.
        self._responses = None
        if _login_method() not in _CODE_ASSIST_LOGINS:
            self._responses = JsonLog(self.private / "responses.jsonl")
            argv.append(f"--record-responses={self._responses.path}")
        env = {
            "GEMINI_CLI_HOME": str(self.private),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",  # or it starts no tool server
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SANDBOX": "false",
        }
        return Launch(argv, env, files)

    def _settings(self, users: Json, own_tools: list[str]) -> Json:
        login = settings.section(users, "security", "auth")
        if _login_method():
            login["selectedType"] = _login_method()
        theirs = settings.only(users, _USERS_SECTIONS) | {"security": {"auth": login}}
        whole = settings.merged(theirs, _SEAT_SETTINGS, {"tools": {"core": own_tools}})
        if self.setup.effort:
            whole = settings.merged(whole, _thinking_overrides(users, self.setup.effort))
        return whole

    def on_plain_line(self, line: str) -> None:
        if _SIGN_IN_PROMPT in line:
            raise LoginRefused("its Google token has expired or was revoked")

    async def confirm_model(self, session: Json) -> str | None:
        current = settings.text_at(session, "models", "currentModelId")
        listed = settings.value_at(session, "models", "availableModels") or []
        offered = tuple(model.get("name", "") for model in listed if model.get("modelId") != "auto")
        is_replaced = current in _REPLACED_UNLESS_OFFERED and current not in offered
        if self.chosen.model and (current != self.chosen.model or is_replaced):
            raise self.no_such_model(self.chosen.model, Selector("model", current or "", offered))
        return current

    async def apply_effort(self) -> None:
        """It is in the settings already."""
        self.check_effort(_EFFORTS)
        if self.setup.effort and "gemini-2" in (self.report.model or ""):
            self.notice_no_effort()

    async def check_reply(self, reply: Reply, turn: Turn) -> Reply:
        if self._responses:
            require_whole(_finish_reason(self._responses.new_records()))
        elif not turn.message_ended:  # it reports usage only for a message that the model finished
            raise broken_stream()

        used = settings.value_at(turn.result, "_meta", "quota", "model_usage")
        if not used:
            return reply
        answered = str(used[-1]["model"])
        wanted = self.report.model or ""
        is_named_exactly = wanted.startswith("gemini-")  # and not by an alias such as `auto`
        if is_named_exactly and not answered.startswith(wanted):
            raise SeatError(
                f"gemini answered with {answered} in place of {self.report.model}, so the reply was not used. "
                f"To accept that model, use --agent gemini:{answered}."
            )
        return replace(reply, model=answered)


def _finish_reason(records: list[Json]) -> str | None:
    """Of the last stream that gemini recorded."""
    streams = [record["response"] for record in records if record.get("method") == "generateContentStream"]
    if not streams:
        return None
    for chunk in reversed(streams[-1]):
        for candidate in chunk.get("candidates") or ():
            if candidate.get("finishReason"):
                return str(candidate["finishReason"])
    return None


DRIVER = Gemini
