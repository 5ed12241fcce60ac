"""The process of a Codex seat, and the JSON-RPC that it speaks."""

import asyncio
import itertools
import time
from dataclasses import replace
from functools import partial

from .... import __version__
from ....errors import SeatError
from ....events import Usage
from ... import failures, mcp
from ...base import Reply, Show
from ...event_loop import while_tool_runs
from ...facts import Facts, Kind
from ...mcp import Json
from ...process.guard_link import SECONDS_TO_RENEW
from ...process.program import Launch, ProgramDriver, Unusable, at_host
from ...process.settings import value_at
from . import settings

_CAPABILITIES = {
    "experimentalApi": True,
    "explicitGatewayOauth": True,  # or a gateway's expired login opens a browser
}
# OpenAI's own provider takes no setting for this. It needs four to give up WebSockets and try HTTPS.
_RETRIES = 4
_PASSING = (
    "flexUnavailable",
    "httpConnectionFailed",
    "internalServerError",
    "rateLimitExceeded",
    "responseStreamConnectionFailed",
    "responseStreamDisconnected",
    "responseTooManyFailedAttempts",
    "serverOverloaded",
)


class Codex(ProgramDriver):
    """A seat that speaks through `codex app-server`."""

    facts = Facts(
        "codex", Kind.MAKER, program="codex", install="npm install -g @openai/codex", least_version="0.160.0", rank=2
    )
    login_fix = "codex login"
    # Two that start at once can collide over their database, and would both spend the same refresh token.
    starts_alone = True

    async def how_to_launch(self) -> Launch:
        self._ids = itertools.count()
        self._thread_id: str | None = None
        self._turn_id: str | None = None
        self._renewal_deadline = 0.0
        return Launch(["codex", "app-server"], login_file=settings.users_folder() / "auth.json")

    async def greet(self) -> None:
        client = {"name": "agent-discussion", "version": __version__}
        started = await self._call("initialize", clientInfo=client, capabilities=_CAPABILITIES)
        self.send({"method": "initialized"})
        await self.check_version(started["userAgent"])  # agent-discussion/0.177.4 (Debian 12.0.0; x86_64)

        gate = self.setup.gate
        self._config = (await self._call("config/read", cwd=str(self.setup.cwd.resolve())))["config"]
        self._project = self.setup.project(gate.excluding(settings.denied(self._config, gate.root)))
        account = await self._call("account/read")
        self._is_subscription = settings.is_subscription(account)
        self.report = settings.login(self._config, account)
        self.confirm_login(renews=self._is_subscription or self.report.logged_in is None)
        if not self.report.usable:
            raise Unusable("codex", self.report)
        await self.forget()
        await self._check_effort()

    async def forget(self) -> None:
        if self._thread_id:
            self._request("thread/unsubscribe", threadId=self._thread_id)
            self._thread_id = None
        setup, cwd = self.setup, str(self.empty)
        # What the seat's own folder would load is asked each time, as the user may have added to it.
        config = (await self._call("config/read", cwd=cwd))["config"]
        places = (await self._call("skills/list", cwds=[cwd]))["data"]
        skills = [skill["path"] for place in places for skill in place["skills"]]
        wanted = setup.argument or self._config.get("model")
        started = await self._call(
            "thread/start",
            model=wanted,
            cwd=cwd,
            ephemeral=True,
            environments=[],
            sandbox="read-only",
            approvalPolicy="never",
            dynamicTools=[{"type": "function", **tool} for tool in self._project.tools if setup.tools],
            developerInstructions=mcp.how_to_read(setup.gate) if setup.tools else None,
            config=settings.choices(self._config) | settings.overrides(config, skills, setup.web),
        )
        # A version that does not know a field ignores it.
        if started["thread"].get("environments") != []:
            raise self.unusable("it cannot be run without its shell", str(self.facts.install))
        self._confirm_model(wanted, started)
        self._thread_id = started["thread"]["id"]

    def _confirm_model(self, wanted: str | None, started: Json) -> None:
        model, provider = started["model"], settings.provider_name(self._config)
        if wanted not in (None, model):
            raise self.unusable(f"it would answer with {model} in place of {wanted}", "Name a model that it offers.")
        if started["modelProvider"] != provider:
            obstacle = f"the project chooses the provider {provider}, and a seat would use {started['modelProvider']}"
            raise self.unusable(obstacle, "Set model_provider in your own config.toml.")
        self._show_model(model)

    def _show_model(self, model: str) -> None:
        self.report = replace(self.report, model=model)
        self.setup.show_model(model, at_host(str(self.report.billing), settings.address(self._config)))

    async def _check_effort(self) -> None:
        """Codex passes on any word, and the prompt with it. For a model that it does not list, the provider decides."""
        if not self.setup.effort:
            return
        for model in (await self._call("model/list", includeHidden=True))["data"]:
            levels = [level["reasoningEffort"] for level in model["supportedReasoningEfforts"]]
            if model["model"] == self.report.model and levels:
                self.check_effort(levels)

    def _request(self, method: str, **params: object) -> int:
        number = next(self._ids)
        self.send({"id": number, "method": method, "params": params})
        return number

    async def _call(self, method: str, **params: object) -> Json:
        number = self._request(method, **params)
        while True:
            match await self._next():
                case {"id": answered, "result": dict(result)} if answered == number:
                    return result
                case {"id": answered, "error": {"message": words}} if answered == number:
                    raise failures.reported(words, passing=False)

    async def _next(self) -> Json:
        """The next message, once we have done what any message may call for."""
        message = await self.receive()
        match message:
            case {"id": number, "method": "item/tool/call", "params": call} if self.setup.tools:
                await self._use_tool(number, call["tool"], call["arguments"])
            case {"id": number, "method": _}:
                self.send({"id": number, "error": {"code": mcp.METHOD_NOT_FOUND, "message": "A seat may only read."}})
            case {"method": "turn/started", "params": {"turn": {"id": turn_id}}}:
                self._turn_id = turn_id
                self._interrupt_if_abandoned()
            case {"method": "item/started", "params": {"item": {"type": "reasoning" | "agentMessage"}}}:
                self._renewal_deadline = 0.0
                self._interrupt_if_abandoned()
            case {"method": "error", "params": {"willRetry": True}} if not self._is_abandoned:
                self._expect_renewal()
            case {"method": "turn/completed"}:
                self.in_turn, self._turn_id = False, None
            case {"method": "model/rerouted", "params": {"toModel": model}}:  # OpenAI's server decides this
                self._show_model(model)
        return message

    async def _use_tool(self, number: object, tool: str, arguments: object) -> None:
        text, success = "The turn was interrupted.", False
        try:
            text, success = await while_tool_runs(self.setup, partial(mcp.use_tool, self._project, tool, arguments))
        finally:
            content = [{"type": "inputText", "text": text}]
            self.send({"id": number, "result": {"success": success, "contentItems": content}})
            self._expect_renewal()

    def _expect_renewal(self) -> None:
        """Call before each request to the model, when it may renew a ChatGPT login and gives no sign of that.

        An interruption just then would lose the new token, so one is put off until the model has begun to answer.
        """
        if self._is_subscription:
            self._renewal_deadline = time.monotonic() + SECONDS_TO_RENEW

    def interrupt(self) -> None:
        self._is_abandoned = True
        self._interrupt_if_abandoned()

    def _interrupt_if_abandoned(self) -> None:
        """A turn can only be interrupted by its id. If that has not come yet, `_next` calls this again."""
        if not (self._turn_id and self._is_abandoned):
            return
        seconds_left = self._renewal_deadline - time.monotonic()
        if seconds_left > 0:
            asyncio.get_running_loop().call_later(seconds_left, self._interrupt_if_abandoned)
        else:
            self._request("turn/interrupt", threadId=self._thread_id, turnId=self._turn_id)

    async def skip_turn(self) -> None:
        while self.in_turn:
            await self._next()

    async def turn(self, text: str, show: Show) -> Reply:
        prompt = [{"type": "text", "text": text}]
        number = self._request("turn/start", threadId=self._thread_id, input=prompt, effort=self.setup.effort)
        self.in_turn, self._is_abandoned = True, False
        self._expect_renewal()
        answer, is_aside, retries = "", False, 0
        requests: list[Usage] = []
        while self.in_turn:
            message = await self._next()
            self.setup.alive()
            match message:
                case {"id": failed, "error": {"message": words}} if failed == number:
                    self.in_turn = False
                    raise SeatError(words)
                case {"method": "item/started", "params": {"item": {"type": "agentMessage"} as item}}:
                    is_aside = item.get("phase") == "commentary" or bool(item.get("delivery"))
                case {"method": "item/agentMessage/delta", "params": {"delta": piece}} if not is_aside:
                    show(piece)
                case {"method": "item/completed", "params": {"item": {"type": "agentMessage"} as item}} if not is_aside:
                    answer = item["text"]
                case {"method": "item/tool/call"}:
                    answer = ""  # not every model marks what it says before a call
                case {"method": "item/completed", "params": {"item": {"type": "webSearch", "query": query}}}:
                    self.setup.show_look(query)
                case {"method": "thread/tokenUsage/updated", "params": {"tokenUsage": {"last": last}}}:
                    retries = 0  # a request went through
                    requests.append(_usage(last))
                    self.setup.purse.count(requests, self.report.model)
                case {"method": "item/started", "params": {"item": {"type": "dynamicToolCall"}}}:
                    # It reports a request only after its tools have answered, so this one is taken to be as the last.
                    self.setup.purse.count([*requests, *requests[-1:]], self.report.model)
                    self.setup.purse.check()
                case {"method": "error", "params": {"willRetry": True, "error": error}}:
                    retries += 1
                    if retries > _RETRIES:
                        raise _failure(error)
        ended = message["params"]["turn"]
        if self._is_subscription and value_at(ended, "error", "codexErrorInfo") == "unauthorized":
            raise self.login_refused(_failure(ended["error"]))
        if ended["status"] != "completed":
            raise _failure(ended.get("error") or {"message": f"The turn was {ended['status']}."})
        return Reply(answer, requests, self.report.model)


def _usage(counts: Json) -> Usage:
    return Usage(
        calls=1,
        input_tokens=counts.get("inputTokens"),
        output_tokens=counts.get("outputTokens"),
        cache_read_tokens=counts.get("cachedInputTokens"),
        cache_write_tokens=counts.get("cacheWriteInputTokens"),
    )


def _failure(error: Json) -> SeatError:
    words = error.get("additionalDetails") or error["message"]
    kind, status = error.get("codexErrorInfo"), None
    if isinstance(kind, dict):
        kind, details = next(iter(kind.items()))
        status = details.get("httpStatusCode")
    if status:
        return failures.reported(words, passing=failures.passing_status(status))
    return failures.reported(words, passing=kind in _PASSING or words.startswith("stream disconnected"))
