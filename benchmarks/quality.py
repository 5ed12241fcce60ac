"""Trials of quality: a queue of jobs, whose seats are answered through relay.py by a fresh agent each.

Below $TRIALS_FOLDER, cases/NAME is a repository with a change on a branch off `main`, and plans/NAME is one whose plan
is named in plans/NAME.path. A job works in a copy whose path tells nothing, and leaves all it has in results/LABEL.
"""

import argparse
import json
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from common import PROGRAM
from relay import LONGEST_WAIT, Mailbox, free_seats, until

FOLDER = Path(os.environ.get("TRIALS_FOLDER", "trials")).resolve()
PORT = os.environ.get("RELAY_PORT", "8377")
PLAN_TOPIC = "Make this plan safe to build"
SEAT_TIMEOUT = 3600
NAMES = ("ada", "bo", "cy", "di", "ed", "flo")
SEATS = {"run": 2, "read": 2, "alone": 1, "twice": 1, "plan": 2, "plan-alone": 1, "plan-twice": 1, "command": 2}


class Job:
    """All that is known of it is in its folder of results."""

    def __init__(self, label):
        self.label, self.folder = label, FOLDER / "results" / label
        self.asked = argparse.Namespace(**json.loads((self.folder / "job.json").read_text()))
        self.names = NAMES[: self.asked.seats]
        self.boxes = [Mailbox(f"{self.asked.id}-{name}") for name in self.names]
        self.first = Job(self.asked.first) if self.asked.first else None

    @property
    def result(self):
        path = self.folder / "result.json"
        return json.loads(path.read_text()) if path.exists() else None

    @property
    def untaken(self):
        return sum(not box.has("taken") for box in self.boxes)

    @property
    def may_start(self):
        return not self.untaken and (self.first is None or self.first.result is not None)

    @property
    def is_cancelled(self):
        return (self.folder / "cancelled").exists()

    def finish(self, **result):
        (self.folder / "result.part").write_text(json.dumps(result | counts(self.boxes), indent=1))
        (self.folder / "result.part").replace(self.folder / "result.json")


def all_jobs():
    found = sorted(FOLDER.glob("results/*/job.json"), key=lambda path: path.stat().st_mtime)
    return [Job(path.parent.name) for path in found]


def counts(boxes):
    """A call is one prompt, with however many requests its tools then take."""
    prompts, requests, tool_calls = [], 0, 0
    for box in boxes:
        for number in range(1, box.latest + 1):
            messages = box.request(number)["messages"]
            requests += 1
            if len(messages) == 1:
                prompts.append(messages[0]["content"])
            if box.has(f"answer-{number}"):
                tool_calls += len(box.get(f"answer-{number}")["message"].get("tool_calls", []))
    return {
        "calls": len(prompts),
        "requests": requests,
        "tool_calls": tool_calls,
        "read_backs": sum("\n\nYou have just written this message" in prompt for prompt in prompts),
        "sent_back": sum(prompt.endswith("Write the whole message again.") for prompt in prompts),
    }


def source_of(arm, case):
    return FOLDER / ("plans" if arm.startswith("plan") else "cases") / case


def private_copy(source):
    """Its virtual environment is made to import the copy's code."""
    copy = FOLDER / "work" / secrets.token_hex(4) / "project"
    copy.mkdir(parents=True)
    for each in source.iterdir():
        subprocess.run(["cp", "-al" if each.name == ".venv" else "-a", each, copy], check=True)
    search = ["grep", "-rlIF", "--", str(source), copy / ".venv"]
    for name in subprocess.run(search, capture_output=True, text=True, check=False).stdout.splitlines():
        path = Path(name)
        content, mode = path.read_bytes(), path.stat().st_mode
        path.unlink()  # it is a hard link to the case's own
        path.write_bytes(content.replace(bytes(source), bytes(copy)))
        path.chmod(mode)
    return copy


def command_of(job, file):
    arm, timeout = job.asked.arm, ["--seat-timeout", str(SEAT_TIMEOUT)]
    agents = [f"--agent={name}=openai:relayed" for name in job.names]
    if arm == "command":
        given = shlex.split(job.asked.arguments)
        placed = given
        for number, name in enumerate(job.names, 1):
            placed = [word.replace(f"{{{number}}}", f"openai:{name}") for word in placed]
        return [PROGRAM, *placed, *(agents if placed == given else []), *timeout]
    document = []
    if arm.startswith("plan"):
        source = source_of(arm, job.asked.case)
        path = source / Path(f"{source}.path").read_text().strip()
        document = ["--document", str(path.relative_to(source))]
    if len(job.names) == 1:
        first = ["--first", job.first.folder] if job.first else []
        script = Path(__file__).with_name("one_model.py")
        return [sys.executable, script, file, job.folder, f"{job.names[0]}=openai:relayed", *document, *first]
    subject = ["--topic", PLAN_TOPIC, *document] if document else ["review", "main"]
    running = ["--run"] if arm == "run" else []
    return [PROGRAM, *subject, *running, *agents, "--file", file, *timeout, *shlex.split(job.asked.arguments)]


def keep_result(file, folder):
    """In the same two files as one model's, so that a judge cannot tell them apart."""
    import agent_discussion
    from agent_discussion.discussion import result

    shutil.copy(file, folder / "discussion.md")
    brief = subprocess.run([PROGRAM, "export", "--format", "brief", "--file", file], capture_output=True, check=False)
    (folder / "brief.txt").write_bytes(brief.stdout + brief.stderr)
    d = agent_discussion.read(file)
    if d.kind == "discussion" and d.state == "agreed":
        (folder / "text.md").write_text(d.agreed_text or d.summary or "")
        (folder / "why.md").write_text("\n".join(words for _, words in result.reasons(d)))


def written_since(moment, project):
    """The discussion that a command chose for itself."""
    written = [path for path in project.rglob("*.md") if path.is_file() and path.stat().st_mtime >= moment]
    discussions = [path for path in written if "<!-- seat:" in path.read_text(errors="replace")]
    return max(discussions, key=lambda path: path.stat().st_mtime, default=None)


def carry_out(job):
    arm, case = job.asked.arm, job.asked.case
    project = Path(case) if arm == "command" else private_copy(source_of(arm, case))
    until(lambda: job.may_start or job.is_cancelled)
    if job.is_cancelled or (job.first and job.first.result["exit_code"] != 0):
        return {"exit_code": None}
    file = project.parent / "discussion.md"
    address = f"http://127.0.0.1:{PORT}/{job.asked.id}/v1"
    environment = os.environ | {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": "", "no_proxy": "127.0.0.1"}
    started = time.time()
    with (job.folder / "output.txt").open("w") as output:
        process = subprocess.Popen(command_of(job, file), cwd=project, env=environment, stdout=output, stderr=output)
        until(lambda: process.poll() is not None or job.is_cancelled)
        process.terminate()
        exit_code = process.wait()
    own_seconds = round(time.time() - started, 1)
    if arm == "command":
        file = written_since(started, project)
    if file and file.exists() and SEATS[arm] > 1:
        keep_result(file, job.folder)
    seconds = own_seconds + (job.first.result["seconds"] if job.first else 0)
    return {"exit_code": exit_code, "seconds": round(seconds, 1), "own_seconds": own_seconds, "project": str(project)}


def work(given):
    job, result = Job(given.label), {"exit_code": None}
    try:
        result = carry_out(job)
    finally:
        for box in job.boxes:
            box.put("ended")
            shutil.copytree(box.folder, job.folder / "seats" / box.seat)
        job.finish(**result)


def add(given):
    folder = FOLDER / "results" / given.label
    source = Path(given.case).resolve() if given.arm == "command" else source_of(given.arm, given.case)
    if folder.exists():
        sys.exit(f"The label {given.label} is in use.")
    if not source.is_dir():
        sys.exit(f"There is no folder {source}.")
    if given.arm.endswith("twice") != bool(given.first):
        sys.exit("The arms twice and plan-twice, and no others, take --first LABEL.")
    if given.first:
        wanted = (given.case, given.arm.replace("twice", "alone"))
        if not any(job.label == given.first and (job.asked.case, job.asked.arm) == wanted for job in all_jobs()):
            sys.exit(f"--first must name a job with the case {wanted[0]} and the arm {wanted[1]}.")
    asked = {
        "id": secrets.token_hex(3),
        "arm": given.arm,
        "case": str(source) if given.arm == "command" else given.case,
        "seats": given.seats if given.arm == "command" else SEATS[given.arm],
        "first": given.first,
        "arguments": given.arguments,
    }
    folder.mkdir(parents=True)
    (folder / "job.json").write_text(json.dumps(asked))
    for box in Job(given.label).boxes:
        box.open()
    with (folder / "runner.log").open("w") as log:
        worker = [sys.executable, __file__, "work", given.label]
        subprocess.Popen(worker, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    print(f"Untaken seats: {len(free_seats())}")


def status(_):
    for job in all_jobs():
        if job.result:
            state = "done " + " ".join(f"{key}={value}" for key, value in job.result.items() if key != "project")
        elif job.may_start:
            last = max(path.stat().st_mtime for box in job.boxes for path in box.folder.glob("*.json"))
            state = f"running requests={sum(box.latest for box in job.boxes)} quiet={time.time() - last:.0f}s"
        else:
            state = f"queued untaken={job.untaken}"
        print(f"{job.label:<24} {job.asked.arm:<11}{state}")
    print(f"Untaken seats: {len(free_seats())}")


def await_jobs(given):
    jobs = all_jobs()
    until(lambda: all(job.result or not job.may_start for job in jobs), LONGEST_WAIT)
    status(given)


def cancel(given):
    (Job(given.label).folder / "cancelled").touch()


def copy_case(given):
    print(private_copy(FOLDER / given.source))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(name, action, *positionals):
        own = commands.add_parser(name)
        own.set_defaults(action=action)
        for positional in positionals:
            own.add_argument(positional)
        return own

    adding = command("add", add, "label", "case")
    adding.add_argument("arm", choices=SEATS)
    adding.add_argument("--first", metavar="LABEL", help="the job whose answer is looked at again")
    adding.add_argument("--seats", type=int, default=2, choices=range(1, len(NAMES) + 1), help="for the arm command")
    adding.add_argument("--arguments", default="", help="for agent-discussion; {1} stands for the first seat's driver")
    command("status", status)
    command("await", await_jobs)
    command("cancel", cancel, "label")
    command("copy", copy_case, "source")
    command("work", work, "label")
    given = parser.parse_args()
    given.action(given)


if __name__ == "__main__":
    main()
