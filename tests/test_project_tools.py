"""The tools through which seats read a project."""

import os
import re

import pytest
import regex
from hypothesis import given, reject
from hypothesis import strategies as st

from agent_discussion.project import clues, tools
from agent_discussion.project.gate import Gate
from agent_discussion.project.tools import Project, Unreadable

from .projects import Run, put


@pytest.fixture
def project(tmp_path):
    if os.name == "nt":
        pytest.skip("needs links and a named pipe")
    files = {
        "top.py": b"\xef\xbb\xbfone\r\nTwo\x0cstill two\r\n",
        "src/deep.txt": b"two\n",
        "picture.png": b"two\0",
        ".env": b"two",
        "node_modules/library.js": b"two",
        "env/pyvenv.cfg": b"two",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "src/up").symlink_to("..")
    os.mkfifo(tmp_path / "pipe")
    return Project(Gate(tmp_path.resolve()))


def test_line_numbers_are_those_of_an_editor(project):
    assert project.call("read_file", {"path": "top.py"}) == "1: one\n2: Two\x0cstill two"
    assert project.call("read_file", {"path": "top.py", "line": 2}).startswith("2: ")


def test_a_search_passes_over_secrets_libraries_binaries_pipes_and_loops(project):
    assert project.call("search_files", {"text": "TWO"}) == "top.py:2: Two\x0cstill two\nsrc/deep.txt:1: two"


def test_a_listing_can_be_narrowed_and_a_library_asked_for_by_name(project):
    assert project.call("list_files", {"glob": "*.txt"}) == "src/deep.txt"
    assert project.call("list_files", {"path": "node_modules"}) == "node_modules/library.js"


@pytest.mark.parametrize("path", [".env", "src/up/.env", "..", "pipe", "loop", "picture.png", "src", "no", "\0", 7])
def test_what_cannot_be_read_is_explained_to_the_model(project, path):
    with pytest.raises(Unreadable):
        project.call("read_file", {"path": path})


def test_a_long_answer_says_that_it_was_cut(project):
    (project.root / "long.txt").write_text("a line\n" * 100_000)
    answer = project.call("read_file", {"path": "long.txt"})
    assert len(answer) < 30_000 and "[Cut here." in answer


@pytest.fixture(params=["by ourselves", "with git's help"])
def search(request, tmp_path, monkeypatch):
    if request.param != "by ourselves":
        monkeypatch.setattr(tools, "_FEW_FILES", 1)
    files = {
        "a.py": "def get_user(items[0]):\nend\n",
        "crlf.py": b"\xef\xbb\xbfstart here\r\nthe end\r\n",
        "wide.txt": "set_user ÜBER\n".encode("utf-16"),
        "de.txt": "Größe über\n",
        "build/kept.txt": "get_user\n",
        ".gitignore": "build\n",
    }
    run = Run(put(tmp_path, files), include=["kept.txt"])
    return lambda text, **more: sorted(re.findall(r"^(\S+:\d+): ", run.call("search_files", text=text, **more), re.M))


@pytest.mark.parametrize(
    ("text", "hits"),
    [
        ("(get|set)_user", ["a.py:1", "build/kept.txt:1", "wide.txt:1"]),
        (r"def \w+_USER", ["a.py:1"]),
        ("items[0]", ["a.py:1"]),
        ("get_user(", ["a.py:1"]),
        ("end$", ["a.py:2", "crlf.py:2"]),
        ("^start", ["crlf.py:1"]),
        (r"end(?!\s)", ["a.py:2", "crlf.py:2"]),
        ("ÜBER", ["de.txt:1", "wide.txt:1"]),
        ("gr..e ", ["de.txt:1"]),
        (r"here\sthe", []),
    ],
)
def test_a_search_takes_text_or_an_expression_in_files_however_they_were_saved(search, text, hits):
    assert search(text) == hits


def test_a_search_can_be_narrowed(search):
    assert search("user", glob="*.{py,md}") == search("user", path="a.py") == ["a.py:1"]
    assert search("user", path="build", glob="build/*.txt") == ["build/kept.txt:1"]


@pytest.mark.parametrize("few_files", [1, 1000])
@pytest.mark.parametrize("text", ["needle|(a|aa)+$", "needle|(?R)"])
def test_an_expression_cannot_hang_a_search_and_the_hits_so_far_are_kept(tmp_path, monkeypatch, text, few_files):
    monkeypatch.setattr(tools, "SECONDS", 2.0)
    monkeypatch.setattr(tools, "_FEW_FILES", few_files)
    put(tmp_path, {"a.txt": "needle\n", "b.txt": "a" * 200 + "!\n"})
    found, stopped = Run(tmp_path).call("search_files", text=text).split("\n")
    assert (found, stopped[:14]) == ("a.txt:1: needle", "[Stopped early")


def test_nested_counts_do_not_fill_the_memory(project):
    assert project.call("search_files", {"text": "((a{9999}){9999}){9999}"}) == "Nothing found."


def test_a_hit_far_into_a_long_line_is_shown(tmp_path):
    put(tmp_path, {"min.js": "x" * 50_000 + "needle" + "x" * 50_000})
    hit = Run(tmp_path).call("search_files", text="needle")
    assert "needle" in hit and len(hit) < 500


_ATOMS = [
    "a",
    "B",
    "ü",
    "red",
    " ",
    "]",
    "}",
    r"\.",
    r"\[",
    ".",
    r"\w",
    r"\b",
    "^",
    "$",
    "[ab]",
    "[^]a]",
    r"\x61",
    "(?i)",
]
_EXPRESSIONS = st.recursive(
    st.sampled_from(_ATOMS),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=4).map("".join),
        st.lists(inner, min_size=2, max_size=3).map("|".join),
        st.builds(str.format, st.sampled_from(["({})", "(?:{})", "(?!{})", "(?={})"]), inner),
        st.builds(str.__add__, inner, st.sampled_from(["*", "+", "?", "{2}", "{0,2}", "+?", "{e<=1}"])),
    ),
    max_leaves=6,
)
_LINES = st.lists(st.sampled_from(["a", "b", "Ü", "red", " ", ".", "]", "[", "}", "[redacted]"]), max_size=6).map(
    "".join
)


@given(_EXPRESSIONS, st.lists(_LINES, min_size=30, max_size=30))
def test_every_line_that_matches_has_a_clue_outside_its_masks(expression, lines):
    try:
        pattern = regex.compile(expression, regex.IGNORECASE)
    except regex.error:
        reject()
    found = clues.of_any([expression])
    for line in filter(pattern.search, lines):
        assert not found or any(clue in line.replace("[redacted]", "\0").lower() for clue in found)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [(r"(get|set)_User\(", {"_user("}), (r"\b(redis|kafka)s?\b", {"redis", "kafka"}), (r"queue|\d+", set())],
)
def test_the_longest_clues_are_chosen(expression, expected):
    assert clues.of_any([expression]) == expected
