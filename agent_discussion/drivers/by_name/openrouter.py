"""OpenRouter's API."""

from typing import Any

from ..chat import Chat, ChatApi
from ..chat.completions import Completions
from ..chat.exchange import Exchange, Json
from ..chat.messages import CACHE_MARK
from ..facts import Facts, Kind


class _RoutedCompletions(Completions):
    """Chat Completions, with OpenRouter's additions."""

    def body(self, *, may_call_tools: bool) -> Json:
        # It would otherwise drop the middle of a prompt that is too long for a small model.
        no_compression = {"plugins": [{"id": "context-compression", "enabled": False}]}
        return super().body(may_call_tools=may_call_tools) | no_compression

    def _prompt_content(self) -> Any:
        if self.query.model.name.startswith("anthropic/"):  # these models cache only what is marked
            return self.query.prompt_blocks("text", CACHE_MARK)
        return self.query.prompt


class OpenRouter(Chat):
    """Many makers' models behind one key."""

    facts = Facts("openrouter", Kind.CHAT_API, rank=3)
    api = ChatApi("OpenRouter", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1")
    needs_price = False  # it reports what each request cost

    def _first_exchange_kind(self) -> type[Exchange]:
        return _RoutedCompletions


DRIVER = OpenRouter
