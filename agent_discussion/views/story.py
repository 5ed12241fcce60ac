"""How an argument went, as the views tell it: the proposals, who backed which and when, and what was left. Pure."""

import re
from collections.abc import Iterator
from string import ascii_uppercase
from typing import NamedTuple

from ..format.escape import one_line, visible
from ..format.model import Discussion, Message, Proposal
from ..format.names import fold
from ..format.stance import split_last_line

_CODE_SPAN = re.compile(r"(?<!`)`([^`\n]++)`(?!`)")
_POINTS = re.compile(r"^Unresolved points:\n((?:- .*+\n?+)++)", re.MULTILINE)


class Option(NamedTuple):
    """A proposal, with the letter that a record calls it by."""

    number: int
    proposal: Proposal
    backers: list[str]

    @property
    def letter(self) -> str:
        lap, place = divmod(self.number, len(ascii_uppercase))
        return ascii_uppercase[place] + (str(lap + 1) if lap else "")


class Step(NamedTuple):
    """A Round, or a Note that binds."""

    message: Message
    option: Option | None
    afresh: bool
    """Whether the positions before it have stopped counting."""


class Course:
    def __init__(self, d: Discussion) -> None:
        self._d = d
        proposals = dict.fromkeys(filter(None, d.backing.values()))
        self.options = {found: Option(number, found, []) for number, found in enumerate(proposals)}
        self._by_proposal = self.options
        for standing in d.standing:
            self.options.setdefault(standing.proposal, Option(len(self.options), standing.proposal, []))
            self.options[standing.proposal].backers.extend(standing.backers)
        self.chosen = next(
            (option for option in self.options.values() if option.proposal.round == d.agreed_round), None
        )
        self.backers = self.chosen.backers if self.chosen else []
        agreeing = d.participants if d.state == "agreed" else ()
        self.assenting = [name for name in agreeing if name not in self.backers and name not in d.unconfirmed]
        """Those who declared an agreement by hand, or let it stand, with no stance that says so."""

    def option(self, message: Message) -> Option | None:
        proposal = backs(message, self._d)
        return self._by_proposal.get(proposal) if proposal else None

    def steps(self) -> Iterator[Step]:
        afresh = False
        for index, message in enumerate(self._d.messages):
            afresh |= index == self._d.counted_from
            if message.kind == "round":
                yield Step(message, self.option(message), afresh)
                afresh = False
            elif message.kind == "note" and index <= self._d.counted_from:
                yield Step(message, None, True)
            elif _is_closing(message) and index < self._d.counted_from:
                afresh = True

    def latest_round(self, name: str) -> Message | None:
        own = (message for message in reversed(self._d.messages) if fold(message.speaker) == fold(name))
        return next((message for message in own if message.kind == "round"), None)

    def unresolved(self) -> str:
        """What a deadlock left open, as Markdown: our Closing's list, or else a by-hand writer's last words."""
        last = next((message for message in reversed(self._d.messages) if message.kind != "note"), None)
        if self._d.state != "deadlocked" or last is None:
            return ""
        if points := _POINTS.search(last.text):
            return points[1].strip()
        return last.stance.text if last.stance and last.stance.kind == "deadlock" else last.text


def _is_closing(message: Message) -> bool:
    return message.label == "Closing" and _POINTS.search(message.text) is not None


def backs(message: Message, d: Discussion) -> Proposal | None:
    return d.backing.get(message.round or 0) if message.stance else None


def brief(words: str) -> str:
    """For quoting a proposal beside each acceptance, where a huge one would make the output quadratic."""
    return words if len(words) <= 400 else words[:400] + "…"


def argument(message: Message) -> str:
    """A message without its stance line."""
    return split_last_line(message.text)[0].rstrip() if message.stance else message.text


def phrases(words: str) -> Iterator[tuple[str, bool]]:
    """A topic or a proposal in pieces, and whether each is code. No other Markdown applies: its exact words matter."""
    pieces = _CODE_SPAN.split(visible(one_line(words)))
    return ((piece, place % 2 == 1) for place, piece in enumerate(pieces))
