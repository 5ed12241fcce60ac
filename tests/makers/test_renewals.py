"""Logins whose refresh token works once, on the real programs, when renewals are slow or meet each other."""

import json
import os
import signal
import subprocess
import threading

import pytest

from agent_discussion.drivers.process import program
from agent_discussion.drivers.process.guard_link import Stages

from ..conftest import PROGRAM, until
from .debaters import PROPOSAL, TOPIC, debater
from .seats import ask_once, processes, seat
from .standin import Failure
from .world import maker_module

AGENTS = {"claude": "claude", "codex": "codex", "opencode": "opencode:openai/gpt-5.5"}
EXPIRED = Failure(401, "The token has expired.", "authentication_error")


@pytest.fixture
def subscribe(name, use, world):
    """Call with whether the program knows that its token has expired. If not, it learns so from a 401 in a turn."""

    def subscribe(*, expired):
        use(name, with_key=name == "opencode")
        module = maker_module(name)
        variables, login = module.subscribe(world) if expired else module.subscribe(world, expired=False)
        os.environ.update(variables)
        return login

    return subscribe


def is_saved(name, world, login):
    return login.refreshes > 0 and login.refresh_token in (world.home / maker_module(name).LOGIN_FILE).read_text()


def refuse_old_tokens(name, world, login, before_refusing=lambda: None):
    argue = debater()

    def script(conversation):
        token = conversation.headers["authorization"].removeprefix("Bearer ")
        if is_saved(name, world, login) and token in (world.home / maker_module(name).LOGIN_FILE).read_text():
            return argue(conversation)
        before_refusing()
        return EXPIRED

    world.standin.script = script


def start(name, world):
    argv = [PROGRAM, "--topic", TOPIC, f"--agent=a={AGENTS[name]}", f"--agent=b={AGENTS[name]}"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(argv, cwd=world.project, stdin=subprocess.DEVNULL, **output)


def run_to_agreement(name, world):
    printed, _ = start(name, world).communicate()
    assert (world.project / "discussion.md").read_text().endswith(f"[AGREED: {PROPOSAL}]\n"), printed


def interrupt_during_renewal(name, world, login):
    run = start(name, world)
    assert login.spent.wait(120)
    run.send_signal(signal.SIGINT)
    run.communicate()
    assert not is_saved(name, world, login), "the user waited for the renewal"


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_two_seats_that_are_refused_at_once_do_not_stop_each_other(name, subscribe, world):
    login = subscribe(expired=False)
    login.delay = 2
    both_have_asked = threading.Event()

    def wait_for_the_other():
        if len(world.standin.conversations) > 1:
            both_have_asked.set()
        both_have_asked.wait(60)

    refuse_old_tokens(name, world, login, wait_for_the_other)
    run_to_agreement(name, world)
    assert is_saved(name, world, login)


@pytest.mark.parametrize(
    ("name", "expired", "seconds"),
    [("codex", True, 2), ("codex", False, 3), ("claude", True, 8), ("claude", False, 8), ("opencode", True, 12)],
)
def test_a_run_resumes_at_once_after_ctrl_c_during_a_renewal(name, subscribe, world, expired, seconds):
    login = subscribe(expired=expired)
    login.delay = seconds
    refuse_old_tokens(name, world, login)
    interrupt_during_renewal(name, world, login)
    run_to_agreement(name, world)
    assert is_saved(name, world, login)


@pytest.mark.parametrize("name", ["opencode"])
def test_a_seat_goes_on_when_another_process_saves_the_login_before_the_refusal_arrives(name, subscribe, world):
    login = subscribe(expired=True)

    def renew_elsewhere_first(visit):
        login.refreshes = 1
        saved = {"type": "oauth", "refresh": login.refresh_token, "access": "dummy-new", "expires": 4_000_000_000_000}
        (world.home / maker_module(name).LOGIN_FILE).write_text(json.dumps({"openai": saved}))
        return login(visit)

    world.standin.routes["auth.openai.com/oauth/token"] = renew_elsewhere_first
    refuse_old_tokens(name, world, login)
    run_to_agreement(name, world)
    assert login.refreshes == 1


@pytest.mark.parametrize(("name", "seconds"), [("codex", 3), ("claude", 8)])
def test_a_slow_renewal_in_a_turn_survives_ctrl_c(name, subscribe, world, seconds):
    login = subscribe(expired=False)
    login.delay = seconds
    refuse_old_tokens(name, world, login)
    interrupt_during_renewal(name, world, login)
    until(lambda: is_saved(name, world, login))
    until(lambda: not processes(world))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_seat_with_a_key_is_not_left_running_for_a_renewal(name, maker, world, monkeypatch):
    monkeypatch.setattr(program, "AFTER_A_PAUSE", Stages(600, 600))
    ask_once(seat(name, world))
    until(lambda: not processes(world))
