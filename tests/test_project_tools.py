"""The tools through which codex and the ACP makers read a project."""

import os

import pytest

from agent_discussion.project.gate import Gate
from agent_discussion.project.tools import Project, Unreadable


@pytest.fixture
def project(tmp_path):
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
