"""OpenAI's chat API, and any server that speaks it."""

from ..chat import Api, Chat
from ..facts import Facts, Kind


class OpenAI(Chat):
    facts = Facts("openai", Kind.CHAT_API, rank=1)
    api = Api("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1")


DRIVER = OpenAI
