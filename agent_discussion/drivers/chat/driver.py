"""One reply from a chat API: ask, run the tools that the model calls, and ask again until it writes its message."""

import contextlib
from pathlib import Path
from typing import ClassVar, Self
from urllib.parse import urlsplit

from ...errors import InputError, SeatError
from ...events import Usage
from ..base import Driver, Probe, Reply, Request, Setup, Show
from ..failures import MAX_REPLY_CHARACTERS, stopped_early, too_long
from . import models
from .completions import Completions
from .exchange import ChatAnswer, ChatQuery, Exchange, Json, Served
from .responses import Responses
from .server import ChatApi, Refusal, Server, checked_url, key_in
from .tool_runner import ToolRunner


class Chat(Driver):
    """The base of the chat-API drivers. It adapts to what a server refuses, and remembers that for later turns."""

    api: ClassVar[ChatApi]
    takes_effort = True
    needs_price = True
    """Whether a budget can count it only by the list of prices."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if not setup.argument:
            raise InputError(f"{setup.driver} has no default model. Name one: --agent NAME={setup.driver}:MODEL")
        self.reads = setup.tools
        self._model, self._project = Served(setup.argument), setup.project(setup.gate)
        self._server = self._endpoint_server() if setup.endpoint else self._usual_server()
        self._exchange_kind = self._first_exchange_kind()
        self._unknown_fields: frozenset[str] = frozenset()
        self._is_confirmed = self._has_answered = False
        self._unfinished: Request | None = None
        self._turn = contextlib.ExitStack()
        if not self._server.is_on_own_network:
            self.hosted_at = str(self._server.url)
        self._require_price()

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        api = cls.api
        try:
            if api.lacks_key:
                fix = f"Set {api.key_variable}, and use --agent NAME={cls.facts.name}:MODEL"
                return Probe(found=False, logged_in=False, fix=fix)
            return cls._probe_server(cls._usual_server())
        except InputError as error:
            return Probe(found=False, obstacle="a setting cannot be used", fix=str(error))

    async def __aenter__(self) -> Self:
        try:
            await self._confirm_once()
        except SeatError:
            pass  # a server that is down is tried again with the first reply
        except BaseException:
            await self.stop()
            raise
        return self

    async def stop(self) -> None:
        self._end_turn()
        await self._server.close()

    async def reply(self, request: Request, show: Show) -> Reply:
        self._require_price()  # another process may have set a budget since we began
        await self._confirm_once()
        if request is not self._unfinished:
            self._end_turn()
            self._turn.enter_context(self.setup.workspace.turn())
            self._unfinished, self._tools, self.steps_kept = request, ToolRunner(self._project, self.setup), 0
        will_be_tried_again = False
        try:
            return await self._reply_with(self._tools, request, show)
        except SeatError as error:
            will_be_tried_again = error.passing  # and then goes on from the request that failed
            raise
        finally:
            if not will_be_tried_again:
                self._end_turn()

    def _end_turn(self) -> None:
        self._unfinished = None
        self._turn.close()

    async def _reply_with(self, tools: ToolRunner, request: Request, show: Show) -> Reply:
        requests: list[Usage] = []
        while True:
            may_call_tools = self.reads and tools.calls_left > 0
            try:
                answer = await self._ask(request, tools, requests, show)
            except Refusal as refusal:
                if refusal.is_about_request and (tools.take_back_if_too_long(refusal) or self._adapt_to(refusal)):
                    continue
                raise
            if not (answer.calls and may_call_tools):
                # What the model says before calling a tool is not its message.
                return Reply("" if answer.calls else answer.text, requests, answer.model or self._model.name)
            if answer.text:
                show("\n\n")
            await tools.run(answer)
            self.steps_kept += 1
            self.setup.purse.check()

    def _require_price(self) -> None:
        if self.hosted_at and self.needs_price:
            self.setup.purse.require_price(self, self._model.name)

    # What a driver may do in its own way

    @classmethod
    def _headers(cls, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    @classmethod
    def _probe_server(cls, server: Server) -> Probe:
        server.check_settings()
        has_key = bool(key_in(cls.api.key_variable))
        return Probe(found=True, billing=f"the key in {cls.api.key_variable}" if has_key else None)

    def _first_exchange_kind(self) -> type[Exchange]:
        return Completions

    async def _served_model(self) -> Served:
        if self._is_at_provider:  # which refuses a model that it does not have
            return self._model
        return await models.confirm(self._server, self._model.name)

    async def _check_request(self, body: Json) -> None:
        """Raise `Refusal` for a request that the server would take, and should not."""

    # The server

    @classmethod
    def _usual_server(cls) -> Server:
        api = cls.api
        if api.lacks_key:
            raise InputError(f"{cls.facts.name} needs a key. Set {api.key_variable}.")
        key = key_in(api.key_variable)
        return Server(checked_url(api.address(), api.url_variable, api.url), api.url_variable, key, cls._headers(key))

    def _endpoint_server(self) -> Server:
        """It gets its own key or none, and never the provider's."""
        assert self.setup.endpoint
        address, key_variable = self.setup.endpoint
        key, source = key_in(key_variable), "the endpoint's url in your agent-discussion.toml"
        if key_variable and not key:
            raise InputError(f"{self.setup.name or 'The endpoint'} needs a key. Set {key_variable}.")
        return Server(checked_url(address, source, self.api.url), source, key, self._headers(key))

    @property
    def _is_at_provider(self) -> bool:
        return self._server.name == urlsplit(self.api.url).netloc

    async def _confirm_once(self) -> None:
        if self._is_confirmed:
            return
        self._server.connect()
        served = await self._served_model()
        self._model, self._is_confirmed = served, True
        provider = self.api.provider if self._is_at_provider else f"the server at {self._server.name}"
        self.setup.show_model(served.name, provider)
        if self.reads and not served.may_have_tools:
            self._do_without_tools("its chat template has none")

    def _adapt_to(self, refusal: Refusal) -> bool:
        """Leave out or change what the server objects to. False if there is nothing that we can do."""
        complaint = str(refusal).lower()
        unknown = {field for field in self._exchange_kind.optional_fields if field in complaint} - self._unknown_fields
        if unknown:
            self._unknown_fields |= unknown
            return True
        if self._has_answered or not self.reads:
            return False
        if "/responses" in complaint and self._exchange_kind is Completions:  # an OpenAI model behind a gateway
            self._exchange_kind = Responses
            return True
        if refusal.status < 500 and ("tool" in complaint or "function call" in complaint):
            self._do_without_tools(str(refusal))
            return True
        return False

    def _do_without_tools(self, reason: str) -> None:
        self.reads = False
        self.setup.notice(
            f"{self.setup.name or self._model.name} has no tools, so it cannot read the project: {reason.rstrip('.')}. "
            "Give it the files that matter with --context."
        )

    # One request

    async def _ask(self, request: Request, tools: ToolRunner, requests: list[Usage], show: Show) -> ChatAnswer:
        """Adds what it used to `requests`, also if it fails."""
        # A prompt that was composed before the model turned out to have no tools would promise them.
        prompt = request.prompt if self.reads == self.setup.tools else request.compose()
        offered = self._project.tools if self.reads else ()
        query = ChatQuery(self._model, prompt, request.stable_length, self.setup.effort, offered, self._unknown_fields)
        exchange = self._exchange_kind(query, tools.uses, show, self.setup.alive)
        body, answer = exchange.body(may_call_tools=tools.calls_left > 0), exchange.answer
        await self._check_request(body)
        try:
            async with contextlib.aclosing(self._server.events(exchange.path, body)) as events:
                async for event in events:
                    exchange.take(event)
                    if len(answer.text) > MAX_REPLY_CHARACTERS:
                        raise too_long()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._server.not_understood() from None
        finally:
            if answer != ChatAnswer():
                requests.append(answer.usage)
                self.setup.purse.count(requests, answer.model)
        self._has_answered = True
        if not answer.end:
            raise SeatError("The reply was cut off before its end.", passing=True)
        if answer.end not in exchange.proper_ends:
            raise stopped_early(answer.end)
        return answer
