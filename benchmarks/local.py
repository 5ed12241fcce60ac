"""The demo discussion on the embedded model, once loaded: the time that is ours, and the prefixes computed twice.

    .venv/bin/python benchmarks/local.py [-v]

It takes about two minutes, and downloads the model if need be. `-v` lists each prompt that was computed again.
"""

import asyncio
import sys
import tempfile
import time
from itertools import takewhile
from pathlib import Path

from common import row

from agent_discussion import arun
from agent_discussion.drivers.base import Setup
from agent_discussion.drivers.by_name.local import DEFAULT_MODEL
from agent_discussion.drivers.by_name.local.engine import Engine, Prompt

TOPIC = "Should we rewrite our Python backend in Rust?"


def record(engine):
    """A list that gains the seat, and llama.cpp's own closing report, for each completion."""
    calls, seats, complete, events = [], {}, engine.complete, engine._events

    async def completing(seat, *arguments, **sampling):
        seats[asyncio.current_task()] = seat
        return await complete(seat, *arguments, **sampling)

    async def reporting(response):
        async for event in events(response):
            if event["stop"]:
                calls.append((seats[asyncio.current_task()], event))
            yield event

    engine.complete, engine._events = completing, reporting
    return calls


def shared(one, other):
    return sum(takewhile(bool, map(int.__eq__, one, other)))


async def recomputed(engine, calls):
    """The tokens computed although an earlier prompt began with them: one of the same seat, and one of any."""
    earlier, own, anyone = [], 0, 0
    for seat, report in calls:
        asked = {"content": report["prompt"], "parse_special": True}
        tokens = (await engine._client.post("/tokenize", json=asked)).json()["tokens"]
        assert len(tokens) == report["tokens_evaluated"]
        cached = len(tokens) - report["timings"]["prompt_n"]
        # A prompt's last token is always computed, since that gives the odds of the next.
        again = [(who, shared(tokens[:-1], old) - cached) for who, old in earlier]
        own += max([0, *(count for who, count in again if who is seat)])
        anyone += (most := max([0, *(count for _, count in again)]))
        if most and "-v" in sys.argv:
            print(f"{most:4} of {len(tokens) - cached:4}: …{report['prompt'][-200:]!r}")
        earlier.append((seat, tokens))
    return own, anyone


async def main(folder):
    # A seat of the benchmark's own loads the model, and keeps it loaded for the run.
    keeper = Setup("local", None, folder)
    engine = Engine.join(DEFAULT_MODEL, keeper)
    try:
        await engine.complete(keeper, Prompt("", (), "Hello."), n_predict=1)
        calls, start = record(engine), time.perf_counter()
        d = await arun(folder / "discussion.md", ["ada=local", "bo=local"], topic=TOPIC)
        wall = time.perf_counter() - start
        own, anyone = await recomputed(engine, calls)
    finally:
        await engine.leave(keeper)
    timings = [report["timings"] for _, report in calls]
    reading, writing, read, written = (
        sum(each[key] for each in timings) for key in ("prompt_ms", "predicted_ms", "prompt_n", "predicted_n")
    )
    inside = (reading + writing) / 1000
    print(
        f"{len(d.messages)} messages ({d.state}) from {len(calls)} completions: {read} tokens read at "
        f"{1000 * read / reading:.0f} a second, and {written} written at {1000 * written / writing:.0f}"
    )
    row("The demo, against the time inside the model", wall, inside, "s", at_most=1.05)
    row("Prompt tokens computed, against no prefix twice for one seat", read, read - own, "", at_most=1)
    row("Prompt tokens computed, against no prefix twice in the run", read, read - anyone, "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
