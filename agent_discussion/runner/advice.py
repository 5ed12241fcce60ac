"""The commands that we suggest to the user, ready to paste."""

from collections.abc import Iterable

from .. import shell
from ..format import names
from ..format.model import EXTERNAL, Discussion
from ..format.names import NEXT
from ..storage import Store
from .files import PRIVATE_FOLDER

SILENCE = 120.0
"""Seconds after which those who wait are told who is holding them up."""


def command(store: Store, *words: str) -> str:
    """A command on this store, as it can be pasted into a shell."""
    return shell.join(["agent-discussion", *words, *store.arguments])


def repeated(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def silence_report(store: Store) -> str | None:
    """Who has been silent for a while, with the commands that move on."""
    d, quiet = store.read(), store.quiet_for()
    if d.turn is None or quiet < SILENCE:
        return None
    if d.turn == NEXT and len(d.participants) < 2:
        return f"Nobody else has joined yet. To seat someone: {command(store, '--agent', 'claude')}"
    waiting = d.history.by_waiting()
    silent = waiting[0] if d.turn == NEXT else d.turn
    others = [name for name in waiting if not names.same(name, silent)]
    ways = []
    if others:
        ways.append(command(store, "note", f"Carry on without {silent} for now.", "--to", others[0]))
    if len(d.participants) > 2:
        ways.append(command(store, "drop", silent))
    ways.append(command(store, "stop"))
    report = f"{silent} has been silent for {quiet / 60:.0f} minutes"
    if d.unfinished:
        report += ", and its message has no marker after it"
    return "\n  ".join([f"{report}. The user can move on with one of:", *ways])


def ways_after_the_end(store: Store, *follow_up_flags: str, document: str | None = None) -> list[str]:
    """The ways to go on from a finished discussion, with the likeliest first."""
    d = store.read()
    follow_up = f"To ask a further question: {command(store, 'follow-up', 'THE QUESTION', *follow_up_flags)}"
    if d.state == "agreed":
        return [*ways_to_apply(store, document), follow_up, way_to_reopen(store)]
    return [*ways_to_apply(store, document), way_to_reopen(store), follow_up]


def ways_to_apply(store: Store, document: str | None = None) -> list[str]:
    """How the user takes the agreed text, or else chooses one. Empty if there is none to take.

    `apply` needs a `document` that is kept back to be named again. Only the user's own words may, never the record's.
    """
    d = store.read()
    applying = ["apply", "--document", document] if document else ["apply"]
    if d.state == "agreed":
        has_changes = d.document is not None and d.agreed_text not in (None, d.document.text) and not d.unconfirmed
        return [f"To apply it: {command(store, *applying)}"] if has_changes else []
    # Round 0 is the document as it is.
    rounds = [str(held.proposal.round) for held in d.standing if held.proposal.round and held.proposal.text is not None]
    number = rounds[0] if len(rounds) == 1 else "N"
    taking = command(store, *(applying if d.document else ["export"]), "--round", number)
    return [f"To take the text of Round {' or '.join(rounds)}, as the user's own choice: {taking}"] if rounds else []


def base_commit(d: Discussion) -> str | None:
    """For the next pass, if the base has no lasting name. `HEAD~1` would move on as the fix is committed."""
    return d.settings.diff if d.settings.diff_ref == d.settings.diff else None


def ways_after_a_review(store: Store, again: list[str]) -> list[str]:
    """`again` are the words that run the next pass, which gets a file of its own."""
    d = store.read()
    linking = [] if d.settings.branch else ["--follows", store.name]
    next_pass = shell.join(["agent-discussion", *again, *linking, *store.arguments[2:]])
    ways = [f"To review again, after a change: {next_pass}"]
    if any(finding.is_open for finding in d.findings):
        # With no --file it means the last pass, also when it is pasted after a later one.
        where = store.arguments[2:] if store.path.parent.name == PRIVATE_FOLDER else store.arguments
        dismissing = shell.join(["agent-discussion", "review", "--dismiss", "N", *where])
        ways.append(f"For the user to close a finding: {dismissing}")
    return ways if d.state == "agreed" else [*ways, way_to_reopen(store)]


def way_to_argue(store: Store, agents: list[str]) -> str:
    """From a question's answers. `agents` are those that the file cannot seat by itself, and one alone needs two."""
    everyone = agents or list(store.read().participants)
    seated = everyone * 2 if len(everyone) == 1 else agents
    return f"To argue it out: {command(store, *repeated('--agent', seated))}"


def way_to_reopen(store: Store) -> str:
    purpose = "void the decision and argue on" if store.read().state == "agreed" else "argue on"
    return f"To {purpose}: {command(store, 'reopen', 'A NOTE')}"


def ways_after_reopening(store: Store) -> list[str]:
    """Whoever took part has left by now, and must be brought back."""
    d = store.read()
    ways = []
    if any(record != EXTERNAL for record in d.seats.values()):
        ways.append(f"To run its seats: {command(store)}")
    for name in d.participants:
        if d.settings.seat(name) == EXTERNAL:
            ways.append(f"For {name} to carry on: {command(store, 'wait', '--agent', name)}")
    return ways
