"""Replies of the kinds that models really give at a roundtable, through a function, a program and a chat API."""

import json
import sys
from pathlib import Path

import pytest

from agent_discussion import InputError, Roundtable, SeatError, read, run_roundtable, shell
from agent_discussion.roundtable.replies import quoted_seat

from . import table_voice
from .makers.standin import StandIn


class Sitting:
    """Holds a roundtable on a script, and counts the calls that each kind of message took."""

    def __init__(self, file, driver, server):
        self.file, self.driver, self.server, self.drafts = file, driver, server, []

    def __call__(self, kind, reply, asked=None):
        script = {"kind": kind, "reply": reply} | ({"asked": asked} if asked else {})
        self.server.script = lambda conversation: table_voice.answer(conversation.text, script)
        agent = {
            "function": lambda request: table_voice.answer(request.prompt, script),
            "cmd": "cmd:" + shell.join([sys.executable, "-S", table_voice.__file__, json.dumps(script)]),
            "chat": "openai:some-model",
            "claude": "claude",
        }[self.driver]
        return run_roundtable(self.file, {"voice": agent}, motion="Move the queue?", on_event=self._hear)

    def _hear(self, event):
        if event.kind == "drafting" and event.name in ("Skeptic", "chair"):
            self.drafts.append(event.text)

    def calls(self, label):
        """How often it was written, and how often a line of it was read back."""
        return self.drafts.count(label), self.drafts.count(f"{label}, read-back")


@pytest.fixture(params=["function", "cmd", "chat"])
def sit(request, file, monkeypatch):
    with StandIn() as server:
        monkeypatch.setenv("OPENAI_API_KEY", "the-users-key")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/v1")
        yield Sitting(file, request.param, server)


@pytest.mark.parametrize(
    ("reply", "asked", "position"),
    [
        (
            "It stalls.\n\nPosition: support (once we have an index)",
            "support-with-conditions",
            "support-with-conditions",
        ),
        ("It stalls.\n\nPosition: oppose. Nothing supports it but hope.", "oppose", "oppose"),
        (
            "Position: support\n\nThat holds only while the index exists.",
            "support-with-conditions",
            "support-with-conditions",
        ),
        ("Es demasiado caro.\n\nPostura: en contra", "oppose", "oppose"),
        ("Some would write\nPosition: support\nbut I write\nPosition: oppose", "oppose", "oppose"),
        ("```css\n.bar {\nposition: sticky;\n}\n```\n\nPosition: oppose", None, "oppose"),
        ("It stalls.\n\n**Position:** Support with conditions.", None, "support-with-conditions"),
        ("<think>\nI am the doubter.\nPosition: support\n</think>\nIt stalls.\n\nPosition: oppose", None, "oppose"),
    ],
)
def test_a_position_is_in_form_or_is_asked_for(sit, reply, asked, position):
    table = sit("statement", reply, asked and f"Position: {asked}")
    assert (table.seats[0].position, sit.calls("Statement")) == (position, (1, bool(asked)))
    assert "doubter" not in sit.file.read_text("utf-8")
    if asked:
        assert table.seats[0].statement.startswith(reply.rpartition("\n")[0])


def test_a_program_that_repeats_itself_confirms_a_line_that_is_in_form(sit):
    table = sit("statement", "It stalls.\n\nPosition: oppose\n\n(3 words)")
    assert (table.seats[0].position, sit.calls("Statement")) == ("oppose", (1, 1))


@pytest.mark.parametrize(
    ("kind", "reply", "line"),
    [
        ("statement", "Position: support, or perhaps oppose", "Position"),
        ("statement", "Your plan's limit is used up until Monday.", "until Monday"),
        ("review", '"The rota has two" is right.\nRanking: A = B, C', "Ranking"),
        ("review", '"The rota has two" is right.\nRanking: A, B', "Ranking"),
        ("verdict", "## Verdict\nMove it.\n{rest}", "Outcome"),
    ],
)
def test_with_no_usable_answer_it_stops_and_can_be_resumed(sit, kind, reply, line):
    with pytest.raises(SeatError, match=line):
        sit(kind, reply)
    assert sit.calls(kind.title()) == (1, 2)
    assert Roundtable.of(read(sit.file)).state == "active"
    assert sit(kind, table_voice.USUAL[kind]).outcome == "adopt"


def test_a_ranking_in_a_models_own_layout_is_asked_for_and_not_redrafted(sit):
    reply = 'I doubt "the rota has two".\n\nMy final order:\n1. Statement C\n2. Statement A\n3. Statement B'
    skeptic = sit("review", reply, "Ranking: C, A, B").seats[0]
    assert skeptic.ranking == [skeptic.lettering[place] for place in (2, 0, 1)]
    assert (sit.calls("Review"), skeptic.review) == ((1, 1), f"{reply}\n\nRanking: C, A, B")


def test_a_quotation_in_japanese_brackets_is_found(sit):
    table = sit("review", "「当番は二人だけ」という点は弱いです。\n\nRanking: B, A, C")
    assert (bool(table.seats[0].quoted), sit.calls("Review")) == (True, (1, 0))


@pytest.mark.parametrize(
    ("statement", "review"),
    [
        ("Le coût est trop élevé.", "Il dit « coût est trop » à tort."),
        ("Die Last ist zu klein.", "Gegen „Last ist zu klein“ spricht viel."),
        ("Die Last ist zu klein.", "Gegen »Last ist zu klein« spricht viel."),
        ("Lasten är för liten.", "Att ”lasten är för liten” är fel."),
        ("Нагрузка слишком мала сейчас.", "Довод «нагрузка слишком мала» слаб."),
        ("团队人数太少了。", "我不同意『团队人数太少』。"),
        ("ทีมมีขนาดเล็กเกินไป", "ไม่เห็นด้วยกับ “ขนาดเล็ก” เลย"),
        ("The team can't staff it.", "I don't accept ‘the team can’t staff it’."),
    ],
)
def test_each_scripts_quotation_marks_count(statement, review):
    assert quoted_seat(review, {"a": "Something else entirely.", "b": statement}) == "b"


def test_words_that_are_shared_but_not_quoted_are_no_quotation():
    assert (
        quoted_seat("I don't think the team is small, and it isn't.", {"a": "I don't think the team is small"}) is None
    )


@pytest.mark.parametrize(
    ("ending", "asked"),
    [
        ("Position: oppose\nRanking: B, A, C", None),
        ("Ranking: B, A, C\n\nPosition: oppose", None),
        ("Position: I now oppose it\nRanking: B, A, C", "Position: oppose"),
    ],
)
def test_a_seat_that_changes_its_mind_in_review_is_counted_at_its_new_position(sit, ending, asked):
    table = sit("review", f'"The rota has two people" has turned me.\n\n{ending}', asked)
    skeptic = table.seats[0]
    assert (skeptic.first_position, skeptic.position, table.dissenters) == ("support", "oppose", ["Skeptic"])
    assert ("| support, then oppose |" in table.sections["Vote table"], bool(skeptic.ranking)) == (True, True)
    assert "has turned me" in table.sections["Dissent worth weighing"]
    assert sit.calls("Review") == (1, bool(asked))


@pytest.mark.parametrize(
    ("reply", "outcome", "summary"),
    [
        ("## Verdict\nGo on, though no verdict suits all.\n{rest}", "adopt", "Go on, though no verdict suits all."),
        ("## Verdict\n双方势均力敌，难以定论。\n{rest}", "none", "双方势均力敌，难以定论。"),
        ("## Verdict\nGo on.\n{rest}Outcome: adopt (with a rollback plan)", "adopt-with-conditions", "Go on."),
        ("<think>\n## Verdict\nNo verdict.\n</think>\n## Verdict\nGo on.\n{rest}", "adopt", "Go on."),
        ("{prompt}\n\n## Verdict\nGo on.\n{rest}", "adopt", "Go on."),
        ("## Verdict\n<One paragraph>\n{rest}Outcome: none\n\n## Verdict\nGo on.\n{rest}", "adopt", "Go on."),
    ],
)
def test_the_chairs_outcome_line_alone_decides(sit, reply, outcome, summary):
    table = sit("verdict", reply, f"Outcome: {outcome}")
    marker = "[NO VERDICT]" if outcome == "none" else "[VERDICT]"
    assert (table.outcome, table.summary, sit.calls("Verdict")) == (outcome, summary, (1, 1))
    assert sit.file.read_text("utf-8").endswith(f"\n\nOutcome: {outcome}\n\n{marker}\n")
    assert table.sections["Consensus"] == "It is slow."


def test_a_verdict_that_stays_incomplete_is_recorded_as_such(sit):
    table = sit("verdict", "## Verdict\nGo on.", "Outcome: reject")
    assert (table.outcome, table.summary, sit.calls("Verdict")) == ("reject", "Go on.", (3, 1))
    assert table.sections["Consensus"] == "The chair left this out."


def test_a_chair_that_fills_in_every_label_is_asked_which_it_means(sit):
    reply = "Motion: We move the queue.\nMissing: 无\nEvidence: 200 jobs a day"
    table = sit("motion", reply, "Motion: We move the queue.")
    assert (table.motion, table.evidence, sit.calls("Motion")) == ("We move the queue.", "200 jobs a day", (1, 1))


@pytest.mark.parametrize("reply", ["Motion: Entfällt\nEvidence: keine", "Motion: Not yet known\nMissing: A lot"])
def test_a_filler_is_not_put_as_the_motion(sit, reply):
    with pytest.raises(InputError, match="which queue"):
        sit("motion", reply, "Missing: which queue is meant")
    assert not Path(sit.file).exists()
