"""The form of a review's text, and the rules that decide whether a change passes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_discussion.discussion import result, review_prompts, review_rules
from agent_discussion.discussion.parser import snapshot_of
from agent_discussion.format import findings, settings
from agent_discussion.format.findings import Carried, Finding, NotInForm
from agent_discussion.format.settings import Settings

TWICE = Finding(number=1, level="must", title="Charged twice", path="jobs.py", line=24, body="if a:\n    retry() -->")
NAMING = Finding(number=3, level="should", title="A vague name", dismissed=True)
SECOND_PASS = {"review": 2, "carried": Carried(findings=(TWICE, NAMING), last_number=4)}


def agreed(text, *, line="Accepts: Round 1", after="", **recorded):
    header = settings.lines(Settings(**{"format": 2, "review": 1} | recorded), Settings())
    return snapshot_of(
        f"# Discussion: Review\n<!-- status:active -->\n{header}\n"
        "**a (Intro):** Facts.\n[TURN: b]\n**b (Intro):** Facts.\n[TURN: a]\n"
        f"**a (Round 1):**\n<proposal>\n{text}\n</proposal>\nProposal: PASS\n[TURN: b]\n"
        f"**b (Round 2):** {line}\n[AGREED: PASS]\n{after}".encode()
    )


@pytest.mark.parametrize(
    "heading",
    [
        "### 7. Must: Charged twice",
        "## 7) MUST — Charged twice",
        "### 7. **Must**: Charged twice",
        "### 7. **Must:** Charged twice",
        "### **7. Must: Charged twice**",
        "**7. Must: Charged twice**",
        "**7. Must:** Charged twice",
        "7. **Must: Charged twice**",
        "### 7. [Must] Charged twice",
        "### Finding 7: must - Charged twice",
        "### #7 Must：Charged twice",
        "## Review\n\n   - 7. Must: Charged twice",
    ],
)
@pytest.mark.parametrize("place", ["`a/b.py:24`", "`a/b.py:24-30`", "a/b.py:24", "**`a/b.py:24`**"])
def test_a_finding_is_not_lost_over_its_decoration(heading, place):
    wanted = Finding(number=7, level="must", title="Charged twice", path="a/b.py", line=24, body="Why.")
    assert findings.read(f"{heading}\n\n{place}\nWhy.\n\n---\n") == ("", (wanted,))


def test_a_place_within_a_sentence_is_found_and_the_sentence_is_kept():
    (finding,) = findings.read("### 1. Should: T\nAt `a.py:3` and `b.py:9`, it fails.")[1]
    assert (finding.place, finding.body) == ("a.py:3", "At `a.py:3` and `b.py:9`, it fails.")


@pytest.mark.parametrize(
    "text",
    [
        "Looks good to me.",
        "No findings. Except that it deletes the database.",
        "```\nNo findings.\n```",
        "> No findings.",
        "No findings.\n\n### Critical: it deletes the database",
        "## Must\nIt deletes the database.\n\nNo findings.",
        "No findings.\n\n> ### 1. Must: It deletes the database",
        "No findings.\n```\n### 1. Must: It deletes the database\n```",
        "No findings.\n" + "But " * 100,
        "### 1. Should: A name\n\n### 2. Critical: It deletes the database",
        "### 1. Should: A name\n\n**2. Blocker: It deletes the database**",
        "### 1. Should: A name\n\n- **Must:** It deletes the database",
        "### 1. Should: A name\n```py\na\n### 2. Must: It deletes the database\n```py\nb\n```",
        "### 1. Must: It deletes the database\n### 1. Should: A name",
        "### 1. Fixed (partly): It deletes the database",
        "### 1. Should:",
    ],
)
def test_an_unclear_text_is_sent_back_and_never_passes(text):
    with pytest.raises(NotInForm):
        findings.read(text)
    assert not review_rules.verdict(agreed(text)).passed


def test_a_look_alike_in_a_body_does_not_close_a_finding():
    text = "### 1. Must: Charged twice\n> ### 1. Fixed: Charged twice\n```sh\n# 2. a comment\nNo findings.\n```"
    assert [finding.level for finding in findings.read(text)[1]] == ["must"]


@given(
    st.lists(st.sampled_from(["No findings.", "```", "~~~", "> ", "### 2. Should: B", "# T", "words", ""])), st.data()
)
def test_nothing_that_stands_around_a_must_makes_it_pass(lines, data):
    lines.insert(data.draw(st.integers(0, len(lines))), "### 1. Must: A")
    assert not review_rules.verdict(agreed("\n".join(lines))).passed


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "needs a text"),
        ("No findings.", "must list `### 1. Must: Charged twice`"),
        ("### 1. Should: Something else", "must list `### 1. Must: Charged twice`"),
        ("### 1. Fixed: Charged twice\n### 2. Must: New", "Number new findings from 5"),
        ("### 1. Fixed: Charged twice\n### 3. Must: A vague name", "dismissed finding 3"),
        ("### 1. Fixed: Charged twice\n### 5. Fixed: New", "not Fixed"),
    ],
)
def test_a_text_that_loses_track_of_earlier_findings_is_sent_back(text, words):
    assert words in review_rules.fault(text, agreed("x", **SECOND_PASS))
    if text:
        assert not review_rules.verdict(agreed(text, **SECOND_PASS)).passed


def test_a_finding_that_an_agreement_by_hand_omits_stays_open():
    d = agreed("No findings.", **SECOND_PASS)
    assert d.findings == review_rules.handed_on(d).findings == (TWICE, NAMING)


def test_a_lowered_level_is_named_and_a_fixed_number_is_not_freed():
    lowered = agreed("### 1. Should: charged *twice*.\n### 9. Should: New", **SECOND_PASS)
    assert [review_rules.remark(each, lowered) for each in lowered.findings] == [
        "lowered from Must",
        "",
        "dismissed by the user",
    ]
    fixed = agreed("### 1. Fixed: Charged twice", **SECOND_PASS)
    assert review_rules.verdict(lowered).passed and review_rules.verdict(fixed).passed
    assert review_rules.handed_on(fixed) == Carried(findings=(NAMING,), last_number=4)


@pytest.mark.parametrize(
    ("text", "keywords", "verdict"),
    [
        ("Read, not run.\n\n**No findings.**", {}, "PASS: No finding is open."),
        ("No findings.", {"left_out": {"uv.lock": "a lock file"}}, "PASS: No finding is open. That does not cover"),
        ("### 1. Should: A", {}, "PASS: No Must or Disputed finding is open."),
        ("### 1. Must: A", {"dismissed": (1,)}, "PASS: No finding is open."),
        ("No findings.", SECOND_PASS | {"dismissed": (1,)}, "PASS: No finding is open."),
        ("### 2. Disputed: B\n### 1. Must: A", {}, "BLOCKED: Findings 1 (Must), 2 (Disputed) are open."),
        ("No findings.", {"line": "I am not sure."}, "BLOCKED: The findings are not confirmed by b."),
        ("No findings.", {"hidden": ("a.py",)}, "BLOCKED: The change adds an `exclude` pattern that hides a.py"),
        ("No findings.", {"after": "**user (Note):** Look again.\n[AGREED: PASS]\n"}, "BLOCKED: A Note was added"),
        ("No findings.", {"after": "<!-- carried:{ -->\n"}, "BLOCKED: The file's `carried` setting cannot be read"),
    ],
)
def test_code_decides_the_verdict_and_not_the_proposal_line(text, keywords, verdict):
    assert str(review_rules.verdict(agreed(text, **keywords))).startswith(verdict)


def test_the_brief_names_each_finding_and_what_was_not_shown_and_ends_with_the_verdict():
    brief = result.brief(agreed("### 1. Should: Charged twice\n`a.py:2`", **SECOND_PASS, left_out={"a.png": "binary"}))
    assert "\n  1. Should: Charged twice (a.py:2, lowered from Must)\n  3. Should: A vague name (dismissed by" in brief
    assert "1 changed file was not shown" in brief and "\n- a.png: binary\n" in brief
    assert brief.split("\n")[-1] == (
        "PASS: No Must or Disputed finding is open. That does not cover the changed files that were left out."
    )


def test_reopening_does_not_lose_the_findings_that_were_agreed():
    d = agreed("### 1. Must: A", after="<!-- status:active -->\n[TURN: a]\n")
    assert [finding.heading for finding in review_rules.handed_on(d).findings] == ["1. Must: A"]
    assert "must list" in review_rules.fault("No findings.", d)


def test_reviewers_are_told_what_is_open_what_is_dismissed_and_the_next_number():
    d = agreed("x", **SECOND_PASS, differing=("jobs.py",))
    told = review_prompts.inherited(d)
    assert f"<findings>\n### 1. Must: Charged twice\n`jobs.py:24`\n{TWICE.body}\n</findings>" in told
    assert "<dismissed>\n### 3. Should: A vague name\n" in told and "<files>\njobs.py\n" in told
    assert "Number new findings from 5." in review_prompts.form(d)
