"""What `run_command` costs, in a project of 10,000 files. Usage: python benchmarks/sandbox.py [FILES]"""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import row
from search import make_project

from agent_discussion.project.gate import Gate
from agent_discussion.sandbox import Workspace, obstacle, project_in

FILES = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
COMMAND = "git --version"


def milliseconds(action, times=1):
    taken = []
    for _ in range(times):
        started = time.perf_counter()
        action()
        taken.append((time.perf_counter() - started) * 1000)
    return statistics.median(taken)


def measure(top, workspace):
    project = project_in(workspace.folder, Gate(top, may_run=True))

    def confined():
        assert project.call("run_command", {"command": COMMAND}).startswith("Exit code 0")

    def bare():
        subprocess.run(["bash", "-c", COMMAND], cwd=top, check=True, capture_output=True)

    with workspace.turn():
        project.call("list_files", {})
    written = sum(path.stat().st_size for path in workspace.folder.rglob("*"))
    row("what a seat that runs nothing writes / one file of the project", written / 1000, 2, "kB", at_most=1)
    with workspace.turn():
        row(f"the first command, {FILES:,} files / 3 s", milliseconds(confined), 3000, at_most=1)
        row("a later command / bare, and 50 ms", milliseconds(confined, 30), milliseconds(bare, 30) + 50, at_most=1)
    with workspace.turn():
        row(f"the first of a later turn, {FILES:,} files / 3 s", milliseconds(confined), 3000, at_most=1)


def main():
    if cause := obstacle():
        sys.exit(cause)
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Workspace(may_run=True)) as workspace:
        top = Path(folder).resolve()
        make_project(top, FILES)
        measure(top, workspace)


if __name__ == "__main__":
    main()
