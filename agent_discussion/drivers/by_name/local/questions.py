"""What a small model is asked: one narrow thing at a time, after worked examples.

Shown a transcript it copies it, and asked for a paragraph it drifts to the other side. The examples are about other
subjects, so that they lend their form and not their content.
"""

import re
from collections.abc import Sequence

from .engine import Prompt

# One line with no markup, and no colon that could make a stance of it. The length is not bounded here: a model that
# is denied a space runs its words together.
_SENTENCE = r"""sentence ::= [A-Z] ([^\x00-\x1f.!?*\[\]<>|:"`] | "." [a-zA-Z0-9])+ "." """
ONE_SENTENCE = f"root ::= sentence\n{_SENTENCE}"
TWO_OPTIONS = f'root ::= "1. " sentence "\\n2. " sentence\n{_SENTENCE}'

_TASKS = {
    "compare": "Name one strength of each side, and favour neither.",
    "depends": "Say what the choice depends on.",
    "measure": "Say what we should find out before we choose.",
    "affected": "Name the people whom the choice affects.",
    "claim": "Argue for the plan with its strongest reason.",
    "insist": "Stand by the plan, with a new reason.",
    "add": "Name a different benefit of the plan.",
    "step": "Suggest a small first step.",
    "concede": "Tell me what I am right about.",
    "object": "Name the worst drawback of the plan.",
    "accept": "Tell me that my point convinced you of the plan.",
    "obey": "Say that the rule leads you to the plan.",
    "risk": "Name a risk that remains if we follow the plan.",
}


def task(wording: str, **given: str) -> str:
    lines = [f"{label.replace('_', ' ').capitalize()}: {text}" for label, text in given.items() if text]
    return "\n".join([*lines, f"Task: {wording}"])


def _task(move: str, **given: str) -> str:
    return task(_TASKS[move], **given)


_VAN, _OFFICE = "Buy or rent a van?", "Should we repaint the office?"
_BUY, _RENT, _PAINT, _LEAVE = "Buy a van.", "Rent a van.", "Repaint the office.", "Leave the office as it is."
_STAINS = "I think we should repaint the office, because clients see the stained walls first."
_DAYS = "I would rather rent a van, because we pay only for the days we drive."
_SENTENCES = (
    (_task("compare", question=_VAN), "Buying keeps a van always at hand, while renting ties up less money."),
    (_task("compare", question=_OFFICE), "Repainting would freshen the rooms, while waiting would save money."),
    (_task("depends", question=_VAN), "The choice depends on how often we drive and how much we have saved."),
    (_task("measure", question=_OFFICE), "Before we choose, we should find out what a painter would charge."),
    (
        _task("affected", question=_OFFICE),
        "Either way, this affects the staff who sit there and the clients who visit.",
    ),
    (_task("claim", question=_OFFICE, plan=_PAINT), _STAINS),
    (_task("add", plan=_PAINT, said=_STAINS), "Lighter walls would also make the dark rooms easier to work in."),
    (_task("step", plan=_PAINT), "We could start by painting the lobby over one weekend."),
    (_task("concede", my_point=_STAINS), "You are right that stained walls make a poor first impression."),
    (_task("object", plan=_LEAVE), "But if we leave the office as it is, the damp will keep spreading."),
    (_task("claim", question=_VAN, plan=_RENT), _DAYS),
    (_task("concede", my_point=_DAYS), "You are right that renting costs nothing on idle days."),
    (_task("object", plan=_BUY), "But if we buy a van, we pay for insurance even while it stands idle."),
    (_task("insist", plan=_RENT, said=_DAYS), "I still think we should rent a van, because repairs are not our job."),
    (
        _task("accept", my_point=_DAYS, plan=_RENT),
        "Your point about paying only for real use has convinced me that we should rent a van.",
    ),
    (_task("obey", rule="No loans.", plan=_RENT), "Since we cannot borrow money, I think we should rent a van."),
    (_task("risk", plan=_RENT), "The risk of renting is that no van may be free on a busy day."),
)
_OPTIONS = (
    ("Tea or coffee for the meeting?", "1. Serve tea at the meeting.\n2. Serve coffee at the meeting."),
    (_OFFICE, f"1. {_PAINT}\n2. {_LEAVE}"),
    ("How should we back up the photos?", "1. Back up the photos to the cloud.\n2. Back up the photos to a drive."),
    ("Should visitors have to sign in?", "1. Require visitors to sign in.\n2. Let visitors in without signing."),
    ("Hire an accountant, or do the books myself", "1. Hire an accountant.\n2. Do the books yourself."),
)
_FITS = (
    ("We have no savings.", _BUY, "No"),
    ("We have no savings.", _RENT, "Yes"),
    ("The stains must go.", _PAINT, "Yes"),
    ("The train is ruled out.", "Take the train.", "No"),
    ("Nobody can spare a day for painting.", _LEAVE, "Yes"),
    ("Clients complain about the walls.", _LEAVE, "No"),
)
_RULES = (
    ((_BUY, _RENT), "We have no savings.", _RENT),
    ((_PAINT, _LEAVE), "The stains must go.", _PAINT),
    (("Serve tea.", "Serve coffee."), "Neither, get juice.", "Serve juice."),
    (("Take the train.", "Take the car."), "The train is not an option.", "Take the car."),
)


def sentence(move: str, briefing: str, **given: str) -> Prompt:
    instruction = "You discuss decisions with a colleague. Do each task in one short, concrete sentence."
    return Prompt(instruction, _SENTENCES, f"{briefing}\n{_task(move, **given)}".lstrip())


def strays(text: str, prompt: Prompt) -> bool:
    """Whether `text` speaks of an example's subject, which the question does not."""
    subjects = (r"(?i)\bvans?\b", r"(?i)\b(re)?paint")
    return any(re.search(subject, text) and not re.search(subject, prompt.question) for subject in subjects)


def options(topic: str) -> Prompt:
    return Prompt("Turn each question into two opposite options. Keep the words of the question.", _OPTIONS, topic)


def fit(fact: str, plan: str) -> Prompt:
    """Each plan is scored alone: offered a list, a small model picks by position."""
    form = "Fact: {}\nPlan: {}\nDoes the plan fit?".format
    examples = [(form(known, idea), answer) for known, idea, answer in _FITS]
    return Prompt("Say whether the plan fits the fact.", examples, form(fact, plan))


def obeying(plans: Sequence[str], rule: str) -> Prompt:
    form = "Plans: {}\nRule: {}".format
    examples = [(form(" / ".join(ideas), known), answer) for ideas, known, answer in _RULES]
    return Prompt("Give the plan that obeys the rule.", examples, form(" / ".join(plans), rule))
