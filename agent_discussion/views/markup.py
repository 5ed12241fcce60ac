"""Reads a message's Markdown for the terminal and the exports: no HTML, link or image, and at a bounded cost."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..format.escape import one_line, visible
from ..format.model import Discussion

MOST_MARKS = 3000
DEEPEST = 10
MOST_COLUMNS = 16
PROSE_SUFFIXES = (".md", ".markdown", ".mdx", "")

# A link stays as it was typed, so that its address cannot hide behind its words.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["link", "image", "autolink", "reference"])
)
# The mark of a list item that opens another list or a quotation at once: the first "- " of "- - a".
_NESTING_MARK = re.compile(
    r"""
    [-+.)] [ ]    # a bullet, or the end of a number
    (?=[-+>\d])   # the next one
    """,
    re.VERBOSE,
)
# Code between single backticks: "`WAL`" in "Use `WAL` mode".
_CODE_SPAN = re.compile(
    r"""
    (?<!`) `
    ([^`\n]++)
    ` (?!`)
    """,
    re.VERBOSE,
)


def parse(text: str, *, keep_line_breaks: bool = True) -> list[Token]:
    """Text that no person would call Markdown, and that would be slow to render, comes back as one block of code.

    A message keeps its line breaks, as in a chat. A proposed text is a document, whose paragraphs are filled.
    """
    text = visible(text)
    tokens = _PARSER.parse(text) if _is_tame(text) else []
    # The parser drops, without a word, whatever is nested beyond its own limit.
    if not tokens or any(token.level > DEEPEST for token in tokens):
        return as_code(text)
    for token in tokens:
        for child in token.children or ():
            if child.markup == "__":  # far more often __init__.py than bold
                child.type, child.tag, child.nesting, child.content = "text", "", 0, "__"
            elif child.type == "softbreak" and keep_line_breaks:
                child.type = "hardbreak"
            elif "&" in text:  # an entity can spell a control character
                child.content = visible(child.content)
    return tokens


def as_code(text: str) -> list[Token]:
    return [Token("code_block", "code", 0, content=visible(text), block=True)] if text else []


def parse_proposed(text: str, d: Discussion) -> list[Token]:
    return parse(text, keep_line_breaks=False) if texts_are_prose(d) else as_code(text)


def texts_are_prose(d: Discussion) -> bool:
    """False if the discussion revises a file such as `schema.sql`, which Markdown would garble."""
    return d.document is None or PurePosixPath(d.document.source.path).suffix.lower() in PROSE_SUFFIXES


def heading_levels(tokens: list[Token], highest: int) -> dict[str, int]:
    """For each heading tag in use, a level from `highest` down that keeps their order."""
    tags = sorted({token.tag for token in tokens if token.type == "heading_open"})
    return {tag: min(highest + place, 6) for place, tag in enumerate(tags)}


def html(tokens: list[Token]) -> str:
    levels = heading_levels(tokens, highest=4)  # below every heading of the page's own
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{levels[token.tag]}"
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def phrases(words: str) -> Iterator[tuple[str, bool]]:
    """A topic or a proposal in pieces, and whether each is code. No other Markdown applies: its exact words matter."""
    pieces = _CODE_SPAN.split(visible(one_line(words)))
    return ((piece, place % 2 == 1) for place, piece in enumerate(pieces))


def _is_tame(text: str) -> bool:
    marks = sum(map(text.count, "\n*_`~|[]<>&\\!#")) + 4 * len(_NESTING_MARK.findall(text))
    if marks > min(MOST_MARKS, 200 + len(text) // 5):
        return False
    # A table's short rows are filled out to the width of its first.
    lines = text.split("\n")
    columns = max(line.count("|") for line in lines)
    return columns <= MOST_COLUMNS and columns * len(lines) <= min(MOST_MARKS, 200 + len(text) // 2)
