"""`review` with nothing changed, in a repository of 10,000 files. Usage: python benchmarks/reviews.py [FILES]"""

import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ENVIRONMENT, PROGRAM, prose, row

FILES = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
CHANGED = 30
REVIEWER = Path(__file__).parents[1] / "tests" / "reviewers.py"


def git(top, *arguments):
    settings = ["-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "commit.gpgsign=false", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=top, check=True, capture_output=True)


def commit(top, numbers, last_line):
    for number in numbers:
        path = top / f"package{number // 100}" / f"file{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"{prose(number)}\n{last_line}\n")
    git(top, "add", "--all")
    git(top, "commit", "--message=Work")


def review(top, calls):
    """In milliseconds."""
    seat = f"ada=cmd:{shlex.join([sys.executable, '-S', str(REVIEWER), str(calls)])}"
    started = time.perf_counter()
    subprocess.run(
        [PROGRAM, "review", "--agent", seat], cwd=top, env=ENVIRONMENT, input=b"", check=True, capture_output=True
    )
    return (time.perf_counter() - started) * 1000


def main():
    with tempfile.TemporaryDirectory() as folder:
        top, calls = Path(folder, "project"), Path(folder, "calls")
        top.mkdir()
        git(top, "init", "--initial-branch=main")
        commit(top, range(FILES), "")
        git(top, "switch", "--create", "work")
        for last_line in ("SHOULD A vague name", "mended"):
            commit(top, range(0, FILES, FILES // CHANGED), last_line)
            review(top, calls)
        calls.unlink()
        median = statistics.median(review(top, calls) for _ in range(9))
        assert not calls.exists(), "a model was asked"
        row(f"review, nothing changed, {FILES:,} files / half a second", median, 500, at_most=1)


if __name__ == "__main__":
    main()
