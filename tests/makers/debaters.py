"""A stand-in model that takes part in a discussion."""

import re

PROPOSAL = "Keep SQLite in WAL mode."
TOPIC = "Postgres or SQLite for the job queue?"

_TASK = re.compile(r"Write (?:your Intro|Round (\d+))")
_READ_BACK = re.compile(r"answer with this line:\n(.*)")
# For example: - Round 2 (backed by ada): Keep SQLite in WAL mode.
_STANDING = re.compile(rf"- Round (\d+) \(backed by [^)]*\): {re.escape(PROPOSAL)}")


def debater(proposes_in=2):
    """It is undecided before that Round. From then on it accepts the proposal if it is shown one, or else makes it."""

    def script(conversation):
        said = "\n".join(conversation.said("user"))
        tasks = list(_TASK.finditer(said))
        # A seat with no memory is sent its read-back alone, with no task.
        if read_back := _READ_BACK.search(said[tasks[-1].start() :] if tasks else said):
            return read_back[1]
        if not tasks or not tasks[-1][1]:
            return "The queue runs on one host."
        number, task = int(tasks[-1][1]), said[tasks[-1].start() :]
        if number < proposes_in:
            return f"I have doubt number {number}.\n\nUndecided"
        if standing := _STANDING.search(task):
            return f"That answers doubt number {number}.\n\nAccepts: Round {standing[1]}"
        return f"One host needs no server.\n\nProposal: {PROPOSAL}"

    return script
