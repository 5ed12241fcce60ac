"""Anthropic's API."""

from urllib.parse import quote

from ..chat import Chat, ChatApi, with_v1
from ..chat.exchange import Exchange, Served
from ..chat.messages import Messages
from ..facts import Facts, Kind


class Anthropic(Chat):
    """Speaks the Messages API, as Anthropic's OpenAI-compatible one neither caches prompts nor takes an effort."""

    facts = Facts("anthropic", Kind.CHAT_API, rank=2)
    api = ChatApi("Anthropic's API", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", with_v1)

    @classmethod
    def _headers(cls, key: str) -> dict[str, str]:
        version = {"anthropic-version": "2023-06-01"}
        return version | {"x-api-key": key} if key else version

    def _first_exchange_kind(self) -> type[Exchange]:
        return Messages

    async def _served_model(self) -> Served:
        served = await super()._served_model()
        return served._replace(facts=await self._server.look_up(f"models/{quote(served.name, safe='')}"))


DRIVER = Anthropic
