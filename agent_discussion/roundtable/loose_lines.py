"""A Position or a Ranking that is not in form, as older files and by-hand writers have them. Pure.

Their writers cannot be asked what they meant. A seat can, so a seat's reply is never read through here.
"""

import re
from collections.abc import Sequence

from .replies import POSITION, Position, labelled, ranked_seats

_START_OF_COMMENT = re.compile(r"[—–(:;.] | [ ]-[ ]  # oppose — too risky", re.VERBOSE)
_INFLECTED = re.compile(r"\b (support|oppose) (?:s|d|ed) \b  # supports, opposed", re.VERBOSE)
_QUALIFICATION = re.compile(
    r"""
    \b (?: support | oppos | condition | unless | provided | only | long[ ]as
         | (?:if|but|once) \b )  # support (only if it is cheap)
    """,
    re.VERBOSE,
)
_FILLER = re.compile(
    r"""
      \b (?: positions? | then | and ) \b  # Position B, then A
    | \( [^()]*+ \)                        # B (strongest)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NUMBERED_LETTER = re.compile(r"\b \d [.)] [ ] \**+ (?:Position[ ])?+ ([A-E]) \b  # 2. **Position A", re.VERBOSE)
_WORD = r"[^\W_]++"


def position(statement: str) -> Position | None:
    """None unless every Position line gives the same one."""
    positions = {_position_on(line) for line in labelled("position", statement)}
    return positions.pop() if len(positions) == 1 else None


def _position_on(line: str) -> Position | None:
    head, *comment = _START_OF_COMMENT.split(line.lower(), maxsplit=1)
    words = " ".join(re.findall(_WORD, head))
    found = POSITION.read_value(_INFLECTED.sub(r"\1", words))
    if found != "support-with-conditions" and _QUALIFICATION.search("".join(comment)):
        return None
    return found


def ranking(review: str, lettering: Sequence[str], reviewer: str) -> list[str] | None:
    """The other seats, best first, from the last Ranking line or the numbered list that it begins."""
    lines = labelled("ranking", review)
    if not lines:
        return None
    if lines[-1].startswith("1"):
        letters = _NUMBERED_LETTER.findall(review[review.rindex(lines[-1]) :])
    else:
        # A tie, as in `A = B`, is no ranking, so its sign is read as a letter that no seat has.
        letters = re.findall(f"{_WORD}|=", _FILLER.sub(" ", lines[-1]).upper())
    return ranked_seats(letters, lettering, reviewer)
