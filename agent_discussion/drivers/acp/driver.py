"""The life of an ACP seat: a session while the conversation holds, and a turn for each reply."""

import asyncio
import contextlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from ...errors import SeatError
from .. import mcp
from ..base import Probe, Reply, Setup, Show
from ..event_loop import notice_once
from ..facts import check_argument
from ..mcp import Json
from ..process import settings
from ..process.program import ProgramDriver
from . import permissions
from .link import Link, LoginRefused
from .selectors import EFFORT, MODEL, Selector, read_selectors
from .server import ToolServer
from .turn import Dialect, Session, Turn

_PROTOCOL_VERSION = 1
_SECONDS_TO_START = 120
_SECONDS_BETWEEN_LOOKS = 0.2


@dataclass(frozen=True)
class Login:
    """What the user's files and variables say of their login and their model."""

    logged_in: bool | None = None
    """None if only the program can tell."""
    model: str | None = None
    billing: str | None = None


class AcpDriver(ProgramDriver):
    """A subclass must say `how_to_launch` its program, and overrides the methods beside that as its program needs."""

    dialect: ClassVar[Dialect] = Dialect()
    searches_web: ClassVar[bool] = False
    takes_servers_in_session: ClassVar[bool] = True
    """False for a program that is told of our tool server when it is launched."""
    can_start_for_probe: ClassVar[bool] = True
    """Whether it is known to open a session without calling a model or opening a browser."""
    caveat: ClassVar[str | None] = None
    """What we cannot promise of it."""

    def __init__(self, setup: Setup) -> None:
        check_argument(self.facts, setup.argument)
        super().__init__(setup)
        self.chosen = Login()
        self._link: Link | None = None
        self.session_id = ""
        self.selectors: dict[str, Selector] = {}
        self._turn: Turn | None = None
        self._asking: asyncio.Task[Json] | None = None

    # What a subclass says of its program.

    def saved_login(self) -> Login:
        """Raises `SeatError` if the user's files show that this seat cannot work."""
        return Login()

    async def confirm_model(self, session: Json) -> str | None:
        """Returns the model that will answer, and raises unless it is the one that the user chose."""
        if self.chosen.model:
            await self.select_model(self.chosen.model)
        return self._current(MODEL) or settings.text_at(session, "models", "currentModelId")

    def users_effort(self) -> str | None:
        """The user's own setting, for a program that would lose it."""
        return None

    async def confirm_tools(self) -> None:
        """Raises unless the model will have our tools, and none of the program's."""

    async def check_reply(self, reply: Reply, turn: Turn) -> Reply:
        """Raises if the program's own records show that the reply was cut short. May add what they say of it."""
        return reply

    # What a subclass may call.

    async def ask(self, method: str, **params: Any) -> Json:
        assert self._link
        try:
            return await self._link.ask(method, **params)
        except LoginRefused as refusal:
            raise self.login_refused(refusal) from None

    @property
    def servers(self) -> dict[str, Json]:
        """Our tool server by its name, with its `command` and `args`. Empty for a seat with no tools."""
        return {mcp.SERVER: self._server.command} if self._server else {}

    def model_flag(self) -> list[str]:
        """One word, so that no model's name can be taken for a flag."""
        if self.setup.argument:
            return [f"--model={self.setup.argument}"]
        return []

    async def select_model(self, model: str) -> None:
        selector = self.selectors.get(MODEL)
        if not selector:
            raise self.unusable(f"it lists no models, so {model} cannot be confirmed", self.login_fix)
        if model not in selector.offered:
            raise self.no_such_model(model, selector)
        await self._select(MODEL, model)

    def no_such_model(self, model: str, selector: Selector) -> SeatError:
        return self.unusable(
            f"it does not offer the model {model} with your login",
            f"Name another with --agent {self.facts.name}:MODEL. It offers {selector.suggestions(model)}.",
        )

    async def apply_effort(self) -> None:
        effort = self.setup.effort
        selector = self.selectors.get(EFFORT)
        if not effort:
            own = self.users_effort()
            if own and selector and own in selector.offered and own != selector.current:
                await self._select(EFFORT, own)
        elif not selector:
            self.notice_no_effort()
        else:
            self.check_effort(selector.offered)
            await self._select(EFFORT, effort)

    def notice_no_effort(self) -> None:
        notice_once(self.setup, f"{self.setup.driver} has no effort setting for {self.report.model or 'its model'}.")

    async def run_command(self, command: str) -> str:
        """The answer to one of the program's own slash commands, which no model sees."""
        pieces: list[str] = []
        self._turn = Turn(Dialect(), self.setup, self.empty, pieces.append, Session())
        try:
            await self._prompt(command)
        finally:
            self._turn = None
        return "".join(pieces)

    # The process and its sessions.

    async def find_login(self) -> Probe:
        """The program is started only if the user's files leave a doubt, as that takes seconds."""
        saved = self.saved_login()
        if saved.logged_in is None and self.can_start_for_probe:
            return await super().find_login()
        return Probe(found=True, logged_in=saved.logged_in, model=saved.model, billing=saved.billing)

    async def __aenter__(self) -> Self:
        self.chosen = self.saved_login()
        await super().__aenter__()
        if self.caveat:
            notice_once(self.setup, self.caveat)
        if self.setup.web and not self.searches_web:
            notice_once(self.setup, f"{self.setup.driver} cannot search the web as a seat.")
        return self

    @cached_property
    def _server(self) -> ToolServer | None:
        return ToolServer(self.setup.gate, self.private, self.setup.workspace.folder) if self.reads else None

    async def greet(self) -> None:
        self._link = Link(self.send, self.receive, self._handle)
        try:
            async with asyncio.timeout(_SECONDS_TO_START):
                await self._initialize()
                await self._open_session()
        except TimeoutError:
            obstacle = f"it opened no session in {_SECONDS_TO_START} s, and may be waiting for you to log in"
            raise self.unusable(obstacle, self.login_fix) from None

    async def _initialize(self) -> None:
        try:
            greeting = await self.ask("initialize", protocolVersion=_PROTOCOL_VERSION, clientCapabilities={})
        except SeatError:
            await self.check_version()  # an old version ends at once, at a flag that it lacks
            raise
        if version := settings.text_at(greeting, "agentInfo", "version"):
            await self.check_version(version)
        self._closes_sessions = (
            settings.value_at(greeting, "agentCapabilities", "sessionCapabilities", "close") is not None
        )

    async def forget(self) -> None:
        if not self._link or self._link.is_broken:
            await super().forget()
            return
        if self._closes_sessions:
            with contextlib.suppress(SeatError):
                await self.ask("session/close", sessionId=self.session_id)
        await self._open_session()

    async def stop(self) -> None:
        asking, self._asking = self._asking, None
        await super().stop()
        if self._link:
            await self._link.close()
        if asking:
            await asyncio.gather(asking, return_exceptions=True)

    async def _open_session(self) -> None:
        servers = [{"name": name, "env": [], **command} for name, command in self.servers.items()]
        offered = servers if self.takes_servers_in_session else []
        session = await self.ask("session/new", cwd=str(self.empty), mcpServers=offered)
        if not session.get("sessionId"):
            raise SeatError("The program does not speak the Agent Client Protocol: it opened no session.")
        self.session_id = session["sessionId"]
        self.selectors = read_selectors(session)
        model = await self.confirm_model(session)
        self.report = Probe(found=True, logged_in=True, model=model, billing=self.chosen.billing)
        self._session = Session(model)
        await self.apply_effort()
        await self.confirm_tools()
        if model:
            self.setup.show_model(model, self.chosen.billing or "its own login")

    def _current(self, category: str) -> str | None:
        selector = self.selectors.get(category)
        return selector.current if selector else None

    async def _select(self, category: str, value: str) -> None:
        option = {"configId": self.selectors[category].id, "value": value}
        answer = await self.ask("session/set_config_option", sessionId=self.session_id, **option)
        self.selectors = read_selectors(answer)
        if self._current(category) != value:
            obstacle = f"it was asked for {value} and chose {self._current(category)}"
            raise self.unusable(obstacle, "Choose again in the program itself.")

    # One reply.

    async def turn(self, text: str, show: Show) -> Reply:
        if self.reads and not self._informed:
            text = f"{mcp.how_to_read(self.setup.gate)}\n\n{text}"
        # The programs differ in what they keep of a turn that failed, so the next one would start a new session.
        self._informed = False
        self.in_turn = True
        self._turn = turn = Turn(self.dialect, self.setup, self.empty, show, self._session)
        self._asking = asking = asyncio.create_task(self._prompt(text))
        endings: list[asyncio.Future[Any]] = [asking, turn.abort]
        try:
            while not any(ending.done() for ending in endings):
                await asyncio.wait(endings, timeout=_SECONDS_BETWEEN_LOOKS, return_when=asyncio.FIRST_COMPLETED)
                for subject in self._server.new_looks() if self._server else ():
                    self.setup.show_look(subject)
        finally:
            self._turn = None
        if turn.abort.done():
            await self.stop()
            raise turn.abort.result()
        self.in_turn = False

        turn.result = asking.result()
        reply = await self.check_reply(turn.reply(), turn)
        if not reply.text.strip():
            # This is how some programs report a broken stream.
            raise SeatError("The agent ended its turn with no reply.", passing=True)
        return reply

    async def _prompt(self, text: str) -> Json:
        return await self.ask("session/prompt", sessionId=self.session_id, prompt=[{"type": "text", "text": text}])

    def interrupt(self) -> None:
        assert self._link
        self._link.notify("session/cancel", sessionId=self.session_id)

    async def skip_turn(self) -> None:
        assert self._asking
        with contextlib.suppress(SeatError):
            await asyncio.shield(self._asking)
        self.in_turn = False

    def _handle(self, method: str, params: Any) -> Json | None:
        asks_permission = method == "session/request_permission"
        # Nothing is granted to a message that we cannot read.
        with contextlib.suppress(LookupError, TypeError, AttributeError, ValueError, OSError):
            if self._turn and params["sessionId"] == self.session_id:
                if asks_permission:
                    return self._turn.permit(params)
                if method == "session/update":
                    self._turn.update(params["update"])
                    if params["update"]["sessionUpdate"] == "tool_call_update":
                        self.on_tool_call(self._turn)
        if asks_permission:
            return permissions.choose([], allowed=False)
        return None

    def on_tool_call(self, turn: Turn) -> None:
        """Called whenever a tool call has got further."""
