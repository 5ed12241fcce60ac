"""A model server on loopback that records every request and answers as a Python function tells it to.

Each wire format is a module with three functions:

    parse(body) -> (messages, names of the tools offered)
    render(answer, conversation) -> a list of server-sent events, or a dict to send as plain JSON
    error(failure) -> the dict to send with an HTTP error

A test answers any other path through `routes`. With `logins.stand_in_for`, the server is also an HTTPS proxy that
answers every request itself, whatever the host, and passes none on.
"""

import contextlib
import json
import re
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from typing import Any

WIRES = {
    r"/messages$": "wire_anthropic",
    r"/responses$": "wire_responses",
    r"/chat/completions$": "wire_chat",
    r":(streamG|g)enerateContent$": "wire_gemini",
}
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
"""What every answer says that it used."""


@dataclass(frozen=True)
class Message:
    role: str
    """`system`, `user`, `assistant`, or `tool` for a tool's result."""
    text: str


@dataclass(frozen=True)
class Conversation:
    """One request to the model."""

    wire: str
    path: str
    headers: dict[str, str]
    body: dict[str, Any]
    messages: list[Message]
    tools: list[str]

    def said(self, role: str) -> list[str]:
        return [message.text for message in self.messages if message.role == role]

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)


@dataclass(frozen=True)
class Text:
    text: str
    finish: str = "stop"
    """`length` stops at the token limit. `cut` drops the connection halfway through the events."""
    cached_tokens: int = 0
    """How many of the input tokens it says were read from a cache."""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any] | str
    """A string is for a tool that takes free text."""
    chatter: str = ""
    """What the model says before it calls."""


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    kind: str = "error"
    """The maker's name for the error, such as `insufficient_quota`."""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Visit:
    """Any request, to the model or not."""

    method: str
    address: str
    """The host and the path, such as `auth.openai.com/oauth/token`."""
    headers: dict[str, str]
    body: str


Script = Callable[[Conversation], str | Text | Call | Failure]
Route = Callable[[Visit], tuple[int, Any] | None]
"""Gives a status and what to send as JSON, or None to let the request go on to the model."""


def event(data: dict[str, Any] | str, name: str | None = None) -> str:
    return (f"event: {name}\n" if name else "") + f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"


def pieces(text: str) -> list[str]:
    """A text in two parts, so that a client must put them together."""
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]


def calls_then(calls: list[Call], text: str = "Done.") -> Script:
    """A model that makes each call in order, whatever comes back, and then answers."""

    def script(conversation: Conversation) -> Call | str:
        made = len(conversation.said("tool"))
        return calls[made] if made < len(calls) else text

    return script


class StandIn(ThreadingHTTPServer):
    """A context manager. `script` can be replaced at any time, and may block."""

    def __init__(self, script: Script = lambda _: "Hello.") -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = script
        self.conversations: list[Conversation] = []
        self.received: list[str] = []
        """Every request's body, on any path."""
        self.visits: list[Visit] = []
        self.routes: dict[str, Route] = {}
        """By a regular expression that is searched for in a visit's address."""
        self.tls: ssl.SSLContext | None = None

    def __enter__(self) -> "StandIn":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: StandIn
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError, ssl.SSLError):  # a client that was interrupted or killed
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def do_CONNECT(self) -> None:
        self.server.visits.append(Visit(self.command, self.path, self._headers(), ""))
        if not self.server.tls:
            return self._not_found()
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as self.request:
            self.setup()
            self.handle()
        self.close_connection = True
        return None

    def do_GET(self) -> None:
        if not self._routed(""):
            self._not_found()

    def _not_found(self) -> None:
        self._send(404, {"error": {"message": "The stand-in has no such path."}})

    def _headers(self) -> dict[str, str]:
        return {key.lower(): value for key, value in self.headers.items()}

    def _routed(self, body: str) -> bool:
        visit = Visit(self.command, self.headers.get("Host", "") + self.path, self._headers(), body)
        self.server.visits.append(visit)
        for pattern, route in self.server.routes.items():
            if re.search(pattern, visit.address) and (answer := route(visit)):
                self._send(*answer)
                return True
        return False

    def do_POST(self) -> None:
        raw = self._body()
        self.server.received.append(raw)
        if self._routed(raw):
            return None
        name = next((name for pattern, name in WIRES.items() if re.search(pattern, self.path.split("?")[0])), None)
        if name is None:
            return self._not_found()
        wire, body = import_module(f"{__package__}.{name}"), json.loads(raw)
        conversation = Conversation(name, self.path, self._headers(), body, *wire.parse(body))
        self.server.conversations.append(conversation)
        answer = self.server.script(conversation)
        if isinstance(answer, Failure):
            return self._send(answer.status, wire.error(answer), answer.headers)
        answer = Text(answer) if isinstance(answer, str) else answer
        return self._send(
            200,
            wire.render(answer, conversation),
            getattr(answer, "headers", None),
            cut=getattr(answer, "finish", "") == "cut",
        )

    def _body(self) -> str:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks).decode(errors="replace")

    def _send(self, status: int, content: Any, headers: dict[str, str] | None = None, cut: bool = False) -> None:
        streamed = isinstance(content, list) and all(isinstance(each, str) for each in content) and bool(content)
        whole = ("".join(content) if streamed else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(whole)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if cut:
            whole = "".join(content[: len(content) // 2]).encode() if streamed else whole[: len(whole) // 2]
            self.close_connection = True
        self.wfile.write(whole)
