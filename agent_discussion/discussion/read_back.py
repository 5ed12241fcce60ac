"""The read-back. Code cannot tell from prose what a model meant, so where one line decides, the seat is asked for it.

It is a state machine. A draft's `DraftState` is worked out from the draft and the file, and says which call comes next.
`ReadBack.heard` names the answer to that call, and `ReadBack.after` gives the next draft, until one is `READY`.
"""

import hashlib
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from ..format.model import Proposal, Stance
from ..format.stance import read_stance, split_last_line
from . import prompts, proposals, quoting, replies, rules, sight
from .replies import UNDECIDED, Parts
from .result import NOT_FOUND
from .snapshot import Snapshot

MOST_ANSWERS = 6
"""For one draft. Each answer may name something else, which has to be confirmed in its turn."""


class DraftState(Enum):
    """What stands between a draft and the file."""

    READY = auto()
    NO_STANCE = auto()
    """Its seat is asked for the line."""
    ENDS_IN_DEADLOCK = auto()
    """Its seat is told what that does."""
    BACKS_EARLIER_WORDS = auto()
    """Its seat is shown those words, with no condition."""
    TO_REWRITE = auto()
    """An answer did not fit the message, so that is written again. This happens once."""


class Heard(Enum):
    """What a seat's answer does to its draft."""

    CONFIRMS = auto()
    WITHDRAWS = auto()
    REPLACES_THE_LINE = auto()
    CONTRADICTS_THE_MESSAGE = auto()
    REPEATS_NO_STANCE = auto()
    """Asking once more would not help."""
    UNCLEAR = auto()


class Draft(NamedTuple):
    """A finished message that is not posted yet. It is saved, so that a crash costs no call."""

    basis: sight.Basis
    seen: int
    """How many of the file's messages its seat could see."""
    fresh_starts: int
    """How often the positions had been cleared when it was begun."""
    message: str
    proposed_text: str | None = None
    revises: int | None = None
    allow_stance: bool = True
    """If not, it is undecided, whatever its last line says."""
    ends_with_answer: bool = False
    """Whether its last line is the seat's own answer to a read-back."""
    confirmed: str | None = None
    """What the seat has confirmed: see `ReadBack._meaning`."""
    answers: int = 0
    last_was_unclear: bool = False
    to_rewrite: str | None = None
    """Why it must be written again, in words for its seat."""
    is_rewritten: bool = False


@dataclass(frozen=True)
class ReadBack:
    """`name`'s draft of a Round, judged against the file as it stands."""

    draft: Draft
    d: Snapshot
    name: str

    @cached_property
    def state(self) -> DraftState:
        if self.draft.to_rewrite:
            return DraftState.TO_REWRITE
        if not self.draft.allow_stance or replies.says_undecided(self.draft.message):
            return DraftState.READY
        if self._stance is None:
            return DraftState.NO_STANCE
        if self._stance.kind != "deadlock" and not self._may_hide_a_condition:
            return DraftState.READY
        if self.draft.confirmed == self._meaning:
            return DraftState.READY
        return DraftState.ENDS_IN_DEADLOCK if self._stance.kind == "deadlock" else DraftState.BACKS_EARLIER_WORDS

    @property
    def question(self) -> str:
        if self._backed and self._stance:
            asking = prompts.ask_about_backing(self._backed, self._stance, self._seen, self.d, self.name)
        elif self.state is DraftState.ENDS_IN_DEADLOCK:
            asking = prompts.ask_about_deadlock(self._seen)
        else:
            asking = prompts.ask_for_stance(self._seen)
        return quoting.joined(prompts.ONLY_THE_LINE if self.draft.last_was_unclear else "", asking)

    def heard(self, answer: str, *, repeating_confirms: bool) -> Heard:
        if self._is_the_same_reply(answer):
            if self.state is DraftState.NO_STANCE:
                return Heard.REPEATS_NO_STANCE
            if repeating_confirms:
                return Heard.CONFIRMS
        line = _line_alone(answer)
        if replies.says_undecided(line):
            return Heard.WITHDRAWS
        given = self._usable(read_stance(line, literally=True))
        if given is None or (given.kind == "accepts" and not self._seen.backing.get(given.round or 0)):
            return Heard.UNCLEAR
        if self._stance and self._ending_with(given)._meaning == self._meaning:
            return Heard.CONFIRMS
        if replies.stance_fault(Parts(line, self.draft.proposed_text), self._seen):  # it lacks a text, or has one
            return Heard.UNCLEAR if self.draft.is_rewritten else Heard.CONTRADICTS_THE_MESSAGE
        if self._stance and given.kind == "proposal" and not self.draft.is_rewritten:  # it argued for other words
            return Heard.CONTRADICTS_THE_MESSAGE
        return Heard.REPLACES_THE_LINE

    def after(self, heard: Heard, answer: str) -> Draft:
        """The draft as that answer leaves it."""
        match heard:
            case Heard.CONFIRMS:
                draft = self._confirmed()
            case Heard.WITHDRAWS:
                draft = self._withdrawn()
            case Heard.REPLACES_THE_LINE:
                draft = self._with_line_replaced(_line_alone(answer))
            case Heard.CONTRADICTS_THE_MESSAGE:
                draft = self.draft._replace(to_rewrite=prompts.other_line(_line_alone(answer)))
            case Heard.REPEATS_NO_STANCE:
                draft = self.draft._replace(allow_stance=False)
            case Heard.UNCLEAR:
                draft = self._after_unclear(answer)
        draft = draft._replace(answers=draft.answers + 1, last_was_unclear=heard is Heard.UNCLEAR)
        if draft.answers >= MOST_ANSWERS and replace(self, draft=draft).state is not DraftState.READY:
            return draft._replace(allow_stance=False, to_rewrite=None)
        return draft

    # How a draft is judged

    @property
    def _may_hide_a_condition(self) -> bool:
        if self._backed is None or self._is_free_opening:
            return False
        if self._missed_a_drop:
            return True
        is_bare = not split_last_line(self.draft.message)[0].strip()
        if self.d.settings.options or (self._stance and self._stance.kind == "accepts"):
            return not is_bare
        # New words of its own say all that it means. Words that were put before may be only quoted, or filler.
        return proposals.key_of(self._backed) in self.d.proposals

    @property
    def _is_free_opening(self) -> bool:
        """An opening binds nobody, unless it is a vote."""
        return sight.writes_opening(self.d, self.name) and self._seen.round == 0 and not self.d.settings.options

    @property
    def _missed_a_drop(self) -> bool:
        """A Note or a reopening would have made the draft unwanted, so only a drop can have cleared the positions."""
        return self.draft.fresh_starts != len(self.d.fresh_starts)

    @cached_property
    def _seen(self) -> Snapshot:
        return self.d if self.draft.seen >= len(self.d.messages) else sight.seen_by(self.d, self.name)

    @cached_property
    def _stance(self) -> Stance | None:
        if self.draft.ends_with_answer:
            return read_stance(split_last_line(self.draft.message)[1], literally=True)
        return self._usable(replies.clear_stance(self.draft.message))

    def _usable(self, stance: Stance | None) -> Stance | None:
        if stance is None or (stance.kind == "accepts" and stance.round is None):
            return None
        options = self.d.settings.options
        if stance.kind == "proposal" and options and proposals.option_named(stance.text, options) is None:
            return None
        return stance

    @cached_property
    def _backed(self) -> Proposal | None:
        draft, d = self.draft, self.d
        message = rules.as_round(d, self.name, draft.message, draft.seen, proposed_text=draft.proposed_text, revises=0)
        return proposals.put_forward(message, d.proposals, d.backing, d.settings.options)

    @property
    def _meaning(self) -> str:
        """Stands for exactly the words that it backs, or for a deadlock, since the positions were last cleared."""
        words = proposals.key_of(self._backed) if self._backed else self._stance and self._stance.kind
        return hashlib.sha256(repr((words, len(self.d.fresh_starts))).encode(errors="replace")).hexdigest()

    # What an answer makes of it

    def _is_the_same_reply(self, answer: str) -> bool:
        parts, message = replies.take_apart(answer, self._seen), self.draft.message
        same_stance = replies.clear_stance(parts.message) == replies.clear_stance(message)
        same_words = replies.are_alike(parts.message, message.replace(NOT_FOUND, ""))
        return same_stance and same_words and parts.proposed_text == self.draft.proposed_text

    def _confirmed(self) -> Draft:
        return self.draft._replace(confirmed=self._meaning)

    def _withdrawn(self) -> Draft:
        """The draft, backing nothing, and saying so to whoever reads the file."""
        before, last = split_last_line(self.draft.message)
        stance = read_stance(last, literally=True)
        # A proposal's words may be part of the argument, as when a seat quotes what it rejects. So may a condition.
        is_only_a_stance = stance is not None and (stance.kind == "deadlock" or stance.round is not None)
        body = before.rstrip() if is_only_a_stance else self.draft.message
        return self.draft._replace(message=f"{body}\n\n{UNDECIDED}".strip())

    def _ending_with(self, given: Stance) -> "ReadBack":
        line = f"Accepts: Round {given.round}" if given.kind == "accepts" else f"{given.kind.title()}: {given.text}"
        body = split_last_line(self.draft.message)[0].rstrip() if self._stance else self.draft.message
        return replace(self, draft=self.draft._replace(message=f"{body}\n\n{line}".strip(), ends_with_answer=True))

    def _with_line_replaced(self, line: str) -> Draft:
        """The new line is confirmed too if the question said what it would mean. Otherwise it is judged afresh."""
        given = read_stance(line, literally=True)
        assert given
        answered = self._ending_with(given)
        was_listed = answered._backed in quoting.on_the_table(self._seen) and not self._missed_a_drop
        if given.kind == "deadlock" or (given.kind == "accepts" and was_listed):
            return answered._confirmed()
        return answered.draft

    def _after_unclear(self, answer: str) -> Draft:
        if not self.draft.last_was_unclear:
            return self.draft
        has_more_to_say = split_last_line(answer)[0] and replies.clear_stance(answer)
        if has_more_to_say and not self.draft.is_rewritten:
            return self.draft._replace(to_rewrite=prompts.MORE_THAN_THE_LINE)
        return self.draft._replace(allow_stance=False)


def _line_alone(answer: str) -> str:
    """Empty if the answer says more than one line, because the rest may be a condition."""
    if "\n" in answer:
        return ""
    is_in_quotes = answer[:1] + answer[-1:] in ('""', "''", "“”")
    return answer[1:-1] if is_in_quotes else answer
