"""The read-back. Code cannot tell from prose what a model meant, so where one line decides, the seat is asked for it.

`question` says whether a draft needs one, as the file stands. `understand` says what the answer makes of the draft.
"""

import hashlib
from typing import NamedTuple

from ..format.model import Proposal, Stance
from ..format.names import find
from ..format.stance import read_stance, split_last_line
from . import prompts, proposals, quoting, replies, rules, sight
from .replies import UNDECIDED
from .snapshot import Snapshot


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
    is_read_back: bool = False
    """Whether its last line is the seat's own answer to a read-back."""
    confirmed: str | None = None
    """What the seat has confirmed: see `_confirmation`."""
    redrafts: int = 0
    read_backs: int = 0


class NewWords(NamedTuple):
    """The answer said something else, so the message no longer fits its line and is to be written again."""

    answer: str


class Unheard(NamedTuple):
    """The answer was the same reply again, which still has no stance. Asking once more would not help."""


def question(draft: Draft, d: Snapshot, name: str) -> str | None:
    """What the seat must be asked before `draft` is posted, if anything."""
    if not draft.allow_stance or replies.says_undecided(draft.message):
        return None
    stance = _stance(draft, d)
    if stance is None:
        return prompts.ask_for_stance(_seen(draft, d, name))
    proposal = _backed(draft, d, name)
    if draft.confirmed == _confirmation(proposal, d):
        return None
    if stance.kind == "deadlock":
        return prompts.ask_about_deadlock(_seen(draft, d, name))
    if proposal and _must_confirm(proposal, draft, d, name):
        return prompts.ask_about_backing(proposal, stance, _seen(draft, d, name), d, name)
    return None


def understand(answer: str, draft: Draft, d: Snapshot, name: str) -> Draft | NewWords | Unheard | None:
    """None if the answer is of no use."""
    asked = _stance(draft, d)
    if _is_the_same_reply(answer, draft, _seen(draft, d, name)):
        return _confirmed(draft, d, name) if asked else Unheard()
    line = _line_alone(answer)
    if replies.says_undecided(line):
        return withdrawn(draft)
    given = _usable(read_stance(line, literally=True), d)
    if given is None:
        return None
    answered = draft._replace(message=_with_line(draft.message, given, asked), is_read_back=True)
    if given.kind == "deadlock":
        return _confirmed(answered, d, name)
    if given.kind == "proposal":
        return _after_proposal(line, answered, draft, d, name)
    if draft.proposed_text is not None:  # its message changes a text, and its line accepts one
        return _write_again(line, draft)
    return _after_acceptance(answered, draft, d, name)


def _line_alone(answer: str) -> str:
    """Empty if the answer says more than one line, because the rest may be a condition."""
    if "\n" in answer:
        return ""
    is_in_quotes = answer[:1] + answer[-1:] in ('""', "''", "“”")
    return answer[1:-1] if is_in_quotes else answer


def _write_again(line: str, draft: Draft) -> NewWords | None:
    """A message is drafted again only once."""
    return None if draft.redrafts else NewWords(line)


def _after_proposal(line: str, answered: Draft, draft: Draft, d: Snapshot, name: str) -> Draft | NewWords | None:
    if replies.stance_fault(replies.Parts(answered.message, draft.proposed_text), _seen(draft, d, name)):
        return _write_again(line, draft)  # the line needs a text that the message does not have
    if _stance(draft, d) is None:
        return answered  # it gave the missing line
    if _backed(answered, d, name) == _backed(draft, d, name):
        return _confirmed(draft, d, name)
    return _write_again(line, draft) or answered


def withdrawn(draft: Draft) -> Draft:
    """The draft, backing nothing, and saying so to whoever reads the file."""
    before, last = split_last_line(draft.message)
    stance = read_stance(last, literally=True)
    # A proposal's words may be part of the argument, as when a seat quotes what it rejects. So may a condition.
    is_only_a_stance = stance is not None and (stance.kind == "deadlock" or stance.round is not None)
    body = before.rstrip() if is_only_a_stance else draft.message
    return draft._replace(message=f"{body}\n\n{UNDECIDED}".strip())


def _seen(draft: Draft, d: Snapshot, name: str) -> Snapshot:
    return d if draft.seen >= len(d.messages) else sight.seen_by(d, name)


def _stance(draft: Draft, d: Snapshot) -> Stance | None:
    if draft.is_read_back:
        return read_stance(split_last_line(draft.message)[1], literally=True)
    return _usable(replies.clear_stance(draft.message), d)


def _usable(stance: Stance | None, d: Snapshot) -> Stance | None:
    if stance is None or (stance.kind == "accepts" and stance.round is None):
        return None
    options = d.settings.options
    if stance.kind == "proposal" and options and proposals.option_named(stance.text, options) is None:
        return None
    return stance


def _backed(draft: Draft, d: Snapshot, name: str) -> Proposal | None:
    message = rules.as_round(d, name, draft.message, draft.seen, proposed_text=draft.proposed_text, revises=0)
    return proposals.put_forward(message, d.proposals, d.backing, d.settings.options)


def _must_confirm(proposal: Proposal, draft: Draft, d: Snapshot, name: str) -> bool:
    if sight.writes_opening(d, name) and not d.settings.options and _seen(draft, d, name).round == 0:
        return False  # an opening binds nobody, unless it is a vote
    if draft.fresh_starts != len(d.fresh_starts):  # someone was dropped, and it was not told
        return True
    if d.backed_by.get(find(name, d.participants) or name) is proposal:
        return False  # it keeps its position
    # New words of its own say all that it means. A vote, or anything that was put before, leaves no room for an "if".
    return bool(d.settings.options) or proposals.key_of(proposal) in d.proposals


def _confirmation(proposal: Proposal | None, d: Snapshot) -> str:
    """Stands for exactly these words, or for a deadlock, since the positions were last cleared."""
    words = proposals.key_of(proposal) if proposal else "deadlock"
    return hashlib.sha256(repr((words, len(d.fresh_starts))).encode(errors="replace")).hexdigest()


def _confirmed(draft: Draft, d: Snapshot, name: str) -> Draft:
    return draft._replace(confirmed=_confirmation(_backed(draft, d, name), d))


def _after_acceptance(answered: Draft, draft: Draft, d: Snapshot, name: str) -> Draft | None:
    """An acceptance is confirmed only if the question showed the words that it backs."""
    seen, accepted = _seen(draft, d, name), _backed(answered, d, name)
    if accepted is None or seen.backing.get(accepted.round) is not accepted:
        return None
    was_asked_about = _stance(draft, d) is not None and accepted == _backed(draft, d, name)
    was_told_of_drop = was_asked_about or draft.fresh_starts == len(d.fresh_starts)
    if was_asked_about or (was_told_of_drop and accepted in quoting.on_the_table(seen)):
        return _confirmed(answered, d, name)
    return answered


def _is_the_same_reply(answer: str, draft: Draft, seen: Snapshot) -> bool:
    parts = replies.take_apart(answer, seen)
    same_stance = replies.clear_stance(parts.message) == replies.clear_stance(draft.message)
    same_words = replies.are_alike(parts.message, draft.message.replace(" [not found]", ""))
    return same_stance and same_words and parts.proposed_text == draft.proposed_text


def _with_line(message: str, given: Stance, replaced: Stance | None) -> str:
    line = {"accepts": f"Accepts: Round {given.round}", "proposal": f"Proposal: {given.text}"}.get(given.kind)
    body = split_last_line(message)[0].rstrip() if replaced else message
    return f"{body}\n\n{line or f'Deadlock: {given.text}'}".strip()
