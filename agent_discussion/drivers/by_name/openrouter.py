"""OpenRouter's API."""

from ..chat import Api, Chat
from ..facts import Facts, Kind


class OpenRouter(Chat):
    facts = Facts("openrouter", Kind.CHAT_API, rank=3)
    api = Api(
        "OPENROUTER_API_KEY",
        "OPENROUTER_BASE_URL",
        "https://openrouter.ai/api/v1",
        # It would otherwise drop the middle of a prompt that is too long for a small model.
        extra={"plugins": [{"id": "context-compression", "enabled": False}]},
    )


DRIVER = OpenRouter
