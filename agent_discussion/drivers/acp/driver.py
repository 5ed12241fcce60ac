"""The life of an ACP seat: a session while the conversation holds, and a turn for each reply."""

import asyncio
import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from ...errors import SeatError
from ...project.tools import Project
from ..arguments import check_argument
from ..base import Probe, Reply, Setup, Show
from ..process.child import Child
from ..process.persistent import Json, PersistentDriver
from ..process.versions import probe_program
from . import permissions, server
from .link import Link
from .maker import Maker, Place
from .turn import Spent, Turn

_SECONDS_FOR_TOOLS = 20
_TOOLS_HINT = (
    f"Your working directory is empty on purpose. Look at the project with the tools of the `{server.NAME}` server "
    f"({', '.join(server.TOOL_NAMES)}), giving paths relative to the project.\n\n"
)


class Acp(PersistentDriver):
    maker: ClassVar[Maker]

    def __init__(self, setup: Setup) -> None:
        check_argument(self.facts, setup.argument)
        maker = self.maker
        super().__init__(replace(setup, tools=setup.tools and maker.reads))
        self._link = Link(self.send, self.receive, maker.login)
        self._server: server.Server | None = None
        self._session = self._replayed = ""
        self._turn: Turn | None = None
        self._asking: asyncio.Task[Json] | None = None

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        if not cls.facts.program:
            return Probe(found=True)
        program = probe_program(cls)
        if not program.usable:
            return program
        maker, version = cls.maker, program.version
        try:
            account = maker.account()
        except SeatError as error:
            return Probe(True, version, logged_in=False, fix=str(error))
        fix = maker.login if account.logged_in is False else None
        return Probe(True, version, account.logged_in, account.model, account.billing, fix)

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        if self.maker.caveat:
            self.setup.notice(self.maker.caveat)
        if self.setup.web and not self.maker.searches_web:
            self.setup.notice(f"{self.setup.driver} cannot search the web as a seat.")
        return self

    async def launch(self) -> Child:
        if self.reads:
            self._server = server.Server(Project(self.setup.gate), self.private)
        servers = {server.NAME: self._server.command} if self._server else {}
        launch = self.maker.launch(self.setup, Place(self.private, self.empty, servers))
        for path, text in launch.files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        self._servers = [{"name": name, "env": [], **command} for name, command in launch.servers.items()]
        cwd = launch.cwd or self.empty
        return await Child.start(launch.argv, cwd, {**os.environ, "PWD": str(cwd), **launch.env})

    async def greet(self) -> None:
        self._link = Link(self.send, self.receive, self.maker.login)
        capabilities = await self._link.open(self._handle)
        self._closes_sessions = "close" in (capabilities.get("sessionCapabilities") or {})
        await self._open_session()

    async def forget(self) -> None:
        if self._link.is_broken:
            return await super().forget()
        if self._closes_sessions:
            with contextlib.suppress(SeatError):
                await self._link.ask("session/close", sessionId=self._session)
        return await self._open_session()

    async def _open_session(self) -> None:
        opened = await self._link.ask("session/new", cwd=str(self.empty), mcpServers=self._servers)
        if not (session := opened.get("sessionId")):
            raise SeatError("The program does not speak the Agent Client Protocol: it opened no session.")
        if self.maker.model_by_protocol and (model := self.setup.argument):
            await self._link.ask("session/set_config_option", sessionId=session, configId="model", value=model)
        if self.reads and self.maker.tools_query:
            await self._wait_for_tools(self.maker.tools_query, session)
        self._session, self._spent = session, Spent()

    async def _wait_for_tools(self, query: str, session: str) -> None:
        try:
            async with asyncio.timeout(_SECONDS_FOR_TOOLS):
                while server.TOOL_NAMES[0] not in str(await self._link.ask(query, sessionId=session, detail=True)):
                    await asyncio.sleep(0.05)
        except (SeatError, TimeoutError):
            self.setup.notice(f"{self.setup.driver} did not confirm that it has the tools to read the project.")

    async def stop(self) -> None:
        asking, self._asking = self._asking, None
        await super().stop()
        await self._link.close()
        if asking:
            await asyncio.gather(asking, return_exceptions=True)

    async def turn(self, text: str, show: Show) -> Reply:
        if self.reads and not self._informed:
            text = _TOOLS_HINT + text
        elif text.lstrip().startswith(("/", "$", "!", "@")):  # an agent would take it for a command of its own
            text = f"Message:\n{text}"
        # The agents differ in what they keep of a turn that failed, so the next one would start a new session.
        self._informed, self.in_turn = False, True
        prompt = [{"type": "text", "text": text}]
        self._turn = turn = Turn(self.maker, self.setup, show, self._spent)
        self._asking = asking = asyncio.create_task(
            self._link.ask("session/prompt", sessionId=self._session, prompt=prompt)
        )
        endings: list[asyncio.Future[Any]] = [asking, turn.abort]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._turn = None
        if turn.abort.done():
            await self.stop()
            raise turn.abort.result()
        self.in_turn = False
        self._show_looks()
        reply = turn.reply(asking.result())
        if self.maker.restarts_silently and turn.paused and await self._last_part() != reply.text.strip():
            raise SeatError("The model's stream broke in the middle of the reply.", passing=True)
        return reply

    async def _last_part(self) -> str:
        """Loading a session replays it, with each try at a reply as one piece."""
        self._replayed = ""
        await self._link.ask("session/load", sessionId=self._session, cwd=str(self.empty), mcpServers=self._servers)
        return self._replayed.strip()

    def interrupt(self) -> None:
        self.send({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": self._session}})

    async def skip_turn(self) -> None:
        assert self._asking
        with contextlib.suppress(SeatError):
            await asyncio.shield(self._asking)
        self.in_turn = False

    def _handle(self, method: str, params: Any) -> Json | None:
        asks = method == "session/request_permission"
        # Nothing is granted to a message that we cannot read.
        with contextlib.suppress(LookupError, TypeError, AttributeError, ValueError, OSError):
            if self._turn and params["sessionId"] == self._session:
                if asks:
                    return self._turn.permit(params)
                if method == "session/update":
                    self._turn.update(params["update"])
                    if params["update"]["sessionUpdate"] == "tool_call_update":
                        self._show_looks()
            elif method == "session/update" and params["update"]["sessionUpdate"] == "agent_message_chunk":
                self._replayed = params["update"]["content"]["text"]
        return permissions.choose([], allowed=False) if asks else None

    def _show_looks(self) -> None:
        for look in self._server.looks() if self._server else ():
            self.setup.reading(look)
