"""agent-discussion.exe, used as on Windows."""

import signal
import subprocess
import sys

import pytest

from agent_discussion import read
from agent_discussion.shell import join

from ..conftest import PROGRAM, speaker, until
from ..processes import has_gone

TOPIC = ("--topic", "Which queue?")
AGREEING = ("--agent", speaker("a", "agree:3"), "--agent", speaker("b", "agree:3"), "--in-turn", *TOPIC)


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")


def prompts_of(shell, name):
    return (shell.folder / f"prompts-{name}.log").read_text("utf-8")


def process_at_gate(shell):
    until((shell.folder / "at-gate").exists)
    return int((shell.folder / "at-gate").read_text())


def saying(shell, name, text):
    """An `--agent` that prints this, with the CRLF line ends that Windows gives it."""
    write(shell.folder / f"{name}.py", f"print({text!r})")
    return f"{name}=cmd:{join([sys.executable, '-S', f'{name}.py'])}"


def test_two_processes_hold_a_discussion(shell):
    agent = ("--agent", speaker("a", "agree:4"), "--file", "discussion.md", "--topic", "哪个队列?")
    for process in [shell.start(*agent), shell.start(*agent)]:
        assert "AGREED" in shell.finish(process)
    discussion = read(shell.file)
    assert (discussion.topic, sorted(discussion.participants), discussion.warnings) == ("哪个队列?", ["a", "a-2"], ())
    assert b"\r" not in shell.file.read_bytes()


def test_a_killed_run_leaves_no_child_and_resumes(shell):
    arguments = ["--agent", speaker("a", "gate:3", "agree:3"), "--agent", speaker("b"), "--in-turn", *TOPIC]
    run = shell.start(*arguments)
    child = process_at_gate(shell)
    run.send_signal(signal.SIGTERM)  # on Windows, this is TerminateProcess
    run.wait(60)
    until(lambda: has_gone(child), 30)
    (shell.folder / "open").touch()
    assert "AGREED" in shell(*arguments)


def test_arguments_are_not_expanded(shell, monkeypatch):
    monkeypatch.setenv("SOME_ADDRESS", "postgres-on-the-third-floor")
    shell("join", "--agent", "a", *TOPIC)
    for note in ["Read $SOME_ADDRESS", "Read %SOME_ADDRESS%", "*.md", "~"]:
        shell("note", note)
        assert read(shell.file).messages[-1].text == note


@pytest.mark.parametrize("pattern", ["docs/*.md", r"docs\*.md"])
def test_a_context_pattern_sends_every_file_that_it_matches(shell, pattern):
    write(shell.folder / "docs" / "one.md", "The first page.")
    write(shell.folder / "docs" / "two.md", "The second page.")
    shell(*AGREEING, "--context", pattern)
    assert "The first page." in prompts_of(shell, "a")
    assert "The second page." in prompts_of(shell, "a")


@pytest.mark.parametrize(
    "excluded", [r"docs\private", ".\\docs\\private\\", r"docs\priv*\*.md", r"{folder}\docs\private"]
)
def test_an_exclusion_with_backslashes_hides_its_files(shell, excluded):
    write(shell.folder / "docs" / "open.md", "The open page.")
    write(shell.folder / "docs" / "private" / "pay.md", "The salaries.")
    shell(*AGREEING, "--context", "docs", "--exclude", excluded.format(folder=shell.folder))
    assert "The open page." in prompts_of(shell, "a")
    assert "The salaries." not in prompts_of(shell, "a")


@pytest.mark.parametrize("excluded", [r"{outside}\private", r"{outside}\private\pay.md", "**/private/*.md"])
def test_an_exclusion_hides_files_outside_the_project(shell, tmp_path_factory, excluded):
    outside = tmp_path_factory.mktemp("outside")
    write(outside / "open.md", "The open page.")
    write(outside / "private" / "pay.md", "The salaries.")
    shell(*AGREEING, "--context", str(outside), "--exclude", excluded.format(outside=outside))
    assert "The open page." in prompts_of(shell, "a")
    assert "The salaries." not in prompts_of(shell, "a")


def test_a_citation_with_a_drive_and_backslashes_is_checked(shell):
    write(shell.folder / "src" / "x.py", "one\ntwo\n")
    file = shell.folder / "src" / "x.py"
    seat = saying(shell, "a", f"See {file}:2 and {file}:400 and src\\x.py:500 too.\n\nProposal: Mine.")
    shell("--agent", seat, "--agent", speaker("b", "agree:2"), "--in-turn", *TOPIC)
    text = read(shell.file).messages[2].text
    assert "x.py:2 and" in text
    assert "x.py:400 and" not in text
    assert "x.py:500 too" not in text


def test_a_reply_with_crlf_shows_no_carriage_return(shell):
    seat = saying(shell, "a", "One line.\nAnother line.\n\nProposal: Mine.")
    output = shell("--agent", seat, "--agent", speaker("b", "agree:2"), "--in-turn", *TOPIC)
    assert "One line.\nAnother line.\n" in output
    assert b"\r" not in shell.file.read_bytes()


def test_a_run_from_nul_to_nul_is_not_taken_for_a_terminal(shell):
    nul = subprocess.DEVNULL
    run = subprocess.run([PROGRAM, *AGREEING], cwd=shell.folder, stdin=nul, stdout=nul, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr, read(shell.file).state) == (0, b"", "agreed")


def test_a_printed_command_can_be_pasted_into_cmd_exe(shell):
    file = shell.folder / "O'Brien's R&D" / "the debate.md"
    file.parent.mkdir()
    write(shell.folder / "a.py", "raise SystemExit('Out of credit')")
    seat = f"a=cmd:{join([sys.executable, '-S', 'a.py'])}"
    output = shell(
        "--agent", seat, "--agent", speaker("b", "agree:2"), "--in-turn", *TOPIC, "--file", str(file), code=5
    )
    resume = output.split("To resume: ")[1].split("\n")[0]
    saying(shell, "a", "Back.\n\nProposal: Mine.")
    subprocess.run(resume, shell=True, cwd=shell.folder, input=b"", capture_output=True, check=True)
    assert read(file).state == "agreed"


def test_say_names_the_key_that_ends_input_on_windows(shell):
    shell("join", "--agent", "a", *TOPIC)
    # It has a console of its own, where nobody types. Only its standard error comes to us.
    source = (
        "import os, sys; from agent_discussion.cli import main\n"
        "sys.stdin, sys.stdout = open('CONIN$'), open(os.open('CONOUT$', os.O_RDWR), 'w')\n"
        "sys.argv.pop(0); main()"
    )
    before = [sys.executable, "-c", source]
    say = shell.start("say", "--agent", "a", before=before, creationflags=subprocess.CREATE_NO_WINDOW)
    assert "Ctrl-Z" in say.stdout.readline()


def test_an_open_agent_brings_a_seat_that_outlives_the_command(shell):
    shell("join", "--agent", "a", "--with", speaker("b"), *TOPIC)
    shell("say", "--agent", "a", "Facts.")
    until(lambda: "**b (Intro):**" in shell.text())
    shell("stop")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_apply_keeps_the_documents_line_ends(shell, line_end):
    (shell.folder / "plan.md").write_text("Step one.\nStep two.\n", newline=line_end)
    edit = '<edit round="0">\n<old>two</old>\n<new>three</new>\n</edit>'
    reviser = saying(shell, "a", f"Better.\n\n{edit}\n\nProposal: Three.")
    shell("--agent", reviser, "--agent", speaker("b", "agree:2"), "--in-turn", "--document", "plan.md", *TOPIC)
    shell("apply")
    assert (shell.folder / "plan.md").read_bytes() == f"Step one.{line_end}Step three.{line_end}".encode()
