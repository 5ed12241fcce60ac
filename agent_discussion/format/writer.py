"""The strict spelling of each part of the file. Every piece ends with a line feed."""

import re
import time
from itertools import accumulate

from .escape import escape_inline
from .header import ACTIVE

# A list, table, quotation or fence only renders as one from the start of a line.
_BLOCK = re.compile(r"[`~|>#]|[-*+] |\d+[.)] |<why>")


def now() -> str:
    """The time, as the file spells it."""
    return time.strftime("%Y-%m-%d %H:%M")


def header(title: str, topic: str, started: str, participants: list[str]) -> str:
    return f"# {title}: {escape_inline(topic)}\n{ACTIVE}\nStarted: {started}\nParticipants: {', '.join(participants)}\n"


def message(speaker: str, label: str, escaped: str) -> str:
    space = "\n" if _BLOCK.match(escaped) else " "
    return f"**{speaker} ({label}):**{space}{escaped}\n\n"


def message_with_text(speaker: str, label: str, above: str, proposed_text: str, below: str) -> str:
    """All three texts are escaped already."""
    heading = message(speaker, label, above) if above else f"**{speaker} ({label}):**\n\n"
    tagged = f"<proposal>\n\n{proposed_text}\n\n</proposal>\n\n"
    return heading + tagged + (f"{below}\n\n" if below else "")


def setting(key: str, value: object) -> str:
    return f"<!-- {key}:{escape_inline(str(value)).replace('-->', '--&#62;')} -->\n"


def turn(name: str) -> str:
    return f"[TURN: {name}]\n"


def end(word: str, summary: str | None = None) -> str:
    if not summary:
        return f"[{word}]\n"
    steps = (1 if bracket == "[" else -1 for bracket in re.findall(r"[\[\]]", summary))
    depths = [0, *accumulate(steps)]
    is_unbalanced = min(depths) < 0 or depths[-1] != 0
    return f"[{word}: {escape_inline(summary, brackets=is_unbalanced)}]\n"
