"""From `--agent` to seats: which driver speaks, and under which free name."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count

from .. import drivers, shell
from ..discussion.snapshot import Snapshot
from ..drivers.base import Driver, Endpoint, Setup
from ..drivers.facts import Argument, Kind, check_argument
from ..drivers.function import Function, Speak
from ..errors import InputError
from ..format import names
from ..format.model import EXTERNAL, MAX_PARTICIPANTS
from ..format.names import fold
from ..storage import Store
from . import host
from .setups import users_endpoints

PYTHON = "python"
"""The driver of a function, as the file records it."""
_SPEAKS_TO_ENDPOINTS = "openai"

Agents = Sequence[str] | Mapping[str, str | Speak]


@dataclass(frozen=True)
class Seat:
    """A participant that we run, and how."""

    name: str
    driver: str | None = None
    """A driver's name, or that of an endpoint in the user's own set-up. None for a bare name, until it is resolved."""
    argument: str | None = None
    speak: Speak | None = None
    endpoint: Endpoint | None = None
    effort: str | None = None
    """At a roundtable, what was asked of the agent that speaks for it."""

    @property
    def record(self) -> str:
        """What the file says of it. A command or a path may hold a key, so only its fingerprint is written."""
        if self.argument and not _argument_of(self.driver).may_be_recorded:
            return f"{self.driver}:#{hashlib.sha256(self.argument.encode(errors='replace')).hexdigest()[:6]}"
        return f"{self.driver}:{self.argument}" if self.argument else str(self.driver)

    @property
    def runs_or_downloads(self) -> bool:
        """Whether it names a program or a download, which only the user may choose."""
        return not _argument_of(self.driver or _driver_named_by(self.name)).may_be_recorded

    @property
    def as_flag(self) -> str:
        """As `--agent` takes it."""
        how = ":".join(filter(None, [self.driver, self.argument]))
        return f"{self.name}={how}" if how else self.name

    @property
    def as_resumed(self) -> str:
        """The `--agent` that seats it again. The file has all the rest, but never a program or a download."""
        return self.as_flag if self.runs_or_downloads and self.argument else self.name

    def took_part_in(self, d: Snapshot) -> bool:
        """A roundtable's seats have names of their own, so there only the driver tells."""
        records = [
            record
            for name, record in d.settings.seats.items()
            if d.kind == "roundtable" or _driver_named_by(name) == _driver_named_by(self.name)
        ]
        if self.driver:
            return self.record in records
        if d.kind == "roundtable":
            return any(record.partition(":")[0] == _driver_named_by(self.name) for record in records)
        # One that has failed to answer a question still has its place there.
        return fold(self.name) in (d.settings.seats if d.settings.asked else d.last_spoke)

    def make_driver(self, setup: Setup) -> Driver:
        setup = replace(setup, effort=self.effort or setup.effort)
        if self.speak:
            driver: Driver = Function(setup, self.speak)
        elif self.endpoint:
            driver = drivers.load(_SPEAKS_TO_ENDPOINTS)(replace(setup, endpoint=self.endpoint))
        else:
            driver = drivers.load(setup.driver)(setup)
        if setup.effort and driver.is_model and not driver.takes_effort:
            setup.notice(f"{self.name} ignores --effort, because the {self.driver} driver has no such setting.")
        return driver


class NoDriver(InputError):
    """Nothing is substituted silently: a terminal is offered `available`, and a script is told of them."""

    def __init__(self, name: str, cause: str) -> None:
        self.name, self.cause = name, cause
        needs_no_argument = [*drivers.ranked(Kind.MAKER), "local", "human"]
        self.available = [driver for driver in needs_no_argument if drivers.load(driver).is_installed()]
        apis = [*drivers.ranked(Kind.CHAT_API), *users_endpoints()]
        choices = [*self.available, "cmd:COMMAND", *(f"{api}:MODEL" for api in apis)]
        flags = "".join(f"\n  --agent {name}={choice}" for choice in choices)
        super().__init__(
            f"{cause} Give one of these, or run `agent-discussion doctor` to see what else to install:{flags}"
        )


def parse(agents: Agents) -> list[Seat]:
    if isinstance(agents, str):
        agents = [agents]
    if len(agents) > MAX_PARTICIPANTS:
        raise InputError(f"A discussion is limited to {MAX_PARTICIPANTS} participants. Seat fewer.")
    if not isinstance(agents, Mapping):
        return [_parse(agent) for agent in agents]
    return [
        _parse(f"{name}={how}") if isinstance(how, str) else Seat(names.checked(name), PYTHON, speak=how)
        for name, how in agents.items()
    ]


def _parse(agent: str) -> Seat:
    """`claude`, `claude:opus` or `ada=claude:opus`."""
    name, has_driver, how = agent.partition("=")
    if ":" in name:
        name, how = agent.partition(":")[0], agent
    elif not has_driver:
        return Seat(names.checked(name.strip()))
    driver, _, argument = how.partition(":")
    return Seat(names.checked(name.strip()), driver.strip().lower(), argument.strip() or None)


def resolve(seat: Seat, record: str | None = None) -> Seat:
    """`seat` with a driver that is there: its own, the one on record, or the one of its name."""
    if seat.speak:
        return seat
    if seat.driver is None and record:
        seat = _from_record(seat.name, record)
    name = _driver_named_by(seat.name) if seat.driver is None else seat.driver
    if name not in drivers.names():
        return _at_endpoint(replace(seat, driver=name))
    driver = drivers.load(name)
    if not driver.is_installed():
        how = " (in a clone of agent-discussion: pip install '.[local]')" if name == "local" else ""
        raise NoDriver(seat.name, f"{name} is not installed{how}.")
    check_argument(driver.facts, seat.argument, seat.name)
    if driver.facts.kind is Kind.MAKER:
        host.require_writable_home(name)
    return replace(seat, driver=name)


def claim(store: Store, wanted: Sequence[Seat], held: ExitStack, notice: Callable[[str], object]) -> list[Seat]:
    """Hold a name for each seat until `held` closes. With none wanted, the recorded seats that no process holds."""
    d = store.read()

    def hold(name: str, insist: bool = False) -> bool:
        release = store.hold(name, insist=insist)
        if release:
            held.callback(release)
        return release is not None

    def hold_a_name(seat: Seat) -> str:
        # Only one who names the driver too may take a name over from another clone.
        free = (name for name in _candidates(d, seat) if hold(name, bool(seat.driver) and names.same(name, seat.name)))
        return next(free)

    if not wanted:
        return [resolve(Seat(name), record) for name, record in d.seats.items() if record != EXTERNAL and hold(name)]
    claimed = []
    for seat in wanted:
        name = hold_a_name(seat)
        if not names.same(name, seat.name):
            why = "is on record with this driver" if name in d.seats and seat.driver else "is the next free name"
            notice(f"Speaking as {name}, which {why}.")
        claimed.append(_resolved_as(name, seat, d))
    return claimed


def named_beside(open_agent: str, wanted: Sequence[Seat], d: Snapshot) -> list[Seat]:
    """The seats that an open agent brings. The same `join` always gives them the same names, and never a writer's."""
    taken = [open_agent, *(name for name in d.participants if record_of(d, name) is None)]
    named = []
    for seat in wanted:
        name = next(name for name in _numbered(seat.name, d) if not names.find(name, taken))
        taken.append(name)
        named.append(_resolved_as(name, seat, d))
    return named


def on_record(d: Snapshot) -> list[str]:
    """The participants that a run can seat again."""
    return [name for name in d.participants if record_of(d, name)]


def record_of(d: Snapshot, name: str) -> str | None:
    record = d.settings.seat(name)
    return None if record == EXTERNAL else record


def _resolved_as(name: str, seat: Seat, d: Snapshot) -> Seat:
    return resolve(replace(seat, name=name), record_of(d, name) or record_of(d, seat.name))


def _argument_of(driver: str | None) -> Argument:
    return drivers.load(driver).facts.argument if driver in drivers.names() else Argument.NOTHING


def _driver_named_by(name: str) -> str:
    """`claude` and `claude-2` both mean claude."""
    return re.sub(r"-\d+$", "", fold(name))


def way_to_seat(name: str, record: str) -> str:
    """The `--agent` that brings a recorded seat back. The user must fill in any program or download."""
    driver, _, argument = record.partition(":")
    takes = _argument_of(driver)
    if takes is Argument.COMMAND:
        return f"{name}={driver}:THE COMMAND"
    return f"{name}={driver}:MODEL" if takes is Argument.WEIGHTS and argument else name


def _from_record(name: str, record: str) -> Seat:
    driver, _, argument = record.partition(":")
    agent = way_to_seat(name, record)
    if driver != PYTHON and agent == name:
        return Seat(name, driver, argument or None)
    again = "pass its function to `run`" if driver == PYTHON else f"--agent {shell.quote(agent)}"
    raise InputError(f"A file never chooses a program or a download, so give {name}'s again: {again}.")


def _at_endpoint(seat: Seat) -> Seat:
    saved = users_endpoints().get(str(seat.driver))
    if saved is None:
        raise NoDriver(seat.name, f"There is no driver called {seat.driver!r}.")
    check_argument(replace(drivers.load(_SPEAKS_TO_ENDPOINTS).facts, name=str(seat.driver)), seat.argument, seat.name)
    return replace(seat, endpoint=Endpoint(saved.url, saved.key_variable))


def _numbered(name: str, d: Snapshot) -> Iterator[str]:
    """`claude`, `claude-2`, `claude-3` and so on, each as the file spells it."""
    for number in count(1):
        numbered = name if number == 1 else f"{name[: names.MAX_NAME - 4]}-{number}"
        yield names.find(numbered, d.participants) or numbered


def _candidates(d: Snapshot, seat: Seat) -> Iterator[str]:
    """The names that a seat may take, the best first."""
    if seat.driver:
        for name, record in d.seats.items():
            if record == seat.record and fold(seat.name) in (fold(name), _driver_named_by(name)):
                yield name
    for name in _numbered(seat.name, d):
        # A by-hand writer who has begun alone is waiting for an opponent, and not to be taken over.
        waits_alone = d.participants == (name,) and name not in d.seats and bool(d.last_spoke)
        is_a_writers = d.seats.get(name) == EXTERNAL or waits_alone
        takes_it_over = bool(seat.driver) and names.same(name, seat.name)
        if takes_it_over or not is_a_writers:
            yield name
