"""What stays below the transcript: the drafts as they are written, and where the argument stands."""

import time
from dataclasses import dataclass, field

from rich.text import Text

from ...events import Event, Usage
from ...format.model import Discussion, Proposal
from ...format.names import NEXT, find
from ...roundtable.history import CHAIR, Roundtable
from .. import summary
from .paint import Painter, plain, words

DRAFT_TAIL = 3000
"""Characters of a draft that are painted. More would not fit on a screen."""
MOST_OFFERED = 5
_POSITIONS = {"support": "green", "oppose": "red", "support-with-conditions": "yellow"}


@dataclass
class _Activity:
    label: str = ""
    detail: str = ""
    text: str = ""
    finished: bool = False
    since: float = field(default_factory=time.monotonic)
    painted: tuple[tuple[str, int], list[str]] | None = None


def acceptable(d: Discussion) -> list[Proposal]:
    """What a person is offered: the proposals that stand, then some of the others, the latest first."""
    standing = [entry.proposal for entry in d.standing]
    others = [
        proposal
        for proposal in list(dict.fromkeys(filter(None, d.backing.values())))[-MOST_OFFERED:]
        if proposal not in standing
    ]
    offered = [proposal for proposal in reversed([*others, *standing]) if d.backing.get(proposal.round) == proposal]
    return offered[:MOST_OFFERED]


class Strip:
    def __init__(self, painter: Painter) -> None:
        self._paint = painter
        self._busy: dict[str, _Activity] = {}
        self._status: Discussion | Roundtable | None = None
        self._changed_at = time.monotonic()

    def take(self, event: Event) -> None:
        name = event.name
        if event.kind == "drafting":
            self._busy[name] = _Activity(event.text)
        elif event.kind == "message":
            self._busy.pop(name, None)
        elif event.kind == "progress":
            self._busy.setdefault(name, _Activity()).detail = event.text
        elif activity := self._busy.get(name):
            if event.kind == "text":
                activity.text, activity.detail = (activity.text + event.text)[-DRAFT_TAIL:], ""
            elif event.kind == "reading":
                activity.detail = f"reading {event.text}"
            elif event.kind == "drafted":
                activity.finished = True

    def follow(self, d: Discussion, quiet_for: float) -> None:
        self._status = summary.status(d) if d.topic else None
        self._changed_at = time.monotonic() - quiet_for

    def clocks(self) -> list[str]:
        """All that changes with time alone. While this stays the same, there is nothing to redraw."""
        waiting = self._status and self._status.state == "active"
        starts = [activity.since for activity in self._working().values()] or [self._changed_at] * bool(waiting)
        return [summary.elapsed(time.monotonic() - start) for start in starts]

    def lines(self, total: Usage, rows: int, writer: str | None) -> list[str]:
        """At most `rows` lines. `writer` is the human seat that has the editor."""
        status, working = self._status, self._working()
        working.pop(writer or "", None)
        if isinstance(status, Discussion):
            title = f"Round {status.round} of {status.limit}" if status.round else f"Intros, then {status.limit} rounds"
            title += f" · {status.state}" if status.over else ""
            body = self._speakers(status, working, writer) + self._proposals(status, writer)
        elif status:
            title, body = f"Roundtable · {summary.STAGES[status.stage]}", self._table(status, working)
        else:
            title, body = "Starting", [line for name in working for line in self._row(name, _doing(working[name]))]
        lines = (self._rule(title, total) + body)[:rows]
        return self._drafts(working, rows - len(lines)) + lines

    def _working(self) -> dict[str, _Activity]:
        return {name: activity for name, activity in self._busy.items() if not activity.finished}

    def _rule(self, title: str, total: Usage) -> list[str]:
        spent = f" {summary.spent(total)} " if total.calls else ""
        spent = spent if len(title) + len(spent) + 7 <= self._paint.width else ""
        fill = "─" * (self._paint.width - len(title) - len(spent) - 6)
        return self._paint.line(("── ", "dim"), (title, "bold"), (f" {fill}{spent}──", "dim"))

    def _row(self, name: str, *parts: Text | str, sign: str = "●") -> list[str]:
        lines = self._paint.line((f"{sign} ", self._paint.colour(name)), self._paint.names([name]), " ", *parts)
        if (activity := self._working().get(name)) and activity.detail:
            lines += self._paint.lines(plain(activity.detail[:300], "dim"), Text("  "))[:2]
        return lines

    def _speakers(self, d: Discussion, working: dict[str, _Activity], writer: str | None) -> list[str]:
        lines = [line for name, activity in working.items() for line in self._row(name, _doing(activity))]
        if d.turn and not find(d.turn, [*self._working(), writer or ""]):
            clock = plain(f"· {summary.elapsed(time.monotonic() - self._changed_at)}", "dim")
            if d.turn == NEXT:
                lines += self._paint.line(("○ ", "dim"), summary.waiting_for(d).removesuffix("."), " ", clock)
            else:
                lines += self._row(d.turn, "has the turn ", clock, sign="○")
        return lines

    def _proposals(self, d: Discussion, writer: str | None) -> list[str]:
        backers = {entry.proposal: entry.backers for entry in d.standing}
        offered = acceptable(d) if writer and any(message.speaker == writer for message in d.messages) else []
        lines = []
        for proposal in sorted({*backers, *offered}, key=lambda proposal: proposal.round):
            who = self._paint.names(backers[proposal]) if proposal in backers else Text("nobody now", "dim")
            lead = Text.assemble((f"Round {proposal.round}", "bold"), (" backed by ", "dim"), who, ": ")
            said = lead + words(proposal.title[: 4 * self._paint.width])
            said.truncate((4 if writer else 2) * (self._paint.width - 8), overflow="ellipsis")
            sign = Text("◆ " if proposal in backers else "◇ ", self._paint.colour(proposal.speaker))
            lines += self._paint.lines(said, Text("  "), sign)
        return lines

    def _table(self, table: Roundtable, working: dict[str, _Activity]) -> list[str]:
        widest = max(len(name) for name in (CHAIR, *(seat.name for seat in table.seats)))
        lines = []
        for seat in table.seats:
            facts = [Text(seat.position, _POSITIONS[seat.position])] if seat.position else []
            owes = seat.statement is None or (table.stage == "reviews" and seat.review is None)
            if seat.name in working:
                facts.append(_doing(working[seat.name]))
            elif owes or seat.review:
                facts.append(Text(f"{'Review' if seat.statement else 'Statement'} {'due' if owes else 'done'}", "dim"))
            gap, sign = " " * (1 + widest - len(seat.name)), "●" if seat.name in working else "○" if owes else "✓"
            lines += self._row(seat.name, gap, Text(" · ").join(facts), sign=sign)
        if CHAIR in working:
            lines += self._row(CHAIR, " " * (1 + widest - len(CHAIR)), _doing(working[CHAIR]))
        return lines

    def _drafts(self, working: dict[str, _Activity], rows: int) -> list[str]:
        """The end of each draft, in an equal share of the rows."""
        drafts = {name: activity for name, activity in working.items() if activity.text.strip()}
        share = rows // max(1, len(drafts)) - 2
        lines = []
        for name, draft in drafts.items() if share > 0 else ():
            key = (draft.text, self._paint.width)
            if draft.painted is None or draft.painted[0] != key:
                draft.painted = (key, self._paint.prose(name, draft.text))
            lines += [*self._paint.heading(name, f"{draft.label}, draft"), *draft.painted[1][-share:], ""]
        return lines


def _doing(activity: _Activity) -> Text:
    verb = f"is {'writing' if activity.text else 'thinking about'} {activity.label}" if activity.label else "prepares"
    return Text.assemble(plain(verb), (f" · {summary.elapsed(time.monotonic() - activity.since)}", "dim"))
