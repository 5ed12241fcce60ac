"""Every voice at a table, which knows only its prompt. As a program, it takes a script's JSON as its argument."""

import json
import re
import sys

USUAL = {
    "motion": "Motion: We move the queue.\nEvidence: 200 jobs a day",
    "statement": "The rota has two people on it. 当番は二人だけです。\n\nPosition: support",
    "review": 'Granted, "the rota has two people".\n\nRanking: A, B, C',
    "verdict": "## Verdict\nMove it.\n{rest}\nOutcome: adopt",
}
REST = "## Consensus\nIt is slow.\n## Dissent worth weighing\nNone.\n## What would change the verdict\nLoad.\n"
TASKS = {
    "verdict": "Write the synthesis.",
    "review": "Write your review",
    "statement": "Write your statement",
    "motion": "Restate the question",
}


def kind_of(prompt):
    return next(
        kind for kind, words in TASKS.items() if words in prompt or f"just written your {kind.title()}:" in prompt
    )


def is_read_back(prompt):
    return "routine step" in prompt


def answer(prompt, script):
    """The script has the `reply` of one `kind` by the Skeptic or the chair, and what that one says if it is `asked`."""
    kind = kind_of(prompt)
    reply = USUAL[kind]
    if kind == script["kind"] and not re.search("Your seat is (?!Skeptic|chair)", prompt):
        reply = script.get("asked", script["reply"]) if is_read_back(prompt) else script["reply"]
    return reply.replace("{rest}", REST).replace("{prompt}", prompt.partition("Your last reply")[0])


if __name__ == "__main__":
    sys.stdout.buffer.write(answer(sys.stdin.buffer.read().decode(), json.loads(sys.argv[1])).encode())
