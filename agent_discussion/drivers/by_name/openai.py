"""OpenAI's API, and any server that speaks Chat Completions."""

from ..chat import Chat, ChatApi
from ..chat.completions import Completions
from ..chat.exchange import Exchange
from ..chat.responses import Responses
from ..facts import Facts, Kind


class OpenAI(Chat):
    """Also serves the endpoints that the user's own configuration names."""

    facts = Facts("openai", Kind.CHAT_API, rank=1)
    api = ChatApi("OpenAI's API", "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1")

    def _first_exchange_kind(self) -> type[Exchange]:
        return Responses if self._is_at_provider else Completions


DRIVER = OpenAI
