"""Finds the lines of a text that may be syntax, less those that a closed code fence hides."""

import re
from dataclasses import dataclass
from typing import Literal

from . import syntax
from .names import NEXT, is_name, same

_LINE = re.compile(
    rf"""\n {syntax.INDENT} (?:
        {syntax.BEFORE_MARKER} (?:
            {syntax.TURN}
          | {syntax.END_OPEN} (?P<after> [:：] | \](?!\() )                           # but not the link [Agreed](…)
        )
      | {syntax.SETTING}
      | {syntax.FENCE}
      | {syntax.TEXT_TAG}
      | {syntax.HEADING}
      | \*\* (?P<misnamed> [^*(\n]{{1,64}}+ ) \( (?:Intro|Round[ ]\d++) \) :\*\*    # **Claude Code (Intro):**
      | \*\* (?P<user> user ) (?: :\*\* | \*\*: )                                    # **user:**
    )""",
    syntax.FLAGS,
)
_GLUED_HEADING = re.compile(rf"[ ]?{syntax.HEADING}", syntax.FLAGS)
_INLINE_REACH = 130

TokenKind = Literal["turn", "inline turn", "end", "setting", "tag", "heading", "user", "misnamed", "fence"]
_SIMPLE_KINDS: tuple[TokenKind, ...] = ("end", "fence", "tag", "misnamed", "user")
"""Each is also the name of a group in `_LINE`."""


@dataclass(slots=True)
class Token:
    """A line that is syntax, unless what stands around it says otherwise."""

    kind: TokenKind
    match: re.Match[str]

    @property
    def turn(self) -> str:
        name = self.match["turn"].strip(" \t\xa0*`@")
        return NEXT if same(name, NEXT) else name


def tokenize(text: str) -> tuple[list[Token], int | None]:
    """The tokens of `text`, whose lines each follow a line feed; and where a fence opens that may yet be closed.

    A fence token that is returned is one that was never closed, or the opener of a closed one.
    """
    tokens = _scan(text)
    if not any(token.kind == "fence" for token in tokens):
        return tokens, None
    closable, last_barrier = _closable(tokens)
    shown: list[Token] = []
    opener = undecided = None
    for index, token in enumerate(tokens):
        if opener:
            if token.kind == "fence" and syntax.closes(token.match, opener):
                opener = None
            continue
        shown.append(token)
        if index in closable:
            opener = token.match
        elif token.kind == "fence" and index > last_barrier and undecided is None:
            undecided = token.match.start()
    return shown, undecided


def _scan(text: str) -> list[Token]:
    tokens: list[Token] = []

    def inline_turn_before(end: int) -> None:
        start = tokens[-1].match.end() if tokens else 0
        end = start + len(text[start:end].rstrip(syntax.RULE_CHARACTERS))
        if text.find("]", max(start, end - 5), end) < 0:
            return
        match = syntax.INLINE_TURN.search(text, max(start, end - _INLINE_REACH), end)
        if match:
            tokens.append(Token("inline turn", match))

    for match in _LINE.finditer(text):
        if match["turn"]:
            tokens.append(Token("turn", match))
            # One writer left no line feed after its marker, and the next began with none.
            glued = _GLUED_HEADING.match(text, match.end())
            if glued and is_name(glued["name"]):
                tokens.append(Token("heading", glued))
        elif match["key"]:
            inline_turn_before(match.start())
            tokens.append(Token("setting", match))
        elif match["name"]:
            if is_name(match["name"]):
                if match["bold"] or match["hash"]:
                    inline_turn_before(match.start())
                tokens.append(Token("heading", match))
        else:
            tokens.append(Token(next(kind for kind in _SIMPLE_KINDS if match[kind]), match))
    inline_turn_before(len(text))
    return tokens


def _closable(tokens: list[Token]) -> tuple[set[int], int]:
    """The fences that have a closer before the next barrier, and the last barrier.

    A barrier is a turn marker followed by that speaker's heading or a Note: a new message, whatever came before.
    """
    closable: set[int] = set()
    longest = {"`": 0, "~": 0}
    last_barrier = -1
    following: Token | None = None
    for index in range(len(tokens) - 1, -1, -1):
        token = tokens[index]
        if token.kind == "fence":
            fence = token.match["fence"]
            if longest[fence[0]] >= len(fence):
                closable.add(index)
            elif not token.match["info"].strip():
                longest[fence[0]] = len(fence)
        elif token.kind.endswith("turn") and following and following.kind == "heading":
            heading = following.match
            if (
                token.turn == NEXT
                or same(token.turn, heading["name"])
                or syntax.read_label(heading["label"])[0] == "note"
            ):
                longest = {"`": 0, "~": 0}
                last_barrier = max(last_barrier, index)
        if token.kind not in ("setting", "tag"):
            following = token
    return closable, last_barrier
