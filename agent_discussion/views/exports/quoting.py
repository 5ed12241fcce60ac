"""Puts others' words into a Markdown file of ours, where they can add no HTML, link, image or section."""

import re
from typing import Any

from markdown_it import MarkdownIt

from ...format import fences
from ...format.escape import one_line, visible
from .. import markup

HIGHEST_HEADING = 4
"""Of an agreed text. The record's own go down to 3."""

_LIKE_GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FORBIDDEN = {"html_block", "html_inline", "link_open", "image"}

# Whatever could be markup in the middle of a line: the "*" and the "<" of "a*b <c>", but not the "_" of "max_size".
_INLINE_MARKUP = re.compile(
    r"""
    [\\`*\[\]<\#|~$]
    | & (?=\#?\w+;)      # an entity
    | (?<![^\W_]) _      # an underscore that begins a word
    | _ (?![^\W_])       # or ends one
    """,
    re.VERBOSE,
)
# In a block, emphasis, lists and code are left to work. In "`a<b` [c](d) <e>", only the "(" and the second "<" are not.
_UNWANTED_MARKUP = re.compile(
    r"""
    (?P<harmless>
        \\.                                                    # already escaped
      | (?<!`) (?P<ticks>`++) .+? (?<!`) (?P=ticks) (?!`)      # code
    )
    | < (?=\S)           # HTML
    | (?<=\]) [(:]       # the address of a link or an image
    | \$                 # GitHub's mathematics
    | _ (?=_) | (?<=_) _ # __init__.py
    """,
    re.VERBOSE,
)


def inline(words: str) -> str:
    """Words for the middle of a line, where they can be nothing but words."""
    pieces = markup.phrases(words)
    return "".join(f"`{piece}`" if is_code else _INLINE_MARKUP.sub(r"\\\g<0>", piece) for piece, is_code in pieces)


def quotation(message: str) -> str:
    """A message as a block quotation. Its headings become bold lines."""
    if not message.strip():
        return ""
    text = visible(message)
    quoted = _behind_bar(_defused(text, with_headings=False))
    return quoted if _is_harmless(quoted, with_headings=False) else _behind_bar(fences.around(text))


def document(proposed_text: str) -> str:
    """A proposed text as part of the file, with its headings below ours."""
    text = visible(proposed_text)
    defused = _defused(text, with_headings=True)
    return defused if _is_harmless(defused, with_headings=True) else fences.around(text)


def _behind_bar(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def _defused(text: str, *, with_headings: bool) -> str:
    tokens = markup.parse(text)
    if not tokens or tokens[0].map is None:  # too much markup to parse
        return fences.around(text)
    original = text.split("\n")
    lines = {number: _defused_line(line) for number, line in enumerate(original)}
    levels = markup.heading_levels(tokens, HIGHEST_HEADING)
    for place, token in enumerate(tokens):
        numbers = range(*token.map) if token.map else range(0)
        if token.type in ("fence", "code_block"):
            lines.update({number: original[number] for number in numbers})
        elif token.type == "heading_open" and token.level == 0:
            title = _defused_line(one_line(tokens[place + 1].content))
            lines.update(dict.fromkeys(numbers, ""))
            lines[numbers[0]] = f"{'#' * levels[token.tag]} {title}" if with_headings else f"\n**{title}**\n"
    return "\n".join(lines.values()).strip("\n")


def _defused_line(line: str) -> str:
    return _UNWANTED_MARKUP.sub(lambda match: match["harmless"] or f"\\{match[0]}", line)


def _is_harmless(block: str, *, with_headings: bool) -> bool:
    """Read as GitHub would, it holds nothing unwanted, and it does not swallow the heading that follows it."""
    definitions: dict[str, Any] = {}
    tokens = _LIKE_GITHUB.parse(f"{block}\n\n# Next", definitions)
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    if definitions or kinds & _FORBIDDEN or tokens[-1].type != "heading_close":
        return False
    own_levels = [int(token.tag[1]) for token in tokens if token.type == "heading_open"][:-1]
    return all(with_headings and level >= HIGHEST_HEADING for level in own_levels)
