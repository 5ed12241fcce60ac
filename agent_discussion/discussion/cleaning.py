"""Removes from a reply whatever is not the message. It is done once, for every driver, before anything is judged."""

import re

from ..format import fences, syntax
from ..format.escape import tidy
from ..format.names import same
from ..format.stance import read_stance, split_last_line

_TERMINAL_ESCAPE = re.compile(
    r"""\x1b (?:
        \[ [0-?]*+ [ -/]*+ [@-~]                    # a colour or a cursor move: ESC[0m
      | \] [^\x07\x1b\n]*+ (?: \x07 | \x1b\\ )      # a window title or a link
      | [()] [0-9A-Z]                               # a character set: ESC(B
    )""",
    re.VERBOSE,
)
_THINKING = r"think|thinking|thought|reasoning"
_THINKING_OPENS = re.compile(rf"<(?P<tag>{_THINKING})>", re.IGNORECASE)
_THINKING_CLOSES = re.compile(rf"</(?:{_THINKING})>", re.IGNORECASE)
_TEXT_BEGINS = re.compile(r"^[ \t]*+<(?P<tag>proposal(?=>)|edit(?=\s))", re.IGNORECASE | re.MULTILINE)
_FENCE_ABOVE = re.compile(r"^[ \t]*+(?:```|~~~).*+\s*+\Z", re.MULTILINE)
_FENCE_BELOW = re.compile(r"\s*\n[ \t]*+(?:`{3,}+|~{3,}+)[ \t]*+$", re.MULTILINE)
HEADING_LINE = re.compile(rf"^{syntax.INDENT}{syntax.HEADING}", syntax.FLAGS)
_TURN_LINE = re.compile(rf"{syntax.INDENT}{syntax.BEFORE_MARKER}{syntax.TURN}\W*+", syntax.FLAGS)


def cleaned(reply: str, name: str) -> str:
    """`name`'s message, and nothing around it."""
    reply = _TERMINAL_ESCAPE.sub("", reply)
    reply = _without_outer_fence(_without_thinking(tidy(reply)))
    reply = _without_turn_marker(_without_own_heading(reply, name))
    return _without_fences_around_texts(reply) if "</" in reply else reply


def _without_thinking(reply: str) -> str:
    if not _THINKING_OPENS.match(reply):
        return _without_unopened_thinking(reply)
    while opening := _THINKING_OPENS.match(reply):
        closing_tag = re.compile(f"</{opening['tag']}>", re.IGNORECASE)
        closing = closing_tag.search(fences.without_code(reply)) or closing_tag.search(reply)
        reply = reply[closing.end() :].strip() if closing else ""  # thinking that never ends leaves no message
    return reply


def _without_unopened_thinking(reply: str) -> str:
    """Some servers put the opening tag into the prompt, so that only the closing one is in the reply."""
    prose = fences.without_code(reply)
    text = _TEXT_BEGINS.search(prose)
    prose = prose[: text.start()] if text else prose
    closing = _THINKING_CLOSES.search(prose)
    if closing is None or _THINKING_OPENS.search(prose, 0, closing.start()):
        return reply
    line_before = reply[reply.rfind("\n", 0, closing.start()) + 1 : closing.start()]
    after = reply[closing.end() :]
    return after.strip() if _parts_two_texts(line_before, after) else reply


def _parts_two_texts(line_before: str, after: str) -> bool:
    """Whether a closing tag with this before and after it is no part of a sentence, and no indented example."""
    if not line_before:
        return True
    if line_before.startswith(("    ", "\t")):
        return False
    if line_before[-1] in " \"'(“":
        return after.startswith("\n")
    return not after or after[0] == "\n" or after[0].isalpha()


def _without_outer_fence(reply: str) -> str:
    language, inside = fences.around_all(reply) or (None, reply)
    return inside.strip() if language in fences.NOT_CODE else reply


def _without_fences_around_texts(reply: str) -> str:
    """Models like to put anything with tags into a code block. The tags say where that ends, since it may hold more."""
    pieces, position = [], 0
    while opening := _TEXT_BEGINS.search(reply, position):
        above = reply[position : opening.start()]
        fence = _FENCE_ABOVE.match(above, fences.first_unclosed(above))
        end = _end_of_tags(reply, opening)
        below = _FENCE_BELOW.match(reply, end)
        if fence and below:
            pieces += [above[: fence.start()], reply[opening.start() : end]]
            position = below.end()
        else:
            pieces.append(reply[position:end])
            position = end
    return "".join([*pieces, reply[position:]])


def _end_of_tags(reply: str, opening: re.Match[str]) -> int:
    """A text runs to its last closing tag, and edits to the first that no further edit follows."""
    closing_tag = r"(?s:.*)</proposal>" if opening["tag"].lower() == "proposal" else r"(?s:.*?)</edit>(?!\s*+<edit\s)"
    closing = re.compile(closing_tag, re.IGNORECASE).match(reply, opening.end())
    return closing.end() if closing else len(reply)


def _without_own_heading(reply: str, name: str) -> str:
    heading = HEADING_LINE.match(reply)
    if heading and heading["colon"] and same(heading["name"], name):
        return reply[heading.end() :].strip()
    return reply


def _without_turn_marker(reply: str) -> str:
    before, last = split_last_line(reply)
    if _TURN_LINE.fullmatch(last) and read_stance(split_last_line(before.rstrip())[1]):
        return before.rstrip()
    return reply
