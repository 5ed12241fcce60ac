"""Which files seats can read: what git ignores, --exclude and --include."""

import os
import shutil

import pytest

from agent_discussion.errors import InputError
from agent_discussion.format.settings import Settings
from agent_discussion.project.gate import Gate
from agent_discussion.project.repository import head_commit, project_root
from agent_discussion.project.tools import Unreadable

from .projects import Run, commit, git, put

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
needs_links = pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")


@pytest.fixture(params=[pytest.param("repository", marks=needs_git), "plain folder"])
def project(request, tmp_path):
    folder = put(tmp_path / "project", {".gitignore": "*.sql\n!schema.sql\nkubeconfig\nbuild/\n"})
    if request.param == "repository":
        commit(folder)
    return folder


def assert_kept_back(run, name):
    with pytest.raises(Unreadable, match="private"):
        run.call("read_file", path=name)
    assert name not in run.listed()
    assert f"words of {name}" not in run.call("search_files", text="words") + run.prompt


@pytest.mark.parametrize(
    "name", ["dump.sql", "ops/kubeconfig", "build/deep/out.txt", "build/schema.sql", "app/local.txt"]
)
def test_what_git_ignores_reaches_no_seat(project, name):
    put(project, [name, "schema.sql"])
    put(project, {"app/.gitignore": "\ufeff/local.txt\r\n[z-a]\r\n"})
    run = Run(project, context=["."])
    assert_kept_back(run, name)
    assert run.given == ["schema.sql"]
    assert f"1 file is kept from seats, as ignored by git: {name}" in run.told


@needs_git
def test_gitignore_holds_when_git_is_not_installed(tmp_path, monkeypatch):
    commit(put(tmp_path, {".gitignore": "*.sql\n", "a.py": "", "db/dump.sql": "words of db/dump.sql"}))
    put(tmp_path, {".git/info/exclude": "mine.txt\n", "mine.txt": "words of mine.txt"})
    monkeypatch.setenv("PATH", "")
    assert_kept_back(Run(tmp_path), "mine.txt")
    assert_kept_back(Run(tmp_path), "db/dump.sql")
    assert "a.py" in Run(tmp_path).listed()


@needs_git
def test_gits_other_ignore_lists_count_and_a_tracked_file_is_never_ignored(tmp_path, monkeypatch):
    project = put(tmp_path / "project", ["tracked.log"])
    commit(project)
    put(tmp_path, {"ignore": "*.log\n", "config": f"[core]\nexcludesFile = {(tmp_path / 'ignore').as_posix()}\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    put(project, {".git/info/exclude": "mine.txt\n", "mine.txt": "", "new.log": ""})
    assert Run(project).listed() == ["tracked.log"]
    assert Run(project).call("read_file", path="tracked.log") == "1: words of tracked.log"


@needs_git
@pytest.mark.parametrize("is_submodule", [True, False])
def test_a_repository_within_the_project_is_read_by_its_own_rules(project, is_submodule):
    for folder in ("library", "build/clone"):
        commit(put(project / folder, {".gitignore": "*.log\n", "a.py": "", "a.log": f"words of {folder}/a.log"}))
    if is_submodule:
        commit(project)
    run = Run(project)
    assert "library/a.py" in run.listed()
    assert_kept_back(run, "library/a.log")
    assert_kept_back(run, "build/clone/a.py")
    for folder in ("build", "build/clone"):
        with pytest.raises(Unreadable, match="Kept back"):
            run.call("list_files", path=folder)


def test_an_ignored_file_passes_if_the_user_names_it_and_not_if_a_file_does(project):
    put(project, ["dump.sql"])
    run = Run(project, context=["dump.sql"])
    assert run.given == ["dump.sql"]
    with pytest.raises(InputError, match="ignored by git"):
        run.resumed(project)
    with pytest.raises(InputError, match="ignored by git"):
        Run(project, saved_context=["dump.sql"])


def test_include_lets_through_only_what_git_ignores_and_is_not_recorded(project):
    put(project, ["dump.sql", "build/out.txt", "build/.env", "build/no.txt"])
    run = Run(project, context=["."], include=["build"], exclude=["no.txt"])
    assert run.given == ["build/out.txt"]
    assert run.listed() == [".gitignore", "build/out.txt"]
    assert run.call("read_file", path="build/out.txt") == "1: words of build/out.txt"
    assert "build" not in run.recorded.model_dump_json()


@needs_links
def test_a_link_does_not_lead_to_what_is_kept_back(project, tmp_path):
    put(project, ["dump.sql", "hr/pay.txt", "a.txt", "moved/b.txt"])
    put(tmp_path, ["outside/b.txt"])
    if (project / ".git").exists():
        commit(project)
    shutil.rmtree(project / "moved")
    for link, target in {"x.txt": "dump.sql", "y.txt": "hr/pay.txt", "people": "hr", "moved": "../outside"}.items():
        (project / link).symlink_to(target)
    run = Run(project, context=["."], exclude=["people"])
    assert run.given == ["a.txt"]
    assert run.call("search_files", text="words") == "a.txt:1: words of a.txt"


@pytest.mark.parametrize(
    ("pattern", "hidden", "shown"),
    [
        ("**/secrets/**/*.json", "app/secrets/db.json", "app/secrets/db.md"),
        ("app/[id]", "app/[id]/page.tsx", "app/i/page.tsx"),
        ("app/[id]/*.ts", "app/[id]/a.ts", "app/[id]/a.md"),
        ("**/[id]/*.ts", "app/[id]/a.ts", "app/[id]/a.md"),
        ("app/\\[id\\]", "app/[id]/page.tsx", "app/page.tsx"),
        ("*.{csv,txt}", "data/a.csv", "data/a.md"),
        ("{app,lib}/hr", "lib/hr/a.md", "docs/hr/a.md"),
        ("a{1,2}.md", "a{1,2}.md", "a3.md"),
        ("private/.", "private/a.md", "docs/private/a.md"),
        ("private/", "docs/private/a.md", "docs/a.md"),
        ("./a.md", "a.md", "docs/a.md"),
        ("/a.md", "a.md", "docs/a.md"),
        ("/tmp", "tmp/a.md", "a.md"),
        ("docs/*", "docs/deep/a.md", "a.md"),
        ("docs\\private", "docs/private/a.md", "docs/a.md"),
        (".\\docs\\*.csv", "docs/a.csv", "docs/a.md"),
        ("Docs/PRIVATE", "docs/private/a.md", "docs/a.md"),
        ("#notes.md", "#notes.md", "notes.md"),
        ("!notes.md", "!notes.md", "notes.md"),
        ("cafe\u0301.md", "café.md", "cafe.md"),
        ("[z-a].md", "[z-a].md", "z.md"),
        ("{project}/docs/*.csv", "docs/a.csv", "docs/a.md"),
    ],
)
def test_an_exclusion_hides_what_it_names_now_and_on_resuming(project, pattern, hidden, shown):
    put(project, [hidden, shown])
    first = Run(project, context=["."], exclude=[pattern.replace("{project}", str(project))])
    for run in (first, first.resumed(project)):
        assert_kept_back(run, hidden)
        assert run.given == [shown]
        assert "matches no file" not in run.told


@pytest.mark.parametrize("pattern", ["privat", "docs/privat", "hr,docs", "private/a.csv"])
def test_a_mistyped_exclusion_stops_the_run_and_a_saved_one_is_reported(project, pattern):
    put(project, ["docs/private/a.csv", "hr/pay.csv"])
    with pytest.raises(InputError, match=f"--exclude {pattern} names nothing"):
        Run(project, exclude=[pattern])
    assert Run(project, saved_exclude=[pattern]).notices == [
        f"The saved exclusion {pattern} matches no file. Check its spelling."
    ]


def test_an_exclusion_that_was_typed_as_from_the_top_stops_a_run_in_a_subfolder(project):
    put(project, ["app/a.py", "hr/pay.csv"])
    with pytest.raises(InputError, match="names nothing"):
        Run(project / "app", exclude=["hr/pay.csv"])


def test_a_wildcard_that_matches_nothing_is_reported_and_a_recorded_file_may_go(project):
    first = Run(put(project, ["hr/pay.csv"]), exclude=["*.cvs", "pay.csv"])
    assert first.notices == ["--exclude *.cvs matches no file. Check its spelling."]
    (project / "hr/pay.csv").unlink()
    assert first.resumed(project, exclude=["*.cvs", "pay.csv"]).notices == []


@needs_git
def test_a_file_that_git_stores_encrypted_reaches_no_seat(tmp_path):
    commit(put(tmp_path, {".gitattributes": "vault/** filter=git-crypt\n*.ipynb filter=strip\n"}))
    for name in ("git-crypt", "strip"):
        git(tmp_path, "config", f"filter.{name}.clean", "cat")
    commit(put(tmp_path, ["vault/old.txt", "a.ipynb"]))
    run = Run(put(tmp_path, ["vault/new.txt"]), context=["."])
    assert_kept_back(run, "vault/old.txt")
    assert_kept_back(run, "vault/new.txt")
    assert run.given == ["a.ipynb"]


def test_a_negation_is_refused_and_from_a_file_opens_nothing(project):
    put(project, [".env"])
    with pytest.raises(InputError, match="cannot undo"):
        Run(project, exclude=["*.md", "!README.md"])
    assert_kept_back(Run(project, Settings(exclude=("!.env",))), ".env")


@pytest.mark.parametrize("file", ["discussion.md", "app/discussion.md", "docs/discussion.md", "../discussion.md"])
@pytest.mark.parametrize(("first", "then"), [(".", "app"), ("app", "."), (".", "app/hr")])
def test_an_exclusion_holds_from_whichever_folder_a_run_resumes(project, file, first, then):
    put(project, ["app/hr/pay.md", "app/a.csv", "app/a.py"])
    typed = ["app/hr", "app/*.csv"] if first == "." else ["./hr", "./*.csv"]
    resumed = Run(project / first, file=project / file, exclude=typed).resumed(project / then)
    names = ["app/hr/pay.md", "app/a.csv", "app/a.py"]
    readable = [name for name in names if resumed.access.gate.allows(project / name)]
    assert readable == ([] if then == "app/hr" else ["app/a.py"])


@pytest.mark.parametrize(
    ("file", "recorded", "cwd"),
    [("discussion.md", "app/hr", "app"), ("docs/discussion.md", "app/hr", "app"), ("app/discussion.md", "/hr", ".")],
)
def test_a_stored_files_exclusion_holds_from_another_folder_also_once_it_is_of_format_2(project, file, recorded, cwd):
    put(project, ["app/hr/pay.md", "app/a.py"])
    run = Run(project / cwd, Settings(exclude=(recorded,)), project / file)
    for each in (run, run.resumed(project / cwd)):
        assert "pay.md" not in each.call("list_files")
        assert "a.py" in each.call("list_files")


def test_an_exclusion_holds_in_another_copy_of_the_project_that_shares_the_file(project, tmp_path):
    put(project, ["app/hr/pay.md"])
    other = shutil.copytree(project, tmp_path / "elsewhere" / "copy")
    run = Run(project, file=tmp_path / "shared" / "discussion.md", exclude=["app/hr"])
    assert_kept_back(run.resumed(other), "app/hr/pay.md")


@pytest.mark.parametrize(
    "spelling", ["..\\docs\\private.md", "{docs}/private.md", "{docs}\\p*e.md", "private.md", "**/docs/p*e.md"]
)
def test_a_file_outside_the_project_can_be_excluded_by_its_path(project, tmp_path, spelling):
    docs = put(tmp_path / "docs", ["private.md", "public.md"])
    run = Run(project, context=[str(docs)], exclude=[spelling.format(docs=docs)])
    assert run.given == run.resumed(project, context=[str(docs)]).given == ["../docs/public.md"]
    assert "matches no file" not in run.told


def test_a_pattern_for_any_depth_does_not_count_the_folders_above_the_project(project):
    put(project, ["a.md"])
    assert Run(project, context=["a.md"], exclude=[f"**/{project.parent.name}/**/*.md"]).given == ["a.md"]


def test_the_discussion_and_every_discussions_drafts_stay_hidden(project):
    names = ["[1] talk.md", ".agent-discussion/other.md.d/draft", "docs/.agent-discussion/x.md.d/draft.md"]
    put(project, names)
    run = Run(project, file=project / names[0], include=["*"])
    for name in names:
        assert_kept_back(run, name)


def test_a_folder_above_the_project_may_have_any_name(tmp_path):
    project = put(tmp_path / ".claude" / "credentials" / "private", ["a.py"])
    assert Run(project, saved_exclude=["private"]).listed() == ["a.py"]


def test_a_joiner_narrows_the_gate_and_the_prompt_and_never_widens_them(project):
    put(project, ["a.md", "b.md", "c.md"])
    run = Run(project, context=["a.md"], exclude=["b.md"], tools=False)
    gate = run.access.gate
    run.access.follow(run.recorded)
    assert run.access.gate == gate
    run.access.follow(run.recorded.merged(Settings(exclude=("a.md",), tools=True)))
    assert (run.listed(), run.given, run.access.tools) == ([".gitignore", "c.md"], [], False)


def test_a_gate_is_the_same_in_another_process(project):
    gate = Run(put(project, ["a/b.md"]), exclude=["a/b.md", "*.csv"], include=["build"]).access.gate
    assert Gate.from_json(gate.to_json()) == gate


@needs_git
def test_a_run_in_an_ignored_folder_says_why_seats_can_read_nothing(tmp_path):
    commit(put(tmp_path, {".gitignore": "scratch\n", "scratch/a.py": ""}))
    assert "--include ." in Run(tmp_path / "scratch").told
    run = Run(tmp_path / "scratch", include=["."])
    assert (run.listed(), run.notices) == (["a.py"], [])


@needs_git
def test_the_top_and_the_commit_are_found_from_a_subfolder(tmp_path):
    below = put(tmp_path / "app", ["a.py"])
    assert (project_root(below), head_commit(below)) == (below, None)
    git(tmp_path, "init")
    assert (project_root(below), head_commit(below)) == (tmp_path, None)
    assert commit(tmp_path).startswith(head_commit(below))
