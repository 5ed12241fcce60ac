"""What stays below the transcript: the drafts as they are written, and where the argument stands."""

import time
from dataclasses import dataclass, field

from rich.text import Text

from ...discussion import result
from ...events import COMMAND_PROMPT, Event, Usage
from ...format.model import Discussion, Proposal
from ...format.names import NEXT, find, same
from ...roundtable import status_of
from ...roundtable.history import CHAIR, Roundtable, TableSeat
from .. import summary
from .paint import Painter, plain, words

DRAFT_TAIL = 2000
"""Characters of a draft that are painted. More would not fit on a screen."""
LOOK_LASTS = 4.0
"""Seconds for which a read is shown. After it, the seat is thinking again."""
MOST_OFFERED = 5
_POSITION_COLOURS = {"support": "green", "oppose": "red", "support-with-conditions": "yellow"}


@dataclass
class _Activity:
    """What one seat of this process is doing."""

    label: str = ""
    progress: str = ""
    text: str = ""
    finished: bool = False
    since: float = field(default_factory=time.monotonic)
    look: str = ""
    """What it last read or ran, if it has written nothing since."""
    looked_at: float = 0.0

    @property
    def doing(self) -> Text:
        if not self.label:
            doing = "prepares"
        elif self.text and not self.look:
            doing = f"is writing {self.label}"
        else:
            doing = f"is thinking about {self.label}"
        return Text.assemble(plain(doing), (f" · {_since(self.since)}", "dim"))

    @property
    def detail(self) -> str:
        if self.look.startswith(COMMAND_PROMPT):  # it may run for minutes, and we do not hear when it ends
            return f"started {_since(self.looked_at)} ago: {self.look}"
        is_recent = self.look and time.monotonic() - self.looked_at < LOOK_LASTS
        return f"reading {self.look}" if is_recent else self.progress


def acceptable(d: Discussion) -> list[Proposal]:
    """What a person is offered: the proposals that stand, then some of the others, the latest first."""
    standing = [held.proposal.round for held in reversed(d.standing)]
    offered: dict[int, Proposal] = {}
    for number in [*standing, *reversed(d.backing)]:
        proposal = d.backing.get(number)
        if proposal and proposal.round == number:
            offered.setdefault(number, proposal)
        if len(offered) == MOST_OFFERED:
            break
    return list(offered.values())


class Strip:
    """The part of the screen that is drawn again at each change."""

    def __init__(self, painter: Painter) -> None:
        self._paint = painter
        self._activities: dict[str, _Activity] = {}
        self._status: Discussion | Roundtable | None = None
        self._changed_at = time.monotonic()

    def take(self, event: Event) -> None:
        if event.kind == "drafting":
            self._activities[event.name] = _Activity(event.text)
        elif event.kind == "message":
            self._activities.pop(event.name, None)
        elif event.kind == "progress":
            self._activities.setdefault(event.name, _Activity()).progress = event.text
        elif event.name in self._activities:
            activity = self._activities[event.name]
            if event.kind == "text":
                activity.text, activity.progress, activity.look = (activity.text + event.text)[-DRAFT_TAIL:], "", ""
            elif event.kind == "reading":
                activity.look, activity.looked_at = event.text, time.monotonic()
            elif event.kind == "drafted":
                activity.finished = True

    def follow(self, d: Discussion, quiet_for: float) -> None:
        self._status = status_of(d) if d.topic else None
        self._changed_at = time.monotonic() - quiet_for

    def lines(self, total: Usage, rows: int, writer: str | None, *, is_paused: bool = False) -> list[str]:
        """At most `rows` lines. `writer` is the human seat that has the editor."""
        status, working = self._status, self._working()
        working.pop(writer or "", None)
        if isinstance(status, Roundtable):
            standing = self._rule(f"Roundtable · {summary.STAGES[status.stage]}", total) + self._table(status, working)
            standing = standing[:rows]
            streaming = {name: activity for name, activity in working.items() if activity.text.strip()}
            drafts_fit = rows - len(standing) >= 2 * len(streaming)
            return self._drafts(streaming, rows - len(standing)) + standing if drafts_fit else standing
        if status is None:
            standing = self._rule("Starting", total)
        elif is_paused:
            standing = self._rule("Before the first Round, the seats ask you", total) + self._questions(status)
        else:
            standing = self._rule(_title(status), total) + self._waiting(status, writer)
            standing += self._proposals(status, writer) + self._questions_in_short(status)
            working = {name: working[name] for name in status.writing if name in working} | working
        standing = standing[: max(1, rows - len(working))]
        return self._drafts(working, rows - len(standing)) + standing

    def _working(self) -> dict[str, _Activity]:
        return {name: activity for name, activity in self._activities.items() if not activity.finished}

    def _rule(self, title: str, total: Usage) -> list[str]:
        width_left = self._paint.width - len(f"── {title} ──")
        ways_to_say_it = [f" {summary.spent(total)} "] if total.calls else []
        if total.cost is not None:
            ways_to_say_it.append(f" {summary.cost(total)} ")
        spent = next((way for way in ways_to_say_it if len(way) < width_left), "")
        fill = "─" * (width_left - len(spent))
        return self._paint.line(("── ", "dim"), (title, "bold"), (f" {fill}{spent}──", "dim"))

    def _row(self, sign: str, name: str, *parts: Text | str) -> list[str]:
        return self._paint.line((f"{sign} ", self._paint.colour(name)), self._paint.names([name]), " ", *parts)

    def _detail(self, activity: _Activity) -> list[str]:
        return self._paint.lines(plain(activity.detail[:300], "dim"), Text("  "))[:2]

    def _drafts(self, working: dict[str, _Activity], rows: int) -> list[str]:
        """Each seat at work, above the end of its draft, in an equal share of the rows."""
        if not working:
            return []
        share = rows // len(working) - 1
        gap = [""] if share > 3 else []
        lines = []
        for name, activity in working.items():
            draft = activity.text.replace("<why>", "Why:").replace("</why>", "").strip()
            body = self._paint.prose(name, draft) + self._detail(activity)
            shown = body[-(share - len(gap)) :] if share > 0 else []
            lines += self._row("●", name, activity.doing) + shown + (gap if shown else [])
        return lines[:rows]

    def _waiting(self, d: Discussion, writer: str | None) -> list[str]:
        """Those who have yet to post, and are not seen at work here."""
        if d.turn is None or summary.is_only_asked(d):
            return []
        at_work = [*self._working(), writer or ""]
        clock = plain(f"· {_since(self._changed_at)}", "dim")
        lines = []
        if d.turn == NEXT:
            lines += self._paint.line(("○ ", "dim"), result.waiting_for(d).removesuffix("."), " ", clock)
        elif not find(d.turn, at_work):
            lines += self._row("○", d.turn, "has the turn ", clock)
        later = [name for name in d.writing if not same(d.turn, name) and not find(name, at_work)]
        ready = [name for name in later if name in self._activities]
        elsewhere = [name for name in later if name not in ready]
        if ready:
            lines += self._paint.line(("✓ Ready, to be posted in turn: ", "dim"), self._paint.names(ready))
        if elsewhere:
            lines += self._paint.line(("○ To follow: ", "dim"), self._paint.names(elsewhere))
        return lines

    def _proposals(self, d: Discussion, writer: str | None) -> list[str]:
        backers = {held.proposal.round: held.backers for held in d.standing}
        shown = {held.proposal.round: held.proposal for held in d.standing}
        if writer and any(same(writer, message.speaker) for message in d.messages):
            shown |= {proposal.round: proposal for proposal in acceptable(d)}
        most_lines = 4 if writer else 2
        lines = []
        for number, proposal in sorted(shown.items()):
            who = self._paint.names(backers[number]) if number in backers else Text("nobody now", "dim")
            said = Text.assemble((f"Round {number}", "bold"), (" backed by ", "dim"), who, ": ")
            said += words(proposal.title[: most_lines * self._paint.width])
            said.truncate(most_lines * (self._paint.width - 8), overflow="ellipsis")
            sign = Text("◆ " if number in backers else "◇ ", self._paint.colour(proposal.speaker))
            lines += self._paint.lines(said, Text("  "), sign)
        return lines

    def _questions(self, d: Discussion) -> list[str]:
        lines = []
        for question in d.open_questions:
            lines += self._paint.question(self._paint.names([question.speaker]), question.text)
        return lines

    def _questions_in_short(self, d: Discussion) -> list[str]:
        if not d.open_questions:
            return []
        latest = d.open_questions[-1]
        count = f"{len(d.open_questions)} open questions, the last from " if len(d.open_questions) > 1 else ""
        asker = self._paint.names([latest.speaker])
        return self._paint.line(("? ", "bold yellow"), (count, "dim"), asker, ": ", words(latest.text))

    def _table(self, table: Roundtable, working: dict[str, _Activity]) -> list[str]:
        widest = max(len(name) for name in (CHAIR, *(seat.name for seat in table.seats)))
        positions = {seat.name: _position(seat) for seat in table.seats}
        if CHAIR in working:
            positions[CHAIR] = []
        progress = {seat.name: _progress(seat, table) for seat in table.seats}
        lines = []
        for name, position in positions.items():
            sign, doing = ("●", working[name].doing) if name in working else progress[name]
            facts = Text(" · ").join(fact for fact in [*position, doing] if fact)
            lines += self._row(sign, name, " " * (1 + widest - len(name)), facts)
            if name in working:
                lines += self._detail(working[name])
        return lines


def _title(d: Discussion) -> str:
    if summary.is_only_asked(d):
        return "Answers"
    title = f"Round {d.round} of {d.limit}" if d.round else f"Before Round 1 of {d.limit}"
    return f"{title} · {d.state}" if d.over else title


def _position(seat: TableSeat) -> list[Text]:
    return [Text(seat.position_in_words, _POSITION_COLOURS[seat.position])] if seat.position else []


def _progress(seat: TableSeat, table: Roundtable) -> tuple[str, Text]:
    """A sign and a few words for a roundtable's seat that is not at work here."""
    if seat.statement is None:
        return "○", Text("Statement due", "dim")
    if seat.review is not None:
        return "✓", Text("Review done", "dim")
    if table.stage == "reviews":
        return "○", Text("Review due", "dim")
    return "✓", Text()


def _since(start: float) -> str:
    return summary.elapsed(time.monotonic() - start)
