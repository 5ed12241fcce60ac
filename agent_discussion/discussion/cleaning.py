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
_CODE_SPAN = re.compile(r"(?<!`)(`{1,2}+)[^`\n]++\1")
_WHOLE_FENCE = re.compile(
    r"""(?P<fence> `{3,}+ | ~{3,}+ ) [ ]*+ (?: markdown | md | text | txt | plaintext )?+ [ ]*+ \n
        (?P<inside> .* ) \n (?P=fence)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_HEADING = re.compile(rf"^{syntax.INDENT}{syntax.HEADING}", syntax.FLAGS)
_TURN_LINE = re.compile(rf"{syntax.INDENT}{syntax.BEFORE_MARKER}{syntax.TURN}\W*+", syntax.FLAGS)


def cleaned(reply: str, name: str) -> str:
    """`name`'s message, and nothing around it."""
    if "\x1b" in reply:
        reply = _TERMINAL_ESCAPE.sub("", reply)
    reply = _without_outer_fence(_without_thinking(tidy(reply)))
    return _without_turn_marker(_without_own_heading(reply, name))


def _without_thinking(reply: str) -> str:
    if not _THINKING_OPENS.match(reply):
        return _without_unopened_thinking(reply)
    while opening := _THINKING_OPENS.match(reply):
        closing_tag = re.compile(f"</{opening['tag']}>", re.IGNORECASE)
        closing = closing_tag.search(_without_code(reply)) or closing_tag.search(reply)
        reply = reply[closing.end() :].strip() if closing else ""  # thinking that never ends leaves no message
    return reply


def _without_unopened_thinking(reply: str) -> str:
    """Some servers put the opening tag into the prompt, so that only the closing one is in the reply."""
    if not _THINKING_CLOSES.search(reply):
        return reply
    prose = _without_code(reply)
    text = _TEXT_BEGINS.search(prose)
    prose = prose[: text.start()] if text else prose
    closing = _THINKING_CLOSES.search(prose)
    if closing is None or _THINKING_OPENS.search(prose, 0, closing.start()):
        return reply
    follows_a_space_or_quote = reply[closing.start() - 1 : closing.start()] in (" ", '"', "'", "(", "“")
    ends_its_paragraph = reply.startswith("\n\n", closing.end())
    if follows_a_space_or_quote and not ends_its_paragraph:  # it is part of a sentence
        return reply
    return reply[closing.end() :].strip()


def _without_code(text: str) -> str:
    """Every other character keeps its place."""
    return _CODE_SPAN.sub(lambda span: " " * len(span[0]), fences.blanked(text))


def _without_outer_fence(reply: str) -> str:
    whole = _WHOLE_FENCE.fullmatch(reply)
    # A message that merely begins and ends with code blocks would be left with an odd fence of its own.
    if whole and all(end is not None for _, end in fences.blocks(whole["inside"])):
        return whole["inside"].strip()
    return reply


def _without_own_heading(reply: str, name: str) -> str:
    heading = _HEADING.match(reply)
    if heading and heading["colon"] and same(heading["name"], name):
        return reply[heading.end() :].strip()
    return reply


def _without_turn_marker(reply: str) -> str:
    before, last = split_last_line(reply)
    if _TURN_LINE.fullmatch(last) and read_stance(split_last_line(before.rstrip())[1]):
        return before.rstrip()
    return reply
