"""Secrets by name and other discussions' records are kept from seats, and a seat that is refused is told why."""

import pytest

from agent_discussion import run as run_discussion
from agent_discussion.drivers import mcp
from agent_discussion.errors import InputError
from agent_discussion.project.gate import Gate
from agent_discussion.project.tools import Project, Unreadable

from .makers.standin import Call
from .projects import Run, commit, git, put
from .test_chat import server  # noqa: F401 (a fixture)

RECORD = "# Discussion: Which queue?\n<!-- status:agreed -->\nParticipants: ada, bo\n\n[AGREED: Verdict of old.]\n"


@pytest.mark.parametrize(
    "name",
    [
        *("secrets.prod.yml", "secrets.yml.bak", "prod.auto.tfvars.json", "env.bak", "tls.pem.old", ".npmrc~"),
        *("credentials", "ops/credentials.bak", "credentials/gcp.json", "ops/credentials/prod/token"),
    ],
)
def test_a_secret_is_kept_back_in_any_stage_and_as_a_copy(tmp_path, name):
    gate = Gate(put(tmp_path, [name]))
    assert not gate.allows(tmp_path / name)
    assert Project(gate).call("search_files", {"text": "words"}) == "Nothing found."


@pytest.mark.parametrize("name", ["src/credentials/check.py", "src/secrets.py", "src/env.ts", "src/a.py.bak"])
def test_code_about_secrets_is_read(tmp_path, name):
    project = Project(Gate(put(tmp_path, [name])))
    assert project.call("read_file", {"path": name}) == f"1: words of {name}"
    assert project.call("list_files", {"path": name.rpartition("/")[0]}) == name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("docs/queue.md", RECORD),
        ("docs/queue.MD", "\ufeff" + RECORD.replace("\n", "\r\n")),
        ("docs/table.md", "---\ntags: [a]\n---\n" + RECORD.replace("Discussion", "Roundtable")),
        ("docs/by-hand.md", "# Discussion: Which queue?\n\n[TURN: ada]\n\n**ada (Intro):** Verdict of old.\n"),
        (".discussions/review.md", RECORD),
    ],
)
def test_an_earlier_verdict_reaches_seats_only_if_the_user_names_its_file(tmp_path, name, text):
    put(tmp_path, {name: text, "a.md": "Ours."})
    run = Run(tmp_path, context=["**/*.md"], include=["*"])
    assert run.given == run.listed() == ["a.md"]
    assert run.call("search_files", text="Verdict") == "Nothing found."
    with pytest.raises(Unreadable, match="record"):
        run.call("read_file", path=name)
    assert Run(tmp_path, context=[name]).given == [name]


def test_the_user_hears_why_a_folder_of_records_gives_nothing(tmp_path):
    with pytest.raises(InputError, match="record of a discussion"):
        Run(put(tmp_path, {"docs/queue.md": RECORD}), context=["docs"])


@pytest.mark.parametrize("text", ["# Discussion: our results\n\nThey are good.\n", f"# Format\n\n```\n{RECORD}```\n"])
def test_a_page_that_only_resembles_a_record_is_read(tmp_path, text):
    assert Gate(put(tmp_path, {"page.md": text})).allows(tmp_path / "page.md")


def test_a_deleted_record_is_known_by_its_bytes(tmp_path):
    assert Gate(tmp_path).is_record(tmp_path / "gone.md", RECORD.encode())
    assert not Gate(tmp_path).is_record(tmp_path / "gone.py", RECORD.encode())


@pytest.fixture
def with_dependency(tmp_path):
    return put(tmp_path, {".gitignore": "node_modules\n", "node_modules/left/pad.js": "pad\n"})


@pytest.mark.parametrize("path", ["node_modules", "node_modules/left", "node_modules/left/pad.js"])
@pytest.mark.parametrize(("tool", "arguments"), [("list_files", {}), ("search_files", {"text": "pad"})])
def test_an_ignored_dependency_is_said_to_be_kept_back_and_not_missing(with_dependency, tool, arguments, path):
    call = {"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments | {"path": path}}}
    looks = []
    response = mcp.respond(Project(Gate(with_dependency)), call, looks.append)
    assert response["result"]["content"][0]["text"].startswith("Kept back")
    assert looks == [f"{path} (kept back)"]
    assert "pad.js" in Run(with_dependency, include=["node_modules"]).call(tool, path=path, **arguments)


@pytest.mark.usefixtures("server")
def test_the_user_hears_once_of_include(with_dependency, request):
    def script(asked):
        if not asked.said("tool"):
            return Call("list_files", {"path": "node_modules"})
        return "It is small.\n\nProposal: Keep it."

    request.getfixturevalue("server").script = script
    events = []
    run_discussion(
        with_dependency / "discussion.md",
        topic="Keep left-pad?",
        agents=["ada=openai:some-model", "bo=openai:some-model"],
        cwd=with_dependency,
        on_event=events.append,
    )
    assert sum(event.kind == "reading" for event in events) > 1
    assert sum(event.kind == "notice" and "--include" in event.text for event in events) == 1


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ({"file": "a.py"}, "There is no argument called file. read_file takes these arguments: path, line."),
        ({"line": 2}, "The argument path is missing. read_file takes these arguments: path, line."),
        ({"path": ["a.py"]}, "The argument path must be text."),
        ({"path": "a.py", "line": "last"}, "The argument line must be a whole number."),
        ("a.py", "The arguments must be a JSON object. read_file takes these arguments: path, line."),
    ],
)
def test_a_wrong_argument_is_answered_in_plain_words(tmp_path, arguments, answer):
    with pytest.raises(Unreadable) as refusal:
        Project(Gate(tmp_path)).call("read_file", arguments)
    assert str(refusal.value) == answer


@pytest.mark.parametrize("line", [2, "2", 2.0])
def test_a_line_number_is_taken_however_a_model_sends_it(tmp_path, line):
    project = Project(Gate(put(tmp_path, {"a.py": "one\ntwo\n"})))
    assert project.call("read_file", {"path": "a.py", "line": line}) == "2: two"


@pytest.mark.parametrize("old", [".env", "private/pay.txt"])
@pytest.mark.parametrize("is_staged", [True, False])
def test_a_file_that_the_change_has_renamed_is_still_kept_back(tmp_path, old, is_staged):
    commit(put(tmp_path, [old, "private/other.txt"]))
    (tmp_path / old).rename(tmp_path / "moved.txt")
    put(tmp_path, ["new.txt"])
    if is_staged:
        git(tmp_path, "add", "--all")
    run = Run(tmp_path, diff="", exclude=["private"], context=["*.txt"])
    assert f"words of {old}" not in run.prompt + run.call("search_files", text="words")
    assert (run.listed(), "moved.txt" in run.recorded.left_out) == (["new.txt"], True)
