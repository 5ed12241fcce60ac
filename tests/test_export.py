"""The decision record, and what both exports share."""

import contextlib
import os

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agent_discussion import read
from agent_discussion.discussion.parser import parse
from agent_discussion.errors import InputError
from agent_discussion.views import adr, markup, page

from . import records
from .conftest import ROOT
from .scripts import introduced

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def record(d):
    return "".join(adr.render(d))


def headings(text):
    tokens = GITHUB.parse(text.split("---\n", 2)[2])
    return [tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open"]


def test_an_agreement_says_what_was_chosen_by_whom_and_why(shell):
    records.agreed(shell.file)
    text = shell("export", "--format", "adr")
    assert text.startswith("---\nstatus: accepted\ndate: ") and 'decision-makers: ["ada", "bo"]' in text
    assert headings(text)[:5] == [
        "Which queue?",
        "Context and Problem Statement",
        "Decision Drivers",
        "Considered Options",
        "Decision Outcome",
    ]
    for words in (
        "* A: Move to Postgres.",
        'Chosen option: "Use `WAL` mode."',
        "Backed by ada, bo.",
        "> The Note pers",
    ):
        assert words in text


@pytest.mark.parametrize("make", [introduced, records.deadlocked, lambda file: introduced(file).stop()])
def test_no_agreement_is_never_recorded_as_a_decision(file, make):
    make(file)
    text, html = record(read(file)), "".join(page.render(read(file)))
    assert "No decision" in text and "accepted" not in text and "Chosen" not in text
    assert "No decision" in html and "Agreed" not in html


def test_a_deadlock_keeps_its_unresolved_points_and_each_position(file):
    text = record(records.deadlocked(file).read())
    assert "### Unresolved Points\n\n> - Who pays for the server." in text
    assert "* ada: undecided\n* bo: Stay on SQLite." in text


def test_whoever_was_dropped_or_did_not_confirm_is_named(file):
    discussion = introduced(file, "a", "b", "c", "d")
    discussion.drop("d")
    discussion.say("a", "I object.", propose="Do not.")
    discussion.say("b", "I insist.", propose="Do it.")
    with file.open("a") as by_hand:
        by_hand.write("\n**c (Round 3):** Settled.\n\n[AGREED: Do it.]\n")
    text, html = record(read(file)), "".join(page.render(read(file)))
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
    tampered = d.model_copy(update={"topic": f"Q {text} Q", "background": text})
    tokens = GITHUB.parse(record(tampered))
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    assert not kinds & {"html_block", "html_inline", "link_open", "image"}
    assert headings(record(tampered))[1:] == headings(record(d))[1:]


@pytest.mark.parametrize(
    "text",
    ["![" * 100_000, "*a **a " * 30_000, "|a" * 40 + "\n" + "|-" * 40 + "\n" + "a\n" * 50, "> " * 30 + "deep"],
    ids=["brackets", "emphasis", "a table of short rows", "nesting"],
)
def test_markdown_built_to_be_slow_is_shown_whole_as_code(text):
    assert [(token.type, token.content) for token in markup.parse(text)] == [("code_block", text)]


def test_every_conformance_case_can_be_exported():
    exported = 0
    for path in (ROOT / "protocol" / "cases").rglob("*.md"):
        with contextlib.suppress(InputError):  # some are cases of what is refused
            d = parse(path.read_bytes())
            assert ("status: accepted" in record(d)) == (
                d.kind == "discussion" and d.state == "agreed" and not d.unconfirmed
            )
            assert "".join(page.render(d)).endswith("</html>\n")
            exported += 1
    assert exported


@pytest.mark.parametrize("target", ["discussion.md", "other.md", "link.html", "wide.md"])
def test_output_never_overwrites_a_discussion(shell, target):
    records.agreed(shell.file)
    introduced(shell.folder / "other.md")
    os.symlink(shell.file, shell.folder / "link.html")
    (shell.folder / "wide.md").write_text(shell.text(), "utf-16")
    before = (shell.folder / target).read_bytes()
    assert "name another --output" in shell("export", "--output", target, code=2)
    assert (shell.folder / target).read_bytes() == before


@pytest.mark.parametrize(("target", "start"), [("page.html", "<!doctype html>"), ("0001.md", "---")])
def test_output_takes_its_format_from_its_name_and_replaces_an_earlier_export(shell, target, start):
    records.agreed(shell.file)
    for _ in range(2):
        shell("export", "--output", target)
    assert (shell.folder / target).read_text("utf-8").startswith(start)


def test_a_missing_file_or_folder_is_explained(shell):
    assert "There is no discussion" in shell("export", code=2)
    records.agreed(shell.file)
    assert "cannot be written" in shell("export", "--output", "discussion.md/a.md", code=2)
