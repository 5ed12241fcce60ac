"""The decision record, the brief and the text."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agent_discussion import read
from agent_discussion.discussion import result
from agent_discussion.discussion.parser import parse
from agent_discussion.views import markup, summary
from agent_discussion.views.exports import page
from agent_discussion.views.exports.record import render

from . import records
from .records import introduced, post
from .test_conformance import CASES, READABLE

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def record(d):
    return render(d, "discussion.md")


def headings(text):
    tokens = GITHUB.parse(text.split("---\n", 2)[2])
    ours = [place for place, token in enumerate(tokens) if token.type == "heading_open" and token.tag <= "h3"]
    return [tokens[place + 1].content for place in ours]


def test_an_agreement_says_what_was_chosen_by_whom_and_why(shell):
    records.agreed(shell.file)
    text = shell("export", "--format", "adr")
    assert text.startswith("---\nstatus: accepted\ndate: ") and 'decision-makers: ["ada", "bo"]' in text
    assert headings(text) == [
        "Which queue?",
        "Decision Outcome",
        "Rationale",
        "Context and Problem Statement",
        "Decision Drivers",
        "Considered Options",
        "More Information",
    ]
    for words in ("* Move to Postgres.", 'Chosen option: "Use `WAL` mode."', "Backed by ada, bo.", "> The Note pers"):
        assert words in text


def test_the_record_of_a_plan_is_fit_to_commit(shell):
    records.revised_plan(shell.file)
    shell("export", "--output", "docs/decisions/0001.md")
    text = (shell.folder / "docs" / "decisions" / "0001.md").read_text("utf-8")
    assert records.AGREED_PLAN.replace("\n## ", "\n##### ").replace("# Red", "#### Red") in text
    assert text.index("Leases therefore expire") < text.index("## Context")
    assert "A slow task may still run twice." in text.partition("### Rationale")[2].partition("###")[0]
    assert "0123456789abcdef0123456789abcdef01234567" in text and "(../../discussion.md)" in text
    for superseded in ("Start with one queue", "for every queue", "All at once is rash", "replied", "Accepts"):
        assert superseded not in text


def test_every_export_leads_with_the_why_and_then_quotes_no_backer(file):
    discussion = records.on_a_plan(file)
    post(
        discussion,
        "ada",
        "Chatter.\n\n<why>\nIt overturns step 3.\n</why>\n\nProposal: Do less.",
        records.AGREED_PLAN,
        0,
    )
    post(discussion, "bo", "More chatter.\nReservation: It is slow.\nQuestion for user: How many?\n\nAccepts: Round 1")
    post(discussion, "ada", "Accepts: Round 1")
    for export in every_export(discussion.read()):
        outcome = export.partition("Transcript</h2>")[0]
        places = [
            outcome.index(words) for words in ("Do less.", "overturns", "is slow", "How many?", "Leases therefore")
        ]
        assert places == sorted(places) and "hatter." not in outcome and "why&gt;" not in export


def test_after_a_deadlock_a_text_is_given_once_and_the_other_as_its_differences(file):
    discussion = introduced(file, "ada", "bo")
    post(discussion, "ada", "Mine.\n\nProposal: Every queue.", records.PLAN)
    post(discussion, "bo", "Mine.\n\nProposal: One queue.", records.FIRST_REVISION)
    for export in every_export(discussion.stop()):
        outcome = export.partition("Transcript</h2>")[0]
        assert outcome.count("Add a lease table.") == 1 and "where it differs from Round 1" in outcome
        assert "Turn redelivery on for one queue first." in re.sub("</?mark>", "", outcome)


def test_every_export_of_a_review_has_its_verdict_and_the_files_that_were_left_out(file):
    for export in every_export(records.reviewed(file, left_out={"logo.png": "binary"}).read()):
        for words in ("BLOCKED: Finding 1 (Must) is open.", "1 changed file was not shown", "logo.png"):
            assert words in export


def test_a_document_that_is_not_markdown_is_recorded_as_code(file):
    assert f"```\n{records.AGREED_PLAN}\n```" in record(records.revised_plan(file, path="plan.sql").read())


def test_the_brief_has_the_line_the_text_the_reservations_and_the_questions(shell):
    records.revised_plan(shell.file)
    assert shell("export", "--format", "brief") == (
        "AGREED in Round 3: One queue first, with expiring leases.\n"
        "Backed by: ada, bo\n"
        "The question: Which queue?\n\n"
        "What each backer said:\n"
        "- ada (Round 3): A slow task may still run twice.\n"
        "- bo (Round 2, on what it changed): A dead worker blocks its task.\n\n"
        "Open questions for the user:\n"
        "- bo (Round 2): How long is the longest task?\n\n"
        f"The agreed text for plan.md:\n\n```\n{records.AGREED_PLAN}\n```\n"
    )


def test_an_answer_is_exported_with_the_question_that_it_answers(file):
    discussion = introduced(file, intro="Facts.\nQuestion for user: How many hosts, asks {}?")
    discussion.note("Three.")
    d = discussion.read()
    assert "- b asked: How many hosts, asks b?\n- user (Note): Three." in summary.brief(d)
    assert "How many hosts, asks a?" in record(d) and all("Open questions" not in each for each in every_export(d))


def test_with_no_agreement_the_brief_gives_each_position_with_its_text(shell):
    records.deadlocked(shell.file, text="Keep the file.\n```\nVACUUM\n```")
    brief = shell("export", "--format", "brief")
    assert "  bo: Stay on SQLite. (Round 2)\n  Undecided: ada" in brief and "Who pays for the server." in brief
    assert "backed by bo:\n\n````\nKeep the file.\n```\nVACUUM\n```\n````" in brief


def test_the_text_is_the_agreed_text_alone_or_else_the_line(shell):
    records.agreed(shell.file, text="  Two\x0c spaces.  \n\n[AGREED: no]")
    assert shell("export", "--format", "text", stderr=None) == "  Two\x0c spaces.  \n\n[AGREED: no]\n"
    records.agreed(shell.folder / "line.md")
    assert shell("export", "--format", "text", "--file", "line.md", stderr=None) == "Use `WAL` mode.\n"


def declared_by_hand(file):
    discussion = records.on_a_plan(file, "ada", "bo", "cy")
    post(discussion, "ada", "No.\n\nProposal: Leave it.")
    post(discussion, "bo", "Yes.\n\nProposal: Change it.", records.AGREED_PLAN, 0)
    with file.open("a") as by_hand:
        by_hand.write("\n**cy (Round 3):** Settled.\n\n[AGREED: Change it.]\n")


@pytest.mark.parametrize("kind", ["text", "diff"])
@pytest.mark.parametrize("make", [records.on_a_plan, records.deadlocked, declared_by_hand])
def test_with_no_agreement_the_text_and_the_patch_are_not_given(shell, kind, make):
    make(shell.file)
    assert shell("export", "--format", kind, code=1, stderr=None) == ""
    shell("export", "--format", kind, "--output", "out", code=1)
    assert not (shell.folder / "out").exists()


def every_export(d):
    return record(d), page.render(d), summary.brief(d)


def test_no_export_loses_an_earlier_agreement_a_late_note_an_unfinished_message_or_the_status(file):
    discussion = records.agreed(file, proposal="The first decision.")
    discussion.reopen()
    discussion.stop()
    discussion.note("A note after the end.")
    text = file.read_text("utf-8").replace("<!-- status:closed -->", "<!-- status:superseded -->")
    file.write_text(text + "\n**bo (Round 4):** Words with no marker.\n", "utf-8")
    for export in every_export(read(file)):
        for words in (
            "AGREED in Round 3: The first decision.",
            "A note after the end.",
            "with no marker.",
            "superseded",
        ):
            assert words in export


def test_an_agreement_that_its_header_calls_superseded_is_not_recorded_as_accepted(file):
    file.write_text(SETTLED.replace("[TURN", "<!-- status:superseded -->\n[TURN"), "utf-8")
    assert record(read(file)).startswith("---\nstatus: superseded\n")
    assert all("superseded" in export for export in every_export(read(file)))


def test_long_chinese_deadlock_points_and_open_questions_are_in_every_export(file):
    points = "谁来支付服务器的费用" * 100
    assert all(points in export for export in every_export(records.deadlocked(file, points).read()))
    asked = records.revised_plan(file.with_name("asked.md")).read()
    assert all("Open questions for the user" in export and "longest task?" in export for export in every_export(asked))


@pytest.mark.parametrize("make", [introduced, records.deadlocked, lambda file: introduced(file).stop()])
def test_no_agreement_is_never_recorded_as_a_decision(file, make):
    make(file)
    text, html = record(read(file)), page.render(read(file))
    assert "No decision" in text and "accepted" not in text and "Chosen" not in text
    assert "No decision" in html and "Agreed" not in html


def test_a_deadlock_keeps_its_unresolved_points_and_each_position(file):
    text = record(records.deadlocked(file).read())
    assert "### Unresolved Points\n\nada (Round 3):\n\n> Who pays for the server." in text
    assert "* ada: undecided\n* bo: Stay on SQLite." in text


def test_whoever_was_dropped_or_did_not_confirm_is_named(file):
    discussion = introduced(file, "a", "b", "c", "d")
    discussion.drop("d")
    post(discussion, "a", "I object.\nProposal: Do not.")
    post(discussion, "b", "I insist.\nProposal: Do it.")
    with file.open("a") as by_hand:
        by_hand.write("\n**c (Round 3):** Settled.\n\n[AGREED: Do it.]\n")
    text, html = record(read(file)), page.render(read(file))
    assert "status: proposed" in text and "Backed by b." in text and "Not confirmed by: a." in text
    assert "not counted in the outcome: d." in text
    assert "Declared agreed" in html and "Not confirmed by" in html and "Dropped" in html


def test_a_roundtables_record_is_advice_and_keeps_the_dissent(file):
    records.roundtable(file)
    text = record(read(file))
    assert "status: proposed" in text and "> Move it, after measuring." in text
    assert "| Skeptic | python | oppose |" in text and "Dissent worth weighing" in headings(text)


PIECES = [
    "<b>",
    "`",
    "``",
    "```",
    "~~~",
    "\\",
    "\n",
    "\n\n",
    " ",
    "    ",
    "# ",
    "> ",
    "- ",
    "1. ",
    "---",
    "===",
    "|",
    "x",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "[a](b)", "![a](b)", "[a]: b", "<!--", "\n```\n", "|-|", "`<b>`"])).map(
    "".join
)
SETTLED = "# Discussion: Q\n[TURN: a]\n**a (Round 1):** x\nProposal: P\n[AGREED: P]\n"


@given(TEXTS)
@example(records.HOSTILE)
def test_no_message_can_add_html_a_link_or_a_heading_to_a_record(text):
    d = parse(SETTLED)
    tampered = d.model_copy(update={"topic": f"Q {text} Q", "background": text, "agreed_text": text})
    tokens = GITHUB.parse(record(tampered))
    kinds = [each.type for token in tokens for each in (token, *(token.children or ()))]
    assert not {"html_block", "html_inline", "image"} & set(kinds)
    assert kinds.count("link_open") == 1  # to the transcript
    assert headings(record(tampered))[1:] == headings(record(d.model_copy(update={"agreed_text": "x"})))[1:]


@pytest.mark.parametrize(
    "text",
    ["![" * 100_000, "*a **a " * 30_000, "|a" * 40 + "\n" + "|-" * 40 + "\n" + "a\n" * 50, "> " * 30 + "deep"],
    ids=["brackets", "emphasis", "a table of short rows", "nesting"],
)
def test_markdown_built_to_be_slow_is_shown_whole_as_code(text):
    assert [(token.type, token.content) for token in markup.parse(text)] == [("code_block", text)]


@pytest.mark.parametrize("name", READABLE)
def test_every_conformance_case_can_be_exported(name):
    d = parse(CASES[name][0])
    is_accepted = d.kind == "discussion" and d.state == "agreed" and not d.unconfirmed
    assert ("status: accepted" in record(d)) == (is_accepted and not result.unusual_status(d))
    assert (d.topic or "") in summary.brief(d) or d.kind == "roundtable"
    assert page.render(d).endswith("</html>\n")
