"""A roundtable's read-backs, through real programs that remember the conversation."""

import pytest

from agent_discussion import run_roundtable

from .. import table_voice
from .. import test_roundtable_replies as kinds

# The same kinds of reply that go through a program and a chat API there, through a maker's real program here.
test_a_position = kinds.test_a_position_is_in_form_or_is_asked_for
test_a_ranking = kinds.test_a_ranking_in_a_models_own_layout_is_asked_for_and_not_redrafted
test_a_quotation = kinds.test_a_quotation_in_japanese_brackets_is_found
test_a_change_of_mind = kinds.test_a_seat_that_changes_its_mind_in_review_is_counted_at_its_new_position
test_an_outcome = kinds.test_the_chairs_outcome_line_alone_decides


@pytest.fixture
def sit(use, world, monkeypatch):
    use("claude")
    monkeypatch.chdir(world.project)
    return kinds.Sitting(world.project / "roundtable.md", "claude", world.standin)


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
