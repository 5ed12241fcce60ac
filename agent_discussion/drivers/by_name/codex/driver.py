"""Codex, through its app server.

Codex reads with a shell, in a sandbox that leaves system folders open and cannot start in many containers. So a seat
gets no execution environment at all, runs in an empty folder, and reads the project through our own tools.
"""

import asyncio
import itertools
import os
from pathlib import Path

from .... import __version__
from ....errors import SeatError
from ....project import tools as reading
from ... import failures as trouble
from ...base import Probe, Reply, Show
from ...facts import Facts, Kind
from ...failures import passing_status
from ...process.child import Child
from ...process.persistent import Json, PersistentDriver
from . import settings

_HOW_TO_READ = (
    "You have no shell and can change nothing. The project under discussion is not in your working directory: "
    "read it with the tools list_files, search_files and read_file."
)
# OpenAI's own provider takes no setting for this. It needs four to give up WebSockets and try HTTPS.
_RETRIES = 4
_PASSING = (
    *("rateLimitExceeded", "serverOverloaded", "internalServerError", "flexUnavailable", "httpConnectionFailed"),
    *("responseStreamConnectionFailed", "responseStreamDisconnected", "responseTooManyFailedAttempts"),
)


class Codex(PersistentDriver):
    facts = Facts(
        "codex", Kind.MAKER, program="codex", install="npm install -g @openai/codex", least_version="0.160.0", rank=2
    )

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        return settings.probe()

    async def launch(self) -> Child:
        self._ids = itertools.count()
        self._thread: str | None = None
        self._turn: str | None = None
        self._tokens = (0, 0)
        return await Child.start(["codex", "app-server"], self.empty, os.environ)

    async def greet(self) -> None:
        client = {"name": "agent-discussion", "version": __version__}
        await self._call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self.send({"method": "initialized"})
        root = self.setup.cwd.resolve()
        config = (await self._call("config/read", cwd=str(root)))["config"]
        self._project = reading.Project(self.setup.gate.excluding(settings.denied(config, root)))
        login = await self._call("account/read")
        if login["requiresOpenaiAuth"] and not login["account"]:
            raise SeatError("codex is not logged in. Run: codex login")
        await self.forget()

    async def forget(self) -> None:
        if self._thread:
            self._request("thread/unsubscribe", threadId=self._thread)
        setup, cwd = self.setup, str(self.empty)
        config = (await self._call("config/read", cwd=cwd))["config"]
        found = (await self._call("skills/list", cwds=[cwd]))["data"]
        skills = [skill["path"] for entry in found for skill in entry["skills"]]
        started = await self._call(
            "thread/start",
            model=setup.argument,
            cwd=cwd,
            ephemeral=True,
            environments=[],
            sandbox="read-only",
            approvalPolicy="never",
            dynamicTools=[{"type": "function", **tool} for tool in reading.TOOLS if setup.tools],
            developerInstructions=_HOW_TO_READ if setup.tools else None,
            config=settings.overrides(config, skills, setup.web),
        )
        # A version that does not know a field ignores it.
        if started["thread"].get("environments") != []:
            raise SeatError("This codex cannot be run without its shell. Update it: npm install -g @openai/codex")
        self._thread = started["thread"]["id"]

    def _request(self, method: str, **params: object) -> int:
        number = next(self._ids)
        self.send({"id": number, "method": method, "params": params})
        return number

    async def _call(self, method: str, **params: object) -> Json:
        number = self._request(method, **params)
        while "method" in (message := await self._next()) or message.get("id") != number:
            pass
        if "error" in message:
            raise SeatError(message["error"]["message"])
        result: Json = message["result"]
        return result

    async def _next(self) -> Json:
        """The next message, once we have done what any message may call for."""
        message = await self.receive()
        match message:
            case {"id": number, "method": "item/tool/call", "params": call} if self.setup.tools:
                await self._use_tool(number, call["tool"], call["arguments"])
            case {"id": number, "method": _}:
                self.send({"id": number, "error": {"code": -32601, "message": "A seat may only read."}})
            case {"method": "turn/started", "params": {"turn": {"id": turn}}}:
                self._turn = turn
                if self._abandoned:
                    self.interrupt()
            case {"method": "turn/completed"}:
                self.in_turn, self._turn = False, None
            case {"method": "thread/tokenUsage/updated", "params": {"tokenUsage": {"last": last}}}:
                self._tokens = (self._tokens[0] + last["inputTokens"], self._tokens[1] + last["outputTokens"])
        return message

    async def _use_tool(self, number: object, tool: str, arguments: object) -> None:
        text, success = "The turn was interrupted.", False
        try:
            text, success = await asyncio.to_thread(self._project.call, tool, arguments), True
        except reading.Unreadable as reason:
            text = str(reason)
        finally:
            self.send(
                {"id": number, "result": {"success": success, "contentItems": [{"type": "inputText", "text": text}]}}
            )

    def interrupt(self) -> None:
        """A turn can only be interrupted by its id. If that has not come yet, `_next` does it."""
        self._abandoned = True
        if self._turn:
            self._request("turn/interrupt", threadId=self._thread, turnId=self._turn)

    async def skip_turn(self) -> None:
        while self.in_turn:
            await self._next()

    async def turn(self, text: str, show: Show) -> Reply:
        number = self._request("turn/start", threadId=self._thread, input=[{"type": "text", "text": text}])
        self.in_turn, self._abandoned = True, False
        answer, chatter, retries = "", False, 0
        while self.in_turn:
            message = await self._next()
            self.setup.alive()
            match message:
                case {"id": failed, "error": {"message": words}} if failed == number:
                    self.in_turn = False
                    raise SeatError(words)
                case {"method": "item/started", "params": {"item": {"type": "agentMessage"} as item}}:
                    chatter = item.get("phase") == "commentary" or bool(item.get("delivery"))
                case {"method": "item/agentMessage/delta", "params": {"delta": piece}} if not chatter:
                    show(piece)
                case {"method": "item/completed", "params": {"item": {"type": "agentMessage"} as item}} if not chatter:
                    answer = item["text"]
                case {"method": "item/tool/call", "params": {"arguments": dict(arguments)}}:
                    answer = ""  # not every model marks what it says before a call
                    self.report(arguments, "text", "glob", "path")
                case {"method": "item/completed", "params": {"item": {"type": "webSearch", "query": query}}}:
                    self.setup.reading(query)
                case {"method": "thread/tokenUsage/updated"}:  # a request went through
                    retries = 0
                case {"method": "error", "params": {"willRetry": True, "error": error}}:
                    retries += 1
                    if retries > _RETRIES:
                        raise _failure(error)
        ended = message["params"]["turn"]
        if ended["status"] != "completed":
            raise _failure(ended.get("error") or {"message": f"The turn was {ended['status']}."})
        tokens, self._tokens = self._tokens, (0, 0)
        return Reply(answer, *tokens)


def _failure(error: Json) -> SeatError:
    words = error.get("additionalDetails") or error["message"]
    kind, status = error.get("codexErrorInfo"), None
    if isinstance(kind, dict):
        kind, details = next(iter(kind.items()))
        status = details.get("httpStatusCode")
    passing = passing_status(status) if status else kind in _PASSING or words.startswith("stream disconnected")
    return trouble.reported(words, passing=passing)
