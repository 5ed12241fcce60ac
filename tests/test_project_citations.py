"""Each path:line that a seat cites is looked up."""

import os

import pytest

from agent_discussion.project import citations

from .projects import Run, put


@pytest.fixture
def missing(tmp_path):
    files = dict.fromkeys(["src/app.py", "index.js", "dump.sql", ".env.prod"], "line\n" * 5)
    put(tmp_path, files | {".gitignore": "*.sql", "wide.txt": "one\r\ntwo\r\n".encode("utf-16")})
    return Run(tmp_path).access.missing_citations


@pytest.mark.parametrize(
    "cited",
    [
        *("app.py:3,5", "app.py#L5", "src/app.py#L2-L5", "src\\app.py:5", "app.py:5:80", "wide.txt:2"),
        *("Node.js:20", "node.js:20", "Alpine.js:3", "python:3.11", "db.prod:5432", "example.com:443", "10:30"),
        *("https://example.com/blob/main/gone.py#L9", "app.py:3, 400 times"),
    ],
)
def test_a_true_citation_or_what_is_none_is_not_flagged(missing, cited):
    assert missing(f"See {cited}.") == []


@pytest.mark.parametrize(
    "cited",
    [
        *("app.py:3,400", "app.py:400,3", "app.py#L400", "src/app.py#L2-L6", "app.py:0", "lib/app.py:1", "wide.txt:3"),
        *("nope.tf:4", "gone.js:1", "Dockerfile:3", "dump.sql:1", "C:\\elsewhere\\x.py:2"),
    ],
)
def test_a_false_citation_is_flagged(missing, cited):
    text = f"See {cited}."
    assert citations.may_be_in(text)
    assert citations.marked(text, missing(text)) == f"See {cited} [not found]."


def test_an_absolute_path_is_checked(missing, tmp_path):
    path = os.path.join(tmp_path, "src", "app.py")
    assert missing(f"{path}:5 and {path}:6") == [f"{path}:6"]


def test_a_capital_makes_no_product_in_a_project_that_names_its_files_so(tmp_path):
    put(tmp_path, ["src/App.js"])
    assert Run(tmp_path).access.missing_citations("App.js:1, Header.js:3, Node.js:20") == ["Header.js:3"]


def test_a_stance_keeps_its_words():
    marked = citations.marked("So.\n\nProposal: Fix gone.py:1.", ["gone.py:1"])
    assert marked == "So.\n\ngone.py:1 [not found]\n\nProposal: Fix gone.py:1."
