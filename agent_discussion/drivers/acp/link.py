"""The connection to one program's process."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ...errors import SeatError
from ..failures import is_passing, reported
from ..process.persistent import Json
from .obstacles import NotLoggedIn

if TYPE_CHECKING:
    from acp.connection import Connection

_NOT_LOGGED_IN = -32000


class _Pipes:
    """The package's own transport has no limit on a line, and answers a banner or a log line with an error."""

    def __init__(self, send: Callable[[Json], None], receive: Callable[[], Awaitable[Json]]) -> None:
        self._send = send
        self._receive = receive
        self.failure: SeatError | None = None

    async def send(self, message: Json) -> None:
        self._send(message)

    async def receive(self) -> Json | None:
        try:
            return await self._receive()
        except SeatError as error:
            self.failure = error
            return None

    async def close(self) -> None:
        pass


class Link:
    """Messages stay plain dictionaries: the agents run ahead of the package's models, which would refuse them."""

    def __init__(self, send: Callable[[Json], None], receive: Callable[[], Awaitable[Json]], login_fix: str) -> None:
        self._pipes = _Pipes(send, receive)
        self._login_fix = login_fix
        self._connection: Connection | None = None

    @property
    def is_broken(self) -> bool:
        return self._pipes.failure is not None

    async def open(self, handle: Callable[[str, Any], Json | None]) -> Json:
        """Returns the answer to `initialize`. `handle` answers the program, with None for a method that we lack."""
        # The import takes most of a second, while the program starts.
        await asyncio.to_thread(import_module, "acp")
        from acp import PROTOCOL_VERSION, RequestError
        from acp.connection import Connection

        async def handler(method: str, params: Any, is_notification: bool) -> Json | None:
            answer = handle(method, params)
            if answer is None and not is_notification:
                raise RequestError.method_not_found(method)
            return answer

        self._connection = Connection(handler, self._pipes)
        return await self.ask("initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={})

    async def ask(self, method: str, **params: Any) -> Json:
        from acp import RequestError

        assert self._connection
        try:
            answer = await self._connection.send_request(method, params)
        except RequestError as error:
            raise self._refusal(error.code, str(error), error.data) from None
        except ConnectionError:
            failure = self._pipes.failure or SeatError("The connection to the agent broke.", passing=True)
            if isinstance(failure, NotLoggedIn):
                raise failure from None
            raise reported(str(failure), passing=failure.passing) from None
        return answer if isinstance(answer, dict) else {}

    def _refusal(self, code: int, message: str, data: Any) -> SeatError:
        detail = data
        if isinstance(data, dict):
            detail = data.get("details") or data.get("message")
        if detail and str(detail) not in message:
            message = f"{message}: {detail}"
        message = message.removeprefix("Internal error: ")
        with contextlib.suppress(ValueError, LookupError, TypeError):  # gemini passes on the API's whole answer
            message = str(json.loads(message)["error"]["message"])
        if code == _NOT_LOGGED_IN:
            return NotLoggedIn(str(reported(message, passing=False)).rstrip("."), self._login_fix)
        status = code if code in range(400, 600) else None  # gemini uses the HTTP status as the code
        return reported(message, passing=is_passing(message, status))

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()
