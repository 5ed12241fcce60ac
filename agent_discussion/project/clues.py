"""Finds a regular expression's clues: pieces of plain text, in lower case, of which every match holds at least one.

`(get|set)_user\\(` has the clue `_user(`, and `redis|kafka` has two. An empty set says that none is known, as for
`\\d+`, and for any syntax that is not read here. No clue can be found in what a mask leaves behind.
"""

import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from ..format.syntax import REDACTED

Clues = frozenset[str]
_NONE: Clues = frozenset()
_DEEPEST_GROUP = 50

# One piece of an expression, with its count if it has one: `a`, `\.`, `\w+`, `[a-z]{2,}`, `(?:` or `)?`.
_PIECE = re.compile(
    r"""
    (?:
        (?P<opens> \( (?:\?:)? (?![?*]) )
      | (?P<closes> \) )
      | (?P<bar> \| )
      | (?P<wildcard> [.^$] | \\[wWdDsSbBtnr] | \(\?i\) | \[\^?+ \]?+ (?:\[:[a-z]+:\]|\\.|[^]\\\[])*+ \] )
      | \\(?P<escaped> [^\w] )
      | (?P<plain> [^\\()\[{*+?] )
    )
    (?: (?P<count> [*+?] | \{[0-9]*,?[0-9]*\} ) [?+]? )?
    """,
    re.VERBOSE,
)


class _Piece(NamedTuple):
    """`kind` is the name of a group in `_PIECE`."""

    kind: str
    text: str
    times: str


def of_any(expressions: Iterable[str]) -> Clues:
    """For a line that matches any of some valid expressions."""
    return _of_either([_of_branches(_pieces(expression)) for expression in expressions])


def _pieces(expression: str) -> deque[_Piece]:
    """Empty if the expression holds syntax that is not read here."""
    matches = list(_PIECE.finditer(expression))
    if "".join(match[0] for match in matches) != expression or expression.count("(") > _DEEPEST_GROUP:
        return deque()
    pieces: deque[_Piece] = deque()
    for match in matches:
        kind = next(name for name, text in match.groupdict().items() if text is not None)
        pieces.append(_Piece(kind, match[kind], match["count"] or ""))
    return pieces


def _of_branches(pieces: deque[_Piece]) -> Clues:
    """Takes pieces up to the bracket that closes this group, or to the end."""
    branches = [_of_sequence(pieces)]
    while pieces and pieces[0].kind == "bar":
        pieces.popleft()
        branches.append(_of_sequence(pieces))
    return _of_either(branches)


def _of_either(branches: list[Clues]) -> Clues:
    return _NONE.union(*branches) if all(branches) else _NONE


def _of_sequence(pieces: deque[_Piece]) -> Clues:
    """A match holds all parts of a sequence, so the clues of any one part will do. Longer ones sift better."""
    runs, of_groups = [""], []
    while pieces and pieces[0].kind not in ("bar", "closes"):
        piece = pieces.popleft()
        if piece.kind in ("plain", "escaped") and not piece.times and _can_be_in_clue(piece.text):
            runs[-1] += piece.text.lower()
            continue
        runs.append("")
        if piece.kind == "opens":
            inside = _of_branches(pieces)
            if pieces.popleft().times in ("", "+"):
                of_groups.append(inside)
    of_runs = [frozenset([run]) for run in runs if run not in REDACTED]
    return max([*of_runs, *of_groups], key=lambda clues: min(map(len, clues), default=0), default=_NONE)


def _can_be_in_clue(character: str) -> bool:
    """Not a mask's brackets, not what stands for a byte that could not be decoded, and no letter with odd cases."""
    lower, upper = character.lower(), character.upper()
    has_plain_cases = lower.upper() == upper and upper.lower() == lower and lower != "\N{GREEK SMALL LETTER SIGMA}"
    return has_plain_cases and character.isprintable() and character not in "[]\N{REPLACEMENT CHARACTER}"
