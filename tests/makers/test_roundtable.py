"""A roundtable's read-backs, through real programs that remember the conversation."""

import pytest

from agent_discussion import run_roundtable

from .. import table_voice

# For each kind of message: what every speaker writes, and what it answers when it is asked for its line.
REPLIES = {
    "statement": (
        "<think>\nPosition: oppose\n</think>\n当番は二人だけです。\n\nPosition: support (later)",
        "Position: support-with-conditions",
    ),
    "review": ("「当番は二人だけ」は弱い。\n\nBest first:\n1. Statement B\n2. Statement A", "Ranking: B, A"),
    "verdict": (f"## Verdict\n难以定论。\n{table_voice.REST}", "Outcome: none"),
}


def answer(conversation):
    reply, line = REPLIES[table_voice.kind_of(conversation.text)]
    return line if table_voice.is_read_back(conversation.text) else reply


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_lines_that_are_not_in_form_are_asked_for(name, maker, world):
    world.standin.script = answer
    file = world.project / "roundtable.md"
    table = run_roundtable(file, [name], motion="We move", exact=True, seats=["a", "b", "c"], cwd=world.project)
    assert (table.state, table.outcome, table.summary) == ("no-verdict", "none", "难以定论。")
    for seat in table.seats:
        assert (seat.position, seat.ranking) == ("support-with-conditions", seat.lettering[1::-1])
        assert (bool(seat.quoted), "think" in seat.statement) == (True, False)
    assert len(world.standin.conversations) == 2 * (3 + 3 + 1)
