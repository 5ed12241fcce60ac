"""What the user asks of a roundtable, checked before anything is written or any model is called."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from ..drivers.function import Speak
from ..errors import InputError
from ..format.names import fold
from ..options import FLAGS, NOT_FOR_CODE_REVIEW, BadOption, Options
from ..project.briefing import digest
from ..runner.seats import Agents, parse
from ..runner.start import Asked
from . import rules
from .history import CHAIR

_DIFF = re.compile(
    r"""
      ^diff[ ]--git[ ]                  # diff --git a/x b/x
    | ^@@[ ]-\d[\d,]*+[ ]\+\d           # @@ -1,4 +1,5 @@
    | ^---[ ]\S.*+\n\+\+\+[ ]\S         # --- a/x, and +++ b/x below it
    | \A \S* \.(?:diff|patch) \Z        # only the name of one: fix.patch
    """,
    re.MULTILINE | re.VERBOSE,
)


class Agenda(NamedTuple):
    """The table, and how it proceeds. Whatever is left out is read from the file, or has its default."""

    seats: Sequence[str]
    """Each is `NAME[=BRIEF]`."""
    audience: str | None
    """The kind of people from whom the chair is to compose the table."""
    exact: bool
    quick: bool

    @classmethod
    def of(cls, seats: Sequence[str], *, audience: str | None, exact: bool, quick: bool) -> Self:
        if seats and audience:
            raise InputError("Give --seat or --table, not both.")
        if seats:
            rules.compose(seats)
        return cls(seats, audience, exact, quick)

    @property
    def fingerprint(self) -> str | None:
        """Of what is asked of the table and the motion, if anything is. A verdict speaks for no other."""
        if not (self.seats or self.audience or self.exact):
            return None
        briefs = rules.given_briefs(self.seats) if self.seats else {}
        seats = sorted((fold(name), brief) for name, brief in briefs.items())
        return digest(ascii([seats, self.audience, self.exact]))


def asked_of_a_table(
    options: Options,
    agents: Agents,
    chair: str | Speak | None,
    motion: str | None,
    file: str | Path | None,
    remote: str | None,
) -> Asked:
    """An option that a roundtable cannot honour is refused, and never silently ignored."""
    if motion and _DIFF.search(motion.strip()):
        raise InputError(f"That is a diff. {NOT_FOR_CODE_REVIEW}")
    for name in options.model_dump(exclude_defaults=True, include=set(FLAGS)):
        if FLAGS[name].not_at_a_table:
            raise BadOption(name, f"a roundtable does not take it. {FLAGS[name].not_at_a_table}")
    chairing = parse([chair] if isinstance(chair, str) else {CHAIR: chair})[0] if chair else None
    return Asked(options, parse(agents), motion, file, remote, "roundtable", chairing).checked()
