"""What is asked of a reviewer, whether it is a seat or an open agent. All of it is empty outside a review."""

from ..format import findings
from ..format.model import Discussion
from .quoting import joined, tagged

TOPIC = "What must change before this is merged?"

_FORM = """This is a review, so every Proposal carries a text: the findings, worst first, or else the line \
`{no_findings}` Up to {preface} words on what was and was not checked may stand above. The text has no other headings, \
and at most {limit} words, which do not count towards your message. Each tag is alone on its line:
<proposal>
### {number}. Must: A title that says what goes wrong
`path/from/the/top.py:24`
What goes wrong, for which input, and the smallest fix. Whether you saw it by running or by reading, or it rests on \
memory.
</proposal>
`Must` has to change before the merge. `Should` is worth changing, and does not hold the merge up. `Disputed` is for a \
finding on which you still differ after one exchange: give both views in it, and agree on the rest. Keep those words \
in English. Report only what this change causes or leaves undone, and no matters of taste. Number new findings from \
{number}. Any order and any gaps will do, so never renumber: one that you take from another's text gets the next free \
number. The Proposal line sums the findings up in one sentence. Code decides from the levels if the change passes."""

_OPEN_FINDINGS = """Check each of these open findings against the code as it is now, with its failing input. Your text \
must list every one, with its number and its title unchanged. A fix often mends only the input that was quoted. So \
read each fix for what it takes for granted, and check an input of the same kind that breaks that: a deeper, a second \
or a differently spelled one, or another way in. Give the level `Fixed` only if both inputs work, with one line that \
names the second. If it is half mended, keep its level, and say what remains. If you lower a level, say why."""

_LATER_PASS = (
    "Look hardest at what has changed since the last pass, because a fix can bring a new fault. Add no `Should` in "
    "code that has not changed since then. A `Must` counts wherever it is."
)


def form(d: Discussion) -> str:
    """How to write the text. It takes the place of the advice on plans."""
    if not d.settings.review:
        return ""
    number = d.earlier_findings.last_number + 1
    return _FORM.format(
        no_findings=findings.NO_FINDINGS, preface=findings.PREFACE_WORDS, limit=d.text_words, number=number
    )


def inherited(d: Discussion) -> str:
    """What earlier passes left. It goes with the background, before the Intro."""
    if not d.settings.review:
        return ""
    earlier, notes = d.earlier_findings.findings, d.settings.carried.notes
    dismissed = [finding for finding in earlier if finding.dismissed or finding.number in d.settings.dismissed]
    still_open = [finding for finding in earlier if finding not in dismissed]
    was_reviewed, commit = d.settings.differing is not None, d.settings.carried.commit
    return joined(
        f"This is pass {d.settings.review} of a review." if d.settings.review > 1 else "",
        _told("The user's Notes from earlier passes still bind everyone:", "notes", list(notes)),
        _told(_OPEN_FINDINGS, "findings", [findings.written(finding) for finding in still_open]),
        _told(
            "The user has dismissed these. Leave them out, and do not raise them again in other words:",
            "dismissed",
            [findings.written(finding) for finding in dismissed],
        ),
        _LATER_PASS if was_reviewed else "",
        f"The last pass reviewed commit {commit}, with whatever was then uncommitted." if commit else "",
        _told(
            "These files of the change differ since the last pass:",
            "files",
            list(d.settings.differing or ()),
            between="\n",
        ),
    )


def _told(lead: str, tag: str, items: list[str], between: str = "\n\n") -> str:
    return f"{lead}\n{tagged(tag, between.join(items))}" if items else ""
