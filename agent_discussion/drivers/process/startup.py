"""Probes a maker's program by starting it as a seat would, so that `doctor` and a run cannot disagree."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from ...errors import SeatError
from ..base import Probe, Setup
from .persistent import PersistentDriver
from .versions import probe_program

_SECONDS_TO_START = 30


class Unusable(SeatError):
    """Raised while a program starts, with what its probe should say."""

    def __init__(self, name: str, probe: Probe) -> None:
        super().__init__(f"{name} cannot be used, because {probe.cause}. Fix: {probe.fix}")
        self.probe = probe


class SelfReporting(PersistentDriver):
    """A program that says, once started and before it is asked anything, which model and login it would use."""

    report: Probe
    """A subclass sets this in `greet`."""

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        program = probe_program(cls)
        if not program.usable:
            return program
        driver = cls(Setup(cls.facts.name, None, project))
        return replace(asyncio.run(driver._start_and_report()), version=program.version)

    async def _start_and_report(self) -> Probe:
        retry = f"Run `{self.facts.program}` by itself, and see that it works."
        try:
            async with self, asyncio.timeout(_SECONDS_TO_START):
                await self._ready()
        except Unusable as refusal:
            return refusal.probe
        except SeatError as error:
            return Probe(found=True, obstacle=str(error).rstrip("."), fix=retry)
        except TimeoutError:
            return Probe(found=True, obstacle=f"it did not start in {_SECONDS_TO_START} s", fix=retry)
        return self.report

    def unusable(self, obstacle: str, fix: str) -> Unusable:
        return Unusable(self.facts.name, Probe(found=True, obstacle=obstacle, fix=fix))

    def show_look(self, subject: str) -> None:
        """Show what a tool call looks at, relative to the project."""
        self.setup.show_read(subject.removeprefix(f"{self.setup.cwd.resolve()}{os.sep}"))


def at_host(billing: str, address: str | None) -> str:
    """Adds the host of a gateway. The rest of its address is left out, as that may hold a password."""
    try:
        host = urlsplit(address or "").hostname
    except ValueError:
        host = None
    return f"{billing}, at {host}" if host else billing
