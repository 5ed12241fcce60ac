"""A stand-in for a maker's program, with one way of ending. It leaves its traces in the folder that it is given.

saves-at-end-of-input   writes to its output, and takes 2 seconds to save a token, once its input closes
saves-at-sigterm        does the same at SIGTERM, and takes no notice of its input
saves-if-left-alone     saves a token a second after a file `renewing` appears, but exits at once if its input closes
stubborn                takes no notice of either, and nor does a program that it starts
"""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

way, traces = sys.argv[1], Path(sys.argv[2])


def save_and_exit(*_):
    time.sleep(2)
    print("Saving.", flush=True)
    print("Saving.", file=sys.stderr, flush=True)
    Path("token").write_text("new")  # this fails if its working directory has been removed
    (traces / "saved").touch()
    sys.exit()


def save_when_told():
    while not (traces / "renewing").exists():
        time.sleep(0.01)
    time.sleep(1)
    (traces / "saved").touch()


pids = [os.getpid()]
if way == "saves-at-sigterm":
    signal.signal(signal.SIGTERM, save_and_exit)
if way == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pids.append(subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"]).pid)
(traces / "folder").write_text(os.getcwd(), "utf-8")
(traces / "pids.new").write_text(" ".join(map(str, pids)))
(traces / "pids.new").replace(traces / "pids")
if way == "saves-at-end-of-input":
    sys.stdin.read()
    save_and_exit()
if way == "saves-if-left-alone":
    threading.Thread(target=save_when_told, daemon=True).start()
    sys.stdin.read()
    os._exit(0)
time.sleep(120)
