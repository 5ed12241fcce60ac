"""How long `ask` takes, as a command, beside its models' own time. The stand-in models take ten seconds each."""

import subprocess
import tempfile
import time
from pathlib import Path

from common import ENVIRONMENT, PROGRAM, row

MODEL = "sh -c 'cat > /dev/null; sleep 10; echo Yes.'"


def seconds_for(command, folder):
    start = time.monotonic()
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.monotonic() - start


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    for number in range(1000):
        (folder / f"module_{number}.py").write_text(f"value = {number}\n")
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--message=Start"]):
        seconds_for(["git", *arguments], folder)
    alone = seconds_for(["sh", "-c", MODEL], folder)
    for seats in (1, 3):
        agents = [word for number in range(seats) for word in ("--agent", f"seat{number}=cmd:{MODEL}")]
        ours = seconds_for([PROGRAM, "ask", f"Is it safe for {seats}?", *agents], folder)
        row(f"ask with {seats} of them, against one model alone", ours, alone, "s", at_most=1.05)
