"""What the user asks of a roundtable, checked before anything is written or any model is called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..drivers.function import Speak
from ..errors import InputError
from ..format.model import Discussion
from ..runner.inputs import checked_topic
from ..runner.options import BadOption, Options
from ..runner.seats import Agents, Seat, parse, resolve
from . import rules
from .history import CHAIR

_FOR_A_DIFF = (
    "Roundtables are for decisions and designs, and not for code review. "
    'To have changes reviewed: agent-discussion --diff --topic "Is this safe to merge?"'
)
_DIFF = re.compile(
    r"""
      ^diff[ ]--git[ ]                  # diff --git a/x b/x
    | ^@@[ ]-\d[\d,]*+[ ]\+\d           # @@ -1,4 +1,5 @@
    | ^---[ ]\S.*+\n\+\+\+[ ]\S         # --- a/x, and +++ b/x below it
    | \A \S* \.(?:diff|patch) \Z        # only the name of one: fix.patch
    """,
    re.MULTILINE | re.VERBOSE,
)

HONOURED_OPTIONS = (
    "panel",
    "yes",
    "saved_context",
    "saved_exclude",
    "words",
    "context",
    "exclude",
    "include",
    "tools",
    "web",
    "effort",
    "efforts",
    "seat_timeout",
    "budget",
    "cwd",
    "on_event",
    "ask",
    "wait_for_answers",
)
"""Any other option of a run is refused, so a new one can never be silently ignored."""

_WHY_REFUSED = {
    "diff": _FOR_A_DIFF,
    "document": (
        "It revises no text, so give the file as --context. To have it revised: agent-discussion --document FILE. "
        "To have changes reviewed: agent-discussion --diff"
    ),
    "rounds": "It always has two rounds, or one with --quick.",
    "perspectives": "Give each seat its brief with --seat NAME=BRIEF.",
    "background": "Put that in the motion, or in a --context file.",
    "follows": "Export the earlier result, and give it as --context.",
    "options": "Its seats support or oppose one motion.",
    "text_words": "Its seats propose no text. --words limits what they write.",
    "in_turn": "Its seats always write side by side.",
    "patience": "Its seats ask no questions.",
}


@dataclass(frozen=True)
class Agenda:
    """The motion and the table. Whatever is left out is read from the file, or has its default."""

    motion: str | None
    agents: Sequence[Seat]
    """The seats are spread over these."""
    chair: Seat | None
    seats: Sequence[str]
    """Each is `NAME[=BRIEF]`."""
    audience: str | None
    """The kind of people from whom the chair is to compose the table."""
    exact: bool
    quick: bool

    @classmethod
    def of(
        cls,
        motion: str | None,
        agents: Agents,
        chair: str | Speak | None,
        seats: Sequence[str],
        *,
        audience: str | None,
        exact: bool,
        quick: bool,
    ) -> Self:
        """From the command's flags, or the library's arguments."""
        if motion and _DIFF.search(motion.strip()):
            raise InputError(f"That is a diff. {_FOR_A_DIFF}")
        if seats and audience:
            raise InputError("Give --seat or --table, not both.")
        if seats:
            rules.compose(seats)
        return cls(checked_topic(motion), parse(agents), _parse_chair(chair), seats, audience, exact, quick)

    @property
    def named_agents(self) -> list[Seat]:
        return [*self.agents, self.chair] if self.chair else list(self.agents)

    def has_a_person(self, d: Discussion) -> bool:
        """Whether the chair or a seat may be a person, who reads standard input."""
        named = [agent.driver or agent.name for agent in self.named_agents]
        return "human" in (*named, *d.seats.values())

    def resolved(self) -> Self:
        """With a driver that is installed for each agent, or else an error that says what to do."""
        chair = resolve(self.chair) if self.chair else None
        return replace(self, agents=[resolve(agent) for agent in self.agents], chair=chair)


def _parse_chair(chair: str | Speak | None) -> Seat | None:
    if not chair:
        return None
    return parse([chair] if isinstance(chair, str) else {CHAIR: chair})[0]


def checked_options(**given: object) -> Options:
    """A run's options, if a roundtable can honour them all."""
    options = Options.checked(**given)
    refused = list(options.model_dump(exclude_defaults=True, exclude=set(HONOURED_OPTIONS)))
    if refused:
        raise BadOption(refused[0], f"a roundtable does not take it. {_WHY_REFUSED.get(refused[0], 'Leave it out.')}")
    return options
