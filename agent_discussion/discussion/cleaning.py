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
_TEXT_BEGINS = re.compile(r"^[ \t]*+<(?:proposal>|edit\s)", re.IGNORECASE | re.MULTILINE)
_WHOLE_FENCE = re.compile(
    r"""(?P<fence> `{3,}+ | ~{3,}+ ) [ ]*+ (?: markdown | md | text | txt | plaintext )?+ [ ]*+ \n
        (?P<inside> .* ) \n (?P=fence)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
HEADING_LINE = re.compile(rf"^{syntax.INDENT}{syntax.HEADING}", syntax.FLAGS)
_TURN_LINE = re.compile(rf"{syntax.INDENT}{syntax.BEFORE_MARKER}{syntax.TURN}\W*+", syntax.FLAGS)


def cleaned(reply: str, name: str) -> str:
    """`name`'s message, and nothing around it."""
    if "\x1b" in reply:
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
    if not _THINKING_CLOSES.search(reply):
        return reply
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
    whole = _WHOLE_FENCE.fullmatch(reply)
    if not whole:
        return reply
    # A message may merely begin and end with code blocks. Then its first fence is closed long before its last line.
    inner_fences = [whole["inside"][start:].partition("\n")[0].strip() for start, _ in fences.blocks(whole["inside"])]
    if whole["fence"] in inner_fences[:1]:
        return reply
    return whole["inside"].strip()


def _without_fences_around_texts(reply: str) -> str:
    """Models like to put anything with tags into a code block."""
    pieces, position = [], 0
    for start, end in fences.blocks(reply):
        inside = reply[start:end].partition("\n")[2].rpartition("\n")[0].strip()
        if end is not None and _TEXT_BEGINS.match(inside) and inside.lower().endswith(("</proposal>", "</edit>")):
            pieces += [reply[position:start], inside]
            position = end
    return "".join([*pieces, reply[position:]])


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
