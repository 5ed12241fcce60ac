"""`export --format diff`, applied by the real git."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agent_discussion import run
from agent_discussion.actions.applying import DocumentChange
from agent_discussion.project.document import bytes_of, document_from, revised
from agent_discussion.project.repository import project_root
from agent_discussion.shell import split as shell_words
from agent_discussion.views.exports import patch

from . import records
from .conftest import LONG, PROGRAM

NO_GIT_SETTINGS = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments, given=None):
    done = subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True, env=NO_GIT_SETTINGS)
    assert done.returncode == 0, done.stderr


def exported(folder, *arguments):
    done = subprocess.run([PROGRAM, "export", "--format", "diff", *arguments], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.decode()


def patch_to(text, before):
    after = bytes_of(revised(document_from(before, "plan.md"), text))
    return patch.render(DocumentChange(project_root(Path.cwd()) / "plan.md", before, after, is_merge=False))


# The last three hold the byte of a line feed in UTF-16.
WORDS = ["", "", "step", "step ", "\t", "-- a", "++ b", "\\ No newline", "@@", "é", "\x0c", "\u2028", "上", "Ċ", "ਊ"]
ENCODINGS = [
    ("utf-8", ""),
    ("utf-8", "\ufeff"),
    ("utf-16-le", "\ufeff"),
    ("utf-16-be", "\ufeff"),
    ("utf-32-le", "\ufeff"),
]
LINE = st.lists(st.sampled_from(WORDS), max_size=2).map("".join)


@st.composite
def revisions(draw):
    """A file's bytes, a new text for it, and the bytes that it must then have."""
    ends = st.sampled_from(draw(st.sampled_from([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])))
    is_mixed = len(ends.elements) > 1
    lines = draw(st.lists(st.tuples(LINE, ends), min_size=1, max_size=25))
    if is_mixed:  # among lines that are alike, it cannot be said which one stayed
        lines = [(f"{number} {words}", end) for number, (words, end) in enumerate(lines)]
    has_final_end, (encoding, mark) = draw(st.booleans()), draw(st.sampled_from(ENCODINGS))
    assume(any(words.strip() for words, _ in lines) and (has_final_end or lines[-1][0]))

    def saved(lines):
        whole = "".join(words + end for words, end in lines)
        return (mark + (whole if has_final_end else whole.removesuffix(lines[-1][1]))).encode(encoding)

    data = saved(lines)
    usual_end = document_from(data, "plan.md").source.line_end
    if not has_final_end:
        lines[-1] = (lines[-1][0], usual_end)
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(lines)))
        lines[start : start + draw(st.integers(0, 3))] = [(new, usual_end) for new in draw(st.lists(LINE, max_size=3))]
    assume(any(words.strip() for words, _ in lines))
    return data, "\n".join(words for words, _ in lines), saved(lines)


@settings(max_examples=5000 if LONG else 200)
@given(revisions())
def test_git_applies_the_patch_and_only_the_changed_lines_change(revision):
    before, text, after = revision
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder, "plan.md")
        plan.write_bytes(before)
        git(folder, "apply", given=patch_to(text, before))
        assert plan.read_bytes() == after


ODD_PATHS = ["docs/my plan.md", "计划.md", "-x.md", "a/b/plan.md"]
if sys.platform != "win32":
    ODD_PATHS += ['say "no".md', "back\\slash\t.md", "two\nlines.md", "space at the end "]


@pytest.mark.parametrize("path", ODD_PATHS)
def test_the_command_patches_a_file_of_any_name(shell, path):
    git(shell.folder, "init")
    records.revised_plan(shell.file, path=path)
    git(shell.folder, "apply", given=exported(shell.folder)[0])
    assert (shell.folder / path).read_text("utf-8") == records.AGREED_PLAN + "\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_a_plan_saved_on_windows_stays_as_it_was_saved(shell, encoding, autocrlf):
    def saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    git(shell.folder, "init")
    git(shell.folder, "config", "core.autocrlf", autocrlf)
    records.revised_plan(shell.file, data=saved(records.PLAN))
    git(shell.folder, "add", "plan.md")
    git(shell.folder, "apply", given=exported(shell.folder)[0])
    assert (shell.folder / "plan.md").read_bytes() == saved(records.AGREED_PLAN)


def test_a_plan_that_is_accepted_as_it_is_gives_a_patch_that_changes_nothing(shell):
    discussion = records.on_a_plan(shell.file)
    for name in ("ada", "bo", "ada"):
        records.post(discussion, name, "It is sound.\n\nAccepts: Round 0")
    data, advice = exported(shell.folder)
    git(shell.folder, "apply", given=data)
    assert "accepted as it is" in advice and (shell.folder / "plan.md").read_text() == records.PLAN + "\n"


def agree_from(folder, document):
    """Through a run, so that the path is recorded as a user's would be."""

    def revising(request):
        if request.kind == "intro":
            return "Facts."
        if request.round == 1:
            return f"Safer.\n\n<proposal>\n{records.AGREED_PLAN}\n</proposal>\n\nProposal: Start small."
        return "Good.\n\nAccepts: Round 1"

    with contextlib.chdir(folder):
        run("discussion.md", {"ada": revising, "bo": revising}, topic="Safe?", document=str(document), in_turn=True)


@pytest.mark.parametrize(
    ("place", "advised"),
    [("project/docs/plan.md", "git apply"), ("project/plan.md", " -C "), ("plan.md", "--unsafe-paths")],
)
def test_a_plan_in_any_place_is_patched_from_a_subfolder_as_the_command_advises(tmp_path, place, advised):
    here, plan = tmp_path / "project" / "docs", tmp_path / place
    here.mkdir(parents=True)
    git(here.parent, "init")
    plan.write_text(records.PLAN)
    agree_from(here, plan)
    data, advice = exported(here)
    command = advice.split("`")[-2] if advice else "git apply"
    assert advised in command
    git(here, *shell_words(command)[1:], given=data)
    assert plan.read_text() == records.AGREED_PLAN


@pytest.mark.timeout(10)
def test_a_document_of_repeated_lines_is_patched_promptly(tmp_path):
    before, text = b"a\n\n" * 2000 + b"z\n", "b\n" + "a\n\nc\n" * 1500 + "y"
    (tmp_path / "plan.md").write_bytes(before)
    git(tmp_path, "apply", given=patch_to(text, before))
    assert (tmp_path / "plan.md").read_text() == text + "\n"


def test_a_discussion_with_no_document_says_why_it_has_no_patch(shell):
    records.agreed(shell.file, text="A text.")
    assert "--format text" in shell("export", "--format", "diff", code=2)


@pytest.mark.parametrize("began_in", [".", "project", "project/docs"])
@pytest.mark.parametrize("has_repository", [True, False], ids=["in a repository", "before git init"])
def test_a_plan_in_this_subfolder_is_patched_wherever_the_run_began(tmp_path, began_in, has_repository):
    here = tmp_path / "project" / "docs"
    here.mkdir(parents=True)
    (here.parent / "plan.md").write_text("Another plan.\n")
    (here / "plan.md").write_text(records.PLAN)
    if has_repository:
        git(here.parent, "init")
    agree_from(tmp_path / began_in, here / "plan.md")
    git(here.parent, "init")
    data, advice = exported(here, "--file", tmp_path / began_in / "discussion.md")
    git(here, "apply", given=data)
    assert ((here / "plan.md").read_text(), advice) == (records.AGREED_PLAN, "")
