"""agent-discussion.toml: the user's own, and a project's, which is someone else's text."""

import json
import re
import shlex
import sys
import tomllib

import pytest

from agent_discussion import InputError, read, run
from agent_discussion.cli.setup import _show_saved_setups
from agent_discussion.runner import panels, setups

from .conftest import ROOT, speaker
from .makers.debaters import debater
from .makers.standin import StandIn
from .projects import put
from .scripts import agreeable
from .test_run import at_gate, git, prompts_of, repository_with_a_change

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="moves the user's folders by XDG variables")
TOPIC = ("--topic", "Which queue?")
TWO = json.dumps([speaker("a", "agree:3"), speaker("b")])


@pytest.fixture(autouse=True)
def own(tmp_path_factory, monkeypatch):
    """The user's own file."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    (home / "agent-discussion").mkdir()
    return home / "agent-discussion" / "agent-discussion.toml"


@pytest.fixture
def projects(tmp_path):
    """The project's file."""
    return tmp_path / "agent-discussion.toml"


@pytest.fixture
def server():
    with StandIn(debater()) as server:
        yield server


def test_the_default_panel_serves_when_no_agent_is_named_and_flags_win(shell, own):
    own.write_text(f'[panels.default]\nagents = {TWO}\nwords = 40\nrounds = 9\neffort = {{ a = "high", b = "low" }}\n')
    shell(*TOPIC, "--words", "50", "--effort", "b=max")
    d = read(shell.file)
    assert (d.participants, d.words, d.limit, d.settings.efforts) == (("a", "b"), 50, 9, {"a": "high", "b": "max"})
    named = ("-a", speaker("x", "agree:3"), "-a", speaker("y"))
    shell(*named, *TOPIC, "--file", "named.md")
    shell(*named, *TOPIC, "--file", "both.md", "--panel", "default")
    assert [read(shell.folder / name).words for name in ("named.md", "both.md")] == [150, 40]
    shell(*TOPIC, "--file", "effort.md", "--effort", "medium")
    assert read(shell.folder / "effort.md").settings.efforts == {"a": "medium", "b": "medium"}


def test_the_command_that_resumes_names_the_default_panel(shell, own):
    own.write_text(f"[panels.default]\nagents = {json.dumps([speaker('a', 'gate:1', 'agree:3'), speaker('b')])}\n")
    process = shell.start(*TOPIC)
    at_gate(shell)
    process.terminate()
    resume = re.search(r"To resume: agent-discussion (.*)", shell.finish(process, 130))[1]
    (shell.folder / "open").touch()
    assert "AGREED" in shell(*shlex.split(resume))


def test_a_panel_that_reviews_changes_never_gives_an_earlier_reviews_outcome(shell, own):
    repository_with_a_change(shell.folder)
    own.write_text(f"[panels.default]\nagents = {TWO}\ndiff = true\n")
    shell(*TOPIC)
    (shell.folder / "app.py").write_text("workers = 333\n")
    assert "uses discussion-which-queue.md" in shell(*TOPIC)
    assert "+workers = 333" in "".join(prompts_of(shell, "a"))
    assert "AGREED" in shell()


@pytest.mark.parametrize("is_users_own", [True, False])
def test_the_default_panels_limits_hold_when_other_agents_are_named(file, own, projects, is_users_own):
    (file.parent / "private.md").write_text("private words")
    limits = '[panels.default]\nagents = ["claude"]\nexclude = ["private.md"]\ntools = false\nbudget = 0.5\nwords = 9\n'
    (own if is_users_own else projects).write_text(limits)
    settings = run(agents={"a": agreeable, "b": agreeable}, topic="Tabs?").settings
    assert ("private.md" in settings.exclude, settings.tools, settings.budget, settings.words) == (
        True,
        False,
        0.5,
        150,
    )


def test_a_set_up_in_the_working_subfolder_is_read_from_there(tmp_path):
    git(tmp_path, "init", "-q")
    app = put(tmp_path / "app", {"agent-discussion.toml": 'exclude = ["hr/pay.md"]', "hr/pay.md": "Pay.", "a.md": "A."})
    prompts = []

    def listening(request):
        prompts.append(request.prompt)
        return agreeable(request)

    run(agents={"a": listening, "b": agreeable}, topic="Tabs?", cwd=app, context="**/*.md")
    assert ("1| A." in prompts[0], "Pay." in prompts[0]) == (True, False)


def test_only_the_users_own_set_up_lets_seats_run_code(file, projects):
    projects.write_text("[panels.default]\nrun = true\n")
    with pytest.raises(InputError, match=r"panels\.default\.run: a project's file cannot"):
        run(agents={"a": agreeable, "b": agreeable}, topic="Tabs?")


def test_exclusions_add_up_and_hold_from_any_folder(shell, own, projects):
    git(shell.folder, "init", "-q")
    (shell.folder / "app").mkdir()
    for name in ("public", "mine", "projects", "panels", "typed"):
        (shell.folder / "app" / f"{name}.txt").write_text(f"{name} words")
    own.write_text(f'exclude = ["mine.txt"]\n[panels.default]\nagents = {TWO}\nexclude = ["app/panels.txt"]\n')
    projects.write_text('exclude = ["app/projects.txt"]\n')
    shell(*TOPIC, "--context", "*.txt", "--exclude", "typed.txt", cwd=shell.folder / "app")
    assert re.findall(r"(\w+) words\n", (shell.folder / "app" / "prompts-b.log").read_text().split("\0")[0]) == [
        "public"
    ]


def test_new_records_go_in_the_saved_folder_where_bare_commands_find_them(shell, projects, file):
    projects.write_text('folder = "docs/discussions"\n')
    assert "no discussion" in shell("status", code=2)
    assert not (shell.folder / "docs").exists()
    run(agents={"a": agreeable, "b": agreeable}, topic="Tabs?")
    assert "docs/discussions/discussion-spaces.md" in shell("join", "--agent", "a", "--topic", "Spaces?")
    shell("note", "Hi.")
    assert read(shell.folder / "docs/discussions/discussion.md").state == "agreed"
    assert read(shell.folder / "docs/discussions/discussion-spaces.md").messages[-1].text == "Hi."


def test_two_endpoints_share_a_table_and_each_gets_only_its_own_key(shell, own, server, monkeypatch):
    monkeypatch.setenv("HOSTED_KEY", "dummy-hosted-key")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-openai-key")
    with StandIn(debater()) as hosted:
        own.write_text(
            f'[endpoints.studio]\nurl = "{server.url}/v1"\n'
            f'[endpoints.hosted]\nurl = "{hosted.url}/v1"\nkey_variable = "HOSTED_KEY"\n'
        )
        shell("--agent", "studio:small", "--agent", "big=hosted:large", *TOPIC)
    assert read(shell.file).seats == {"studio": "studio:small", "big": "hosted:large"}
    used = [
        {(each.body["model"], each.headers.get("authorization")) for each in one.conversations}
        for one in (server, hosted)
    ]
    assert used == [{("small", None)}, {("large", "Bearer dummy-hosted-key")}]


def test_a_projects_makers_are_confirmed_once_and_again_when_they_change(shell, own, projects, server):
    own.write_text(f'[endpoints.studio]\nurl = "{server.url}/v1"\n')
    projects.write_text('[panels.default]\nagents = ["a=studio:one", "b=studio:two"]\n')
    for arguments in (TOPIC, ("roundtable", "Keep SQLite"), ("join", "-a", "me", "--panel", "default", *TOPIC)):
        output = shell(*arguments, code=2)
        assert ("code would go to their makers" in output, "--yes" in output) == (True, True)
    assert (server.received, list(shell.folder.glob("*.md"))) == ([], [])
    shell(*TOPIC, "--yes")
    shell("--topic", "Tabs?")
    projects.write_text('[panels.default]\nagents = ["a=studio:one", "b=studio:three"]\n')
    assert "b=studio:three" in shell("--topic", "Spaces?", code=2)


def test_an_open_agent_takes_its_own_place_in_a_panel(shell, own):
    own.write_text(f"[panels.pair]\nagents = {TWO}\n")
    try:
        shell("join", "--agent", "a", "--panel", "pair", *TOPIC)
    finally:
        shell("stop")
    assert [(name, record[:3]) for name, record in read(shell.file).seats.items()] == [("a", "ext"), ("b", "cmd")]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('[panels.default]\nagents = ["a=cmd:touch ran"]', "panels.default.agents"),
        ('[panels.default]\nagents = ["acp:touch ran"]', "panels.default.agents"),
        ('[panels.default]\nagents = ["Local-2"]', "panels.default.agents"),
        ("[panels.default]\nweb = true", "panels.default.web"),
        ('[panels.default]\ninclude = ["*.sql"]', "panels.default.include"),
        ('[panels.default]\ndocument = "../diary.txt"', "panels.default.document"),
        ('[panels.default]\ncwd = ".."', "panels.default.cwd"),
        ('[endpoints.theirs]\nurl = "http://127.0.0.1:9/v1"', "endpoints"),
        ('folder = "../elsewhere"', "folder"),
        ('folder = ".git/hooks"', "folder"),
        ('exclude = "private"', "exclude"),
        ('exlude = ["private"]', "exlude"),
        ('[panels.x]\nagents = "claude"', "panels.x.agents"),
        ("[panels.x]\nrounds = 0", "panels.x.rounds"),
        ('[panels.x]\neffort = { a = "very high" }', "panels.x.effort"),
        ('exclude = ["!public"]', "exclude"),
    ],
)
def test_a_mistake_or_an_overreach_names_the_file_and_the_key(shell, projects, text, key):
    projects.write_text(text)
    assert f"{projects}, key {key}: " in shell("-a", speaker("a"), "-a", speaker("b"), *TOPIC, code=2)
    assert list(shell.folder.iterdir()) == [projects]


@pytest.mark.parametrize("name", ["dump.sql", "../outside.txt"])
def test_a_projects_context_lets_no_ignored_or_outside_file_through(shell, name):
    project = shell.folder / "project"
    project.mkdir()
    git(project, "init", "-q")
    (project / ".gitignore").write_text("dump.sql\n")
    (project / name).write_text("private words")
    (project / "agent-discussion.toml").write_text(f'[panels.x]\ncontext = ["{name}"]\n')
    output = shell("-a", speaker("a"), "-a", speaker("b"), *TOPIC, "--panel", "x", cwd=project, code=2)
    assert name in output
    assert list(project.glob("prompts-*")) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(shell, own, encoding):
    own.write_text(f'[panels.default]\nagents = {TWO}\nbackground = "Größe"\n', encoding, newline="\r\n")
    shell(*TOPIC)
    assert "Größe" in prompts_of(shell, "a")[0]


def test_a_file_that_is_no_toml_is_named_with_its_line(shell, projects):
    projects.write_text("\nfolder = docs\n")
    assert re.search(r"agent-discussion.toml is not valid TOML: .*line 2", shell("status", code=2))


def test_doctor_shows_the_files_and_panels_in_force(own, projects, file, capsys):
    own.write_text('[panels.mine]\nagents = ["a=cmd:tool --key hunter2"]\n[endpoints.studio]\nurl = "http://x/v1"\n')
    projects.write_text('folder = "docs"\n[panels.default]\nagents = ["claude", "codex"]\neffort = "high"\n')
    _show_saved_setups()
    output = capsys.readouterr().out
    for expected in (str(own), str(projects), "endpoint studio: http://x/v1", "panel mine (your own): a\n", "folder: "):
        assert expected in output
    assert 'panel default (the project\'s, not confirmed yet): claude, codex; effort = "high"' in output


def test_the_examples_in_the_manual_are_valid(own, tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        own.write_text(example)
        assert set(panels.in_force(setups.SavedSetups.of(tmp_path))) == set(tomllib.loads(example).get("panels", {}))


def test_an_endpoint_cannot_be_mistaken_for_a_driver(shell, own):
    own.write_text('[endpoints.OpenAI]\nurl = "http://127.0.0.1:9/v1"\n')
    assert "key endpoints.OpenAI: a driver has this name" in shell("-a", speaker("a"), *TOPIC, code=2)


def test_a_follow_up_takes_the_lower_budget_unless_one_is_chosen(file, own):
    own.write_text('[panels.default]\nbudget = 2\nexclude = ["*.csv"]\n[panels.deep]\nbudget = 9\n')
    asked = {"agents": {"a": agreeable, "b": agreeable}, "follows": file}
    run(agents=asked["agents"], topic="Tabs?", budget=0.5)
    assert run(topic="How wide?", **asked).settings.budget == 0.5
    assert run(topic="Where?", panel="deep", **asked).settings.budget == 9
    assert run(agents=asked["agents"], topic="Why?", panel="deep").settings.exclude == ("*.csv",)
