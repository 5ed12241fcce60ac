"""The time to read a diff, against `git diff` in the same repository: python benchmarks/diff.py"""

import subprocess
import tempfile
import time
from pathlib import Path

from common import prose, row

from agent_discussion.project.diff import find_base, read_diff
from agent_discussion.project.gate import Gate

FILES = 10_000


def git(top, *arguments):
    identity = ["-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *identity, *arguments], cwd=top, check=True, capture_output=True)


def write(top, count, version):
    for number in range(count):
        path = top / f"package{number % 100}" / f"module{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"# {prose(number, 60)}\n" + "pass\n" * 20 + f"VERSION = {version}\n")


def milliseconds(action):
    times = []
    for _ in range(5):
        started = time.perf_counter()
        action()
        times.append((time.perf_counter() - started) * 1000)
    return min(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder).resolve()
        write(top, FILES, 1)
        git(top, "init", "--initial-branch=main")
        git(top, "add", "--all")
        git(top, "commit", "--message=Start")
        git(top, "switch", "--create", "work")
        gate = Gate(top)

        def ours():
            return milliseconds(lambda: read_diff(find_base(top, ""), gate, gate.masks()))

        write(top, 3, 2)
        row(f"The diff of 3 files among {FILES:,}, against a fixed bound", ours(), 300, at_most=1)
        write(top, 3_000, 2)
        gits = milliseconds(lambda: git(top, "diff", "main"))
        row("The diff of 3,000 files, against git diff", ours(), gits, at_most=5)


if __name__ == "__main__":
    main()
