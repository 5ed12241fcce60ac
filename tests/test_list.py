import json
import re

from agent_discussion import read

from . import records
from .records import introduced


def test_a_folder_is_listed_latest_first_without_its_other_files(shell):
    records.agreed(shell.folder / "old.md")
    records.roundtable(shell.folder / "table.md")
    introduced(shell.folder / "队列.md", "甲", "乙")
    old = shell.folder / "old.md"  # written last, as a clone may do it
    old.write_text(old.read_text("utf-8").replace(read(old).started, "2020-02-03 10:00"), "utf-8")
    (shell.folder / "README.md").write_text("# Hello\n")
    (shell.folder / "empty.md").touch()
    (shell.folder / "folder.md").mkdir()
    shell("export", "--file", "old.md", "--output", "record.md")
    heading, *lines = shell("list").splitlines()
    rows = [line for line in lines if not line.startswith(" ")]
    assert lines[2::2] == ["  Verdict (adopt): Move it, after measuring.", "  Decision: Use `WAL` mode."]
    assert heading.split()[:4] == ["FILE", "STATE", "ROUND", "TURN"]
    assert [row.split()[:4] for row in rows] == [
        ["队列.md", "active", "0/12", "甲"],
        ["table.md", "verdict", "-", "-"],
        ["old.md", "agreed", "3/12", "-"],
    ]
    assert rows[0].index("active") + len("队列") == rows[1].index("verdict")
    assert rows[2].split()[4] == "2020-02-03"
    assert [entry["kind"] for entry in json.loads(shell("list", "--json"))] == [
        "discussion",
        "roundtable",
        "discussion",
    ]


def test_an_unreadable_discussion_is_named_and_the_rest_are_listed(shell):
    records.agreed(shell.file)
    (shell.folder / "wide.md").write_text(shell.text(), "utf-16")
    output = shell("list")
    assert "Left out: wide.md is UTF-16" in output and "Which queue?" in output


def test_the_list_says_that_someone_was_dropped(shell):
    introduced(shell.file, "ada", "bo", "cy").drop("cy")
    assert shell("list").endswith("\n  Dropped: cy\n")
    assert json.loads(shell("list", "--json"))[0]["dropped"] == ["cy"]


def test_a_review_is_listed_with_its_verdict_and_an_answered_question_as_answered(shell):
    introduced(shell.folder / "asked.md", asked=True)
    records.reviewed(shell.folder / "review.md")
    output = shell("list")
    assert re.search(r"^asked.md +answered +0/12 +- ", output, re.MULTILINE)
    assert re.search(r"^review.md +BLOCKED .*\n  Pass 1: Finding 1 \(Must\) is open", output, re.MULTILINE)
    assert all(entry["modified"] and entry["finished"] for entry in json.loads(shell("list", "--json")))


def test_an_empty_or_missing_folder_is_explained(shell):
    assert "There is no discussion in" in shell("list")
    assert "nowhere cannot be listed" in shell("list", "nowhere", code=2)
