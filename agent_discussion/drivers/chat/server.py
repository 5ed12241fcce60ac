"""A model server: where it is, how we are let in, and what its failures mean."""

import contextlib
import ipaddress
import json
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx2
from socksio import SOCKSError

from ...errors import InputError, SeatError
from .. import network
from ..failures import is_passing, reported, retry_after, too_long
from .exchange import Json

CONNECTION_ERRORS = (httpx2.HTTPError, SOCKSError)  # httpx2 lets the second through from a proxy that is not SOCKS
_MAX_BODY_BYTES = 1 << 20
_TIMEOUT = httpx2.Timeout(None, connect=20)  # the seat decides how long silence may last
_LOOK_UP_SECONDS = 10
_WRONG_PATH_STATUSES = (404, 405, 200)  # LM Studio sends its error with the last
_BUSY_STATUSES = (429, 503, 529)  # llama-server gives the second while it loads its model
_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
_LIMITS = httpx2.Limits(keepalive_expiry=300)


class Refusal(SeatError):
    """The server answered a request with an error, before the model began. `status` is HTTP's."""

    def __init__(self, message: str, status: int, *, passing: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message, passing=passing, retry_after=retry_after)
        self.status = status

    @property
    def is_about_request(self) -> bool:
        """And not about the user's key or plan, or a fault of the server's that will pass."""
        return not self.passing and self.status not in (401, 402, 403, 429)


def key_in(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no key has. Set it again.")
    return key


def checked_url(address: str, source: str, example: str) -> httpx2.URL:
    """With a slash at its end, so that paths join on to it. `source` is where the user gave it."""
    with contextlib.suppress(httpx2.InvalidURL):
        url = httpx2.URL(address)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536:
            return url.copy_with(path=url.path.rstrip("/") + "/")
    raise InputError(f"{source} is not an address. Set it to one like {example}.")


def with_v1(url: str) -> str:
    return url.removesuffix("/v1") + "/v1"


@dataclass(frozen=True)
class ChatApi:
    """The variables that hold a provider's key and address, and the address that it usually has."""

    provider: str
    key_variable: str
    url_variable: str
    url: str
    complete_url: Callable[[str], str] = str
    """From the variable's value to what goes before a path such as `/chat/completions`."""
    needs_key: bool = True

    @property
    def lacks_key(self) -> bool:
        """A server of the user's own may need none."""
        return self.needs_key and not key_in(self.key_variable) and not os.environ.get(self.url_variable)

    def address(self) -> str:
        given = os.environ.get(self.url_variable) or self.url
        return self.complete_url(given.strip().rstrip("/"))


class Server:
    """Keeps one connection for all of a seat's turns. `url_source` names the setting that the address came from."""

    def __init__(self, url: httpx2.URL, url_source: str, key: str, headers: Mapping[str, str]) -> None:
        self.url, self.url_source = url, url_source
        self._headers = headers
        # A server may repeat any of these in an error. Some take their key in the address.
        self._keys = [key, url.password, *(value for name, value in url.params.items() if "version" not in name)]
        self._client: httpx2.AsyncClient | None = None

    @property
    def name(self) -> str:
        """Its host and port, without any password in the address."""
        return self.url.netloc.decode()

    @property
    def is_on_own_network(self) -> bool:
        host = self.url.host.rstrip(".")
        try:
            return not ipaddress.ip_address(host).is_global
        except ValueError:
            return "." not in host or host.endswith(_PRIVATE_DOMAINS)

    def check_settings(self) -> None:
        """Raise `InputError` if the proxy or the certificates that it would use are unusable. Contacts nobody."""
        network.client_for(self.url, httpx2.Client).close()

    def connect(self) -> httpx2.AsyncClient:
        if self._client is None:
            self._client = network.client_for(
                self.url, httpx2.AsyncClient, headers=self._headers, timeout=_TIMEOUT, limits=_LIMITS
            )
        return self._client

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    async def look_up(self, path: str) -> Json:
        """What the server says at `path`. Empty if it offers nothing there."""
        async with self._request("GET", path, timeout=_LOOK_UP_SECONDS) as response:
            body = _json_or_text(await _start_of(response))
        if response.status_code in _BUSY_STATUSES:
            raise self._refusal(response, body)
        return body if response.is_success and isinstance(body, dict) else {}

    async def events(self, path: str, body: Json) -> AsyncGenerator[Json, None]:
        """Post a request. A server that does not stream gives its whole answer as one event."""
        async with self._request("POST", path, json=body) as response:
            if response.is_success and "text/event-stream" in response.headers.get("Content-Type", ""):
                async with contextlib.aclosing(network.json_events(response)) as events:
                    async for event in events:
                        yield self._checked(event)
                return
            answer = _json_or_text(await _start_of(response))
            if not response.is_success or (isinstance(answer, dict) and answer.get("error")):
                raise self._refusal(response, answer)
            yield self._checked(answer)

    def not_understood(self) -> SeatError:
        return SeatError(f"The server's answer is not a chat stream. Check {self.url_source}.")

    @contextlib.asynccontextmanager
    async def _request(self, method: str, path: str, **options: Any) -> AsyncIterator[httpx2.Response]:
        url = self.url.join(path).copy_merge_params(self.url.params)
        try:
            async with self.connect().stream(method, url, **options) as response:
                yield response
        except httpx2.SSEError:
            raise too_long() from None
        except CONNECTION_ERRORS as error:
            raise self._connection_failure(error) from None

    def _connection_failure(self, error: Exception) -> SeatError:
        message = f"The connection to {self.name} failed: {str(error).rstrip('.') or type(error).__name__}."
        if _is_caused_by(error, ssl.SSLCertVerificationError):
            fix = "Add the certificate to the system's store, or name its file in SSL_CERT_FILE."
            return reported(f"{message} {fix}", passing=False, keys=self._keys)
        if isinstance(error, httpx2.ProxyError | SOCKSError):
            message += " Check the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY."
        return reported(message, passing=True, keys=self._keys)

    def _checked(self, event: Any) -> Json:
        if not isinstance(event, dict):
            raise self.not_understood()
        if event.get("error") or event.get("type") == "error":
            raise self._described(event)
        if event.get("type") == "response.failed":
            raise self._described(event["response"])
        return event

    def _refusal(self, response: httpx2.Response, body: Any) -> Refusal:
        status = response.status_code
        error = self._described(body or response.reason_phrase, status)
        message = str(error)
        if response.is_redirect:
            message += f". Set {self.url_source} to the address that it has moved to."
        elif status in _WRONG_PATH_STATUSES and "/v1/" not in self.url.path and not error.passing:
            message += f". Check {self.url_source}: most addresses end with /v1."
        seconds = retry_after(response.headers.get("Retry-After"))
        if seconds is None:
            seconds = error.retry_after
        return Refusal(message, status, passing=error.passing, retry_after=seconds)

    def _described(self, body: Any, status: int | None = None) -> SeatError:
        error = (body.get("error") or body) if isinstance(body, dict) else body
        if not isinstance(error, dict):
            error = {"message": error}
        message, code = _message_of(error), error.get("code")
        # An error in a stream has no status of its own, and is the server's unless it says otherwise.
        judged_status = status or 500
        if status in (None, 200) and isinstance(code, int):
            judged_status = code
        passing = is_passing(f"{message} {code} {error.get('type')}", judged_status)
        return reported(f"{message} (HTTP {status})" if status else message, passing=passing, keys=self._keys)


def _message_of(error: Json) -> str:
    """With the cause that OpenRouter nests inside it, as its own words are only "Provider returned error"."""
    message = str(error.get("message") or error)
    metadata = error.get("metadata")
    if not (isinstance(metadata, dict) and metadata.get("raw")):
        return message
    cause = metadata["raw"]
    if isinstance(cause, str):
        cause = _json_or_text(cause)
    for key in ("error", "message"):
        if isinstance(cause, dict):
            cause = cause.get(key) or cause
    return f"{message}: {cause}"


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


async def _start_of(response: httpx2.Response) -> str:
    body = b""
    async for received in response.aiter_bytes():
        body += received
        if len(body) > _MAX_BODY_BYTES:
            break
    return body.decode(errors="replace")


def _is_caused_by(error: BaseException | None, kind: type[Exception]) -> bool:
    while error is not None and not isinstance(error, kind):
        error = error.__cause__ or error.__context__
    return error is not None
