"""Fits our words to a terminal. No word is broken and no command is, so that either can be copied whole. Pure."""

import re
import unicodedata

_LINE = r"""(?mx)
    ^ (?P<indent> [ ]* ) (?P<prose> .*? )
    (?:
        (?: (?<!\S) (?<!\S[ ]) | (?<=:[ ]) )        # a command begins the line, or follows a colon
        (?P<command>
            (?: agent-discussion | git [ ] (?: -C | diff | fetch ) | (?: npm | pip ) [ ] install ) (?= [ ] | $ )
            (?: '[^']*' | "[^"]*" | . )*            # its quotes may hold line breaks
        )
    )? $
"""
_WORD = r"[ ]*(?:`[^`]*`|[^ ])+"  # with the spaces before it; code between backticks is one word


def wrapped(text: str, columns: int, hanging: int = 0) -> list[str]:
    """Its lines. One that is too long goes on `hanging` further in, and gives its command a line of its own.

    A command or a word that is wider than the terminal is left for that to fold, which it undoes in a copy.
    """
    lines = []
    for line in re.finditer(_LINE, text):
        if width(line[0]) <= columns:
            lines.append(line[0])
            continue
        indent, filled = line["indent"], line["indent"]
        for word in re.findall(_WORD, line["prose"]):
            if filled.strip() and width(filled + word) > columns:
                lines.append(filled)
                filled = indent + " " * hanging + word.lstrip()
            else:
                filled += word
        if line["prose"]:
            lines.append(filled)
            indent += "  "
        if line["command"]:
            lines.append(indent + line["command"])
    return lines


def width(text: str) -> int:
    """In a terminal's cells. rich could tell us, but takes longer to import than most commands take to run."""
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def cut(text: str, columns: int) -> str:
    """As much as fits, which ends between words if it has several."""
    if width(text) <= columns:
        return text
    kept = text[:columns]
    while kept and width(kept) >= columns:
        kept = kept[:-1]
    whole_words = text[: len(kept) + 1].rpartition(" ")[0]
    return (whole_words if len(whole_words) > len(kept) // 2 else kept) + "…"
