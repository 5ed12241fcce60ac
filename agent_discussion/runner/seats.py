"""From `--agent` to seats: which driver speaks, and under which free name."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count

from .. import drivers
from ..discussion.snapshot import Snapshot
from ..drivers.arguments import check_argument
from ..drivers.base import Driver, Setup
from ..drivers.facts import Argument, Kind
from ..drivers.function import Function, Speak
from ..errors import InputError
from ..format import names
from ..format.model import EXTERNAL, MAX_PARTICIPANTS
from ..format.names import fold
from ..storage import Store

PYTHON = "python"

Agents = Sequence[str] | Mapping[str, str | Speak]


@dataclass(frozen=True)
class Seat:
    name: str
    driver: str | None = None
    """None for a bare name, until it is resolved."""
    argument: str | None = None
    speak: Speak | None = None

    @property
    def record(self) -> str:
        """What the file says of it. A command or a path may hold a key, so only its fingerprint is written."""
        if self.argument and not _argument_of(self.driver).may_be_recorded:
            return f"{self.driver}:#{hashlib.sha256(self.argument.encode(errors='replace')).hexdigest()[:6]}"
        return f"{self.driver}:{self.argument}" if self.argument else str(self.driver)

    def make_driver(self, setup: Setup) -> Driver:
        return Function(setup, self.speak) if self.speak else drivers.load(setup.driver)(setup)


def _argument_of(driver: str | None) -> Argument:
    return drivers.load(driver).facts.argument if driver in drivers.names() else Argument.NOTHING


class NoDriver(InputError):
    """Nothing is substituted silently: a terminal is offered `available`, and a script is told of them."""

    def __init__(self, name: str, cause: str) -> None:
        self.name, self.cause = name, cause
        needs_no_argument = [*drivers.ranked(Kind.MAKER), "local", "human"]
        self.available = [driver for driver in needs_no_argument if drivers.load(driver).is_installed()]
        choices = [*self.available, "'cmd:COMMAND'", *(f"{api}:MODEL" for api in drivers.ranked(Kind.CHAT_API))]
        options = "".join(f"\n  --agent {name}={choice}" for choice in choices)
        super().__init__(
            f"{cause} Give one of these, or run `agent-discussion doctor` to see what else to install:{options}"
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
    name, equals, how = agent.partition("=")
    if (driver := agent.partition(":")[0]) in drivers.names() and ":" in name:  # `claude:opus`
        name, equals, how = driver, "=", agent
    seat = Seat(names.checked(name.strip()))
    if not equals:
        return seat
    driver, _, argument = how.partition(":")
    return replace(seat, driver=driver.strip().lower(), argument=argument.strip() or None)


def resolve(seat: Seat, record: str | None = None) -> Seat:
    """`seat` with a driver that is there: its own, the one on record, or the one of its name."""
    if seat.driver is None:
        driver, _, argument = (record or re.sub(r"-\d+$", "", fold(seat.name))).partition(":")
        takes = _argument_of(driver)
        if record and (driver == PYTHON or takes is Argument.COMMAND or (takes is Argument.WEIGHTS and argument)):
            what = "MODEL" if takes is Argument.WEIGHTS else "COMMAND"
            again = "pass its function to `run`" if driver == PYTHON else f"--agent '{seat.name}={driver}:{what}'"
            raise InputError(f"A file never chooses a program or a download, so give {seat.name}'s again: {again}.")
        seat = replace(seat, driver=driver, argument=argument or None)
    if seat.speak:
        return seat
    if seat.driver not in drivers.names():
        raise NoDriver(seat.name, f"There is no driver called {seat.driver!r}.")
    if not drivers.load(seat.driver).is_installed():
        extra = " (in a clone of agent-discussion: pip install '.[local]')" if seat.driver == "local" else ""
        raise NoDriver(seat.name, f"{seat.driver} is not installed{extra}.")
    check_argument(drivers.load(seat.driver).facts, seat.argument, seat.name)
    return seat


def claim(store: Store, wanted: Sequence[Seat], held: ExitStack, notice: Callable[[str], None]) -> list[Seat]:
    """Hold a name for each seat until `held` closes. With none wanted, the recorded seats that no process holds."""
    d = store.read()

    def hold(name: str, insist: bool = False) -> bool:
        if release := store.hold(name, insist=insist):
            held.callback(release)
        return release is not None

    if not wanted:
        return [resolve(Seat(name), record) for name, record in d.seats.items() if record != EXTERNAL and hold(name)]
    seats = []
    for seat in wanted:
        name = next(
            name for name in _candidates(d, seat) if hold(name, bool(seat.driver) and names.same(name, seat.name))
        )
        if not names.same(name, seat.name):
            why = "is on record with this driver" if name in d.seats and seat.driver else "is the next free name"
            notice(f"Speaking as {name}, which {why}.")
        seats.append(resolve(replace(seat, name=name), record_of(d, name) or record_of(d, seat.name)))
    return seats


def record_of(d: Snapshot, name: str) -> str | None:
    record = d.settings.seat(name)
    return None if record == EXTERNAL else record


def _candidates(d: Snapshot, seat: Seat) -> Iterator[str]:
    family = re.compile(rf"{re.escape(fold(seat.name))}(-\d+)?")
    if seat.driver:
        yield from (name for name, record in d.seats.items() if record == seat.record and family.fullmatch(fold(name)))
    for number in count(1):
        name = seat.name if number == 1 else f"{seat.name[: names.MAX_NAME - 4]}-{number}"
        name = names.find(name, d.participants) or name
        # A by-hand writer who has begun alone is waiting for an opponent, and not to be taken over.
        held = d.seats.get(name) == EXTERNAL or (d.participants == (name,) and name not in d.seats and d.last_spoke)
        if not held or (number == 1 and seat.driver):
            yield name
