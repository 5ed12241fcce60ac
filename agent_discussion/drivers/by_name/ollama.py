"""An Ollama server."""

import json

import httpx2

from .. import network
from ..base import Probe
from ..chat import Chat, ChatApi, with_v1
from ..chat.exchange import Json, Served
from ..chat.server import CONNECTION_ERRORS, Refusal, Server
from ..facts import Facts, Kind


def _url(host: str) -> str:
    """OLLAMA_HOST may lack a scheme, a host or a port."""
    if "://" in host:
        return with_v1(host)
    place, slash, path = host.partition("/")
    if place.startswith(":"):
        place = f"127.0.0.1{place}"
    if ":" not in place or place.endswith("]"):
        place = f"{place}:11434"
    return with_v1(f"http://{place}{slash}{path}")


class Ollama(Chat):
    """Speaks Chat Completions, and asks Ollama's own API first whether the prompt fits."""

    facts = Facts("ollama", Kind.CHAT_API, rank=4)
    api = ChatApi("Ollama", "OLLAMA_API_KEY", "OLLAMA_HOST", "http://127.0.0.1:11434", _url, needs_key=False)
    needs_price = False

    @classmethod
    def _probe_server(cls, server: Server) -> Probe:
        try:
            with network.client_for(server.url, httpx2.Client, timeout=2) as client:
                version = client.get(server.url.join("../api/version")).json()["version"]
        except (*CONNECTION_ERRORS, ValueError, LookupError, TypeError):
            fix = "Run `ollama serve` or set OLLAMA_HOST, and use --agent NAME=ollama:MODEL"
            return Probe(found=False, fix=fix)
        return Probe(found=True, version=str(version))

    async def _served_model(self) -> Served:
        return self._model  # Ollama refuses a model that it does not have

    async def _check_request(self, body: Json) -> None:
        """Ollama cuts a long prompt without a word, and only its own API can be told to refuse instead.

        It caches the prompt, so the real call does not pay for it again. Other faults are left to that call.
        """
        trial = {"model": body["model"], "messages": [_native(message) for message in body["messages"]]}
        trial |= {"tools": body.get("tools"), "stream": False, "truncate": False, "options": {"num_predict": 1}}
        try:
            async for _ in self._server.events("../api/chat", trial):
                pass
        except Refusal as refusal:
            if "context" in str(refusal):
                fix = "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or give less --context."
                raise Refusal(f"{refusal}. {fix}", refusal.status) from None


def _native(message: Json) -> Json:
    """Ollama's own API takes a call's arguments as an object, and not as text."""
    calls = [
        {"function": {"name": call["function"]["name"], "arguments": json.loads(call["function"]["arguments"])}}
        for call in message.get("tool_calls", ())
    ]
    return {"role": message["role"], "content": message["content"], "tool_calls": calls}


DRIVER = Ollama
