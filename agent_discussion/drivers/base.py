"""What a driver is given, and what it gives back."""

import contextlib
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from .. import shell
from ..events import Usage
from ..format.model import Discussion
from ..project.gate import Gate
from ..project.tools import Project
from ..sandbox import Workspace, project_in
from .facts import Argument, Facts

Show = Callable[[str], None]


def _ignore(*_: object) -> None:
    pass


class Endpoint(NamedTuple):
    """An OpenAI-compatible server that the user's own configuration names."""

    url: str
    key_variable: str | None


@dataclass(frozen=True)
class Purse:
    """How a driver keeps to --budget in the middle of a reply."""

    count: Callable[[Sequence[Usage], str | None], None] = _ignore
    """Call with the reply's requests so far, and their model. Each report replaces the last, as the `Reply` does."""
    check: Callable[[], None] = _ignore
    """Call before a further request. Raises `BudgetSpent` if what is left does not cover it."""
    require_budget: Callable[[str], None] = _ignore
    """Call with how the seat is billed where the user would not expect it. It then goes on only under a budget."""
    require_price: "Callable[[Driver, str], None]" = _ignore
    """Call with a model. Raises `InputError` if there is a budget, and the list of prices lacks that model."""


@dataclass(frozen=True)
class Setup:
    """How one seat is to be run."""

    driver: str
    argument: str | None
    """What followed `DRIVER:`: a model, a path or a command."""
    cwd: Path
    tools: bool = True
    """Whether it may read `cwd`. A maker's program runs in an empty folder either way."""
    web: bool = False
    effort: str | None = None
    """How hard it should think, in its maker's own terms. None leaves the user's own setting."""
    endpoint: Endpoint | None = None
    narrowed_gate: Gate | None = None
    """The run's gate, with its exclusions. Read it through `gate`."""
    show_read: Show = _ignore
    """Call with each path, pattern or query that the seat looks at."""
    notice: Show = _ignore
    """Call with a sentence that the user should see."""
    progress: Show = _ignore
    """Call with how far a long preparation has come. Each call replaces the last."""
    alive: Callable[[], None] = _ignore
    """Call on any other sign of work, such as thinking, so that a slow seat is not taken for a silent one."""
    ask: "Callable[[Request], Awaitable[str]] | None" = None
    """The terminal's editor, for a human seat."""
    name: str | None = None
    """The seat's name, for messages."""
    purse: Purse = field(default_factory=Purse)

    @cached_property
    def gate(self) -> Gate:
        """What it may read."""
        return self.narrowed_gate or Gate(self.cwd.resolve())

    @cached_property
    def workspace(self) -> Workspace:
        """Where its commands work. A driver that has our tools writes each reply in a `turn` of it."""
        return Workspace(may_run=self.tools and self.gate.may_run)

    def project(self, gate: Gate) -> Project:
        """Our tools, behind its own `gate` or a narrower one."""
        return project_in(self.workspace.folder, gate)

    def show_look(self, subject: str) -> None:
        """Show what a tool call looks at, relative to the project."""
        self.show_read(subject.removeprefix(f"{self.cwd.resolve()}{os.sep}"))

    def show_model(self, model: str, provider: str) -> None:
        """Tell the user who will answer. Call it once that is confirmed, and before any of the user's text is sent.

        `provider` is such as "your Claude subscription". Calling it again after a restart shows only a change.
        """
        sentence = f"{self.name or self.driver} uses {model}, through {provider}."
        if self._shown_models[-1:] != [sentence]:
            self._shown_models.append(sentence)
            self.notice(sentence)

    @cached_property
    def _shown_models(self) -> list[str]:
        return []


class Statement(NamedTuple):
    """What one seat of a roundtable said."""

    name: str
    position: str | None
    text: str


@dataclass(frozen=True)
class Case:
    """What a roundtable's prompt is made from, for a driver that must ask in its own way."""

    motion: str
    evidence: str
    """The chair's, and the `--context` files."""
    quick: bool
    brief: str = ""
    statements: tuple[Statement, ...] = ()
    """Only the chair is given them."""


@dataclass(frozen=True)
class Request:
    """What a seat is asked to write."""

    name: str
    kind: str
    """`intro` or `round`; at a roundtable `motion`, `statement`, `review` or `verdict`."""
    round: int
    file: Path
    compose: Callable[[], str]
    followup: str | None = None
    """Only what is new since this driver's last reply. None means: forget the earlier exchanges and use `prompt`."""
    stable_length: int = 0
    """How many characters at the start of `prompt` stay the same from turn to turn, so that a maker can cache them."""
    discussion: Discussion | None = None
    """As far as this seat may see it. None at a roundtable."""
    place_among_alike: int | None = None
    """Its place among the seats on the same model: 0 starts for the first option or the change, 1 against."""
    perspective: str | None = None
    context: str = ""
    """The `--context` files, which `prompt` holds too."""
    fault: str | None = None
    """Why the last reply was sent back, or what a read-back asks, which `prompt` and `followup` say too."""
    case: Case | None = None
    """For a `statement` or a `verdict`."""
    is_read_back: bool = False
    """If so, `prompt` has only the last reply and the question, so a conversation begun with it knows nothing else."""

    @property
    def at_roundtable(self) -> bool:
        return self.kind not in ("intro", "round")

    @cached_property
    def prompt(self) -> str:
        """Everything that a speaker with no memory needs."""
        return self.compose()


@dataclass(frozen=True)
class Reply:
    """One call's text, and what that call alone used, where the maker reports it."""

    text: str
    requests: Sequence[Usage] = ()
    """One for each request to the model. If the maker gives only their sum, its `calls` says how many there were."""
    model: str | None = None
    """The model that answered, by its maker's name for it, so that a cost can be estimated from the tokens."""

    @property
    def usage(self) -> Usage:
        return sum(self.requests, Usage())


@dataclass(frozen=True)
class Probe:
    """What can be learnt about a driver at no cost."""

    found: bool
    version: str | None = None
    logged_in: bool | None = None
    """None where only a paid call would tell."""
    model: str | None = None
    billing: str | None = None
    """Such as "your Claude subscription" or "the key in OPENAI_API_KEY"."""
    fix: str | None = None
    """What the user can do about `cause`: a command, or a sentence."""
    obstacle: str | None = None
    """Anything else that keeps it from working: its version, a kind of login that has ended, or a policy.

    A clause with no full stop, such as "your organisation has turned off the tools that it needs".
    """

    @property
    def cause(self) -> str | None:
        """Why a seat with this driver cannot work. None if it can, as far as we can tell."""
        if self.obstacle:
            return self.obstacle
        if not self.found:
            return "it was not found"
        if self.logged_in is False:
            return "it is not logged in"
        return None

    @property
    def usable(self) -> bool:
        return self.cause is None


class Driver:
    """One way of speaking: an async context manager that owns its process.

    `reply` raises `SeatError`, and the seat does the retrying. It may be cancelled at any moment (a Note, silence,
    Ctrl-C). After either, the next call must work, starting a new process if need be.
    """

    facts: ClassVar[Facts] = Facts("function", argument=Argument.NOTHING)
    reads = False
    """Whether it can read the working directory. Final once the driver is entered."""
    is_model = True
    """A person is not timed, not held to a length, and not asked before their turn."""
    handles_texts = True
    """Whether it can read and revise a proposed text."""
    states_stance_deliberately = False
    """If so, it is never asked to read its stance back."""
    confirms_by_repeating = False
    """A plain program cannot read a question, so the same reply again confirms its stance. A model's does not."""
    takes_effort = False
    """Whether it passes `Setup.effort` on."""
    hosted_at: str | None = None
    """The address of a chat API that is not on the user's own network, and so charges for each request."""
    steps_kept = 0
    """How many requests of a failed reply need not be made again, if the same `Request` is given once more."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @classmethod
    def is_installed(cls) -> bool:
        """A look that costs nothing. `probe` says more."""
        return cls.facts.program is None or shell.find_program(cls.facts.program) is not None

    @classmethod
    def skills_folder(cls, *, user: bool) -> Path:
        """Where a maker's program looks for the skills of this project, or for the user's own."""
        top = Path.home() if user else Path.cwd()
        return top / ".agents" / "skills"

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        """Whether a seat in `project` would work. It may run the program, but never calls a model."""
        return Probe(found=cls.is_installed())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with contextlib.closing(self.setup.workspace):
            await self.stop()

    async def stop(self) -> None:
        """End the process, with its whole group, if there is one."""

    async def reply(self, request: Request, show: Show) -> Reply:
        """Call `show` with each piece of text as it arrives."""
        raise NotImplementedError
