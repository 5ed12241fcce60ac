"""An Ollama server."""

import re
from pathlib import Path

import httpx

from ...errors import InputError
from ..base import Probe
from ..chat import Api, Chat, with_v1
from ..facts import Facts, Kind

_PORT = r":\d+(/|$)"


def _url(host: str) -> str:
    """OLLAMA_HOST may lack a scheme, a host or a port."""
    if "://" not in host:
        host = f"http://{'127.0.0.1' * host.startswith(':')}{host}{'' if re.search(_PORT, host) else ':11434'}"
    return with_v1(host)


class Ollama(Chat):
    facts = Facts("ollama", Kind.CHAT_API, rank=4)
    api = Api("OLLAMA_API_KEY", "OLLAMA_HOST", "http://127.0.0.1:11434", _url, needs_key=False)

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        try:
            version = httpx.get(cls.api.base_url().join("api/version"), timeout=2).json()["version"]
        except (InputError, httpx.HTTPError, ValueError, LookupError, TypeError):
            fix = "Run `ollama serve` or set OLLAMA_HOST, and use --agent NAME=ollama:MODEL"
            return Probe(found=False, fix=fix)
        return Probe(found=True, version=str(version))


DRIVER = Ollama
