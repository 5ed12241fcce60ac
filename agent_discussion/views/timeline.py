"""How an argument went: what each Round backed and changed, and which Rounds were written side by side. Pure."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from ..discussion import proposals, texts
from ..format.model import Discussion, Message, Proposal
from ..format.names import fold
from . import changes, summary
from .wrapping import cut

LONGEST_QUOTED_TITLE = 400


class ShownText(NamedTuple):
    """How the text that a message carries is shown: whole, as the changes to an earlier one, or not again."""

    caption: str
    whole: str | None = None
    rows: Sequence[changes.Row] = ()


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


def shown_text(message: Message, d: Discussion) -> ShownText | None:
    text, backed = message.proposed_text, d.backing.get(message.round or 0)
    if text is None:
        return None
    if backed and backed.round != (message.round or 0):
        return ShownText(f"The same text as Round {backed.round}")
    original = None if message.revises is None else texts.text_of(d, message.revises)
    if original is not None:
        rows, name = changes.rows(original, text), f"Round {message.revises}" if message.revises else "the document"
        return ShownText(f"Changes to {name}: {changes.in_words(rows)}", rows=rows)
    name = d.document.source.path if message.kind == "document" and d.document else "Proposed text"
    return ShownText(f"{name}: {summary.length(text)}", whole=text)


def whole_change(d: Discussion) -> list[changes.Row]:
    """From the user's document to the agreed text."""
    return [] if d.document is None or d.agreed_text is None else changes.rows(d.document.text, d.agreed_text)


def stance_in_words(message: Message, d: Discussion) -> tuple[str, str]:
    """What a Round does, such as `Accepts Round 3`, and the words that it does it to."""
    stance, backed = message.stance, backed_by(message, d)
    assert stance
    if backed and stance.kind == "accepts":  # a huge title beside each acceptance would make the output quadratic
        return f"Accepts Round {stance.round}", cut(backed.title, LONGEST_QUOTED_TITLE)
    is_void = not backed and stance.kind != "deadlock"
    return f"Backs nothing; wrote “{stance.kind.title()}”" if is_void else stance.kind.title(), stance.text
