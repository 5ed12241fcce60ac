"""Stands in for the calls that docs/review.yml makes to `gh`. Its state is in the JSON file that STATE names."""

import json
import os
import subprocess
import sys
from pathlib import Path

words, state_file = sys.argv[1:], Path(os.environ["STATE"])
state = json.loads(state_file.read_text())
artifacts = {str(each["run"]): each for each in state["artifacts"]}


def after(flag, default=None):
    return words[words.index(flag) + 1] if flag in words else default


def body():
    return Path(after("--field").removeprefix("body=@")).read_text("utf-8")


def answer(method, path):
    match method, path.split("/"):
        case "GET", ["actions", "artifacts?name=review-7"]:
            listed = [
                {"expired": False, "created_at": f"2027-01-02T10:{run:0>2}:00Z", "workflow_run": {"id": int(run)}}
                for run in artifacts
            ]
            return {"artifacts": listed}
        case "GET", ["actions", "runs", run]:
            return {"event": artifacts[run]["event"]}
        case "GET", ["issues", "7", "comments"]:
            return state["comments"]
        case "POST", ["issues", "7", "comments"]:
            number = len(state["comments"]) + 1
            return state["comments"].append({"id": number, "user": {"login": "github-actions[bot]"}, "body": body()})
        case "PATCH", ["issues", "comments", number]:
            return state["comments"][int(number) - 1].update(body=body())
    sys.exit(f"gh: Not Found: {method} {path}")


assert os.environ["GH_TOKEN"]
if words[:2] == ["run", "download"] and after("--name") == "review-7":
    Path(after("--dir")).mkdir()
    Path(after("--dir"), "review.md").write_text(artifacts[words[2]]["text"], "utf-8")
else:
    path = next(word for word in words if word.startswith("repos/o/r/")).removeprefix("repos/o/r/")
    found = answer(after("--method", "GET"), path)
    state_file.write_text(json.dumps(state))
    if "--jq" in words:
        subprocess.run(["jq", "--raw-output", after("--jq")], input=json.dumps(found).encode(), check=True)
