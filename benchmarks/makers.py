"""Time a 14-message discussion through the real claude, codex and gemini, with a model that answers at once.

    tests/makers/install
    tests/makers/isolated .venv/bin/python benchmarks/makers.py [REPEATS]

The three ways take turns, so that they meet the same load. Each makes the same 16 calls, and the same ones side by
side. The bare script is the floor: it has no start-up of its own, no file and no tools to serve. Exits 1 if a target is
missed.
"""

import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.makers.debaters import PROPOSAL, TOPIC, debater
from tests.makers.seats import processes
from tests.makers.standin import StandIn
from tests.makers.world import World, maker_module

MAKERS = ("claude", "codex", "gemini")
WIRES = {"claude": "wire_anthropic", "codex": "wire_responses", "gemini": "wire_gemini"}
ACCEPTING = ("Write Round 10.", "A routine check: answer with this line:\nAccepts: Round 9")
# In each step, these programs make these calls side by side: Intros, openings, six Rounds alone, two acceptances.
STEPS = [
    {name: [f"{TOPIC} Write your Intro."] for name in MAKERS},
    {name: [f"Write Round {number}."] for number, name in enumerate(MAKERS, 1)},
    *({name: [f"Write Round {number}."]} for number, name in enumerate(MAKERS * 2, 4)),
    {"claude": ACCEPTING, "codex": ACCEPTING},
]
CALLS = Counter(WIRES[name] for step in STEPS for name, tasks in step.items() for _ in tasks)
LEAST_GAIN, MOST_OVERHEAD = 3, 1.25


def run(world, argv):
    return subprocess.run(argv, cwd=world.project, env=world.env, input="", capture_output=True, text=True, check=True)


def ours(world):
    program = Path(sys.executable).with_name("agent-discussion")
    run(world, [program, "--topic", TOPIC, *(f"--agent={name}" for name in MAKERS)])
    file = world.project / "discussion.md"
    assert file.read_text().endswith(f"[AGREED: {PROPOSAL}]\n")
    file.unlink()


def in_steps(say):
    """Call `say(name, task)` for every call of the discussion."""

    def speak(name, tasks):
        for task in tasks:
            say(name, task)

    with ThreadPoolExecutor() as pool:
        for step in STEPS:
            list(pool.map(speak, step.keys(), step.values()))


def anew(world):
    transcript = []

    def say(name, task):
        transcript.append(run(world, maker_module(name).one_shot("\n".join([*transcript, task]))).stdout)

    in_steps(say)


class Bare:
    """The least that keeps a maker's process and talks to it."""

    def __init__(self, name, world, stack):
        self.name, self.cwd, self.is_open = name, str(world.project), False
        streams = ["--input-format=stream-json", "--output-format=stream-json"]
        arguments = {"claude": ["-p", "--verbose", *streams], "codex": ["app-server"], "gemini": ["--acp"]}[name]
        # Our driver spares gemini its second start too.
        env = world.env | {"GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen([name, *arguments], cwd=self.cwd, env=env, start_new_session=True, **pipes)
        stack.enter_context(self.process)
        stack.callback(os.killpg, self.process.pid, signal.SIGKILL)

    def exchange(self, message, is_last):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()
        return next(filter(is_last, map(json.loads, self.process.stdout)))

    def call(self, method, params, is_last=lambda message: message.get("id") == 1):
        return self.exchange({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, is_last).get("result")

    def open(self):
        if self.name == "codex":
            self.call("initialize", {"clientInfo": {"name": "bare", "version": "1"}})
            self.session = self.call("thread/start", {"cwd": self.cwd, "ephemeral": True})["thread"]["id"]
        elif self.name == "gemini":
            self.call("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
            self.session = self.call("session/new", {"cwd": self.cwd, "mcpServers": []})["sessionId"]
        self.is_open = True

    def say(self, text):
        if not self.is_open:
            self.open()
        content = [{"type": "text", "text": text}]
        if self.name == "claude":
            message = {"type": "user", "message": {"role": "user", "content": content}}
            self.exchange(message, lambda message: message["type"] == "result")
        elif self.name == "codex":
            turn = {"threadId": self.session, "input": content}
            self.call("turn/start", turn, lambda message: message.get("method") == "turn/completed")
        else:
            self.call("session/prompt", {"sessionId": self.session, "prompt": content})


def bare(world):
    with ExitStack() as stack:
        programs = {name: Bare(name, world, stack) for name in MAKERS}
        in_steps(lambda name, task: programs[name].say(task))


def timed(way, world):
    world.standin.conversations.clear()
    start = time.perf_counter()
    way(world)
    seconds = time.perf_counter() - start
    calls = Counter(conversation.wire for conversation in world.standin.conversations)
    assert calls == CALLS, f"{way.__name__} made other calls: {calls}"
    while processes(world):  # programs that are still ending would slow the next way down
        time.sleep(0.05)
    return seconds


def main(repeats):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("The makers' programs must not reach the network: run this under tests/makers/isolated.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, StandIn(debater(proposes_in=9)) as standin:
        world = World(Path(folder).resolve(), standin)
        world.set_up(*MAKERS)
        for way in (ours, bare):  # a program's first start in a new home is slower
            timed(way, world)
        runs = [{way: timed(way, world) for way in (ours, bare, anew)} for _ in range(repeats)]
    for way, label in ((ours, "agent-discussion"), (bare, "bare, processes kept"), (anew, "started anew each turn")):
        seconds = [run[way] for run in runs]
        print(f"{label:24}{statistics.median(seconds):6.2f} s  ({min(seconds):.2f} to {max(seconds):.2f})")
    gain = statistics.median(run[anew] / run[ours] for run in runs)
    overhead = statistics.median(run[ours] / run[bare] for run in runs)
    print(f"{gain:.2f} times as fast as starting anew (target: at least {LEAST_GAIN})")
    print(f"{overhead:.2f} times as long as the bare script (target: at most {MOST_OVERHEAD})")
    return gain < LEAST_GAIN or overhead > MOST_OVERHEAD


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 5))
