"""A scripted speaker for the `cmd` driver that is as wordy as a model: `decision`, `plan`, `review` or `deadlock`."""

import os
import re
import sys

scene, name = sys.argv[1], os.environ["AGENT_DISCUSSION_NAME"]
number, prompt = int(os.environ["AGENT_DISCUSSION_ROUND"]), sys.stdin.buffer.read().decode()
SENTENCE = "Streams have no delayed delivery, and half of the jobs that workers take are deferred for several minutes. "
WHY = f"<why>\nThe deciding reason comes first. {SENTENCE * 10}\n- {SENTENCE}\n</why>"
LINE = "Keep the sorted set for deferred jobs, and add a lease with an expiry so that a dead worker frees its job."
LEVELS = ["Must", "Must", "Disputed", "Should", "Should", "Should", "Should", "Should"]
FINDINGS = "\n\n".join(
    f"### {place}. {level}: A job that is retried after a timeout is paid twice\n`billing/jobs.py:{place}`\n{SENTENCE}"
    for place, level in enumerate(LEVELS, 1)
)


def plan(last_step):
    return "\n".join([*(f"{step}. {SENTENCE.strip()}" for step in range(1, 30)), f"30. {last_step}"])


def proposing(text, line=LINE):
    carried = f"<proposal>\n{text}\n</proposal>" if text else ""
    return "\n\n".join(["I have read the code.", "" if scene == "review" else WHY, carried, f"Proposal: {line}"])


if os.environ["AGENT_DISCUSSION_KIND"] != "round":
    print(SENTENCE * 3)
elif scene == "deadlock":
    print(proposing(plan(f"Ask {name}."), f"As {name} has it: {LINE}"))
elif re.search(r"^- Round \d+ \(backed by", prompt, re.MULTILINE) and number > 1:
    print("It holds.\n\nReservation: A slow job may still run twice.\n\nAccepts: Round 1")
else:
    print(proposing({"plan": plan("Ship it."), "review": FINDINGS}.get(scene)))
