"""A turn that runs `date`, beside the `debate` and `autogen-agentchat` packages doing the same.

The program prints the time, so a turn is the difference between two messages. Needs the `peers` dependency group.
"""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import TextMessage
from autogen_agentchat.teams import RoundRobinGroupChat
from common import ENVIRONMENT, PROGRAM, row

DATE = ["date", "+T%s.%N%nUndecided"]  # with no stance, a seat would be asked again for one
REPEATS = 15


def turn(text):
    stamps = sorted({float(stamp) for stamp in re.findall(r"T(\d{10}\.\d+)", text)})
    return [(later - earlier) * 1000 for earlier, later in pairwise(stamps[2:])]  # the first two wait for start-up


def ours(folder, messages):
    def start(name):
        seat = f"{name}=cmd:{' '.join(DATE)}"
        arguments = ["--agent", seat, "--topic", "T", "--in-turn", "--rounds", str(messages - 2)]
        return subprocess.Popen([PROGRAM, *arguments], cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL)

    assert [side.wait() for side in [start("a"), start("b")]] == [1, 1]
    return turn((folder / "discussion.md").read_text())


class Dated(BaseChatAgent):
    produced_message_types = (TextMessage,)

    async def on_messages(self, messages, cancellation_token):
        child = await asyncio.create_subprocess_exec(*DATE, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        output, _ = await child.communicate(b"")
        return Response(chat_message=TextMessage(source=self.name, content=output.decode()))

    async def on_reset(self, cancellation_token):
        pass


def autogen(folder, messages):
    async def discuss():
        # A team's state is only sound between runs, so each run is one turn.
        team = RoundRobinGroupChat([Dated("a", "a"), Dated("b", "b")], max_turns=1)
        for number in range(messages):
            await team.run(task=None if number else "T")
            with (folder / "state.json").open("w") as state:
                json.dump(await team.save_state(), state, default=str)
                state.flush()
                os.fsync(state.fileno())

    asyncio.run(discuss())
    return turn((folder / "state.json").read_text())


def debate(folder, messages):
    program, root = str(Path(sys.executable).with_name("debate")), str(folder / "channel")

    def call(*arguments):
        return subprocess.run([program, *arguments, "--root", root], cwd=folder, env=ENVIRONMENT, capture_output=True)

    call("init", "--parties", "aa,bb", "--thread-cap", "100").check_returncode()
    post = f'{program} post --root {root} --thread work --type question --body "$({" ".join(DATE)})" --from'
    commands = {name: ["sh", "-c", f"{post} {name}"] for name in ("aa", "bb")}
    settings = {"state_path": str(folder / "state.json"), "commands": commands, "debounce_seconds": {"aa": 0, "bb": 0}}
    (folder / "watcher.json").write_text(json.dumps(settings))
    call("post", "--from", "aa", "--type", "review-request", "--thread", "work", "--body", "T").check_returncode()
    call("watch", "--config", "watcher.json", "--interval", "1", "--max-ticks", str(messages))
    return turn(call("read").stdout.decode())


def median(way, messages):
    with tempfile.TemporaryDirectory() as folder:
        return statistics.median(way(Path(folder), messages))


def main():
    cases = [(way, messages) for messages in (14, 140) for way in (ours, autogen)]
    runs = [{case: median(*case) for case in cases} for _ in range(REPEATS)]
    found = {case: statistics.median(run[case] for run in runs) for case in cases}
    row("A turn that runs a program, against debate", found[ours, 14], median(debate, 14), faster=100)
    for messages in (14, 140):
        row(
            f"The same over {messages} messages, against autogen",
            found[ours, messages],
            found[autogen, messages],
            faster=1,
        )


if __name__ == "__main__":
    main()
