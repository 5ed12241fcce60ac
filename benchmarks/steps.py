"""How long a user waits for a whole discussion, with stand-in models that take one second for a message.

A read-back takes a fifth of that. "In a row" is the longest chain of calls that had to wait for each other,
and the model's time is that chain's length. Whatever the run takes beyond it is ours.
"""

import asyncio
import multiprocessing
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from common import prose, row

import agent_discussion

MESSAGE_SECONDS, READ_BACK_SECONDS = 1.0, 0.2


class Timing(NamedTuple):
    seconds: float
    model_seconds: float
    in_a_row: int
    calls: int


def never_agrees(request):
    return f"Proposal: Do as {request.name} says in Round {request.round}."


def votes(request):
    return "Proposal: merge"


def hold(file, names, stance, options, ready, results):
    calls = []

    async def speak(request):
        start = time.monotonic()
        await asyncio.sleep(READ_BACK_SECONDS if request.fault else MESSAGE_SECONDS)
        calls.append((start, time.monotonic()))
        if request.kind == "intro":
            return prose(request.round)
        return stance(request) if request.fault else f"{prose(request.round)}\n\n{stance(request)}"

    run = agent_discussion.run  # loads the library
    ready.wait()
    start = time.monotonic()
    run(file, dict.fromkeys(names, speak), topic="Which?", cwd=file.parent, **options)
    results.put((start, time.monotonic(), calls))


def longest_chain(calls):
    """The seconds and the number of the calls that had to wait for each other."""
    chains = {}
    for start, end in sorted(calls):
        seconds, count = max((chain for (_, ended), chain in chains.items() if ended <= start), default=(0.0, 0))
        chains[start, end] = seconds + end - start, count + 1
    return max(chains.values())


def timed(everyone, stance, *, apart=False, **options):
    groups = list(everyone) if apart else [everyone]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "discussion.md")
        ready, results = multiprocessing.Barrier(len(groups)), multiprocessing.SimpleQueue()
        jobs = [(file, names, stance, options, ready, results) for names in groups]
        processes = [multiprocessing.Process(target=hold, args=job) for job in jobs]
        for process in processes:
            process.start()
        starts, ends, calls = zip(*(results.get() for _ in groups), strict=True)
        for process in processes:
            process.join()
    all_calls = [call for own in calls for call in own]
    return Timing(max(ends) - min(starts), *longest_chain(all_calls), len(all_calls))


def report(what, everyone, stance, faster=None, **options):
    together, apart = (timed(everyone, stance, apart=apart, **options) for apart in (False, True))
    print(f"{what}: {together.in_a_row} calls in a row, of {together.calls}")
    if faster:
        in_turn = timed(everyone, stance, in_turn=True, **options)
        print(f"  with --in-turn: {in_turn.in_a_row} calls in a row, of {in_turn.calls}")
        row("  Against --in-turn", together.seconds, in_turn.seconds, "s", faster=faster)
    else:
        floor = 2 * MESSAGE_SECONDS + READ_BACK_SECONDS
        row("  Against two messages and a read-back", together.seconds, floor, "s", at_most=1.05)
    row("  In one process, against the model's time", together.seconds, together.model_seconds, "s", at_most=1.05)
    row("  In a process for each seat, against the model's time", apart.seconds, apart.model_seconds, "s", at_most=1.05)


if __name__ == "__main__":
    report("Four seats that never agree, 16 Rounds", "abcd", never_agrees, faster=2, rounds=16)
    report("Three seats that never agree, 12 Rounds", "abc", never_agrees, faster=1.5)
    report("Three seats that vote alike", "abc", votes, options=["merge", "block"])
