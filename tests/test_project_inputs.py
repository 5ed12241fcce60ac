"""What people bring: --context, piped input, --document and --diff."""

import io
import os
import shutil
import sys

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from agent_discussion.errors import InputError
from agent_discussion.format.model import MAX_DOCUMENT_BYTES
from agent_discussion.format.settings import Settings
from agent_discussion.project.document import bytes_of, document_from

from .projects import Run, commit, put

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd, links or a shell")
DOCX, PDF = b"PK\x03\x04\x14\0\x06\0", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    return put(tmp_path / "home", [".claude/plans/x.md", ".claude/settings.json", ".ssh/notes.md", "project/a.py"])


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize(
    ("pattern", "given"),
    [
        ("*.md", ["a.md"]),
        ("**/*.md", ["a.md", "docs/[id]/c.md", "docs/b.md"]),
        ("docs/*", ["docs/b.md", "docs/b.txt"]),
        ("docs\\*.{md,txt}", ["docs/b.md", "docs/b.txt"]),
        ("docs/[id]", ["docs/[id]/c.md"]),
        ("{a.md,docs/[id]}", ["a.md", "docs/[id]/c.md"]),
        (".github", [".github/ci.md"]),
        ("**/.github/*", [".github/ci.md"]),
    ],
)
def test_a_context_pattern_gives_what_a_shell_would(tmp_path, pattern, given):
    put(tmp_path, ["a.md", "docs/b.md", "docs/b.txt", "docs/[id]/c.md", ".github/ci.md"])
    run = Run(tmp_path, context=[pattern])
    assert run.given == run.resumed(tmp_path).given == given


def test_files_that_are_not_text_are_named_and_the_rest_is_sent(tmp_path):
    files = {"a.md": "Facts.", "b.docx": DOCX, "c.pdf": PDF * 100_000, "d.txt": "café".encode("cp1252")}
    run = Run(put(tmp_path, files), context=["."])
    assert run.given == ["a.md"]
    for told in ("b.docx is an Office document", "c.pdf is a PDF", "d.txt is not UTF-8"):
        assert told in run.told


@pytest.mark.parametrize("pattern", ["docs", "docs/plan.docx"])
def test_context_of_which_nothing_is_left_is_refused(tmp_path, pattern):
    with pytest.raises(InputError, match=r"plan\.docx is an Office document"):
        Run(put(tmp_path, {"docs/plan.docx": DOCX}), context=[pattern])


@pytest.mark.parametrize("pattern", ["~/.claude/plans/x.md", "~/.claude/plans", "~/.claude/plans/*.md"])
def test_a_plan_in_an_agents_folder_passes_when_the_user_names_it(home, pattern):
    run = Run(home / "project", context=[pattern], document="~/.claude/plans/x.md")
    assert "words of .claude/plans/x.md" in run.prompt
    assert run.access.subject.document.text == "words of .claude/plans/x.md"
    with pytest.raises(InputError, match="Give --context again"):
        run.resumed(home / "project")


@pytest.mark.parametrize("name", ["~/.claude/settings.json", "~/.ssh/notes.md"])
def test_naming_a_secret_does_not_let_it_through(home, name):
    for wanted in ({"context": [name]}, {"document": name}):
        with pytest.raises(InputError, match="kept from seats"):
            Run(home / "project", **wanted)


@pytest.mark.parametrize("pattern", ["../private.md", "{a.py,../private.md}"])
def test_a_file_cannot_choose_context_in_a_home_folder_that_is_kept_in_git(home, pattern):
    put(home, [".git/HEAD", "private.md"])
    try:
        prompt = Run(home / "project", Settings(context=(pattern,))).prompt
    except InputError as error:
        prompt = str(error)
    assert "words of private.md" not in prompt


@needs_git
@pytest.mark.parametrize(("first", "typed", "then"), [(".", "README.md", "app"), ("app", "../README.md", ".")])
def test_context_is_the_same_files_from_whichever_folder_a_run_resumes(tmp_path, first, typed, then):
    commit(put(tmp_path, ["README.md", "app/README.md"]))
    resumed = Run(tmp_path / first, context=[typed]).resumed(tmp_path / then)
    assert "words of README.md" in resumed.prompt
    assert (len(resumed.given), resumed.notices) == (1, [])


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("file", ["discussion.md", "app/discussion.md"])
def test_resuming_from_higher_up_does_not_widen_the_context(tmp_path, has_git, file):
    put(tmp_path, ["private.md", "app/a.md", *[".git/HEAD"] * has_git])
    resumed = Run(tmp_path / "app", file=tmp_path / file, context=["."]).resumed(tmp_path)
    assert (resumed.given, resumed.notices) == (["app/a.md"], [])


def test_a_stored_files_context_stays_the_same_once_it_is_recorded_anew(tmp_path):
    put(tmp_path, ["private.md", "app/a.md", ".git/HEAD"])
    run = Run(tmp_path / "app", Settings(format=2, context=(".",)))
    for each in (run, run.resumed(tmp_path / "app")):
        assert (each.given, each.notices) == (["a.md"], [])


def test_resuming_says_which_input_has_changed(tmp_path):
    first = Run(put(tmp_path, ["a.md", "b.md", "c.md"]), context=["a.md", "b.md"])
    assert first.notices == first.resumed(tmp_path).changes == []
    assert first.resumed(tmp_path, context=["b.md", "a.*"]).changes == []
    put(tmp_path, {"a.md": "Other facts."})
    assert first.resumed(tmp_path).changes == ["--context a.md has changed"]
    assert first.resumed(tmp_path, context=["c.md"]).changes == [
        "--context a.md is no longer given",
        "--context b.md is no longer given",
        "--context c.md is new",
    ]


def test_saved_context_serves_only_when_there_is_no_other(tmp_path):
    put(tmp_path, ["a.md", "b.md"])
    assert Run(tmp_path, saved_context=["a.md"]).resumed(tmp_path, saved_context=["b.md"]).given == ["a.md"]
    assert Run(tmp_path, context=["b.md"], saved_context=["a.md"]).given == ["b.md"]


def test_a_large_input_says_its_size(tmp_path):
    run = Run(put(tmp_path, {"log.txt": "x" * 200_000}), context=["log.txt"])
    assert run.notices == ["The input is large: every seat is given 195 KiB, roughly 50,000 tokens."]


def test_instructions_that_seats_do_not_get_are_reported(tmp_path):
    put(tmp_path, {".gitignore": "CLAUDE.md", "CLAUDE.md": "Mine.", "AGENTS.md": "Ours."})
    assert (Run(tmp_path).given, "--include CLAUDE.md" in Run(tmp_path).told) == (["AGENTS.md"], True)
    assert Run(tmp_path, include=["CLAUDE.md"]).given == ["AGENTS.md", "CLAUDE.md"]


def test_piped_input_is_masked_and_is_there_again_on_resuming(tmp_path, pipe):
    pipe("Größe\r\nmysql://app:hunter2@db\r\n".encode("utf-16"))
    first = Run(tmp_path, context=["-"])
    assert "1| Größe\n2| mysql://app:[redacted]@db" in first.prompt
    for wanted in ([], ["-"], first.recorded.context):
        resumed = first.resumed(tmp_path, context=wanted)
        assert (resumed.prompt, resumed.notices) == (first.prompt, [])
    (copy,) = tmp_path.glob(".agent-discussion/discussion.md.d/*")
    assert "hunter2" not in copy.read_text("utf-8")
    assert os.name == "nt" or copy.stat().st_mode & 0o077 == 0
    copy.write_text("Other words.")
    with pytest.raises(InputError, match="Pipe it in again"):
        first.resumed(tmp_path)


@posix_only
def test_process_substitution_works_as_standard_input_does(tmp_path):
    reading_end, writing_end = os.pipe()
    os.write(writing_end, b"From a command.")
    os.close(writing_end)
    first = Run(tmp_path, context=[f"/dev/fd/{reading_end}"])
    os.close(reading_end)
    assert "1| From a command." in first.resumed(tmp_path).prompt


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"\n", "gives seats nothing"), (PDF, "a PDF"), (b"x" * (2 << 20), "1 MiB")],
    ids=["empty", "pdf", "large"],
)
def test_bad_piped_input_is_refused_and_leaves_nothing(tmp_path, pipe, data, cause):
    pipe(data)
    with pytest.raises(InputError, match=cause):
        Run(tmp_path, context=["-"])
    assert list(tmp_path.iterdir()) == []


@given(
    st.text(st.sampled_from("a é規😀\t\r\n\x0c\x85\u2028\ufeff"), max_size=30),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
    st.booleans(),
)
def test_a_documents_exact_bytes_can_be_rebuilt(text, encoding, has_mark):
    assume(has_mark or encoding == "utf-8" or text)
    data = ("\ufeff" * has_mark + "# " + text).encode(encoding)
    document = document_from(data, "plan.md")
    assert "\r" not in document.text and document.text.startswith("# ")
    assert bytes_of(document) == data


def test_a_documents_text_is_the_same_however_it_was_saved(tmp_path):
    put(tmp_path, {".git/HEAD": "", "docs/plan.md": "# Plan  \r\n\r\nOne\nTwo".encode("utf-16")})
    run = Run(tmp_path / "docs", document="plan.md")
    source = run.access.subject.document.source
    assert run.access.subject.document.text == "# Plan  \n\nOne\nTwo"
    assert (source.path, source.line_end, source.other_line_ends) == ("docs/plan.md", "\r\n", {3: "\n"})
    assert run.call("read_file", path="plan.md").endswith("4: Two")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \r\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is binary"),
        (DOCX, "an Office document"),
        ("café".encode("cp1252"), "Save it as UTF-8"),
        (b"x" * (MAX_DOCUMENT_BYTES + 1), "larger than 128 KiB"),
        (b"# Plan\r\nUse mysql://app:hunter2@db\r\n", "on line 2"),
        (None, "is not a file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_document_that_cannot_be_revised_as_it_is_gets_a_clear_error(tmp_path, data, cause):
    put(tmp_path, {"plan.md": data} if data else {})
    with pytest.raises(InputError, match=cause) as raised:
        Run(tmp_path, document="plan.md")
    assert "hunter2" not in str(raised.value)
