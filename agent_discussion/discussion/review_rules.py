"""The rules that a review adds to a discussion: which texts may be proposed, and when the change passes."""

from collections.abc import Iterable
from typing import NamedTuple

from ..errors import InputError
from ..format import findings
from ..format.findings import WORST_FIRST, Carried, Finding, NotInForm
from ..format.model import Discussion
from ..format.settings import Settings
from . import rules
from .snapshot import Snapshot

SUBJECT_CHANGED = "The subject has changed"
"""How a Note begins that we add in the user's name. It is not passed on as one of theirs."""
NOT_AS_REVIEWED = "The change is no longer the one that was reviewed."
_MOST_NAMED = 3


class ReviewVerdict(NamedTuple):
    """Whether the change may be merged, and why."""

    passed: bool
    reason: str

    @property
    def word(self) -> str:
        return "PASS" if self.passed else "BLOCKED"

    def __str__(self) -> str:
        return f"{self.word}: {self.reason}"


def verdict(d: Discussion) -> ReviewVerdict:
    """The Proposal line has no say in this."""
    reasons = [_not_confirmed(d), _open_findings(d), outdated(d), _hidden_by_the_change(d)]
    if any(reasons):
        return ReviewVerdict(False, " ".join(filter(None, reasons)))
    small_points = [finding for finding in d.findings if finding.is_open]
    reason = "No Must or Disputed finding is open." if small_points else "No finding is open."
    if d.settings.left_out:  # a log may show only this line
        reason += " That does not cover the changed files that were left out."
    return ReviewVerdict(True, reason)


def is_agreed(d: Discussion) -> bool:
    """Whether everyone confirmed a text that is in form."""
    return _not_confirmed(d) is None


def _not_confirmed(d: Discussion) -> str | None:
    if d.state != "agreed":
        return (
            "The reviewers have not finished." if d.state == "active" else "The reviewers did not come to an agreement."
        )
    backers = [name for held in d.standing if held.proposal.round == d.agreed_round for name in held.backers]
    silent = [name for name in d.participants if name not in backers]
    if silent or len(backers) < 2:
        return f"The findings are not confirmed by {', '.join(silent) or 'a second reviewer'}."
    if d.settings.malformed:
        return f"The file's `{d.settings.malformed[0]}` setting cannot be read."
    found = fault(d.agreed_text, d)
    return found and f"The agreement is not in form. {found}"


def _open_findings(d: Discussion) -> str | None:
    blocking = [f"{finding.number} ({finding.level.title()})" for finding in d.findings if finding.blocks]
    if len(blocking) > 1:
        return f"Findings {', '.join(blocking)} are open."
    return f"Finding {blocking[0]} is open." if blocking else None


def outdated(d: Discussion) -> str | None:
    """Why a finished pass no longer speaks for the change, as far as its file tells."""
    later_messages = d.messages[d.ended_after :] if d.over else ()
    notes = [message.text for message in later_messages if message.kind == "note"]
    if any(text.startswith(SUBJECT_CHANGED) for text in notes):
        return NOT_AS_REVIEWED
    return "A Note was added after the review." if notes else None


def _hidden_by_the_change(d: Discussion) -> str | None:
    hidden = d.settings.hidden
    if not hidden:
        return None
    named = ", ".join(hidden[:_MOST_NAMED]) + (" and more" if len(hidden) > _MOST_NAMED else "")
    return f"The change adds an `exclude` pattern that hides {named} from its own review. Merge that pattern first."


def fault(text: str | None, d: Discussion) -> str | None:
    """Why a Proposal with this text cannot stand in `d`, in words for whoever wrote it."""
    if not d.settings.review:
        return None
    if text is None:
        return f"In a review, a Proposal needs a text: the findings, or the line `{findings.NO_FINDINGS}`"
    try:
        listed = {finding.number: finding for finding in findings.read(text)[1]}
    except NotInForm as why:
        return str(why)
    earlier = d.earlier_findings
    known = {finding.number: finding for finding in earlier.findings}
    # One that was dismissed during this pass may be listed or not, since the text may be older than that.
    left_out = [number for number in known.keys() - listed.keys() if number not in d.settings.dismissed]
    omissions = [_must_list(known[number]) for number in sorted(left_out) if known[number].is_open]
    mistakes = [_misnumbered(finding, known.get(number), earlier.last_number) for number, finding in listed.items()]
    return " ".join(filter(None, [*omissions, *mistakes])) or None


def _must_list(known: Finding) -> str:
    return f"It must list `### {known.heading}` with that number and title, at the level that it has now."


def _misnumbered(listed: Finding, known: Finding | None, last_number: int) -> str | None:
    renumber = f"Number new findings from {last_number + 1}."
    if known and known.dismissed:
        return f"The user dismissed finding {known.number}, so leave it out. {renumber}"
    if known:
        return None if findings.same_title(listed, known) else f"{_must_list(known)} {renumber}"
    if listed.level == "fixed":
        return f"Finding {listed.number} is not an open one of an earlier pass, so it is not Fixed. Leave it out."
    return f"The number {listed.number} was used before. {renumber}" if listed.number <= last_number else None


def dismiss(d: Snapshot, numbers: Iterable[int]) -> str:
    """The append that closes these findings in the user's name. It is no Note, since that would call for a new pass."""
    still_open = [finding.number for finding in d.findings if finding.is_open]
    new = set(numbers) - {finding.number for finding in d.findings if finding.dismissed}
    if unknown := new.difference(still_open):
        listed = ", ".join(map(str, sorted(still_open))) or "none"
        raise InputError(f"Pass {d.settings.review} has no open finding {min(unknown)}. These are open: {listed}.")
    if not new:
        return ""
    return rules.record(d, Settings(dismissed=tuple(sorted({*d.settings.dismissed, *new})))) + rules.marker(d)


def remark(finding: Finding, d: Discussion) -> str:
    """What a reader must be told beside a finding's level."""
    if finding.dismissed:
        return "dismissed by the user"
    was = next((known.level for known in d.earlier_findings.findings if known.number == finding.number), finding.level)
    is_lowered = finding.is_open and WORST_FIRST.index(finding.level) > WORST_FIRST.index(was)
    return f"lowered from {was.title()}" if is_lowered else ""


def preface(d: Discussion) -> str:
    """What the reviewers say that they did and did not check."""
    try:
        return findings.read(d.agreed_text or "")[0]
    except NotInForm:
        return ""


def handed_on(d: Discussion) -> Carried:
    """What the next pass inherits. A pass with no agreement hands on the findings that it was given."""
    given = d.settings.carried
    added = [message.text for message in d.messages if message.kind == "note"]
    notes = dict.fromkeys(text for text in (*given.notes, *added) if not text.startswith(SUBJECT_CHANGED))
    commit = d.settings.commit if is_agreed(d) else given.commit
    found = d.findings
    if outdated(d) == NOT_AS_REVIEWED:  # seats may have seen the fix in other code, as after a switch of branch
        fixed = {finding.number for finding in found if finding.level == "fixed" and not finding.dismissed}
        still_open = {known.number: known for known in d.earlier_findings.findings if known.number in fixed}
        found = tuple(still_open.get(finding.number, finding) for finding in found)
    return d.earlier_findings.after(found).model_copy(update={"notes": tuple(notes), "commit": commit})
