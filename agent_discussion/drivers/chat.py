"""OpenAI-compatible chat APIs. They have no tools and no memory, so each call carries the whole prompt."""

import json
import os
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import httpx

from ..errors import InputError, SeatError
from .base import Driver, Probe, Reply, Request, Setup, Show
from .failures import MAX_REPLY_CHARACTERS, is_passing, reported, retry_after, stopped_early, too_long

_MAX_EVENT_BYTES = 1 << 20
# The seat decides how long silence may last.
_TIMEOUT = httpx.Timeout(None, connect=20)
_LIMITS = httpx.Limits(keepalive_expiry=300)


def with_v1(url: str) -> str:
    return url.removesuffix("/v1") + "/v1"


@dataclass(frozen=True)
class Api:
    key_variable: str
    url_variable: str
    url: str
    complete_url: Callable[[str], str] = str
    """From the variable's value to what goes before `/chat/completions`."""
    needs_key: bool = True
    extra: Mapping[str, Any] = field(default_factory=dict)
    """More fields for each request."""

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def lacks_key(self) -> bool:
        """A server of the user's own may need none."""
        return self.needs_key and not self.key and not os.environ.get(self.url_variable)

    def base_url(self) -> httpx.URL:
        try:
            url = httpx.URL(self.complete_url((os.environ.get(self.url_variable) or self.url).strip().rstrip("/")))
            if url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536:
                return url
        except httpx.InvalidURL:
            pass
        raise InputError(f"{self.url_variable} is not an address. Set it to one like {self.url}, or unset it.")


class Chat(Driver):
    api: ClassVar[Api]

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        api = self.api
        self._client: httpx.AsyncClient | None = None
        if not setup.argument:
            raise InputError(f"{setup.driver} has no default model. Name one: --agent NAME={setup.driver}:MODEL")
        if api.lacks_key:
            raise InputError(f"{setup.driver} needs a key. Set {api.key_variable}.")
        if not (api.key.isascii() and api.key.isprintable()):
            raise InputError(f"{api.key_variable} holds a character that no key has. Set it again.")
        self._url = api.base_url()

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        api, usage = cls.api, f"--agent NAME={cls.facts.name}:MODEL"
        if api.lacks_key:
            return Probe(found=False, logged_in=False, fix=f"Set {api.key_variable}, and use {usage}")
        return Probe(found=True, billing=f"the key in {api.key_variable}" if api.key else None)

    async def __aenter__(self) -> Self:
        self._connect()
        return self

    def _connect(self) -> httpx.AsyncClient:
        if self._client is None:
            headers = {"Authorization": f"Bearer {self.api.key}"} if self.api.key else {}
            self._client = httpx.AsyncClient(base_url=self._url, headers=headers, timeout=_TIMEOUT, limits=_LIMITS)
        return self._client

    async def stop(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    async def reply(self, request: Request, show: Show) -> Reply:
        chat = {"model": self.setup.argument, "messages": [{"role": "user", "content": request.prompt}]}
        body = {**chat, "stream": True, "stream_options": {"include_usage": True}, **self.api.extra}
        try:
            if self.setup.driver == "ollama":
                await self._check_fit(chat)
            async with self._connect().stream("POST", "chat/completions", json=body) as response:
                if not response.is_success:
                    raise await self._refusal(response)
                return await self._read(response, show)
        except httpx.HTTPError as error:
            where = self._url.netloc.decode()
            message = f"The connection to {where} failed: {str(error) or type(error).__name__}"
            raise self._error(message, passing=True) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            message = f"The server's answer is not a chat stream. Check {self.api.url_variable}."
            raise self._error(message, passing=False) from None

    async def _check_fit(self, chat: Mapping[str, Any]) -> None:
        """Ollama cuts a long prompt without a word, and only its own API can be told to refuse instead.

        It caches the prompt, so the real call does not pay for it again. Other faults are left to that call.
        """
        body = {**chat, "stream": False, "truncate": False, "options": {"num_predict": 1}}
        async with self._connect().stream("POST", self._url.join("api/chat"), json=body) as response:
            if not response.is_success and "context" in (cause := str(await self._refusal(response))):
                raise SeatError(f"{cause} Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or give less --context.")

    async def _read(self, response: httpx.Response, show: Show) -> Reply:
        text, finish = "", None
        usage: Mapping[str, Any] = {}
        async for chunk in self._events(response):
            if chunk.get("error"):
                raise self._described(chunk)
            usage = chunk.get("usage") or usage
            for choice in chunk.get("choices") or ():
                finish = choice.get("finish_reason") or finish
                delta = choice.get("delta") or choice.get("message") or {}
                if piece := delta.get("content"):
                    text += piece
                    show(piece)
                elif any(delta.values()):
                    self.setup.alive()
            if len(text) > MAX_REPLY_CHARACTERS:
                raise too_long()
        if finish in (None, "error"):
            raise self._error("The reply was cut off before its end.", passing=True)
        if finish in ("length", "content_filter"):
            raise stopped_early(finish)
        return Reply(text, usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("cost"))

    async def _events(self, response: httpx.Response) -> AsyncIterator[Any]:
        """Reads on after `[DONE]`, as a connection is kept only once its response is used up."""
        if "text/event-stream" not in response.headers.get("Content-Type", ""):
            yield json.loads(await _start_of(response))
            return
        rest = b""
        async for received in response.aiter_bytes():
            *lines, rest = (rest + received).split(b"\n")
            if len(rest) > _MAX_EVENT_BYTES:
                raise too_long()
            for line in lines:
                if line.startswith(b"data:") and (data := line[5:].strip()) not in (b"", b"[DONE]"):
                    yield json.loads(data)

    async def _refusal(self, response: httpx.Response) -> SeatError:
        text = (await _start_of(response)).decode(errors="replace")
        try:
            body = json.loads(text)
        except ValueError:
            body = text
        error = self._described(body or response.reason_phrase, response.status_code)
        if (seconds := retry_after(response.headers.get("Retry-After"))) is not None:
            error.retry_after = seconds
        return error

    def _described(self, body: Any, status: int | None = None) -> SeatError:
        error = body.get("error", body) if isinstance(body, dict) else body
        if not isinstance(error, dict):
            error = {"message": error}
        message = str(error.get("message") or error)
        code = error.get("code")
        # An error in a stream has no status of its own, and is the server's unless it says otherwise.
        judged = status or (code if isinstance(code, int) else 500)
        passing = is_passing(f"{message} {code} {error.get('type')}", judged)
        return self._error(f"{message} (HTTP {status})" if status else message, passing=passing)

    def _error(self, message: str, *, passing: bool) -> SeatError:
        return reported(message, passing=passing, key=self.api.key)


async def _start_of(response: httpx.Response) -> bytes:
    body = b""
    async for received in response.aiter_bytes():
        body += received
        if len(body) > _MAX_EVENT_BYTES:
            break
    return body
