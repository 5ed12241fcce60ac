"""The chair's first reply: the motion and its evidence, the seats that it composed, or what is missing. Pure."""

import re
from typing import NamedTuple

from ..errors import InputError
from ..format.words import count_words
from . import rules
from .prompts import MOTION_FORM
from .replies import labelled

_EVIDENCE_LABEL = re.compile(
    r"^ [\#*_ ]{0,9}+ evidence [*_ ]{0,4}+ (?: [:：] \**+ | $ )  # **Evidence:** or ## Evidence",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_END_OF_NAME = re.compile(r"\**+ [ ]? [=:—–] [ ]?  # the `** = ` of **Night Shift** = Pages", re.VERBOSE)


class Framing(NamedTuple):
    """What the reply's `Motion:` and `Missing:` lines say. Either may be empty."""

    motion: str
    missing: str

    @classmethod
    def of(cls, reply: str) -> "Framing":
        motions, missing = labelled("motion", reply), labelled("missing", reply)
        return cls(motions[0] if motions else "", " ".join(missing).strip())

    @property
    def is_in_doubt(self) -> bool:
        """Whether the chair must be asked what it meant: it gave both lines, or a motion that is no sentence."""
        if not self.motion:
            return False
        return bool(self.missing) or self.motion == MOTION_FORM or count_words(self.motion) < 2


def answered(answer: str) -> Framing | None:
    """What the chair said when asked for one of the two lines alone."""
    framing = Framing.of(answer)
    gives_one_line = bool(framing.motion) != bool(framing.missing)
    return framing if gives_one_line and not framing.is_in_doubt else None


def evidence(reply: str) -> str:
    label = _EVIDENCE_LABEL.search(reply)
    lines = reply[label.end() :].split("\n") if label else []
    return "\n".join(line for line in lines if not labelled("seat", line)).strip()


def seats_named(reply: str) -> dict[str, str]:
    """Names and briefs."""
    return rules.compose([_END_OF_NAME.sub("=", line, count=1) for line in labelled("seat", reply)])


def fault(reply: str, *, exact: bool, composes_table: bool) -> str | None:
    """Why the reply must be written again. One that says what is missing needs nothing else."""
    return None if Framing.of(reply).missing else incompleteness(reply, exact=exact, composes_table=composes_table)


def incompleteness(reply: str, *, exact: bool, composes_table: bool) -> str | None:
    """What the reply lacks for the seats to go ahead on it."""
    if not exact:
        motions = labelled("motion", reply)
        if len(motions) != 1 or not motions[0] or motions[0].endswith(("?", "？")):
            return "It needs one line `Motion:` with a statement that can be supported or opposed, or else `Missing:`."
        if not evidence(reply):
            return "It needs `Evidence:` and the evidence below the motion, or else `Missing:`."
    if composes_table:
        try:
            seats_named(reply)
        except InputError:
            return (
                f"It needs {rules.FEWEST_SEATS} to {rules.MOST_SEATS} lines `Seat: NAME = BRIEF`, "
                "each with a different plain name."
            )
    return None
