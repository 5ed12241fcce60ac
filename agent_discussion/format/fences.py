"""Code fences within one text."""

import re
from collections.abc import Iterator

from . import syntax

MARKDOWN = ("markdown", "md")
NOT_CODE = ("", *MARKDOWN, "text", "txt", "plaintext")
"""The languages of a fence that is only a wrapper."""

_FENCE = re.compile(rf"^{syntax.INDENT}{syntax.FENCE}", syntax.FLAGS)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,2}+)[^`\n]++\1")


def blocks(text: str) -> Iterator[tuple[int, int | None]]:
    """Where each fenced block starts and ends. The last has no end if it is never closed."""
    opener = None
    for fence in _FENCE.finditer(text):
        if opener is None:
            opener = fence
        elif syntax.closes(fence, opener):
            yield opener.start(), fence.end()
            opener = None
    if opener:
        yield opener.start(), None


def first_unclosed(text: str) -> int:
    """Where a fence opens that is never closed, or else the length of the text."""
    return next((start for start, end in blocks(text) if end is None), len(text))


def blanked(text: str) -> str:
    """The text with spaces in place of its closed blocks, so that every other character keeps its place."""
    pieces, position = [], 0
    for start, end in blocks(text):
        if end is not None:
            pieces += [text[position:start], " " * (end - start)]
            position = end
    return "".join([*pieces, text[position:]])


def without_code(text: str) -> str:
    """As `blanked`, and with spaces in place of its inline code too."""
    return _CODE_SPAN.sub(lambda span: " " * len(span[0]), blanked(text))


def around_all(text: str) -> tuple[str, str] | None:
    """The language and the inside of a fence that is all around the text, even if it has blocks of its own."""
    first_line, _, rest = text.partition("\n")
    inside, _, last_line = rest.rpartition("\n")
    opener, closer = _FENCE.match(first_line), _FENCE.match(last_line)
    if not (opener and closer and syntax.closes(closer, opener)):
        return None
    language, first_inner = opener["info"].strip().lower(), _FENCE.search(inside)
    # A text may merely begin and end with code blocks. Then its first fence is closed long before its last line.
    if first_inner and syntax.closes(first_inner, opener) and language not in MARKDOWN:
        return None
    return language, inside


def around(text: str, language: str = "") -> str:
    """The text in a fence that it cannot close."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}{language}\n{text}\n{fence}"
