"""Anthropic's API."""

from ..chat import Api, Chat, with_v1
from ..facts import Facts, Kind


class Anthropic(Chat):
    facts = Facts("anthropic", Kind.CHAT_API, rank=2)
    api = Api("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", with_v1)


DRIVER = Anthropic
