"""A review as a pull-request comment and as SARIF. tests/makers has the checks that need others' programs."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agent_discussion.format.findings import Carried, Finding
from agent_discussion.views.exports import comment, sarif

from . import records
from .test_findings import SECOND_PASS, agreed

HOSTILE = [
    *("@octocat", "\\@octocat", "&#64;octocat", "&commat;octocat", "@org/team", "<img src=x>", "</details>", "<!--"),
    *("![x](http://x.test/x.png)", "![x][y]", "[y]: http://x.test/x.png", "[click](javascript:x)", "<http://x.test>"),
    *(
        "`",
        "``",
        "```",
        "~~~",
        "```mermaid",
        "\n",
        "\n\n",
        "    ",
        "> ",
        "| a |\n|-|\n",
        "\\",
        "## PASS",
        "===",
        "\x1b[2J",
    ),
]
hostile_text = st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=6).map("".join)


@given(title=hostile_text, path=hostile_text, body=hostile_text)
def test_hostile_text_stays_text_in_the_comment(title, path, body):
    found = Finding(number=1, level="must", title=f"T {title}", path=path, body=body)
    d = agreed("x", review=2, carried=Carried(findings=(found,)), left_out={path: "binary"})
    mark, _, rest = comment.render(d).partition("\n")
    tokens = MarkdownIt("commonmark").enable("table").parse(rest)
    inside = [child for token in tokens for child in token.children or ()]
    assert mark == comment.MARK and "\x1b" not in rest
    assert not {"html_block", "html_inline", "image", "link_open"} & {token.type for token in tokens + inside}
    assert not any(re.search(r"@\w", token.content) for token in inside if token.type == "text")
    assert not any("mermaid" in token.info for token in tokens)
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h2", "h3", "h3"]
    assert tokens[-2].content.startswith("Reviewed by a, b") and tokens[-1].level == 0


def test_the_comment_tells_the_verdict_and_what_was_lowered_dismissed_or_not_shown():
    text = "Read, not run.\n### 1. Should: Charged twice\n`jobs.py:24`\nAsk @ada about `@retry`."
    written = comment.render(agreed(text, **SECOND_PASS, left_out={"uv.lock": "a lock file"}))
    for words in (
        "## Review, pass 2: PASS",
        "> Read, not run.",
        "### 1. Should: Charged twice (lowered from Must)",
        "> Ask @\u2060ada about `@retry`.",
        "### 3. Should: A vague name (dismissed by the user)",
        "- ` uv.lock `: a lock file",
    ):
        assert words in written


def test_a_long_review_still_fits_in_a_comment():
    text = "\n".join(f"### {number}. Must: T\n{'word ' * 400}" for number in range(1, 60))
    written = comment.render(agreed(text))
    assert len(written) < 65_536 and "BLOCKED" in written and written.endswith("is in the record.\n")


def test_sarif_has_the_open_findings_and_no_place_outside_the_repository():
    text = "### 1. Fixed: Charged twice\n### 5. Should: B\n`../x:1`\n### 6. Must: A {0}\n`my app\\a.py:7`\n[a](1)"
    (run,) = json.loads(sarif.render(agreed(text, **SECOND_PASS)))["runs"]
    assert [
        (each["level"], each["message"]["text"], each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        for each in run["results"]
    ] == [("error", "6. Must: A {{0}}\n\n[a] (1)", "my%20app/a.py"), ("warning", "5. Should: B", ".")]


def test_a_review_that_came_to_nothing_does_not_look_clean_in_sarif():
    (run,) = json.loads(sarif.render(agreed("Looks good.")))["runs"]
    assert run["invocations"] == [{"executionSuccessful": False}]


@pytest.mark.parametrize("kind", ["comment", "sarif"])
def test_a_discussion_that_is_no_review_is_not_exported_as_one(shell, kind):
    records.revised_plan(shell.file)
    assert "is for a review" in shell("export", "--format", kind, code=2)
