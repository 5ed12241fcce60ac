"""The one-shot commands from cold, `wait`'s wake-up, `list`, large files, and the cost of waiting."""

import os
import pty
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from pathlib import Path

from common import ENVIRONMENT, PROGRAM, discussion, prose, row

from agent_discussion import read
from agent_discussion.views.exports import Format, export

REPEATS = 21
BARE = "import typer\ndef main(name: str = 'a'):\n    print(name)\ntyper.run(main)\n"
BARE_WATCH = """import os, threading
from watchdog.events import FileModifiedEvent, FileSystemEventHandler
from watchdog.observers import Observer
stirred, handler, observer = threading.Event(), FileSystemEventHandler(), Observer()
handler.on_modified = lambda event: stirred.set()
observer.schedule(handler, ".", event_filter=[FileModifiedEvent])
observer.start()
stirred.wait()
print(open("discussion.md").read()[-1000:], "Your turn", flush=True)
os._exit(0)"""
SHELL_LOOP = """until tail -n 25 discussion.md | grep -o '\\[TURN: [a-z]*]' | tail -n 1 | grep -q 'TURN: b'; do
inotifywait -qq -e modify discussion.md; done; echo Your turn"""


def timed(folder, argv, code=0):
    start = time.perf_counter()
    result = subprocess.run(argv, cwd=folder, env=ENVIRONMENT, capture_output=True)
    assert result.returncode == code, result.stderr
    return (time.perf_counter() - start) * 1000


def cold(folder):
    (folder / "bare.py").write_text(BARE)
    cases = {
        "bare": ([sys.executable, "bare.py"], 0),
        "say --wait": ([PROGRAM, "say", "--agent", "a", prose(1), "--wait", "--timeout", "0.001"], 4),
        "status": ([PROGRAM, "status"], 0),
        "note": ([PROGRAM, "note", "Mind the cost."], 0),
        "--version": ([PROGRAM, "--version"], 0),
        "list": ([PROGRAM, "list", "many"], 0),
    }
    (folder / "many").mkdir()
    for number in range(1000):
        (folder / "many" / f"{number}.md").write_text(discussion(14))
    times = {name: [] for name in cases}
    for _ in range(REPEATS):
        for name, case in cases.items():
            (folder / "discussion.md").write_text(discussion(14))
            times[name].append(timed(folder, *case))
    median = {name: statistics.median(found) for name, found in times.items()}
    for name in ("say --wait", "status", "note", "--version"):
        row(f"{name} from cold, against a bare typer command", median[name], median["bare"], at_most=1.4)
    row("list over 1,000 discussions, against one status", median["list"], median["status"], at_most=10)


def wake_up(folder, argv):
    """Milliseconds from the other's append to the first output, and to the exit."""
    (file := folder / "discussion.md").write_text(discussion(14))
    added = discussion(15).removeprefix(discussion(14)).encode()
    with subprocess.Popen(argv, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE) as waiter:
        time.sleep(0.5)
        with file.open("ab", buffering=0) as stream:
            start = time.perf_counter()
            stream.write(added)
        waiter.stdout.read(1)
        output = time.perf_counter()
        assert b"our turn" in waiter.stdout.read()
        waiter.wait()
        return (output - start) * 1000, (time.perf_counter() - start) * 1000


def waking(folder):
    if not shutil.which("inotifywait"):
        sys.exit("The yardstick for `wait` needs inotifywait, from inotify-tools.")
    ways = ([PROGRAM, "wait", "--agent", "b"], ["bash", "-c", SHELL_LOOP], [sys.executable, "-c", BARE_WATCH])
    runs = [[figure for way in ways for figure in wake_up(folder, way)] for _ in range(REPEATS)]
    output, leaving, loop_output, loop_leaving, floor, _ = map(statistics.median, zip(*runs, strict=True))
    row("wait, to its output, against bare watchdog", output, floor, at_most=2)
    row("  against a shell loop", output, loop_output)
    row("wait, to its exit", leaving, loop_leaving)


def growth(folder):
    files = {size: folder / f"{size}.md" for size in (1, 10)}
    for size, file in files.items():
        file.write_text(discussion(950 * size, words=186))
    jobs = {
        "Reading": read,
        "export --format adr": lambda file: len(export(read(file), Format.ADR, file)),
        "export --format html": lambda file: len(export(read(file), Format.HTML, file)),
    }
    for name, job in jobs.items():
        times, peaks = {1: [], 10: []}, {}
        for size in (1, 1, 10, 1, 10, 1, 10):
            start = time.perf_counter()
            job(files[size])
            times[size].append((time.perf_counter() - start) * 1000)
        for size, file in files.items():
            tracemalloc.start()
            job(file)
            peaks[size] = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
        row(f"{name}, 10 MB against 1 MB", *(statistics.median(times[size]) for size in (10, 1)), at_most=12)
        row("  its peak memory", peaks[10], peaks[1], "MB", at_most=12)


def idling(folder, seconds=30):
    (folder / "discussion.md").write_text(discussion(14))
    screen, terminal = pty.openpty()
    threading.Thread(target=lambda: all(iter(lambda: os.read(screen, 65536), b"")), daemon=True).start()
    piped = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    cases = {
        "wait": (["wait", "--agent", "b"], piped, 0.2),
        "cmd seat": (["--agent", "b=cmd:date"], piped, 0.2),
        "watch in a terminal": (["watch"], {"stdin": terminal, "stdout": terminal}, 1),
    }
    environment = ENVIRONMENT | {"TERM": "xterm-256color", "PROMPT_TOOLKIT_NO_CPR": "1"}
    running = {
        name: subprocess.Popen([PROGRAM, *argv], cwd=folder, env=environment, **io)
        for name, (argv, io, _) in cases.items()
    }

    def busy(pid):
        return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9

    time.sleep(3)
    before = {name: busy(process.pid) for name, process in running.items()}
    time.sleep(seconds)
    for name, process in running.items():
        share = (busy(process.pid) - before[name]) / seconds * 100
        memory = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
        process.kill()
        process.wait()
        row(f"A waiting {name}: share of a core, against the limit", share, cases[name][2], "%", at_most=1)
        row("  its memory, against the limit", memory, 60, "MB", at_most=None if "watch" in name else 1)


if __name__ == "__main__":
    for part in (cold, waking, growth, idling):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
