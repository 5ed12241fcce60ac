"""How a discussion stands, in a few plain lines."""

import json
from typing import TYPE_CHECKING

from ..events import Usage
from ..format.escape import UNSAFE
from ..format.model import Discussion
from ..format.names import NEXT

if TYPE_CHECKING:
    from ..roundtable.history import Roundtable

STAGES = {
    "motion": "Framing the motion",
    "statements": "Statements",
    "reviews": "Cross-review",
    "verdict": "Synthesis",
    "over": "Over",
}


def status(d: Discussion) -> "Discussion | Roundtable":
    """The model that `status --json` prints."""
    if d.kind == "discussion":
        return d
    from ..roundtable.history import Roundtable

    return Roundtable.of(d)


def waiting_for(d: Discussion) -> str:
    if d.turn != NEXT:
        return f"Waiting for {d.turn}."
    return (
        "Waiting for another participant: nobody has joined yet." if len(d.participants) < 2 else "Waiting for anyone."
    )


def outcome(d: Discussion) -> str:
    if not isinstance(table := status(d), Discussion):
        return _verdict(table)
    if d.state == "active":
        lines = [f"Round {d.round} of {d.limit}. {waiting_for(d)}"]
    elif d.state == "agreed":
        lines = [f"AGREED in Round {d.round}" + (f": {d.summary}" if d.summary else ", with no summary.")]
    else:
        lines = [f"DEADLOCKED after Round {d.round}." if d.state == "deadlocked" else f"CLOSED after Round {d.round}."]
    if d.state != "agreed":
        lines += [f"  {', '.join(s.backers)}: {s.proposal.title} (Round {s.proposal.round})" for s in d.standing]
        if d.round and (undecided := [name for name, words in d.positions.items() if words is None]):
            lines.append(f"  Undecided: {', '.join(undecided)}")
    if d.unconfirmed:
        lines.append(f"Not confirmed by: {', '.join(d.unconfirmed)}")
    if d.dropped:
        lines.append(f"Dropped: {', '.join(d.dropped)}")
    return "\n".join(lines)


def _verdict(table: "Roundtable") -> str:
    if table.state == "active":
        lines = [f"No verdict yet. Stage: {STAGES[table.stage]}."]
    else:
        lines = [table.state.replace("-", " ").upper() + (f": {table.summary}" if table.summary else ".")]
    for seat in table.seats:
        facts = [
            seat.position or ("no position" if seat.statement else "no statement yet"),
            "dissents" if seat.name in table.dissenters else "",
            f"ranked {seat.mean_rank:.2f}" if seat.mean_rank else "",
        ]
        lines.append(f"  {seat.name}: {', '.join(filter(None, facts))}")
    return "\n".join(lines)


def elapsed(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(0, int(seconds))} s"


def spent(usage: Usage) -> str:
    parts = [f"{usage.calls} call{'s' * (usage.calls != 1)}"]
    if usage.input_tokens is not None or usage.output_tokens is not None:
        parts.append(f"{usage.input_tokens or 0:,} tokens in, {usage.output_tokens or 0:,} out")
    if usage.cost is not None:
        parts.append(f"${usage.cost:.{2 if usage.cost >= 0.1 else 4}f}")
    return ", ".join(parts)


def as_json(data: object) -> str:
    """One line, in which every script stays readable and nothing can steer a terminal."""
    return UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(data, ensure_ascii=False))
