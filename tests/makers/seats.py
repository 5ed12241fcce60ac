"""A driver on its own, without the loop around it."""

import asyncio
import os
import threading
from pathlib import Path

from agent_discussion import drivers
from agent_discussion.drivers.base import Request, Setup
from agent_discussion.drivers.process.guard_link import running_guard


def seat(name, world, argument=None, **setup):
    return drivers.load(name)(Setup(name, argument, world.project, **setup))


def say(driver, prompt, followup=None, show=lambda _: None):
    return driver.reply(Request("seat", "round", 1, Path("discussion.md"), lambda: prompt, followup), show)


def ask_once(driver, prompt="What do you think?", show=lambda _: None):
    async def main():
        async with driver:
            return await say(driver, prompt, show=show)

    return asyncio.run(main())


def processes(world):
    """The ids of the other living processes that have this world's home."""
    found = set()
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if f"HOME={world.home}".encode() in (folder / "environ").read_bytes().split(b"\0"):
                found.add(int(folder.name))
        except OSError:
            continue
    # Our guard has the home of whichever test first needed it, and lives as long as we do.
    return found - {os.getpid(), running_guard().pid}


class Stall:
    """A model that thinks until it is released. As a context manager, it is released at the end."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self, _):
        self.reached.set()
        self.released.wait()
        return "Too late."

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.released.set()
