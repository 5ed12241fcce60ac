"""A maker's program that is started once, keeps the conversation, and speaks one JSON object a line."""

import asyncio
import contextlib
import json
import os
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self
from urllib.parse import urlsplit

from ...errors import SeatError
from ...project.masks import Masks
from ...project.secret_variables import secret_values_among
from ..base import Driver, Probe, Reply, Request, Setup, Show
from ..event_loop import shared_in_run
from ..mcp import Json
from .child import Child, output_of
from .guard_link import AFTER_A_PAUSE, BY_CLOSING_INPUT, SECONDS_TO_RENEW, private_folder

_VERSION = re.compile(r"\d+(\.\d+)+")  # 2.1.358
_INTERRUPT_SECONDS = 5
_SECONDS_FOR_PROBE = 60


@dataclass(frozen=True)
class Launch:
    """How to start a program."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    """Laid over our own variables."""
    files: Mapping[Path, str] = field(default_factory=dict)
    """Written before it starts."""
    cwd: Path | None = None
    """Where the process starts, if not in the empty folder."""
    login_file: Path | None = None
    """Where it saves a login whose refresh token works only once, if it may have one."""


class Unusable(SeatError):
    """Why a program cannot be used, with what its probe should say."""

    def __init__(self, name: str, probe: Probe) -> None:
        super().__init__(f"{name} cannot be used, because {probe.cause}. Fix: {probe.fix}")
        self.probe = probe


class SavedLogin:
    """The file of a login that several processes share. It is watched, and never read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.look()

    def look(self) -> None:
        self._seen = self._last_saved()

    def was_renewed(self) -> bool:
        """Since the last look."""
        return self._last_saved() != self._seen

    async def wait_for_renewal(self, deadline: float) -> None:
        """One that is kept in a keychain shows no change, so the wait is then the whole time."""
        while not self.was_renewed() and time.monotonic() < deadline:
            await asyncio.sleep(0.1)

    def _last_saved(self) -> int | None:
        try:
            return self.path.stat().st_mtime_ns
        except OSError:
            return None


class ProgramDriver(Driver):
    """The life of the process. A subclass speaks the protocol, in the methods that are left open here.

    A probe starts the program as a seat would, so that `doctor` and a run cannot disagree.
    """

    takes_effort = True
    login_fix: ClassVar[str] = "Log in with the agent's own command."
    starts_alone = False
    """Whether seats of this program must be started one after another, each once the last has been greeted."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.reads = setup.tools
        self.report = Probe(found=True)
        """The model and the login that the program has confirmed."""
        self._version: str | None = None
        self._login: SavedLogin | None = None
        self._own_keys: frozenset[str] = frozenset()
        """Those that it gets from its own settings, which the run's masks do not know."""
        self._child: Child | None = None
        self._greeting: asyncio.Task[None] | None = None
        self._used = False
        """Whether the conversation has been sent anything."""
        self._informed = False
        """Whether it holds our last reply and all that led to it."""
        self.in_turn = False
        """A subclass sets this while a turn runs."""

    # What a subclass says of its program.

    async def how_to_launch(self) -> Launch:
        raise NotImplementedError

    async def greet(self) -> None:
        """Make a new process ready for its first turn, or refuse to use it."""
        raise NotImplementedError

    async def turn(self, text: str, show: Show) -> Reply:
        raise NotImplementedError

    def interrupt(self) -> None:
        """Ask for the running turn to end. It cannot wait, as the task is being cancelled."""
        raise NotImplementedError

    async def skip_turn(self) -> None:
        """Read to the end of an interrupted turn."""
        raise NotImplementedError

    async def forget(self) -> None:
        """Begin a new conversation."""
        await self.stop()
        await self._ready()

    def on_plain_line(self, line: str) -> None:
        """Given each line that is no message, such as a wrapper's banner. It may raise `SeatError`."""

    # What a subclass may call.

    def unusable(self, obstacle: str, fix: str | None) -> Unusable:
        return Unusable(self.facts.name, Probe(found=True, obstacle=obstacle, fix=fix))

    def not_logged_in(self, obstacle: str | None = None) -> Unusable:
        return Unusable(self.facts.name, Probe(found=True, logged_in=False, obstacle=obstacle, fix=self.login_fix))

    def login_refused(self, words: object) -> Unusable:
        return self.not_logged_in(f"its login does not work ({str(words).rstrip('.')})")

    async def check_version(self, said: str | None = None) -> None:
        """Unless it has `said` its version, it is asked. One that does not say is given the benefit of the doubt."""
        facts = self.facts
        if not (facts.program and facts.least_version):
            return
        found = _VERSION.search(said or self._version or await output_of([facts.program, "--version"]) or "")
        self._version = found[0] if found else None
        if self._version and _numbers(self._version) < _numbers(facts.least_version):
            obstacle = f"version {self._version} is too old, and {facts.least_version} or later is needed"
            raise self.unusable(obstacle, facts.update or facts.install)

    def confirm_login(self, *, renews: bool) -> None:
        """Call with what the program says. One that says no may yet have a saved login that it failed to renew."""
        if self._child and self._login and not renews and not self._login.path.exists():
            self._login = None
            self._child.group.drop_pause()

    def login_was_renewed(self) -> bool:
        """By any process, since this one started or last replied."""
        return self._login is not None and self._login.was_renewed()

    def check_effort(self, offered: Collection[str]) -> None:
        if self.setup.effort and self.setup.effort not in offered:
            obstacle = f"it has no effort called {self.setup.effort!r} for {self.report.model or 'its model'}"
            raise self.unusable(obstacle, f"Give --effort one of: {', '.join(offered)}.")

    # Probing.

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        if not cls.is_installed():
            return Probe(found=False, fix=cls.facts.install)
        driver = cls(Setup(cls.facts.name, None, project))
        return replace(asyncio.run(driver._probe()), version=driver._version)

    async def _probe(self) -> Probe:
        try:
            async with asyncio.timeout(_SECONDS_FOR_PROBE):
                with self._masking_errors():
                    await self.check_version()
                    return await self.find_login()
        except Unusable as refusal:
            return refusal.probe
        except SeatError as error:
            obstacle = str(error).rstrip(".")
        except TimeoutError:
            obstacle = f"it did not start in {_SECONDS_FOR_PROBE} s"
        return Probe(found=True, obstacle=obstacle, fix=f"Run `{self.facts.program}` by itself, and see that it works.")

    async def find_login(self) -> Probe:
        async with self:
            await self._ready()
        return self.report

    # The process.

    async def __aenter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            self.private = cleanup.enter_context(private_folder())
            """A folder for the program's settings."""
            self.empty = self.private / "empty"
            """Its working directory."""
            self.empty.mkdir()
            await self._start()
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        with self._cleanup, contextlib.closing(self.setup.workspace):
            await self.stop()

    async def stop(self) -> None:
        child, greeting = self._child, self._greeting
        self._child = self._greeting = None
        self._used = self._informed = self.in_turn = False
        if child and greeting:
            greeting.cancel()
            await child.end()
            await asyncio.gather(greeting, return_exceptions=True)

    async def reply(self, request: Request, show: Show) -> Reply:
        """A refused login may have just been spent by another seat, or by a run that is ending, which will save it."""
        deadline: float | None = None
        while True:
            try:
                with self._masking_errors():
                    return await self._reply_once(request, show)
            except Unusable as refusal:
                deadline = deadline or time.monotonic() + SECONDS_TO_RENEW
                if refusal.probe.logged_in is not False or not self._login or time.monotonic() >= deadline:
                    raise
            await self.stop()
            self.setup.progress("Its login was refused. Waiting, in case another process is renewing it")
            await self._login.wait_for_renewal(deadline)
            self.setup.progress("")

    async def _reply_once(self, request: Request, show: Show) -> Reply:
        try:
            await self._ready()
            text = request.followup if self._informed else None
            if text is None and self._used:
                self._informed = False
                await self.forget()
            self._used = True
            with self.setup.workspace.turn():
                reply = await self.turn(_as_plain_text(request.prompt if text is None else text), show)
        finally:
            if self.in_turn:
                self.interrupt()
        self._informed = text is not None or not request.is_read_back
        if self._login:
            self._login.look()
        return reply

    def _masks(self) -> Masks:
        return self.setup.gate.masks().including(*self._own_keys)

    @contextlib.contextmanager
    def _masking_errors(self) -> Iterator[None]:
        """A program, or the server behind it, may repeat a key in any error."""
        try:
            yield
        except SeatError as error:
            masks = self._masks()
            error.args = (masks.apply(str(error)),)
            if isinstance(error, Unusable) and error.probe.obstacle:
                error.probe = replace(error.probe, obstacle=masks.apply(error.probe.obstacle))
            raise

    async def _start(self) -> None:
        lock = shared_in_run(self.facts.name, asyncio.Lock) if self.starts_alone else asyncio.Lock()
        await lock.acquire()
        try:
            self._child = await self._launch(await self.how_to_launch())
        except BaseException:
            lock.release()
            raise
        self._greeting = asyncio.create_task(self.greet())
        self._greeting.add_done_callback(lambda _: lock.release())

    async def _launch(self, launch: Launch) -> Child:
        for path, text in launch.files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        cwd = launch.cwd or self.empty
        env = {**os.environ, **launch.env, "PWD": str(cwd), "NO_BROWSER": "true"}
        self._own_keys = secret_values_among(launch.env)
        self._login = SavedLogin(launch.login_file) if launch.login_file else None
        return await Child.start(launch.argv, cwd, env, AFTER_A_PAUSE if self._login else BY_CLOSING_INPUT)

    async def _ready(self) -> None:
        if self.in_turn:
            with contextlib.suppress(TimeoutError, SeatError):
                await asyncio.wait_for(self.skip_turn(), _INTERRUPT_SECONDS)
        died = self._child and (self._child.process.returncode is not None or self._child.stdout.at_eof())
        if self.in_turn or died:
            await self.stop()
        if not self._child:
            await self._start()
        assert self._greeting
        try:
            await asyncio.shield(self._greeting)
        except SeatError:
            await self.stop()
            raise

    def send(self, message: Json) -> None:
        """If the process has gone, the next `receive` says so."""
        if self._child and not self._child.stdin.is_closing():
            self._child.stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json:
        child, name = self._child, self.setup.driver
        if not child:
            raise SeatError(f"{name} was stopped.", passing=True)
        while True:
            try:
                line = await child.stdout.readline()
            except ValueError:
                raise SeatError(f"{name} sent a message that is too long to read.") from None
            if not line:
                # A program that ends before it is asked anything will do so again.
                words = await child.last_words(self._masks()) or "It gave no reason."
                raise SeatError(f"{name} ended without a reply. {words}", passing=self._used)
            try:
                message = json.loads(line)
            except ValueError:
                message = None
            if isinstance(message, dict):
                return message
            self.on_plain_line(line.decode(errors="replace"))


def _as_plain_text(text: str) -> str:
    """A program would take a text that starts with one of these signs for a command of its own."""
    return f"Message:\n{text}" if text.lstrip().startswith(("/", "$", "!", "@")) else text


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def at_host(billing: str, address: str | None) -> str:
    """Adds the host of a gateway. The rest of its address is left out, as that may hold a password."""
    try:
        host = urlsplit(address or "").hostname
    except ValueError:
        host = None
    return f"{billing}, at {host}" if host else billing
