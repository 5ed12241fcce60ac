"""How an argument went: what each Round backed and changed, and which Rounds were written side by side. Pure."""

from string import ascii_uppercase
from typing import NamedTuple

from ..discussion import proposals, texts
from ..format.model import Discussion, Message, Proposal
from ..format.names import fold
from ..format.words import count_words
from . import changes
from .summary import counted

LONGEST_QUOTED_TITLE = 400


class Revision(NamedTuple):
    """What a Round's text changes in the text of an earlier one."""

    of_round: int
    rows: list[changes.Row]

    @property
    def caption(self) -> str:
        original = f"Round {self.of_round}" if self.of_round else "the document"
        return f"Changes to {original}: {changes.in_words(self.rows)}"


class Lettered(NamedTuple):
    """A proposal, numbered in the order in which the proposals were put."""

    number: int
    proposal: Proposal

    @property
    def letter(self) -> str:
        lap, place = divmod(self.number, len(ascii_uppercase))
        return ascii_uppercase[place] + (str(lap + 1) if lap else "")


class Lettering:
    """Gives each proposal of a discussion the letter that the page calls it by."""

    def __init__(self, d: Discussion) -> None:
        self._d = d
        self._known: dict[proposals.ProposalKey, Lettered] = {}
        for message in d.messages:
            self.of_message(message)

    def of(self, proposal: Proposal) -> Lettered:
        return self._known.setdefault(proposals.key_of(proposal), Lettered(len(self._known), proposal))

    def of_message(self, message: Message) -> Lettered | None:
        proposal = backed_by(message, self._d)
        return self.of(proposal) if proposal else None


class Column(NamedTuple):
    """One moment of the argument: a Note that binds, a Round, or Rounds that were written side by side."""

    messages: list[Message]
    clears_positions: bool

    @property
    def is_note(self) -> bool:
        return self.messages[0].kind == "note"

    @property
    def label(self) -> str:
        first, last = self.messages[0].round, self.messages[-1].round
        if self.is_note:
            return "Note"
        return str(first) if first == last else f"{first}–{last}"


def columns(d: Discussion) -> list[Column]:
    found: list[Column] = []
    fresh_starts = set(d.fresh_starts)
    cleared = False
    for index, message in enumerate(d.messages):
        cleared = cleared or index in fresh_starts
        if message.kind == "note" and index in fresh_starts:
            found.append(Column([message], clears_positions=True))
            cleared = False
        elif message.kind == "round":
            if found and not cleared and _was_written_beside(message, found[-1]):
                found[-1].messages.append(message)
            else:
                found.append(Column([message], cleared))
            cleared = False
    return found


def _was_written_beside(message: Message, column: Column) -> bool:
    if column.is_note or message.saw is None or message.saw >= (column.messages[0].round or 0):
        return False
    return fold(message.speaker) not in {fold(other.speaker) for other in column.messages}


def backed_by(message: Message, d: Discussion) -> Proposal | None:
    """The proposal that a Round puts or accepts."""
    if message.stance is None or message.round is None:
        return None
    if message.stance.round is not None and message.stance.round >= message.round:  # that Round did not exist yet
        return None
    # `backing` has nothing for a number that by-hand writers gave to two Rounds.
    return d.backing.get(message.round) or proposals.put_forward(message, {}, d.backing, d.settings.options)


def unseen_in_words(message: Message) -> str:
    """What a Round's writer had not seen, such as `written beside Round 4`. Empty if it saw everything."""
    if message.saw is None or message.round is None:
        return ""
    if proposals.is_opening(message):
        return "opening, written blind"
    first, last = message.saw + 1, message.round - 1
    return f"written beside Round {last}" if first >= last else f"written beside Rounds {first}–{last}"


def revision(message: Message, d: Discussion) -> Revision | None:
    """None for a Round that carries no text, or a new one."""
    if message.proposed_text is None or message.revises is None:
        return None
    original = texts.text_of(d, message.revises)
    return None if original is None else Revision(message.revises, changes.rows(original, message.proposed_text))


def repeated_text(message: Message, d: Discussion) -> str:
    """What to say in place of a text that an earlier Round gave under the same line. Otherwise empty."""
    proposal = d.backing.get(message.round or 0)
    if message.proposed_text is None or proposal is None or proposal.round == message.round:
        return ""
    return f"The same text as Round {proposal.round}"


def text_caption(message: Message, d: Discussion) -> str:
    """What stands above a text that is shown whole."""
    name = d.document.source.path if message.kind == "document" and d.document else "Proposed text"
    return f"{name}: {counted(count_words(message.proposed_text or ''), 'word')}"


def shortened(title: str) -> str:
    """For quoting a proposal beside each acceptance, where a huge one would make the output quadratic."""
    return title if len(title) <= LONGEST_QUOTED_TITLE else title[:LONGEST_QUOTED_TITLE] + "…"
