"""The run, as the installed command."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

from agent_discussion import DiscussionFile, InputError, drivers, read, run
from agent_discussion.cli.setup import doctor
from agent_discussion.drivers.base import Probe

from .conftest import PROGRAM, ROOT, is_running, speaker, until
from .scripts import agreeable, introduced, said

TOPIC = ("--topic", "Which queue?")
IN_TURN = (*TOPIC, "--in-turn")


def prompts_of(shell, name):
    """Those that ask for a message. A read-back is not sent the subject."""
    prompts = (shell.folder / f"prompts-{name}.log").read_text().split("\0")[:-1]
    return [prompt for prompt in prompts if "A routine check" not in prompt]


def at_gate(shell):
    return int(until(lambda: (shell.folder / "at-gate").exists() and (shell.folder / "at-gate").read_text()))


def test_the_same_command_in_two_terminals_seats_two_on_opposed_sides(shell):
    agent = ("--agent", speaker("a", "agree:3"), "--file", "discussion.md")
    waiting = shell.start(*agent)
    assert "Waiting for discussion.md" in waiting.stdout.readline()
    outputs = [shell(*agent, *IN_TURN), shell.finish(waiting)]
    assert read(shell.file).participants == ("a", "a-2")
    assert all("AGREED in Round 3: Plan 2." in output and "Message 2 from" in output for output in outputs)
    (intro, first, *_), (_, second) = prompts_of(shell, "a"), prompts_of(shell, "a-2")
    assert ("case FOR" in first, "case AGAINST" in second, "case FOR" in intro) == (True, True, False)


def test_a_perspective_replaces_the_side(shell):
    shell("-a", speaker("a", "agree:3"), "-a", speaker("b", "agree:3"), *TOPIC, "--perspective", "B=Think of ops.")
    assert "Your perspective: Think of ops." in prompts_of(shell, "b")[1]


def test_a_third_terminal_can_join_midway(shell):
    first = shell.start("-a", speaker("a", "gate:3"), "-a", speaker("b"), *IN_TURN)
    at_gate(shell)
    third = shell.start("-a", speaker("c"))
    until(lambda: "c" in read(shell.file).participants)
    (shell.folder / "open").touch()
    for process in (first, third):
        assert "DEADLOCKED after Round 12" in shell.finish(process, 1)
    assert said(read(shell.file))[4:8] == ["a Round 3", "c Intro", "b Round 4", "a Round 5"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_child_and_prints_the_command_that_resumes(shell, sent):
    process = shell.start("-a", speaker("a", "gate:3", "agree:3"), "-a", speaker("b"), *IN_TURN)
    child = at_gate(shell)
    process.send_signal(sent)
    resume = shell.finish(process, 130).split("To resume: agent-discussion")[1].split("\n")[0]
    assert not is_running(child)
    assert shell.text().endswith("[TURN: a]\n")
    (shell.folder / "open").touch()
    shell(*shlex.split(resume))
    assert said(read(shell.file)) == ["a Intro", "b Intro", "a Round 1", "b Round 2", "a Round 3"]


def test_resuming_in_the_other_order_gives_each_seat_its_own_name(shell):
    first, second = speaker("a", "gate:3"), speaker("a", "size:1")
    stopped = shell.start("-a", first, "-a", second, *TOPIC)
    at_gate(shell)
    stopped.terminate()
    shell.finish(stopped, 130)
    (shell.folder / "open").touch()
    output = shell("-a", second, "-a", first, code=1)
    assert output.index("Seated a-2") < output.index("Seated a ")


def test_a_seat_that_stops_in_another_terminal_is_reported_with_the_way_back(shell):
    other = shell.start("-a", speaker("a", "agree:3"), *TOPIC)
    until(lambda: shell.file.exists() and "seat:a=" in shell.text())
    this = shell.start("-a", speaker("b", "gate:2"))
    at_gate(shell)
    other.terminate()
    shell.finish(other, 130)
    printed = ""
    while "--file" not in printed.partition("a has stopped in its terminal")[2]:
        printed += this.stdout.readline()
        assert this.poll() is None, printed
    assert "agent-discussion --agent 'a=cmd:THE COMMAND' --file discussion.md" in printed
    (shell.folder / "open").touch()
    shell("-a", speaker("a", "agree:3"))
    assert "AGREED" in shell.finish(this)


def test_a_finished_file_is_reported_with_the_way_to_reopen_it(shell):
    agents = ("-a", speaker("a", "agree:3"), "-a", speaker("b"))
    shell(*agents, *TOPIC)
    before = shell.text()
    output = shell(*agents)
    assert "AGREED" in output
    assert "agent-discussion reopen" in output
    assert shell.text() == before


def test_a_dropped_seats_run_exits_one(shell):
    others = shell.start("-a", speaker("a", "gate:1", "agree:3"), "-a", speaker("b"), *TOPIC)
    at_gate(shell)
    third = shell.start("-a", speaker("c"))
    until(lambda: "c" in read(shell.file).participants)
    shell("drop", "c")
    shell.finish(third, 1)
    (shell.folder / "open").touch()
    assert "Dropped: c" in shell.finish(others)


def test_a_file_never_chooses_a_program(shell):
    shell.file.write_text("# Discussion: T\nParticipants: a\n<!-- seat:a=cmd:touch ran -->\n\n[TURN: a]\n")
    for arguments in ((), ("--agent", "a")):
        assert "--agent 'a=cmd:THE COMMAND'" in shell(*arguments, code=2)
    assert not (shell.folder / "ran").exists()


def test_a_command_is_not_written_to_the_file(shell):
    shell("-a", speaker("a", "agree:3", "token:hunter2"), "-a", speaker("b"), *TOPIC)
    assert "hunter2" not in shell.text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--agent", "nobody"], "--agent nobody=human"),
        (["--agent", "a=cmd:no-such-program"], "was not found"),
        (["--agent", "a=cmd:'open"], "quotes"),
        (["--agent", "two words=human"], "is not a name"),
        (["--agent", "user=human"], "reserved"),
        (["--agent", "a=openai:--evil"], "not a model's name"),
        (["--agent", "a=human", "--rounds", "10001"], "10,000"),
        (["--agent", "a=human", "--perspective", "z=For."], "'z'"),
        (["--agent", "a=human", "--file", "no/such/folder.md"], "does not exist"),
        (["--agent", "a=human", "--file", "."], "not an ordinary file"),
        (["--agent", "a=human", "--effort", "z=high"], "'z'"),
        (["--agent", "a=human", "--effort", "very high"], "one word"),
        (["--agent", "a=human", "--option", "merge"], "at least twice"),
        (["--agent", "a=human", "--document", "missing.md"], "missing.md"),
        (["--agent", "a=human", "--follows", "missing.md"], "no discussion in missing.md"),
        (["--agent", "a=human", "--context", ""], "--context: it is empty"),
        (["--agent", "a=human", "--patience", "-1"], "--patience"),
        (["--agent", "a=human", "--panel", "none"], "no panel called"),
        (["statsu"], "No such command"),
    ],
)
def test_a_mistyped_command_names_the_cause_and_starts_nothing(shell, arguments, cause):
    assert cause in shell(*TOPIC, *arguments, code=2)
    assert not shell.file.exists()


def test_someones_notes_are_never_written_to(shell):
    shell.file.write_text("# Shopping\n\n- eggs\n")
    for arguments in (["-a", speaker("a"), *TOPIC], ["note", "Hi."], ["join", "-a", "a", *TOPIC], ["stop"]):
        assert "is not a discussion" in shell(*arguments, code=2)
    assert [(path.name, path.read_text()) for path in shell.folder.iterdir()] == [
        ("discussion.md", "# Shopping\n\n- eggs\n")
    ]


def test_a_new_topic_gets_a_file_of_its_own_unless_the_file_was_named(shell):
    agents = ("-a", speaker("a", "agree:3"), "-a", speaker("b"))
    shell(*agents, *TOPIC)
    assert "is about" in shell(*agents, "--topic", "Tabs or spaces?", "--file", "discussion.md", code=2)
    assert "uses discussion-tabs-or-spaces.md" in shell(*agents, "--topic", "Tabs or spaces?")
    assert read(shell.folder / "discussion-tabs-or-spaces.md").state == "agreed"


def test_a_failing_program_stops_the_run_with_its_words_and_the_ways_on(shell):
    output = shell("-a", "a=cmd:sh -c 'echo Out of credit >&2; exit 3'", *TOPIC, code=5)
    for expected in ("Out of credit", "To resume:", "--agent a=DRIVER"):
        assert expected in output
    assert not shell.file.exists()
    assert "drop b" in shell("-a", speaker("a"), "-a", "b=cmd:false", *TOPIC, code=5)


def test_a_silent_seat_is_ended_with_all_that_it_started(shell):
    output = shell("-a", "a=cmd:sh -c 'sleep 200 & echo $! > pid; wait'", *TOPIC, "--seat-timeout", "1", code=5)
    assert "silent for 1 s" in output
    until(lambda: not is_running(pid := int((shell.folder / "pid").read_text())) or is_zombie(pid))


def is_zombie(pid):
    return os.popen(f"ps -o stat= -p {pid}").read().strip().startswith("Z")


def test_a_program_that_writes_without_end_is_stopped(shell):
    assert "256 KiB" in shell("-a", "a=cmd:yes", *TOPIC, code=5)


def test_a_person_can_be_piped_in(shell):
    typed = "My facts.\n\nI propose.\nProposal: Mine.\n\nStill.\nAccepts: Round 2\n"
    shell("-a", "me=human", "-a", speaker("b", "agree:2"), *TOPIC, given=typed)
    assert json.loads(shell("status", "--json"))["summary"] == "Mine."


@pytest.fixture
def installed(monkeypatch):
    """claude is ready, codex is too old, and nothing else is there."""
    probes = {
        "claude": Probe(found=True, version="2.1.358", logged_in=True),
        "codex": Probe(found=True, version="0.1.0", obstacle="it is too old", fix="Update it."),
    }
    for name in drivers.names():
        probe = probes.get(name, Probe(found=False))
        monkeypatch.setattr(drivers.load(name), "probe", lambda project, probe=probe: probe)
        monkeypatch.setattr(drivers.load(name), "is_installed", lambda probe=probe: probe.found)


def test_with_no_agent_a_script_must_consent_before_code_goes_to_a_maker(file, installed):
    events = []
    with pytest.raises(InputError, match=r"--yes.*name them: claude\.$"):
        run(topic="Which queue?", on_event=events.append)
    assert events[0].text == "codex is left out, because it is too old. Fix: Update it."
    assert "code would go to their makers" in events[1].text
    assert not file.exists()


def test_doctor_says_what_cannot_be_seated_and_why(file, installed, capsys):
    doctor()
    output = capsys.readouterr().out
    assert "2.1.358, logged in\n" in output
    assert "0.1.0. It cannot be seated, because it is too old.\n             Fix: Update it." in output
    assert "gemini       not found" in output


@pytest.mark.parametrize("arguments", [["status"], ["note", "Hi."], ["say", "-a", "a", "Facts."], ["--version"]])
def test_a_one_shot_command_loads_no_driver_and_no_event_loop(shell, arguments):
    shell("join", "-a", "a", *TOPIC)
    imported = shell(*arguments, before=[sys.executable, "-X", "importtime"])
    assert "agent_discussion.errors" in imported
    assert [name for name in (" asyncio", "discussion.drivers", " rich", "prompt_toolkit") if name in imported] == []


def test_a_by_hand_writer_who_waits_for_an_opponent_is_not_taken_over(shell):
    shell.file.write_text("# Discussion: T\n\n**human (Intro):** By hand.\n\n[TURN: NEXT]\n")
    shell.start("--agent", "human", stdin=subprocess.PIPE)
    until(lambda: read(shell.file).participants == ("human", "human-2"))


def test_notes_that_cancel_a_program_leave_no_child_and_no_complaint(shell):
    process, children = shell.start("-a", speaker("a", "gate:1", "agree:3"), "-a", speaker("b"), *TOPIC), []
    for number in range(10):
        children.append(at_gate(shell))
        (shell.folder / "at-gate").unlink()
        DiscussionFile(shell.file).note(f"Note {number}.")
    (shell.folder / "open").touch()
    assert "Unknown child" not in shell.finish(process)
    assert not any(map(is_running, children))


def test_a_joiners_exclusion_binds_running_seats_and_its_context_is_refused(shell):
    (shell.folder / "AGENTS.md").write_text("private words")
    (shell.folder / "more.md").write_text("more words")
    first = shell.start("-a", speaker("a", "agree:3"), *TOPIC)
    until((shell.folder / "prompts-a.log").exists)
    assert "Another process is running a" in shell("-a", speaker("b"), "--context", "more.md", code=3)
    shell("-a", speaker("b"), "--exclude", "AGENTS.md")
    shell.finish(first)
    intro, *later = prompts_of(shell, "a")
    assert ("private words" in intro, "private words" in "".join(later)) == (True, False)


def test_resuming_after_a_drop_does_not_bring_the_seat_back(shell):
    command = ("-a", speaker("a", "agree:3"), "-a", speaker("b"), "-a", "c=cmd:false", *TOPIC)
    shell(*command, code=5)
    shell("drop", "c")
    assert "Dropped: c" in shell(*command)


def test_a_perspective_follows_its_seat_to_the_next_free_name(shell):
    agent = ("-a", speaker("x", "agree:3"), *TOPIC)
    first = shell.start(*agent, "--perspective", "x=For Postgres.")
    until(lambda: "(Intro)" in shell.text())
    shell(*agent, "--perspective", "x=For SQLite.")
    shell.finish(first)
    assert ("For Postgres." in prompts_of(shell, "x")[1], "For SQLite." in prompts_of(shell, "x-2")[1]) == (True, True)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def repository_with_a_change(folder):
    git(folder, "init", "-q", "-b", "main")
    (folder / "app.py").write_text("workers = 1\n")
    git(folder, "add", "app.py")
    git(folder, "commit", "-qm", "Start")
    (folder / "app.py").write_text("workers = 22\n")


def test_a_runs_flags_are_recorded_and_reach_the_seats(shell):
    repository_with_a_change(shell.folder)
    flags = ("--diff", "--text-words", "90", "--in-turn", "--background", "It must be cheap.")
    efforts = ("--effort", "low", "--effort", "B=high")
    output = shell("-a", speaker("a", "agree:3"), "-a", speaker("b"), *TOPIC, *flags, *efforts)
    settings = read(shell.file).settings
    assert (settings.text_words, settings.in_turn, settings.efforts) == (90, True, {"a": "low", "b": "high"})
    assert settings.commit == git(shell.folder, "rev-parse", "--short", "HEAD").strip()
    assert ("+workers = 22" in prompts_of(shell, "b")[0], "It must be cheap." in prompts_of(shell, "b")[0]) == (
        True,
    ) * 2
    assert "b ignores --effort, because the cmd driver has no such setting." in output


def test_a_run_says_which_limit_would_allow_openings(shell):
    agents = [word for name in "abcd" for word in ("-a", f"{name}=human")]
    assert "--rounds 16 would" in shell(*agents, *TOPIC, code=5)
    assert "--rounds" not in shell(*agents[:6], *TOPIC, "--file", "three.md", code=5)


def voter(name, vote):
    script = f"import sys; sys.stdin.read(); print('Read it.\\n\\nProposal: {vote}')"
    return f"{name}=cmd:{shlex.join([sys.executable, '-S', '-c', script])}"


@pytest.mark.parametrize(("votes", "passes"), [("merge merge", True), ("block block", False), ("merge block", False)])
def test_the_documented_ci_job_passes_only_on_an_agreement_to_merge(shell, votes, passes):
    repository_with_a_change(shell.folder)
    page = (ROOT / "docs" / "guide.md").read_text("utf-8")
    job = re.search(r"## Act on a choice in a script.*?```sh\n(.*?)```", page, re.DOTALL)[1].replace(
        "origin/main", "main"
    )
    for name, vote in zip(("claude", "codex"), votes.split(), strict=True):
        job = job.replace(f"--agent {name}", f"--agent {shlex.quote(voter(name, vote))}")
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "TMPDIR": str(shell.folder)}
    done = subprocess.run(["sh", "-c", job], cwd=shell.folder, env=environment, capture_output=True, text=True)
    assert done.returncode == (0 if passes else 1), done.stdout + done.stderr
    assert ("DEADLOCKED" if votes == "merge block" else f": {votes.split()[0]}\n") in done.stdout


def test_new_changes_are_never_answered_with_the_outcome_for_earlier_ones(shell):
    repository_with_a_change(shell.folder)
    command = ("--topic", "Merge?", "--diff", "--option", "merge", "--option", "block")
    shell("-a", voter("a", "merge"), "-a", voter("b", "merge"), *command)
    blockers = ("-a", voter("a", "block"), "-a", voter("b", "block"))
    (shell.folder / "app.py").write_text("workers = 333\n")
    assert "is over" in shell(*blockers, *command, "--file", "discussion.md", code=2)
    assert "uses discussion-merge.md" in shell(*blockers, *command)
    assert read(shell.folder / "discussion-merge.md").summary == "block"


def test_the_printed_follow_up_starts_a_discussion_that_is_given_the_result(shell):
    (shell.folder / "private.md").write_text("private words")
    output = shell("-a", speaker("a", "agree:3"), "-a", speaker("b"), *IN_TURN, "--exclude", "private.md")
    assert "To void the decision and argue on: agent-discussion reopen" in output
    before = shell.text()
    printed = shlex.split(re.search(r"further question: agent-discussion (.*)", output)[1])
    shell(*["How do we move?" if word == "THE QUESTION" else word for word in printed], "--in-turn")
    d = read(shell.folder / "discussion-how-do-we-move.md")
    assert (d.state, d.participants, d.settings.follows) == ("agreed", ("a", "b"), "discussion.md")
    assert d.settings.exclude == read(shell.file).settings.exclude != ()
    assert "AGREED in Round 3: Plan 2." in prompts_of(shell, "b")[-1]
    assert shell.text() == before


def test_a_follow_up_seats_those_on_record_and_needs_a_result(shell):
    introduced(shell.file)
    assert "still going" in shell("follow-up", "Next?", code=2)
    shell.file.unlink()
    typed = "Facts.\n\nFacts.\n\nProposal: X.\n\nAccepts: Round 1\n\nAccepts: Round 1\n"
    shell("-a", "ada=human", "-a", "bo=human", *IN_TURN, given=typed)
    stopped = shell("follow-up", "Next?", "--background", "Be brief.", "--in-turn", code=5)
    shell(*shlex.split(re.search(r"To resume: agent-discussion (.*)", stopped)[1]), given=typed)
    d = read(shell.folder / "discussion-next.md")
    assert (d.seats, d.background.startswith("Be brief.")) == ({"ada": "human", "bo": "human"}, True)
    assert [message.kind for message in d.messages].count("note") == 0


def test_piped_input_that_nothing_reads_gets_a_notice_and_is_left_for_the_next_command(shell):
    agents = shlex.join([PROGRAM, "-a", speaker("a", "agree:3"), "-a", speaker("b"), *IN_TURN])

    def output_of(script):
        return subprocess.run(script, shell=True, cwd=shell.folder, capture_output=True, text=True, check=True)

    unread = output_of(f"echo piped words | ({agents}; cat)")
    assert "piped input is not read. To put it before the seats, add: --context -" in unread.stderr
    assert unread.stdout.endswith("piped words\n")
    assert "not read" not in output_of(f"echo piped words | {agents} --context - --file read.md").stderr
    assert "piped words" in prompts_of(shell, "b")[-1]
    assert "not read" not in output_of(f"true | {agents} --file empty.md").stderr


def test_the_command_that_resumes_names_the_copy_of_a_pipe(shell):
    agents = ("-a", speaker("a", "gate:1", "agree:3"), "-a", speaker("b"))
    process = shell.start(*agents, *IN_TURN, "--context", "-", stdin=subprocess.PIPE)
    process.stdin.write("piped words")
    process.stdin.close()
    process.stdin = None
    at_gate(shell)
    process.terminate()
    resume = re.search(r"To resume: agent-discussion (.*)", shell.finish(process, 130))[1]
    (shell.folder / "open").touch()
    shell(*shlex.split(resume))
    assert ("--context piped:" in resume, "piped words" in prompts_of(shell, "b")[-1]) == (True, True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["status"], ["status", "--json"], ["export"], ["--version"], ["--help"], []])
def test_output_that_could_not_be_written_is_never_a_success(shell, arguments):
    run(shell.file, {"a": agreeable, "b": agreeable}, topic="Which queue? " * 300)
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, *arguments], cwd=shell.folder, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (5, "The output could not be written: No space left on device.\n")


def test_a_reader_that_has_gone_away_is_no_success_and_no_complaint(shell):
    introduced(shell.file)
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run([PROGRAM, "status"], cwd=shell.folder, stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("command", [[], ["say"], ["join"], ["roundtable"]])
def test_help_shows_no_type_after_a_switch(shell, command):
    output = shell(*command, "--help")
    assert ("--help" in output, "<bool>" in output) == (True, False)


def test_arguments_are_not_expanded(shell):
    introduced(shell.file)
    shell("note", "Read $HOME, %PATH% and *.md in ~")
    assert read(shell.file).messages[-1].text == "Read $HOME, %PATH% and *.md in ~"


REFUSING = "b=cmd:sh -c 'echo Not logged in >&2; exit 3'"


def test_the_command_that_gives_a_failed_seat_another_driver_finishes_the_discussion(shell):
    output = shell("-a", speaker("a", "agree:3"), f"--agent={REFUSING}", *IN_TURN, code=5)
    words = shlex.split(re.search(r"another driver: agent-discussion (.*)", output)[1])
    words[words.index("b=DRIVER")] = speaker("b", "agree:2")
    resumed = shell(*words)
    assert (read(shell.file).state, "failed earlier" in resumed) == ("agreed", False)


def test_a_run_that_leaves_a_failed_seat_out_says_at_once_how_to_go_on_without_it(shell):
    shell("-a", speaker("a", "agree:3"), "-a", REFUSING, *IN_TURN, code=5)
    process = shell.start("-a", speaker("a", "agree:3"), "-a", speaker("c", "agree:2"), *IN_TURN)
    advice = next(line for line in process.stdout if "To go on without it" in line)
    shell(*shlex.split(advice.partition(": agent-discussion ")[2]))
    shell.finish(process)
    assert read(shell.file).participants == ("a", "c")


def test_a_follow_up_goes_on_without_a_context_file_that_has_gone(shell):
    agents = ("-a", speaker("a", "agree:3"), "-a", speaker("b", "agree:2"))
    for name in ("old.md", "stays.md"):
        (shell.folder / name).write_text(f"The words of {name}.")
    shell(*agents, *IN_TURN, "--context", "old.md", "--context", "stays.md")
    (shell.folder / "old.md").unlink()
    assert "goes on without old.md" in shell("follow-up", "Next?", "--in-turn", *agents)
    assert "The words of stays.md." in "".join(prompts_of(shell, "a")[-3:])


def test_an_empty_context_file_is_refused_before_any_call(shell):
    (shell.folder / "changes.diff").write_text("\n")
    assert "because it is empty" in shell("-a", speaker("a"), *TOPIC, "--context", "changes.diff", code=2)
    assert not shell.file.exists()


@pytest.mark.parametrize("pattern", ["app/hr", "app/*/pay.txt", "*.txt"])
def test_a_follow_up_from_another_folder_keeps_the_exclusions_without_git(shell, pattern):
    agents = ("-a", speaker("a", "agree:3"), "-a", speaker("b", "agree:2"))
    app = shell.folder / "app"
    (app / "hr").mkdir(parents=True)
    (app / "hr" / "pay.txt").write_text("Salaries.")
    (app / "notes.md").write_text("For everyone.")
    shell(*agents, *IN_TURN, "--exclude", pattern)
    shell("follow-up", "Next?", "--file", "../discussion.md", "--in-turn", "--context", ".", *agents, cwd=app)
    prompts = (app / "prompts-a.log").read_text()
    assert ("For everyone." in prompts, "Salaries." in prompts) == (True, False)
