"""A roundtable's statement or synthesis from a small model. Code gives the labels, and the model every sentence."""

import re
from statistics import fmean

from ....errors import InputError
from ...base import Case, Reply, Request, Statement
from . import questions
from .engine import Prompt
from .voice import Voice, excerpt

_WORDS = 60  # for each sentence, so that four stay within a statement's limit
_TORN = 0.7  # neither answer is twice as likely as the other
_FOR, _AGAINST, _CONDITIONAL = "support", "oppose", "support-with-conditions"

_TASKS = {
    "benefit": "Name a different benefit.",
    "drawback": "Name a different drawback.",
    "condition": "Say when it is worth doing.",
    "danger": "Say what could go wrong.",
    "adopt": "Say that we should do it, and why.",
    "reject": "Say that we should not do it, and why.",
    "goal": "Say what everybody wants.",
    "restate": "Sum up in other words.",
    "test": "Say what finding would change the decision.",
}
_MOVES = {_FOR: ("benefit", "benefit"), _AGAINST: ("drawback", "drawback"), _CONDITIONAL: ("benefit", "condition")}

_VAN, _OFFICE = "We should buy a van.", "We should repaint the office."
_IDLE = "A van of our own would stand idle most days and still cost us insurance."
_REACH = "Over the years a van would let us deliver to villages that we cannot reach today."
_LIGHT = "Staff would work in lighter rooms, which are easier on the eyes."
_DAMP = "Repainting assumes that the walls are dry, but the damp would soon stain them again."
_ONE_AT_A_TIME = "Doing one room at a time would be enough, and the walls would then need no care for years."


def _task(motion: str, task: str, **given: str) -> str:
    return questions.task(_TASKS.get(task, task), motion=motion, **given)


_SENTENCES = (
    (_task(_VAN, "Say why it will fail."), _IDLE),
    (_task(_OFFICE, "Say what it means for the staff."), _LIGHT),
    (_task(_OFFICE, "Say what is the cheapest way."), _ONE_AT_A_TIME),
    (_task(_VAN, "Say what it does to our business in the long run."), _REACH),
    (_task(_OFFICE, "benefit", said=_LIGHT), "Clean walls would also make a better impression on clients."),
    (_task(_VAN, "drawback", said=_IDLE), "Somebody would also have to spend time on parking and repairs."),
    (_task(_OFFICE, "condition", said=_ONE_AT_A_TIME), "It is worth doing only if the work is done at weekends."),
    (_task(_VAN, "danger"), "A breakdown in our busiest week could leave orders undelivered."),
    (_task(_VAN, "adopt", point=_REACH), "We should buy a van, because it would widen our delivery area."),
    (_task(_OFFICE, "reject", point=_DAMP), "We should not repaint the office, because the stains would come back."),
    (_task(_VAN, "goal", points=f"{_IDLE} {_REACH}"), "Everybody wants deliveries that pay for themselves."),
    (_task(_VAN, "restate", point=_IDLE), "Insurance must be paid even on the many days when the van stands idle."),
    (
        _task(_OFFICE, "test", decision="We should not repaint the office."),
        "The decision would change if a survey showed that the walls are dry.",
    ),
)
_LEANS = ((_VAN, _IDLE, "Against"), (_OFFICE, _LIGHT, "For"), (_VAN, _REACH, "For"), (_OFFICE, _DAMP, "Against"))


class Panelist:
    """Writes one message of a roundtable, a sentence at a time."""

    def __init__(self, voice: Voice, case: Case) -> None:
        self._voice, self._case = voice, case
        self._motion = case.motion if case.motion.endswith(("?", "!")) else case.motion.rstrip(".") + "."

    async def statement(self) -> Reply:
        """The first reason answers the brief freely. The side that it turns out to be on settles the rest."""
        await self._say("1. ", self._case.brief)
        lean = await self._lean(self._voice.said[0])
        position = _position_of(lean)
        for number, move in enumerate(_MOVES[position], 2):
            await self._say(f"\n{number}. ", move, said=" ".join(self._voice.said))
        # Reminded of a benefit, it gives that benefit's opposite as the danger.
        await self._say("\n\nMain danger: ", "danger", said=self._voice.said[0] if position == _AGAINST else "")
        return self._voice.reply(f"Position: {position}")

    async def synthesis(self) -> Reply:
        statements = self._case.statements
        # Each is scored alone, since a small model favours a place in a list.
        leans = {each: await self._lean(_point(each)) for each in statements}
        adopted = fmean(leans.values()) > 0
        winners = [each for each in statements if (each.position != _AGAINST) == adopted] or statements
        strongest = max(winners, key=lambda each: leans[each] if adopted else -leans[each])
        await self._say("## Verdict\n\n", "adopt" if adopted else "reject", point=_point(strongest))
        await self._say("\n\n## Consensus\n\n", "goal", points=" ".join(map(_point, statements)))
        heading = "\n\n## Dissent worth weighing\n"
        for each in statements:
            if each.position != (_FOR if adopted else _AGAINST):
                await self._say(f"{heading}\n- {each.name}: ", "restate", point=_point(each))
                heading = ""
        if heading:
            await self._say(f"{heading}\n", "danger" if adopted else "benefit")
        await self._say("\n\n## What would change the verdict\n\n", "test", decision=self._voice.said[0])
        return self._voice.reply(f"Outcome: {'adopt' if adopted else 'reject'}")

    async def _say(self, label: str, task: str, **given: str) -> None:
        instruction = "You advise on a motion. Do each task in one short, concrete sentence."
        question = f"{self._case.evidence}\n{_task(self._motion, task, **given)}".lstrip()
        await self._voice.fill(label, Prompt(instruction, _SENTENCES, question), _WORDS, given=self._motion)

    async def _lean(self, point: str) -> float:
        """Above zero if `point` speaks for the motion."""
        form = "Motion: {}\nPoint: {}\nIs the point for or against the motion?".format
        examples = [(form(motion, text), lean) for motion, text, lean in _LEANS]
        prompt = Prompt("Say whether the point is for the motion or against it.", examples, form(self._motion, point))
        return await self._voice.odds(prompt, "For", "Against")


async def answer(voice: Voice, request: Request) -> Reply:
    """A small model cannot gather evidence and ranks by position, so the rest is refused before it is loaded."""
    case = request.case
    if case and request.kind == "verdict":
        return await Panelist(voice, case).synthesis()
    if case and case.quick:
        return await Panelist(voice, case).statement()
    raise InputError(
        "The local model is too small to frame a motion, compose a table or review statements. "
        "Add --exact --quick and leave out any --table, or name another --agent."
    )


def _position_of(lean: float) -> str:
    if abs(lean) < _TORN:
        return _CONDITIONAL
    return _FOR if lean > 0 else _AGAINST


def _point(statement: Statement) -> str:
    """What it leads with, without the numbering."""
    return excerpt(re.sub(r"(?m)^\d\. ", "", statement.text), _WORDS) or statement.text[:400]
