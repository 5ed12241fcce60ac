"""The HTTP server that OpenCode runs on loopback beside ACP. It tells what the protocol leaves out."""

import asyncio
import base64
import contextlib
import http.client
import json
import secrets
import socket
from typing import Any

from ....errors import SeatError

HOST = "127.0.0.1"
_USER = "opencode"
_SECONDS = 20


class Api:
    """Where one process is to listen, and how to ask it."""

    def __init__(self) -> None:
        with socket.create_server((HOST, 0)) as unused:
            self._port = unused.getsockname()[1]
        # Without one, the port would be open to every user of the machine.
        self._password = secrets.token_urlsafe()
        self.flags = [f"--hostname={HOST}", f"--port={self._port}"]
        self.variables = {"OPENCODE_SERVER_USERNAME": _USER, "OPENCODE_SERVER_PASSWORD": self._password}

    async def last_messages(self, session_id: str, count: int) -> list[dict[str, Any]]:
        """Oldest first. Each has its `info` and its `parts`."""
        messages: list[dict[str, Any]] = await self._ask("GET", f"/session/{session_id}/message?limit={count}")
        return messages

    async def delete_session(self, session_id: str) -> None:
        await self._ask("DELETE", f"/session/{session_id}")

    async def _ask(self, method: str, path: str) -> Any:
        try:
            return await asyncio.to_thread(self._request, method, path)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise SeatError(f"opencode's own server did not answer: {error}.", passing=True) from None

    def _request(self, method: str, path: str) -> Any:
        credentials = base64.b64encode(f"{_USER}:{self._password}".encode()).decode()
        with contextlib.closing(http.client.HTTPConnection(HOST, self._port, timeout=_SECONDS)) as connection:
            connection.request(method, path, headers={"Authorization": f"Basic {credentials}"})
            response = connection.getresponse()
            if response.status != http.client.OK:
                raise http.client.HTTPException(f"status {response.status}")
            return json.load(response)
