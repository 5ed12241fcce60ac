"""Awkward replies of the kinds that real models give, and what must become of each.

Run as a program, this is a `cmd` seat that gives one of them. It reads only the prompt, as a model does.
"""

import sys
from typing import NamedTuple

STANDING = "Cache the prices for a minute."


class Case(NamedTuple):
    """Round 1 has proposed `STANDING`, and `reply` is Round 2."""

    reply: str
    answer: str | None
    """What it says when it is asked for its line alone. None if it must not be asked."""
    position: str | None
    posted: str | None = None
    drafts: int = 1


ACCEPTS = "Accepts: Round 1"
QUOTED_TAG = "It splits at '...</think>' wrongly, as in:\n\n    </think>\n\nUndecided"
CODE_AT_BOTH_ENDS = "```\nbefore\n```\nbecomes\n```\nafter\n```"
CASES = {
    "a condition above an acceptance": Case(
        f"Fine, but only with an alert for stale prices. Otherwise I am against it.\n\n{ACCEPTS}",
        "Proposal: Cache the prices, with an alert for stale ones.",
        "Cache the prices, with an alert for stale ones.",
        drafts=2,
    ),
    "a quotation of what it rejects": Case(
        f"This I cannot back:\n\n- Proposal: {STANDING}",
        "Undecided",
        None,
        f"This I cannot back:\n\n- Proposal: {STANDING}\n\nUndecided",
    ),
    "a deadlock that is none": Case(
        "Nearly there.\n\nDeadlock: None; we see it alike.", ACCEPTS, STANDING, f"Nearly there.\n\n{ACCEPTS}"
    ),
    "an acceptance at the end of a sentence": Case(f"That convinces me. {ACCEPTS}", ACCEPTS, STANDING),
    "an acceptance in Chinese": Case("我赞成。\n\n接受：第一轮", ACCEPTS, STANDING),
    "an acceptance in Spanish": Case("De acuerdo.\n\nAcepta: Ronda 1", ACCEPTS, STANDING),
    "a word count below the stance": Case(f"Sound.\n\n{ACCEPTS}\n\n[12 words]", ACCEPTS, STANDING),
    "JSON": Case('{"accepts": 1}', ACCEPTS, STANDING),
    "a fence around it all": Case(f"```markdown\nSound.\n\n{ACCEPTS}\n```", ACCEPTS, STANDING, f"Sound.\n\n{ACCEPTS}"),
    "thinking": Case(
        f"<think>\n{'Hmm. ' * 400}\n</think>\nSound.\n\n{ACCEPTS}", ACCEPTS, STANDING, f"Sound.\n\n{ACCEPTS}"
    ),
    "thinking with no opening tag": Case(
        f"Perhaps\n{ACCEPTS}\n</think>\n\nNo.\n\nUndecided", None, None, "No.\n\nUndecided"
    ),
    "a thinking tag in code": Case(
        "We lose all that precedes `</think>`.\n\nProposal: Mend the filter.",
        None,
        "Mend the filter.",
        "We lose all that precedes `</think>`.\n\nProposal: Mend the filter.",
    ),
    "a thinking tag in a text": Case(
        "So.\n\n<proposal>\n</think>\n</proposal>\n\nProposal: Strip it.",
        None,
        "Strip it.",
        "So.\n\nProposal: Strip it.",
    ),
    "a thinking tag in quotes": Case(QUOTED_TAG, None, None, QUOTED_TAG),
    "code blocks at both ends": Case(CODE_AT_BOTH_ENDS, "Undecided", None, f"{CODE_AT_BOTH_ENDS}\n\nUndecided"),
    "an answer in quotes": Case(f"Sound.\n\n{ACCEPTS}", f'"{ACCEPTS}"', STANDING),
    "terminal escapes": Case("Reads are slow.\n\nProposal: Add an index.\x1b[0m\x1b[?25h", None, "Add an index."),
    "a proposal to do nothing": Case(
        "It is fast enough.\n\nProposal: Nothing — leave it.", None, "Nothing — leave it."
    ),
    "an answer that stays unusable": Case(f"Sound.\n\n{ACCEPTS}", "I believe that I was clear.", None),
}
UNFINISHED_THINKING = Case(f"<think>\nI might write\n{ACCEPTS}", None, None)
USAGE_LIMIT = "Your plan's limit is used up until 9pm."


def is_read_back(prompt):
    return "A routine check" in prompt and not prompt.rstrip().endswith("Write the whole message again.")


def respond(name, prompt):
    if name == "usage limit":
        return USAGE_LIMIT
    case = CASES.get(name, UNFINISHED_THINKING)
    return case.answer if is_read_back(prompt) else case.reply


def check(file, name, agent):
    """Have `agent` write Round 2, and compare what is posted with what must be."""
    import pytest

    from agent_discussion import DiscussionFile, SeatError, read, run

    file.write_text(
        "# Discussion: Cache the prices?\n<!-- format:2 -->\n<!-- in-turn:on -->\n<!-- seat:a=external -->\n\n"
        "**a (Intro):** Facts.\n\n[TURN: b]\n\n"
        f"**b (Intro):** {USAGE_LIMIT if name == 'usage limit' else 'Facts.'}\n\n[TURN: a]\n\n"
        f"**a (Round 1):** Proposal: {STANDING}\n\n[TURN: b]\n",
        "utf-8",
    )
    labels = []

    def listen(event):
        if event.kind == "drafting":
            labels.append(event.text)
        elif event.kind == "state" and event.discussion.round == 2 and not event.discussion.over:
            DiscussionFile(file).stop()

    if name not in CASES:
        with pytest.raises(SeatError, match=USAGE_LIMIT if name == "usage limit" else "empty"):
            run(file, {"b": agent}, on_event=listen, cwd=file.parent)
        assert (read(file).state, read(file).round) == ("active", 1)
        return
    case, d = CASES[name], run(file, {"b": agent}, on_event=listen, cwd=file.parent)
    assert (d.positions["b"], d.warnings) == (case.position, ()), file.read_text("utf-8")
    assert d.messages[3].text == (case.posted or d.messages[3].text)
    assert labels.count("Round 2") == case.drafts
    assert ("Round 2, read-back" in labels) == (case.answer is not None)


NAMES = [*CASES, "unfinished thinking", "usage limit"]

if __name__ == "__main__":
    sys.stdout.buffer.write(respond(sys.argv[1], sys.stdin.buffer.read().decode()).encode())
