"""Whose turn it is, and when."""

from ..format import names
from ..format.names import NEXT, fold, same
from .snapshot import Snapshot
from .state import STATUSES_OF_END_MARKERS

MARKER_GRACE = 10.0
"""Seconds that a by-hand writer gets to add its marker."""
NEXT_GRACE = 30.0
"""Seconds for which NEXT is left to someone who has waited longer."""


def owes_intro(d: Snapshot, name: str) -> bool:
    return fold(name) not in d.last_spoke


def has_turn(d: Snapshot, name: str) -> bool:
    if d.turn != NEXT:
        return same(d.turn, name)
    return not d.last_spoke or d.last_spoke.get(fold(name)) != max(d.last_spoke.values())


def delay(d: Snapshot, name: str, quiet_for: float) -> float | None:
    """Seconds until `name` should act, by speaking or by leaving. None if the file must change first."""
    patience = MARKER_GRACE if awaits_marker(d) else 0.0
    if not d.over and not names.find(name, d.dropped):
        if not has_turn(d, name):
            return None
        if d.turn == NEXT and not d.settings.asked and not same(d.history.by_waiting(name)[0], name):
            patience = NEXT_GRACE
    return max(0.0, patience - quiet_for)


def awaits_marker(d: Snapshot) -> bool:
    """Whether a by-hand writer seems to be between two steps of one append."""
    status = (d.settings.status or "").lower()
    has_declared_an_end = d.state == "closed" and status in STATUSES_OF_END_MARKERS
    if has_declared_an_end and d.file_end.end_marker_line is None:
        return True
    return bool(d.unfinished) and not d.file_end.cut_short


def by_hand(d: Snapshot) -> list[str]:
    """Those who write without our lock."""
    called = [d.turn] if d.turn and d.turn != NEXT else []
    return [name for name in d.history.everyone(*called) if d.settings.seat(name) is None]


def intros_ask_the_user(d: Snapshot) -> bool:
    """Whether all the Intros are in, they hold questions, and no Round or Note has come since."""
    all_are_in = len(d.participants) >= 2 and not d.history.owing_intro()
    return bool(d.open_questions) and d.round == 0 and not d.over and all_are_in
