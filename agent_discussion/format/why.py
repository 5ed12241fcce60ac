"""The part of a Round between <why> tags. It stays in the message, so it is stored and escaped as all the rest is."""

import re

from . import fences, syntax

MAX_WORDS = 200

_OPENS = re.compile(rf"^{syntax.INDENT}<why>", syntax.FLAGS)
_CLOSES = re.compile(r"</why> [ \t\xa0]*+ $", syntax.FLAGS)


def split_why(message: str) -> tuple[str, str | None]:
    """The message without its why, and the words of that."""
    if "<why>" not in message.lower():
        return message, None
    prose = fences.blanked(message)
    opening = _OPENS.search(prose)
    closing = opening and _CLOSES.search(prose, opening.end())
    if not (opening and closing):
        return message, None
    before, after = message[: opening.start()].strip(), message[closing.end() :].strip()
    return f"{before}\n\n{after}".strip(), message[opening.end() : closing.start()].strip() or None
