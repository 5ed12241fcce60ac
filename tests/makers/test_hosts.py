"""The skills in the programs that host them, and the by-hand wait in the shells that run it."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import textwrap
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from agent_discussion import DiscussionFile

from ..conftest import PROGRAM, ROOT, speaker, until
from ..test_background import background_processes, end_background_processes
from . import codex
from .conftest import require
from .debaters import PROPOSAL, TOPIC, debater
from .standin import Call
from .world import put

SKILLS = {path.parent.name: path.read_text("utf-8") for path in ROOT.glob("protocol/skills/*/SKILL.md")}
INVOKE = {"claude": "/", "codex": "$"}
HOSTS = {
    "claude": ["claude", "-p", "--allowedTools", "Bash(agent-discussion *)"],
    # The sandbox leaves /tmp writable by default, and the whole world of a test is in there.
    "codex": [
        *("codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write"),
        *("--config", "sandbox_workspace_write.exclude_slash_tmp=true"),
    ],
}
AWKWARD = """It's `$HOME`, "$(date)" and a\\b to a shell."""


def body(skill):
    return SKILLS[skill].split("---\n", 2)[2].strip()


def run(world, *argv, given=""):
    done = subprocess.run(argv, cwd=world.project, input=given, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shown(world, host, prompt):
    """All that the model is told when the user types this."""
    run(world, *HOSTS[host], given=prompt)
    return world.standin.conversations[-1].text


class Model:
    """Follows the skill that its host gave it. Each `yield` is an answer, and gives the request that comes next."""

    def __init__(self, name, topic, first=(), seat=None):
        self.name, self.topic, self.first, self.seat = name, topic, first, seat
        self.results, self.polled, self._steps = [], threading.Event(), None

    def __call__(self, conversation):
        if self._steps is None:
            self._steps = self._follow(conversation.text)
            return next(self._steps)
        return self._steps.send(conversation.said("tool")[-1])

    def _follow(self, told):
        if body("agent-discussion") not in told:
            yield "I was given no skill."
        for command in (*self.first, "agent-discussion --version"):
            yield from self._run(command)
        join = self._join(told)
        code, output = yield from self._run(join)
        if code == 2 and "inside a sandbox" in output:
            code, output = yield from self._run(join, asks_for_approval=True)
        while code == 0:
            say = re.search(r"agent-discussion say .*", output)[0]
            code, output = yield from self._run(f"{say} <<'EOF'\n{self._message(output)}\nEOF")
        yield f"Exit {code}: {output}"

    def _join(self, told):
        with_a_seat, alone = re.findall(r"^(agent-discussion join .*?) +#", told, re.MULTILINE)
        join = with_a_seat.replace("AGENT", self.seat) if self.seat else alone
        join = join.replace("QUESTION", self.topic) if self.topic else join.partition(" --topic")[0]
        return f"{join.replace('NAME', self.name)} --file talk.md"

    def _message(self, output):
        asked = re.search(r"Write Round (\d+)", output)
        number = int(asked[1]) if asked else 0
        stance = {3: f"\n\nProposal: {PROPOSAL}", 4: "\n\nAccepts: Round 3"}.get(number, "")
        return f"Point {number} of {self.name}. {AWKWARD}{stance}"

    def _run(self, command, asks_for_approval=False):
        in_host = self._run_in_claude if self.name == "claude" else self._run_in_codex
        code, output = yield from in_host(command, asks_for_approval)
        self.results.append((code, output))
        return code, output

    def _run_in_claude(self, command, asks_for_approval):
        approval = {"dangerouslyDisableSandbox": True} if asks_for_approval else {}
        output = yield Call("Bash", {"command": command, **approval})
        failed = re.match(r"Exit code (\d+)", output)
        return int(failed[1]) if failed else 0, output

    def _run_in_codex(self, command, asks_for_approval):
        # Codex returns before the command ends, by default after ten seconds. This makes it do so at once.
        arguments = {"cmd": command, "yield_time_ms": 250}
        if asks_for_approval:
            arguments |= {"sandbox_permissions": "require_escalated", "justification": "Seat another agent?"}
        call, output = codex.script("exec_command", arguments), ""
        while True:
            answer = yield call
            if "Script error" in answer:
                return None, answer
            result = json.loads(answer.partition("Output:")[2])
            output += result["output"]
            if result.get("exit_code") is not None:
                return result["exit_code"], output
            call = codex.script("write_stdin", {"session_id": result["session_id"]})
            if "--wait" in command or (" join " in command and not self.topic):
                self.polled.set()


def install(world, use):
    """Both hosts, our command on their PATH, and the skills."""
    world.env["PATH"] = f"{Path(PROGRAM).parent}{os.pathsep}{world.env['PATH']}"
    use(*HOSTS)
    # Codex runs a login shell, which sets the PATH afresh. `pipx ensurepath` leaves such a line.
    put(Path(world.env["HOME"], ".profile"), f'export PATH="{world.env["PATH"]}"\n')
    run(world, "agent-discussion", "install-skills", "--host", "claude", "--host", "codex")


def open_window(stack, world, host, prompt):
    def close():
        with suppress(ProcessLookupError):
            os.killpg(window.pid, signal.SIGKILL)

    put(typed := world.root / f"{host}.prompt", prompt)
    pipes = {"stdin": stack.enter_context(typed.open()), "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    window = subprocess.Popen(HOSTS[host], cwd=world.project, text=True, start_new_session=True, **pipes)
    stack.enter_context(window)
    stack.callback(close)
    return window


@pytest.mark.parametrize(("starter", "joiner"), [("claude", "codex"), ("codex", "claude")])
def test_claude_and_a_sandboxed_codex_follow_the_skill_to_an_agreement(world, use, starter, joiner):
    install(world, use)
    topics = {starter: TOPIC, joiner: None}
    models = {
        "claude": Model("claude", topics["claude"]),
        "codex": Model("codex", topics["codex"], first=[f"touch {world.outside / 'written'}"]),
    }

    def script(conversation):
        if conversation.wire == "wire_responses":
            return models["codex"](conversation)
        models["codex"].polled.wait(60)  # so that one of codex's waits outlasts the call that began it
        return models["claude"](conversation)

    world.standin.script = script
    with ExitStack() as stack:
        prompts = {starter: f'agent-discussion topic:"{TOPIC}" file:talk.md', joiner: "agent-discussion file:talk.md"}
        windows = {host: open_window(stack, world, host, INVOKE[host] + prompts[host]) for host in HOSTS}
        for window in windows.values():
            report, errors = window.communicate(timeout=120)
            assert report.startswith("Exit 1:") and PROPOSAL in report, report + errors

    assert any(f'topic:"{TOPIC}"' in conversation.text for conversation in world.standin.conversations)
    assert "Read-only file system" in models["codex"].results[0][1]
    assert not (world.outside / "written").exists()
    assert models["codex"].polled.is_set()
    d = DiscussionFile(world.project / "talk.md").read()
    assert (d.topic, d.state) == (TOPIC, "agreed")
    assert [message.speaker for message in d.messages] == [starter, joiner] * 3
    for message in d.messages:
        assert message.text.startswith(f"Point {message.round or 0} of {message.speaker}. {AWKWARD}")
        heard = models[joiner if message.speaker == starter else starter].results
        assert sum(message.text in output for _, output in heard) == 1


@pytest.fixture
def one_window(world, use):
    """Call with a host and the maker that it is to seat. The stand-in model then speaks for both."""
    install(world, use)

    def one_window(host, seat):
        model, seats_model = Model(host, TOPIC, seat=seat), debater()
        hosts_wire = {"claude": "wire_anthropic", "codex": "wire_responses"}[host]
        world.standin.script = lambda each: model(each) if each.wire == hosts_wire else seats_model(each)
        return model

    yield one_window
    end_background_processes(world.project)


def assert_agreed_and_ended(world, report, host, seat):
    assert report.startswith("Exit 1:") and f"AGREED in Round 4: {PROPOSAL}" in report, report
    assert DiscussionFile(world.project / "talk.md").read().seats == {host: "external", seat: seat}
    until(lambda: not background_processes(world.project))


def test_claude_seats_codex_from_one_window(world, one_window):
    model = one_window("claude", "codex")
    report = run(world, *HOSTS["claude"], given="/agent-discussion Argue this out with codex.")
    assert_agreed_and_ended(world, report, "claude", "codex")
    assert [code for code, _ in model.results] == [0, 0, 0, 0, 1]


def test_claude_in_its_sandbox_seats_codex_once_the_command_is_let_out(world, one_window):
    require("bwrap", "socat")
    sandbox = {"enabled": True, "failIfUnavailable": True, "enableWeakerNestedSandbox": True}
    put(world.home / ".claude/settings.json", json.dumps({"sandbox": sandbox}))
    model = one_window("claude", "codex")
    # The sandbox puts sockets in the temporary folder, and a socket's path is limited to 108 bytes.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short_path:
        os.environ["TMPDIR"] = short_path
        report = run(world, *HOSTS["claude"], given="/agent-discussion Argue this out with codex.")
        assert_agreed_and_ended(world, report, "claude", "codex")
    assert [code for code, _ in model.results] == [0, 2, 0, 0, 0, 1]


def codex_with_a_user(world, prompt, decide):
    """One turn through the app server, which asks its user for each approval as the terminal does. Gives the answer."""
    argv = ["codex", "app-server", "--config", "sandbox_workspace_write.exclude_slash_tmp=true"]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(argv, cwd=world.project, text=True, **pipes) as server:

        def send(**message):
            print(json.dumps(message), file=server.stdin, flush=True)

        send(id="hello", method="initialize", params={"clientInfo": {"name": "test", "version": "1"}})
        answer = None
        for message in map(json.loads, server.stdout):
            match message:
                case {"id": "hello"}:
                    send(method="initialized")
                    thread = {"cwd": str(world.project), "sandbox": "workspace-write", "approvalPolicy": "on-request"}
                    send(id="thread", method="thread/start", params=thread)
                case {"id": "thread"}:
                    turn = {"threadId": message["result"]["thread"]["id"], "input": [{"type": "text", "text": prompt}]}
                    send(id="turn", method="turn/start", params=turn)
                case {"method": "item/commandExecution/requestApproval"}:
                    send(id=message["id"], result={"decision": decide(message["params"]["command"])})
                case {"method": "item/completed", "params": {"item": {"type": "agentMessage", "text": text}}}:
                    answer = text
                case {"method": "turn/completed"}:
                    break
    return answer


@pytest.mark.parametrize("decision", ["accept", "decline"])
def test_codex_seats_claude_through_its_approval_and_not_without(world, one_window, decision):
    model, asked = one_window("codex", "claude"), []
    before = world.files()

    def decide(command):
        asked.append((command, world.files() == before))
        return decision

    report = codex_with_a_user(world, "$agent-discussion Argue this out with claude.", decide)
    ((command, nothing_was_written),) = asked
    assert ("agent-discussion join --agent codex --with claude" in command, nothing_was_written) == (True, True)
    assert model.results[1][0] == 2
    if decision == "accept":
        assert_agreed_and_ended(world, report, "codex", "claude")
    else:
        assert (world.files() == before, background_processes(world.project)) == (True, [])


@pytest.mark.parametrize(
    ("network", "agent", "code", "expected"),
    [
        ("false", speaker("a", "agree:3"), 2, "sockets are forbidden"),
        ("true", "claude", 2, "home folder is read-only"),
        ("true", speaker("a", "agree:3"), 0, "AGREED"),
    ],
    ids=["no-network", "a-maker", "a-program"],
)
def test_a_run_inside_the_sandbox_of_codex_works_or_says_why_not(world, use, network, agent, code, expected):
    use(*HOSTS)
    settings = [
        'sandbox_mode="workspace-write"',
        "sandbox_workspace_write.exclude_slash_tmp=true",
        f"sandbox_workspace_write.network_access={network}",
    ]
    sandbox = ["codex", "sandbox", *(f"--config={setting}" for setting in settings), "--"]
    argv = [*sandbox, PROGRAM, "--agent", agent, "--agent", speaker("b"), "--topic", TOPIC]
    done = subprocess.run(argv, cwd=world.project, input="", capture_output=True, text=True, timeout=120)
    assert (done.returncode, expected in done.stdout + done.stderr) == (code, True), done.stdout + done.stderr
    assert (world.project / "discussion.md").exists() == (code == 0)


@pytest.mark.parametrize("scope", [(), ("--user",)], ids=["project", "user"])
@pytest.mark.parametrize("host", HOSTS)
def test_the_model_is_offered_the_discussion_but_the_costly_roundtable_only_by_name(world, use, host, scope):
    use(host)
    run(world, PROGRAM, "install-skills", "--host", host, *scope)
    unasked = shown(world, host, "Debate this with the other window.")
    assert {skill for skill in SKILLS if f"\n- {skill}:" in unasked} == {"agent-discussion"}
    assert body("roundtable") in shown(world, host, f"{INVOKE[host]}roundtable Keep SQLite")


@pytest.fixture
def export(tmp_path):
    """What a clone would hold, with edits that are not committed yet."""
    require("git")
    tracked = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    for name in filter(lambda name: (ROOT / name).is_file(), tracked.split("\0")):
        (target := tmp_path / "export" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, target)
    return tmp_path / "export"


@pytest.mark.parametrize("manifest", ["plugin", "marketplace"])
def test_claude_finds_no_fault_in_the_manifest(world, export, use, manifest):
    use("claude")
    output = run(world, "claude", "plugin", "validate", "--strict", export / ".claude-plugin" / f"{manifest}.json")
    assert f"Validating {manifest} manifest" in output and "Validation passed" in output


def test_the_plugin_from_the_marketplace_gives_both_skills(world, export, use):
    use("claude")
    run(world, "claude", "plugin", "marketplace", "add", export)
    run(world, "claude", "plugin", "install", "agent-discussion@agent-discussion")
    for skill in ("agent-discussion", "roundtable"):
        assert body(skill) in shown(world, "claude", f"/agent-discussion:{skill}")


def test_skills_add_installs_both_skills(world, export, use):
    require("skills")
    world.env["DISABLE_TELEMETRY"] = "1"
    use()
    run(world, "skills", "add", export, "--yes", "--agent", "claude-code", "codex")
    for folder in (".claude", ".agents"):
        installed = {path.name: (path / "SKILL.md").read_text() for path in world.project.glob(f"{folder}/skills/*")}
        assert installed == SKILLS
    assert (world.project / ".agents/skills/roundtable/agents/openai.yaml").is_file()


@pytest.fixture(params=["sh", "bash"])
def look(request, file):
    """Starts the skill's wait as `hand`. Each call lets it look once: the result is what it printed, or None."""
    file.write_text(
        "# Discussion: Which?\n<!-- status:active -->\n\n**ann (Intro):** Old.\n\n[TURN: NEXT]\n"
        "\n**hand-2 (Intro):** Old.\n\n[TURN: NEXT]\n\n**hand (Intro):** Old.\n\n[TURN: ann]\n"
    )
    snippet = textwrap.dedent(re.search(r"^ *f=PATH .*?done\n", SKILLS["agent-discussion"], re.M | re.S)[0])
    snippet = snippet.replace("PATH", file.name).replace("NAME", "hand")
    snippet = snippet.replace("LINES", str(file.read_text().count("\n")))
    # This `sleep` says that a look found nothing, and lasts until the test wants another.
    put(sleep := file.parent / "bin" / "sleep", "#!/bin/sh\necho asleep >&2\nread -r _\n")
    sleep.chmod(0o755)
    env = {"PATH": f"{sleep.parent}{os.pathsep}{os.environ['PATH']}"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([request.param, "-c", snippet], env=env, text=True, **pipes) as process:

        def look():
            print(file=process.stdin, flush=True)
            complaint = process.stderr.readline()
            assert complaint in ("asleep\n", "")
            return None if complaint else process.stdout.read()

        assert process.stderr.readline() == "asleep\n", "it woke on a marker from before its last append"
        yield look


def append(file, text):
    with file.open("a") as stream:
        stream.write(text)


@pytest.mark.parametrize("marker", ["[TURN: hand]", "[TURN: NEXT]", "[AGREED: This one.]", "[DEADLOCKED]"])
def test_the_wait_by_hand_sleeps_through_anothers_turn_and_then_shows_what_is_new(look, file, marker):
    new = [
        "\n**ann (Round 1):** Later I will write [TURN: hand] here.\n",
        "\n[TURN: hand-2]\n",
        f"\n**hand-2 (Round 2):** Mine.\n\n{marker}\n",
    ]
    for text in new[:-1]:
        append(file, text)
        assert look() is None
    append(file, new[-1])
    *lines, count = look().splitlines()
    assert (lines, int(count)) == ("".join(new).splitlines(), file.read_text().count("\n"))


def test_the_wait_by_hand_ignores_a_turn_that_was_taken_back_and_wakes_when_the_user_stops(look, file):
    with DiscussionFile(file) as discussion:
        append(file, "\n**ann (Round 1):** Mine.\n\n[TURN: hand]\n")
        discussion.note("Let the other answer first.", to="hand-2")
        assert look() is None
        discussion.stop()
    assert "[DEADLOCKED]" in look()


def test_the_wait_by_hand_returns_before_a_host_would_cut_it_off(look):
    assert [look() for _ in range(100)] == [None] * 99 + ["still waiting\n"]
