"""search_files against `git grep`, in a repository of 100,000 files. Usage: python benchmarks/search.py [FILES]"""

import random
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from common import row

from agent_discussion.project.gate import Gate
from agent_discussion.project.tools import Project

FILES = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
NEEDLES = 20
SEARCHES = [
    ("a word", "redelivery_lease", "-F"),
    ("a word that is nowhere", "no_such_word_here", "-F"),
    ("an expression", r"def (re)?delivery_\w+\(", "-P"),
]


def make_project(top, files):
    """Each file is a piece of Python's standard library, of 2 KB on average. Some also hold a rare word."""
    source = "".join(path.read_text("utf-8") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    chance = random.Random(1)
    for number in range(files):
        folder = top / f"package{number // 2000}" / f"module{number // 20 % 100}"
        folder.mkdir(parents=True, exist_ok=True)
        start = chance.randrange(len(source) - 4000)
        needle = "\ndef redelivery_lease():\n" if (number + 1) % (files // NEEDLES) == 0 else ""
        (folder / f"file{number}.py").write_text(source[start : start + chance.randrange(200, 4000)] + needle, "utf-8")
    (top / ".gitignore").write_text("__pycache__/\n*.log\nbuild/\n")
    subprocess.run(["git", "init", "--quiet"], cwd=top, check=True)
    # Both searches read the work tree, so the index alone will do.
    names = subprocess.run(["git", "ls-files", "-z", "--others"], cwd=top, check=True, capture_output=True).stdout
    subprocess.run(["git", "update-index", "--add", "--info-only", "-z", "--stdin"], cwd=top, input=names, check=True)


def ours(top, text):
    return Project(Gate(top)).call("search_files", {"text": text}).replace("Nothing found.", "")


def git_grep(top, text, kind):
    return subprocess.run(["git", "grep", "-n", "-i", kind, text], cwd=top, capture_output=True, text=True).stdout


def timed(search, *arguments):
    """The median in milliseconds, and the places that were found."""
    times = []
    for _ in range(5):
        started = time.perf_counter()
        answer = search(*arguments)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times), sorted(line.split(":")[:2] for line in answer.splitlines())


def main():
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder).resolve()
        make_project(top, FILES)
        for what, text, kind in SEARCHES:
            our_time, our_hits = timed(ours, top, text)
            gits_time, gits_hits = timed(git_grep, top, text, kind)
            assert our_hits == gits_hits, (our_hits, gits_hits)
            row(f"search_files, {FILES:,} files, {what} / git grep", our_time, gits_time, at_most=3)


if __name__ == "__main__":
    main()
