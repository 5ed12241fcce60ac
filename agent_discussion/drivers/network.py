"""The one way in which we open HTTP connections, and read server-sent events.

httpx2 follows the user's proxy settings, SOCKS included, and trusts the system's certificates. This module adds one
rule: what is meant for this machine never goes through a proxy.
"""

import ipaddress
import json
import ssl
from collections.abc import AsyncGenerator
from functools import cache
from typing import Any, TypeVar

import httpx2

from ..errors import InputError

Client = TypeVar("Client", httpx2.Client, httpx2.AsyncClient)


def client_for(url: httpx2.URL | str, kind: type[Client], **options: Any) -> Client:
    """A client of this `kind` that reaches `url` in the right way. `options` are httpx2's."""
    url = httpx2.URL(url)
    is_local = is_this_machine(url.host)
    # Plain HTTP to this machine needs no certificates. An empty context trusts none, and takes no time to load.
    needs_none = is_local and url.scheme == "http" and not options.get("follow_redirects")
    certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if needs_none else _trusted_certificates()
    try:
        return kind(verify=certificates, trust_env=not is_local, **options)
    except (ValueError, httpx2.InvalidURL):
        # The address is not quoted, as it may hold a password.
        raise InputError(
            "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not an address that can be used. "
            "Write it as http://HOST:PORT, https://HOST:PORT, socks5://HOST:PORT or socks5h://HOST:PORT, or unset it."
        ) from None


def is_this_machine(host: str) -> bool:
    name = host.lower().rstrip(".")
    if name == "localhost" or name.endswith(".localhost"):
        return True
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return False
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    # OLLAMA_HOST is often 0.0.0.0, which a client also takes for this machine.
    return address.is_loopback or address.is_unspecified


@cache
def _trusted_certificates() -> ssl.SSLContext:
    """Shared, because loading them takes longer than all the rest of a seat's start."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise InputError(
            f"The trusted certificates could not be loaded: {error.strerror}. Correct SSL_CERT_FILE, or unset it."
        ) from None


async def json_events(response: httpx2.Response) -> AsyncGenerator[Any, None]:
    """The data of each server-sent event. Reads on after `[DONE]`, as only a used-up connection is kept."""
    async for event in httpx2.EventSource(response):
        if event.data.strip() not in ("", "[DONE]"):
            yield json.loads(event.data)
