"""What a discussion file says, as plain values."""

from typing import Literal

from pydantic import Field, computed_field

from .findings import Carried, Finding
from .settings import DocumentSource, Settings
from .value import Model
from .why import split_why

MAX_FILE_BYTES = 32 << 20
MAX_MESSAGE_BYTES = 256 << 10
MAX_DOCUMENT_BYTES = 128 << 10
MAX_PARTICIPANTS = 32
REOPENED_ROUNDS = 6
SEAT_TIMEOUT = 600.0

EXTERNAL = "external"
"""What the `seat` setting says of an agent that is already open, and writes through `say`."""

State = Literal["active", "agreed", "deadlocked", "closed", "verdict", "no-verdict"]
"""The last two are a roundtable's, which is never agreed or deadlocked."""
Kind = Literal["intro", "round", "note", "remark", "document"]


def without_fingerprint(record: str) -> str:
    """A `seat` setting's value as a person is shown it."""
    return record.partition(":#")[0]


class Stance(Model):
    """The last line of a Round."""

    kind: Literal["proposal", "accepts", "deadlock"]
    text: str = Field(description="The words after the colon.")
    round: int | None = Field(default=None, description="The Round accepted; null if the line adds a condition.")


class Message(Model):
    """What stands between a heading and the next heading or marker. The user's document is Round 0."""

    speaker: str
    kind: Kind
    round: int | None
    text: str = Field(description="As it was written, with its why and stance line, and without its proposed text.")
    label: str = Field(description="What stands in the heading's brackets.")
    stance: Stance | None = None
    line: int = 0
    proposed_text: str | None = Field(default=None, description="The text between its <proposal> tags.")
    revises: int | None = Field(default=None, description="The Round whose text this one changes.")
    saw: int | None = Field(
        default=None,
        description="The last Round that its writer had seen; 0 for an opening; null if it saw all before it.",
    )
    question: str | None = Field(default=None, description="What it asks the user.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def why(self) -> str | None:
        """The words between a Round's <why> tags."""
        return split_why(self.text)[1] if self.kind == "round" else None


class LineWarning(Model):
    """Something in the file that breaks a rule, and was read anyway."""

    line: int
    message: str


class Proposal(Model):
    """A line, and perhaps a text. Whoever backs it backs both."""

    round: int = Field(description="The first Round that can be accepted to back it.")
    speaker: str
    title: str = Field(description="The words of its Proposal line.")
    text: str | None = Field(default=None, description="The plan or other text that it carries.")
    revises: int | None = Field(default=None, description="The Round whose text it changes.")


class Standing(Model):
    """A proposal that is backed now."""

    proposal: Proposal
    backers: tuple[str, ...]


class Document(Model):
    """The user's own text, which is Round 0. Its lines end with line feeds, and the last has none."""

    source: DocumentSource
    text: str


class Question(Model):
    """A `Question for user:` line."""

    speaker: str
    label: str = Field(description="The label of the message that asks it.")
    text: str


class LeftOut(Model):
    """A changed file that seats were not shown."""

    path: str = Field(description="From the top of the repository.")
    why: str


class Ending(Model):
    """How the discussion ended once, before it was reopened."""

    state: State
    summary: str | None
    round: int
    messages: int = Field(description="How many messages stand before it.")


class Discussion(Model):
    """A discussion at one moment, and the output of `status --json`."""

    kind: Literal["discussion", "roundtable"]
    topic: str = Field(description="Empty until the discussion is started.")
    state: State
    turn: str | None = Field(description="Who posts next: a name or NEXT; null once it is over.")
    writing: tuple[str, ...] = Field(description="Who has yet to post in this step, in the order in which they will.")
    round: int = Field(description="The highest Round so far.")
    limit: int = Field(description="The last Round allowed.")
    words: int = Field(description="The length asked of a message.")
    text_words: int = Field(description="The length allowed for a proposed text.")
    participants: tuple[str, ...]
    dropped: tuple[str, ...]
    seats: dict[str, str] = Field(description="Name to DRIVER[:MODEL], for those who write through this package.")
    summary: str | None = Field(description="The line that was agreed.")
    agreed_text: str | None = Field(description="The text that was agreed with that line.")
    agreed_round: int | None = Field(description="The Round that first put the agreed proposal.")
    unconfirmed: tuple[str, ...] = Field(description="Who does not back an agreement that was declared by hand.")
    positions: dict[str, str | None] = Field(description="Name to the line of the proposal that it backs.")
    standing: tuple[Standing, ...] = Field(description="Each proposal that is backed now, the oldest first.")
    backing: dict[int, Proposal | None] = Field(description="What accepting each Round would back.")
    fresh_starts: tuple[int, ...] = Field(
        description="Where every position was cleared, by a Note, a drop or a reopening: indexes into messages."
    )
    deadlock_points: str | None = Field(description="The words of the last Round, if its stance is Deadlock.")
    open_questions: tuple[Question, ...] = Field(description="Questions for the user with no Note after them.")
    earlier_endings: tuple[Ending, ...]
    ended_after: int | None = Field(description="How many messages stand before the end; null while it is active.")
    document: Document | None
    settings: Settings
    started: str | None
    background: str
    messages: tuple[Message, ...] = Field(description="The finished ones.")
    unfinished: tuple[Message, ...] = Field(description="Those with no marker after them. They do not count.")
    warnings: tuple[LineWarning, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def why(self) -> str | None:
        """The latest reasons that were given for the agreed proposal."""
        return None if self.agreed_round is None else self.why_of(self.agreed_round)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        """The changed files that the diff does not show."""
        return tuple(LeftOut(path=path, why=why) for path, why in self.settings.left_out.items())

    def why_of(self, number: int) -> str | None:
        """The latest reasons that were given for what Round `number` backs."""
        return next(filter(None, (message.why for message in reversed(self.rounds_backing(number)))), None)

    def rounds_backing(self, number: int) -> list[Message]:
        """Every Round that backs what Round `number` does."""
        proposal = self.backing.get(number)
        rounds = (message for message in self.messages if message.kind == "round")
        return [message for message in rounds if proposal and self.backing.get(message.round or 0) == proposal]

    @property
    def over(self) -> bool:
        return self.state != "active"

    @computed_field(description="Of a review: where each finding stands, the worst first.")  # type: ignore[prop-decorator]
    @property
    def findings(self) -> tuple[Finding, ...]:
        if not self.settings.review:
            return ()
        found = [
            finding.model_copy(update={"dismissed": True}) if finding.number in self.settings.dismissed else finding
            for finding in self.earlier_findings.updated_by(self.agreed_text)
        ]
        return tuple(sorted(found, key=lambda finding: finding.dismissed))

    @property
    def earlier_findings(self) -> Carried:
        """What a review's text must account for: what earlier passes left, and what was agreed before a reopening."""
        earlier = self.settings.carried
        for ending in self.earlier_endings:
            agreed = self.backing.get(ending.round) if ending.state == "agreed" else None
            earlier = earlier.after(earlier.updated_by(agreed.text if agreed else None))
        return earlier

    @property
    def answered(self) -> bool:
        """Whether it is a question that everyone has answered, and that nobody has carried on to an argument."""
        if not self.settings.asked or self.over:
            return False
        return len(self.participants) == sum(message.kind == "intro" for message in self.messages) > 0

    @property
    def counted_from(self) -> int:
        """The index of the first message whose stance still counts."""
        return self.fresh_starts[-1] if self.fresh_starts else 0
