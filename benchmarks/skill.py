"""Count the tool calls that an agent makes, and the bytes that they return, over a 14-message discussion.

    .venv/bin/python benchmarks/skill.py

An agent that uses our commands and one that follows the original skill share a file. They then change places and say
the same things again, so each is compared with the other in the same place. Exits 1 if a target is missed.

Neither skill's own text is counted. Where the original leaves room, it gets the cheaper reading: its wait prints
nothing, it starts a discussion in one call, and it does not read the file again once it is over.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MESSAGES, WORDS = 14, 150
TURNS = MESSAGES // 2
MOST_BYTES = 1 / 3
TOPIC = "Should the job queue move from SQLite to Postgres?"
PROPOSAL = "Keep SQLite in WAL mode, and move to Postgres once a second host needs the queue."
SENTENCES = """The queue runs on one host today, and both workers open the same database file (queue/store.py:41).
Last month's peak was forty jobs a second, which is far below what a single writer can commit.
You are right that a long report holds the write lock, but that query could use a snapshot instead.
Postgres would let workers claim jobs with SKIP LOCKED, so that none of them waits for another.
It also brings a server to patch, back up and monitor, and nobody on the team is on call for it.
The retry loop hides busy errors (queue/worker.py:118), so our logs understate how often workers collide.
I concede that the migration is small, since all the SQL sits behind one class with six methods.
That cuts both ways, because a move that is cheap now will still be cheap when we need it.
The tests create a database for each case in milliseconds, and a container would slow every run.
We should measure the time spent waiting for the lock over a week before we settle on a threshold.
The roadmap mentions a second region, although it gives no date and nobody has been assigned to it.
A restore from last night's copy would lose a day of jobs, whichever engine we end up choosing.""".splitlines()

WATCH_TURN = r"""until tail -n 25 discussion.md | grep -qE '^\[(AGREED:|DEADLOCKED\])'; do
  [ "$(tail -n 25 discussion.md | grep -o '\[TURN: [^]]*]' | tail -n 1)" = '[TURN: original]' ] && exit 0
  sleep 0.05
done; exit 1"""


def message(index):
    """Three paragraphs. Both sides stay apart until the last message."""
    words = " ".join(random.Random(index).sample(SENTENCES, len(SENTENCES))).split()[:WORDS]
    paragraphs = [" ".join(words[start : start + WORDS // 3]) for start in range(0, WORDS, WORDS // 3)]
    if index == MESSAGES - 1:
        paragraphs.append(f"Accepts: Round {index - 2}")
    elif index >= 2:
        paragraphs.append(
            f"Proposal: {'Move the queue to Postgres before the next release.' if index % 2 else PROPOSAL}"
        )
    return "\n\n".join(paragraphs)


class Tool:
    """An agent's shell tool, which keeps count."""

    def __init__(self, folder):
        self.folder, self.calls, self.bytes = folder, 0, 0

    def __call__(self, command, given=None, code=0):
        script = command if given is None else f"{command} <<'EOF'\n{given}\nEOF"
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(script, shell=True, cwd=self.folder, env=env, capture_output=True, timeout=60)
        output = done.stdout + done.stderr
        assert done.returncode == code, output.decode()
        self.calls += 1
        self.bytes += len(output)
        return output.decode()


def ours(tool, place):
    output = tool(f'agent-discussion join --agent ours --file discussion.md --topic "{TOPIC}"')
    everything = ""
    for index in range(place, MESSAGES, 2):
        everything += output
        say = re.search(r"agent-discussion say .*", output)[0]
        output = tool(say, message(index), code=int(index >= MESSAGES - 2))
    assert all(message(index) in everything for index in range(1 - place, MESSAGES - 1, 2)), "a message was not shown"
    assert PROPOSAL in output, "the outcome was not shown"


def original(tool, place):
    for index in range(place, MESSAGES, 2):
        if index >= 2:
            tool(WATCH_TURN)
        if index >= 1:
            assert message(index - 1) in tool("cat discussion.md")
            tool("tail -n 10 discussion.md")
        header = "" if index else f"# Discussion: {TOPIC}\n<!-- status:active -->\nStarted: 2027-01-01 12:00\n"
        label = "Intro" if index < 2 else f"Round {index - 1}"
        marker = {0: "TURN: NEXT", MESSAGES - 1: f"AGREED: {PROPOSAL}"}.get(index, "TURN: ours")
        tool("cat >> discussion.md", f"{header}\n**original ({label}):** {message(index)}\n\n[{marker}]")
    if place == 0:
        tool(WATCH_TURN, code=1)


def discuss(starter, joiner):
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        file, tools = Path(folder, "discussion.md"), (Tool(folder), Tool(folder))
        started = pool.submit(starter, tools[0], 0)
        while not (started.done() or (file.exists() and "(Intro):**" in file.read_text())):
            time.sleep(0.01)
        joiner(tools[1], 1)
        started.result()
        text = file.read_text()
    assert len(re.findall(r"^\*\*\w+ \((?:Intro|Round \d+)\):", text, re.MULTILINE)) == MESSAGES
    assert text.endswith(f"[AGREED: {PROPOSAL}]\n")
    return tools


def main():
    we_start, they_join = discuss(ours, original)
    they_start, we_join = discuss(original, ours)
    missed = False
    for place, us, them in (("starts", we_start, they_start), ("joins", we_join, they_join)):
        print(f"The agent that {place}, over its {TURNS} turns:")
        for label, tool in (("agent-discussion", us), ("the original skill", them)):
            print(f"  {label:20}{tool.calls:3} calls {tool.bytes:7,} bytes")
        per_turn, share = (us.calls - 1) / TURNS, us.bytes / them.bytes
        print(f"  {per_turn:.2f} calls a turn after one to join (target: 1); {us.calls / them.calls:.2f} of the calls")
        print(f"  {share:.2f} of the bytes (target: at most {MOST_BYTES:.2f})")
        missed |= per_turn != 1 or share > MOST_BYTES
    return missed


if __name__ == "__main__":
    sys.exit(main())
