"""JSON-RPC with one program.

The protocol's own package takes most of a second to import, and its models refuse what newer programs send. So
messages stay plain dictionaries, and all that is done here is to match each answer with its request.
"""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Awaitable, Callable
from typing import Any

from ...errors import SeatError
from ..failures import is_passing, reported
from ..mcp import METHOD_NOT_FOUND, Json

_NOT_LOGGED_IN = -32000

Handler = Callable[[str, Any], Json | None]
"""Given the method and the parameters of a program's message. It returns None for a method that we lack."""


class LoginRefused(SeatError):
    """The program has no login that works. The message is its own."""


class Link:
    """Listens to a running program until it ends, or until `close`."""

    def __init__(self, send: Callable[[Json], None], receive: Callable[[], Awaitable[Json]], handle: Handler) -> None:
        self._send = send
        self._receive = receive
        self._handle = handle
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self._listener = asyncio.create_task(self._listen())

    @property
    def is_broken(self) -> bool:
        return self._listener.done()

    async def ask(self, method: str, **params: Any) -> Json:
        request_id = next(self._ids)
        answer = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        self._send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        endings: list[asyncio.Future[Any]] = [answer, self._listener]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._waiting[request_id]
        if not answer.done():
            raise self._why_broken()
        match answer.result():
            case {"error": dict(error)}:
                raise _refusal(error)
            case {"result": dict(result)}:
                return result
        return {}

    def notify(self, method: str, **params: Any) -> None:
        self._send({"jsonrpc": "2.0", "method": method, "params": params})

    async def close(self) -> None:
        self._listener.cancel()
        await asyncio.wait([self._listener])

    async def _listen(self) -> SeatError:
        """Returns why the program can no longer be heard."""
        while True:
            try:
                message = await self._receive()
            except SeatError as failure:
                return failure
            match message:
                case {"method": str(method), "id": request_id}:
                    self._answer(request_id, self._handle(method, message.get("params")))
                case {"method": str(method)}:
                    self._handle(method, message.get("params"))
                case {"id": int(request_id)} if request_id in self._waiting and not self._waiting[request_id].done():
                    self._waiting[request_id].set_result(message)

    def _answer(self, request_id: Any, result: Json | None) -> None:
        envelope = {"jsonrpc": "2.0", "id": request_id}
        if result is None:
            self._send(envelope | {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}})
        else:
            self._send(envelope | {"result": result})

    def _why_broken(self) -> SeatError:
        if self._listener.cancelled():
            return SeatError("The agent was stopped.", passing=True)
        failure = self._listener.result()
        if isinstance(failure, LoginRefused):
            return failure
        return reported(str(failure), passing=failure.passing)


def _refusal(error: Json) -> SeatError:
    message = str(error.get("message") or "The agent gave no reason.")
    detail = error.get("data")
    if isinstance(detail, dict):
        detail = detail.get("details") or detail.get("message")
    if detail and str(detail) not in message:
        message = f"{message}: {detail}"
    message = message.removeprefix("Internal error: ")
    with contextlib.suppress(ValueError, LookupError, TypeError):  # gemini passes on the API's whole answer
        message = str(json.loads(message)["error"]["message"])

    code = error.get("code")
    if code == _NOT_LOGGED_IN:
        return LoginRefused(str(reported(message, passing=False)))
    status = code if code in range(400, 600) else None  # gemini uses the HTTP status as the code
    return reported(message, passing=is_passing(message, status))
