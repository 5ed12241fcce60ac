"""A scripted reviewer, as a function seat and as a program for the `cmd` driver.

Each line `MUST title`, `SHOULD title` or `DISPUTED title` that a change adds is a fault. It knows only what its prompt
tells it, so whatever a pass fails to carry over shows in its findings.
"""

import os
import re
import sys


def _between(tag, prompt):
    return "".join(re.findall(rf"^<{tag}\b[^>]*>\n(.*?)\n</{tag}>", prompt, re.DOTALL | re.MULTILINE)[:1])


def findings_for(prompt):
    faults, path = {}, None
    for line in _between("diff", prompt).split("\n"):
        if line.startswith("+++ "):
            path = line[4:]
        elif fault := re.fullmatch(r"\+(MUST|SHOULD|DISPUTED) (.*)", line):
            faults[fault[2]] = f"{fault[1].title()}: {fault[2]}\n`{path}:1`\nIt fails."
    for title in re.findall(r"^### \d+\. \w+: (.*)", _between("dismissed", prompt), re.MULTILINE):
        faults.pop(title, None)
    earlier = re.findall(r"^### (\d+)\. \w+: (.*)", _between("findings", prompt), re.MULTILINE)
    listed = [f"### {number}. {faults.pop(title, f'Fixed: {title}')}" for number, title in earlier]
    first_free = int(re.findall(r"Number new findings from (\d+)", prompt)[-1])
    listed += [f"### {number}. {fault}" for number, fault in enumerate(faults.values(), first_free)]
    return "\n\n".join(listed) or "No findings."


def reply(prompt):
    """It accepts only the text that it would write itself, since one on the table may be about older code."""
    if "Write Round " not in prompt:
        return "It changes some files."
    text = findings_for(prompt)
    if same := re.search(rf'<proposed-text round="(\d+)">\n{re.escape(text)}\n</proposed-text>', prompt):
        return f"Accepts: Round {same[1]}"
    return f"I have read it.\n\n<proposal>\n{text}\n</proposal>\n\nProposal: These are the findings."


class Reviewers:
    """Two function seats, which keep their prompts. `instead` may answer a request in their place."""

    def __init__(self, instead=lambda request: None):
        self.prompts, self._instead = [], instead
        self.seats = {"ada": self._speak, "bo": self._speak}

    def _speak(self, request):
        self.prompts.append(request.prompt)
        return self._instead(request) or reply(request.prompt)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        with open(sys.argv[1], "a") as calls:
            calls.write(os.environ["AGENT_DISCUSSION_NAME"] + "\n")
    print(reply(sys.stdin.buffer.read().decode()))
