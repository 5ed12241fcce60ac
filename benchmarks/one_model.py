"""The yardstick for a discussion: one model, for one turn, with a seat's tools, advice, limits and checks.

Usage, in the project: one_model.py DISCUSSION_FILE OUTPUT_FOLDER SEAT [--document PLAN] [--first FOLDER]
"""

import argparse
import asyncio
from contextlib import ExitStack
from pathlib import Path

from quality import PLAN_TOPIC, SEAT_TIMEOUT

from agent_discussion.discussion import prompts
from agent_discussion.discussion.quoting import joined, tagged
from agent_discussion.drivers.base import Request
from agent_discussion.format.why import split_why
from agent_discussion.options import Options
from agent_discussion.runner import seats
from agent_discussion.runner.drafting import _Checks
from agent_discussion.runner.run import begin
from agent_discussion.runner.speaker import Speaker
from agent_discussion.runner.start import Asked

_ALONE = (
    "This time you are the only participant, and this is your only turn. The user gets your text as it stands, so "
    "give your own best answer. Outside the text, write at most {words} words."
)
_AGAIN = (
    "Another instance of you has answered already. Its answer counts as the opening, and yours replaces it. Check it, "
    "extend it and mend it. Keep all of it that holds, and give your whole text between <proposal> tags, not edits."
)
_LAST_LINE = "End with this line, with nothing below it:\nProposal: <the result, in one short sentence>"


def task(d, first):
    second_look = ""
    if first:
        text, why = (first / "text.md").read_text(), (first / "why.md").read_text()
        checking = prompts._CHECKING_FINDINGS if d.settings.review else ""
        earlier = joined(tagged("first-text", text), why and tagged("first-why", why))
        second_look = joined(_AGAIN, earlier, prompts._SECOND_LOOK, checking)
    advice = prompts._about_texts(d, d)
    return joined(_ALONE.format(words=d.words), advice, second_look, prompts.asking_why(d), _LAST_LINE)


async def answer(given, held):
    """A discussion is set up as usual, so that the seat is given the same, and is then never held."""
    subject = {"document": given.document} if given.document else {"review": True, "diff": "main", "run": True}
    options = Options.checked(**subject, seat_timeout=SEAT_TIMEOUT, on_event=print_notice)
    wanted = seats.parse([given.seat, "unused=" + given.seat.partition("=")[2]])
    run = await begin(Asked(options, wanted, given.document and PLAN_TOPIC, given.file).checked(), held)
    d, shared = run.store.read(), run.group._shared
    speaker = Speaker(run.claimed[0], shared)
    async with speaker.driver as driver:
        may_run, briefing = driver.setup.gate.may_run, shared.access.briefing.text
        preamble = prompts.preamble(d, speaker.name, reads=driver.reads, may_run=may_run, briefing=briefing)
        request = Request(speaker.name, "round", 1, run.store.path, lambda: joined(preamble, task(d, given.first)))
        checks = _Checks(request, d, True, shared.masks)

        def fault(reply):
            has_text = checks.take_apart(reply).proposed_text is not None
            return checks.fault(reply) or (None if has_text else "It has no text between <proposal> tags.")

        drafted = await speaker.draft(request, "Round 1", fault, checks.own_words)
    print(drafted.text)
    parts = checks.take_apart(drafted.text)
    (given.output / "text.md").write_text(parts.proposed_text or "")
    (given.output / "why.md").write_text(split_why(parts.message)[1] or "")
    return 1 if parts.proposed_text is None else 0


def print_notice(event):
    if event.kind == "notice":
        print(event.text, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("output", type=Path)
    parser.add_argument("seat")
    parser.add_argument("--document")
    parser.add_argument("--first", type=Path)
    with ExitStack() as stack:
        raise SystemExit(asyncio.run(answer(parser.parse_args(), stack)))
