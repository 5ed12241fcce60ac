"""Asking a server of the user's own what it serves, before any of the user's text is sent."""

from pathlib import PureWindowsPath

from ...errors import InputError
from .exchange import Json, Served
from .server import Server

_MOST_NAMES_SHOWN = 10
# What these servers give as a model's `owned_by`.
_LLAMA_SERVER, _LM_STUDIO = "llamacpp", "organization_owner"


async def confirm(server: Server, model: str) -> Served:
    """llama-server and LM Studio answer with whichever model they have loaded, whatever a request names.

    Hosted services and gateways refuse a name that they do not know, and accept aliases that they do not list.
    """
    listed = await _listed_models(server)
    serves_one_model = len(listed) == 1 and "*" not in listed[0]["id"]
    if not (serves_one_model or any(entry.get("owned_by") in (_LLAMA_SERVER, _LM_STUDIO) for entry in listed)):
        return Served(model)
    exact = [entry for entry in listed if entry["id"] == model]
    matching = exact or [entry for entry in listed if _is_named(entry, model)]
    if len(matching) != 1:
        served = ", ".join(repr(entry["id"]) for entry in listed[:_MOST_NAMES_SHOWN])
        raise InputError(f"{server.name} has no model {model!r}, so nothing was sent. Name one that it has: {served}.")
    return Served(matching[0]["id"], await _may_have_tools(server, matching[0]))


async def _listed_models(server: Server) -> list[Json]:
    """Also adds the /v1 that people leave out of an address, if the server lists its models only there."""
    listed = _entries(await server.look_up("models"))
    if not listed and "/v1/" not in server.url.path:
        listed = _entries(await server.look_up("v1/models"))
        if listed:
            server.url = server.url.copy_with(path=server.url.path + "v1/")
    return listed


def _entries(answer: Json) -> list[Json]:
    entries = answer.get("data")
    if not isinstance(entries, list):
        return []
    return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("id"), str)]


def _is_named(entry: Json, model: str) -> bool:
    names = [entry["id"], *(entry.get("aliases") or ())]
    return any(_short_name(str(name)) == _short_name(model) for name in names)


def _short_name(name: str) -> str:
    """`models/Qwen3-8B.gguf` and `qwen3-8b:latest` are both `qwen3-8b`."""
    return PureWindowsPath(name).name.casefold().removesuffix(".gguf").removesuffix(":latest")


async def _may_have_tools(server: Server, entry: Json) -> bool:
    """Other servers refuse tools that a model cannot use. llama-server would leave them out without a word."""
    if entry.get("owned_by") != _LLAMA_SERVER:
        return True
    abilities = (await server.look_up("/props")).get("chat_template_caps") or {}
    return bool(abilities.get("supports_tools", True) and abilities.get("supports_tool_calls", True))
