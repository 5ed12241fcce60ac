"""Two instant seats revise a document of 5,000 words ten times, each time by three edits."""

import statistics
import tempfile
import time
from pathlib import Path

from common import prose, row

import agent_discussion

PARAGRAPHS, REVISIONS, EDITS, REPEATS = 100, 10, 3, 7


def paragraph(number, version):
    return f"Step {number}: " + prose((PARAGRAPHS * version) + number, 48).replace("\n\n", " ")


def revise():
    """For each revision: the milliseconds until the next seat is asked, the words written, and the prompt."""
    turns = []

    async def speak(request):
        prompt, asked_at = request.prompt, time.monotonic()
        if request.kind == "intro":
            return prose(0)
        numbers = range(EDITS * request.round, EDITS * request.round + EDITS)
        pairs = "".join(f"<old>{paragraph(n, 0)}</old>\n<new>{paragraph(n, 1)}</new>\n" for n in numbers)
        edits = f'<edit round="{request.round - 1}">\n{pairs}</edit>'
        reply = f"{prose(request.round, 90)}\n\n{edits}\n\nProposal: The plan."
        turns.append((asked_at, time.monotonic(), len(reply.split()), prompt))
        return reply

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "plan.md").write_text("\n\n".join(paragraph(number, 0) for number in range(PARAGRAPHS)) + "\n")
        options = {"document": "plan.md", "cwd": folder, "in_turn": True, "rounds": REVISIONS + 1}
        d = agent_discussion.run(Path(folder, "discussion.md"), {"a": speak, "b": speak}, topic="Better?", **options)
    assert [message.revises for message in d.messages if message.kind == "round"] == list(range(REVISIONS + 1))
    return turns, len(d.document.text.split())


def without_messages(prompt):
    """The messages are bounded on their own, whatever they are about."""
    return len(prompt) - (prompt.index("</messages>") - prompt.index("<messages>"))


def main():
    waits = []
    for _ in range(REPEATS):
        turns, document_words = revise()
        waits += [(turns[n + 1][0] - turns[n][1]) * 1000 for n in range(REVISIONS)]
    written = statistics.median(words for _, _, words, _ in turns)
    prompts = [prompt for *_, prompt in turns]
    row("Words that a revision costs, against a rewrite", written, document_words, "", at_most=0.1)
    row("Our part of a turn, against 20 ms", statistics.median(waits), 20, at_most=1)
    row("Its slowest, against 20 ms", max(waits), 20)
    late, early = prompts[REVISIONS], prompts[3]
    row("A prompt's texts after ten revisions, against three", *map(without_messages, (late, early)), "", at_most=1.01)
    row("The whole prompt, with seven more messages in it", len(late), len(early), "")


if __name__ == "__main__":
    main()
