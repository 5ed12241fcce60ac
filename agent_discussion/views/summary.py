"""How a discussion or a roundtable stands, and what a run has used, in plain words."""

import json
import os
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from ..discussion import result
from ..events import Usage
from ..format.escape import UNSAFE
from ..format.findings import Finding
from ..format.model import Discussion
from ..format.words import count_words
from ..roundtable import status_of

if TYPE_CHECKING:
    from ..roundtable.history import Roundtable, TableSeat

STAGES = {
    "motion": "Framing the motion",
    "statements": "Statements",
    "reviews": "Cross-review",
    "verdict": "Synthesis",
    "over": "Over",
}
_LEVEL_COLOURS = {"must": "red", "disputed": "magenta", "should": "yellow", "fixed": "green"}


def status_as_data(d: Discussion, leave_out: dict[str, Any] | None = None) -> dict[str, Any]:
    """Only the published keys, even if `d` is of a subclass that holds the rules' workings."""
    value = status_of(d)
    published = Discussion if isinstance(value, Discussion) else type(value)
    return value.model_dump(include={*published.model_fields, *published.model_computed_fields}, exclude=leave_out)


def outcome(d: Discussion) -> str:
    """How it stands, in a few lines."""
    table = status_of(d)
    return result.outcome(d) if isinstance(table, Discussion) else _table_outcome(table)


def report(d: Discussion) -> str:
    """What `status` prints."""
    lines = [d.topic, f"Participants: {', '.join(d.participants) or 'none yet'}", outcome(d)]
    if d.agreed_text is not None:
        lines.append("It has an agreed text. To see it, use `export --format brief`.")
    lines += [f"Open question from {asked.speaker}: {asked.text}" for asked in d.open_questions]
    for message in d.unfinished:
        lines.append(f"{message.speaker}'s {message.label} (line {message.line}) is unfinished: no marker follows it.")
    lines += [f"Warning, line {warning.line}: {warning.message}" for warning in d.warnings]
    return "\n".join(lines)


def brief(d: Discussion) -> str:
    """The whole result."""
    table = status_of(d)
    if isinstance(table, Discussion):
        return result.brief(d)
    return result.laid_out(f"{_table_outcome(table)}\nThe motion: {table.motion or table.topic}", sections(d))


def sections(d: Discussion) -> list[result.Section]:
    """All of the result that `outcome` leaves out."""
    table = status_of(d)
    if isinstance(table, Discussion):
        return result.sections(d)
    found = [result.Item(heading, text) for heading, text in table.reasons.items()]
    synthesis = [result.Section("The chair's synthesis", found)] if found else []
    return synthesis + result.loose_ends(d)


def _table_outcome(table: "Roundtable") -> str:
    if table.state == "active":
        lines = [f"No verdict yet. Stage: {STAGES[table.stage]}."]
    else:
        ending = table.state.replace("-", " ").upper()
        lines = [f"{ending}: {table.summary}" if table.summary else f"{ending}."]
    if table.state == "verdict" and table.outcome:
        lines.append(f"Outcome: {table.outcome}")
    lines += [f"  {seat.name}: {_vote(seat, table)}" for seat in table.seats]
    return "\n".join(lines)


def _vote(seat: "TableSeat", table: "Roundtable") -> str:
    if seat.statement is None:
        return "no statement yet"
    facts = [seat.position_in_words if seat.position else "no position"]
    if seat.name in table.dissenters:
        facts.append("dissents")
    if seat.mean_rank:
        facts.append(f"ranked {seat.mean_rank:.2f}")
    return ", ".join(facts)


def is_only_asked(d: Discussion) -> bool:
    """A question has no turns and no Rounds, until someone argues it out."""
    return bool(d.settings.asked) and not d.round


def level_colour(finding: Finding) -> str:
    return "dim" if finding.dismissed else _LEVEL_COLOURS[finding.level]


def path_from(folder: Path, finding: Finding) -> str | None:
    """The way to a finding's file. None if it names none in the project."""
    from ..project.repository import project_root  # `status` starts sooner without it

    spelled = PureWindowsPath(finding.path or "")  # which takes either slash
    if not finding.path or spelled.anchor or ".." in spelled.parts:
        return None
    return way_to(project_root(Path.cwd()) / spelled.as_posix(), folder)


def way_to(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return path.name


def place(finding: Finding, folder: Path) -> str | None:
    """As an editor that was started in `folder` takes it."""
    return finding.model_copy(update={"path": path_from(folder, finding) or finding.path}).place


def length(text: str) -> str:
    return counted(count_words(text), "word")


def elapsed(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(0, int(seconds))} s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def spent(usage: Usage) -> str:
    parts = [counted(usage.calls, "call")]
    if usage.input_tokens is not None or usage.output_tokens is not None:
        parts.append(f"{usage.input_tokens or 0:,} tokens in, {usage.output_tokens or 0:,} out")
    if usage.cost is not None:
        parts.append(cost(usage))
    return ", ".join(parts)


def cost(usage: Usage) -> str:
    dollars = usage.cost or 0.0
    amount = f"${dollars:.2f}" if dollars >= 0.1 else f"${dollars:.4f}"
    return f"{amount} (estimated)" if usage.estimated else amount


def as_json(data: object) -> str:
    """One line, in which every script stays readable and nothing can steer a terminal."""
    return UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(data, ensure_ascii=False))
