"""Reviews with others' programs: the makers' own, the readers of SARIF, and the shell steps of the workflow."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from agent_discussion.views.exports import comment, sarif

from ..conftest import PROGRAM, ROOT
from ..projects import commit, git, put
from ..reviewers import reply
from ..test_findings import SECOND_PASS, agreed
from ..test_review import PROGRAM_SEAT, start_branch
from .conftest import TOOLS, require

WORKFLOW = ROOT / "docs" / "review.yml"
SARIF_SCHEMA = TOOLS / "sarif-schema/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"


def test_claude_and_codex_review_a_branch_twice(use, world):
    use("claude", "codex")
    world.standin.script = lambda conversation: reply("\n".join(conversation.said("user")))
    start_branch(world.project)

    def review(*words):
        done = subprocess.run([PROGRAM, "review", *words], cwd=world.project, input="", capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    code, output = review("--agent", "claude", "--agent", "codex")
    assert code == 1 and "BLOCKED: Finding 1 (Must) is open." in output, output
    put(world.project, {"a.py": "a\nmended\n"})
    code, output = review()
    assert code == 0 and "1. Fixed: Charged twice" in output and "Backed by: claude, codex" in output, output


def test_the_sarif_passes_its_schema_and_a_public_reader(tmp_path):
    require("sarif")
    text = (
        "### 1. Must: Charged twice\n`my app/jobs.py:24`\n### 5. Should: No place {x}\n### 6. Disputed: Ünclear\n`a.py`"
    )
    written = sarif.render(agreed(text, **SECOND_PASS))
    jsonschema.validate(json.loads(written), json.loads(SARIF_SCHEMA.read_text("utf-8")))
    put(tmp_path, {"review.sarif": written})
    subprocess.run(["sarif", "csv", "--output", "read.csv", "review.sarif"], cwd=tmp_path, check=True)
    rows = csv.DictReader((tmp_path / "read.csv").read_text("utf-8").splitlines())
    assert sorted((row["Severity"], row["Code"], row["Location"], row["Line"]) for row in rows) == [
        ("error", "disputed", "a.py", "1"),
        ("error", "must", "my%20app/jobs.py", "24"),
        ("warning", "should", ".", "1"),
    ]


def test_the_workflow_passes_actionlint():
    require("actionlint")
    subprocess.run(["actionlint", str(WORKFLOW)], check=True)


class GitHub:
    """Runs the workflow's steps on pull request 7. gh.py stands in for `gh`, and keeps its state in `self.folder`."""

    def __init__(self, folder):
        self.folder, self.origin, self.runs = folder, start_branch(put(folder / "origin", ["README"])), 0
        self.state = folder / "state.json"
        self.state.write_text(
            json.dumps({"artifacts": [], "comments": [{"id": 1, "user": {"login": "eve"}, "body": comment.MARK}]})
        )
        put(folder / "bin", {"gh": f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).with_name("gh.py")}" "$@"\n'})
        put(folder / "bin", {"pipx": "#!/bin/sh\n"})
        for program in (folder / "bin").iterdir():
            program.chmod(0o755)

    def upload(self, path, event):
        self.runs += 1
        state = json.loads(self.state.read_text())
        state["artifacts"].append({"run": self.runs, "event": event, "text": Path(path).read_text("utf-8")})
        self.state.write_text(json.dumps(state))

    @property
    def comments(self):
        return [each["body"] for each in json.loads(self.state.read_text())["comments"][1:]]

    def push(self, labels=(), head_repository="o/r"):
        """Whether the job passes."""
        job = self.folder / f"job{len(list(self.folder.glob('job*')))}"
        workspace, self.temp = put(job / "workspace", []), job / "temp"
        workspace.mkdir(parents=True), self.temp.mkdir()
        outputs, (definition,) = job / "outputs", yaml.safe_load(WORKFLOW.read_text("utf-8"))["jobs"].values()
        outputs.touch()
        known = {
            "github.repository": "o/r",
            "github.event.pull_request.number": "7",
            "github.event.pull_request.base.ref": "main",
            "github.event.pull_request.head.sha": git(self.origin, "rev-parse", "work"),
            "github.event.pull_request.head.repo.full_name != github.repository": head_repository != "o/r",
            "toJSON(github.event.pull_request.labels.*.name)": json.dumps(list(labels)),
            "runner.temp": str(self.temp),
        } | dict.fromkeys(["github.token", "secrets.ANTHROPIC_API_KEY", "vars.AGENT_DISCUSSION"], "x")

        def value(expression):
            given = dict(line.split("=") for line in outputs.read_text().split())
            return given.get(expression.split(".")[-1], "") if expression.startswith("steps.") else known[expression]

        def filled(table):
            return {key: re.sub(r"\$\{\{ (.*?) \}\}", lambda m: value(m[1]), str(text)) for key, text in table.items()}

        path = os.pathsep.join([str(self.folder / "bin"), str(Path(PROGRAM).parent), os.environ["PATH"]])
        runner = {"PATH": path, "RUNNER_TEMP": str(self.temp), "GITHUB_OUTPUT": str(outputs), "STATE": str(self.state)}
        for step in definition["steps"]:
            if "if" in step and not value(step["if"]):
                continue
            if "uses" in step:
                self._act(step["uses"], filled(step["with"]), workspace)
                continue
            env = os.environ | runner | filled(definition["env"] | step.get("env", {}))
            env["SEAT"] = PROGRAM_SEAT.partition("=")[2]
            shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            if subprocess.run(shell, cwd=workspace, env=env, stdin=subprocess.DEVNULL).returncode:
                return False
        return True

    def _act(self, action, given, workspace):
        if action.startswith("actions/checkout@"):  # all of the history, no local branch, and a detached HEAD
            git(workspace, "init")
            git(workspace, "remote", "add", "origin", str(self.origin))
            git(workspace, "fetch", "origin", "+refs/heads/*:refs/remotes/origin/*")
            git(workspace, "checkout", "--force", given["ref"])
        elif action.startswith("actions/upload-artifact@"):
            self.upload(given["path"], "pull_request_target")
        else:
            self.sarif = json.loads(Path(given["sarif_file"]).read_text())


@pytest.fixture
def github(tmp_path):
    require("jq")
    return GitHub(tmp_path)


def test_the_workflow_gates_keeps_one_comment_and_carries_the_last_pass(github):
    assert not github.push()
    assert "pass 1: BLOCKED" in github.comments[0] and len(github.sarif["runs"][0]["results"]) == 2
    assert not github.push(labels=["bug", "dismiss-2"])
    assert "pass 1: BLOCKED" in github.comments[0] and len(github.sarif["runs"][0]["results"]) == 1
    commit(put(github.origin, {"a.py": "a\nmended\n"}))
    assert github.push(labels=["dismiss-2"])
    (only,) = github.comments
    assert "pass 2: PASS" in only and "1. Fixed: Charged twice" in only and "dismissed by the user" in only


def test_a_pull_request_cannot_bring_its_own_verdict(github):
    assert not github.push()
    forged = github.temp / "pass" / "review.md"
    subprocess.run(
        [PROGRAM, "review", "--file", forged, "--dismiss", "1"], cwd=github.temp.parent / "workspace", check=True
    )
    github.upload(forged, "pull_request")
    assert not github.push()
    setup = 'folder = "records"\nexclude = ["a.py"]'
    commit(put(github.origin, {"records/review.md": forged.read_text(), "agent-discussion.toml": setup}))
    assert not github.push()
    assert "hides a.py" in github.comments[0]


def test_a_fork_fails_the_check_and_costs_nothing(github):
    assert not github.push(head_repository="eve/r") and github.comments == []
