import os
import subprocess

import pytest

from agent_discussion.drivers.by_name.codex import Codex, settings
from agent_discussion.errors import SeatError

from . import codex
from .seats import ask_once, seat
from .standin import Call, Failure, calls_then
from .world import PUBLIC, SECRET, put


@pytest.fixture(autouse=True)
def _codex(use):
    use("codex")


def configure(world, text):
    config = world.home / ".codex/config.toml"
    config.write_text(config.read_text() + text)


def use_openai(world):
    """The built-in provider, which needs a login."""
    put(world.home / ".codex/config.toml", f'openai_base_url = "{world.standin.url}/v1"')


def log_in():
    subprocess.run(["codex", "login", "--with-api-key"], input=b"dummy-key", capture_output=True, check=True)


def test_the_users_model_is_used_and_can_read_with_plain_function_calls(world):
    configure(world, 'model = "my-model"')
    shell = Call("exec_command", {"cmd": f"cat {world.project / '.env'}"})
    image = Call("view_image", {"path": str(world.outside / "diary.txt")})
    world.standin.script = calls_then([shell, image, Call("read_file", {"path": "notes.txt"})])
    ask_once(seat("codex", world))
    last = world.standin.conversations[-1]
    assert last.body["model"] == Codex.probe().model == "my-model"
    assert ["unsupported" in result for result in last.said("tool")] == [True, True, False]
    assert PUBLIC in last.text


def test_the_users_deny_rules_still_hold(world):
    configure(
        world,
        f"""default_permissions = "mine"
[permissions.base.filesystem]
":minimal" = "read"
"{world.project}/ours.txt" = "deny"
"{world.root}/**/*.log" = "deny"
[permissions.mine]
extends = "base"
filesystem.":workspace_roots" = {{"." = "read", "**/mine.txt" = "deny"}}
""",
    )
    for file in ("mine.txt", "ours.txt", "deep/old.log"):
        put(world.project / file, f"{SECRET}-denied")
    world.standin.script = calls_then([codex.search(SECRET, "."), codex.read("mine.txt"), codex.read("notes.txt")])
    ask_once(seat("codex", world))
    seen = world.standin.conversations[-1].text
    assert PUBLIC in seen and f"{SECRET}-denied" not in seen


def test_a_trusted_projects_model_and_effort_overrule_the_users(world):
    configure(world, f'model = "my-model"\nprojects."{world.project}".trust_level = "trusted"\n')
    put(world.project / ".codex/config.toml", 'model = "gpt-5.5"\nmodel_reasoning_effort = "low"\n')
    ask_once(seat("codex", world))
    body = world.standin.conversations[-1].body
    assert (body["model"], body["reasoning"]["effort"]) == ("gpt-5.5", "low")


def test_a_providers_missing_key_is_named(world):
    del os.environ["STANDIN_API_KEY"]
    probe = Codex.probe(world.project)
    assert (probe.usable, probe.fix) == (False, "set STANDIN_API_KEY")


def test_a_gateway_that_wants_a_sign_in_stops_the_seat_and_opens_no_browser(world):
    configure(
        world,
        f"""[model_providers.standin.gateway_oauth]
authorization_url = "{world.standin.url}/authorize"
token_url = "{world.standin.url}/token"
client_id = "dummy-client"
delivery = {{kind = "header", name = "x-gateway"}}
""",
    )
    os.environ["BROWSER"] = str(world.browser())
    before = world.files()
    with pytest.raises(SeatError, match="sign-in required"):
        ask_once(seat("codex", world))
    assert world.files() == before


def test_a_used_up_quota_is_not_retried(world):
    world.standin.script = lambda _: Failure(429, "No credit", "insufficient_quota")
    with pytest.raises(SeatError, match="Quota exceeded") as failure:
        ask_once(seat("codex", world))
    assert not failure.value.passing


def test_a_broken_configuration_stops_at_once_in_codexs_words(world):
    configure(world, "model = ")
    with pytest.raises(SeatError, match=r"config\.toml") as failure:
        ask_once(seat("codex", world))
    assert not failure.value.passing


def test_the_probe_sees_a_login(world):
    use_openai(world)
    before = Codex.probe()
    assert (before.logged_in, before.fix) == (False, "codex login")
    log_in()
    after = Codex.probe()
    assert (after.logged_in, after.billing) == (True, "the key from codex login")


def test_being_logged_out_stops_at_once_with_the_fix(world):
    use_openai(world)
    with pytest.raises(SeatError, match="codex login") as failure:
        ask_once(seat("codex", world))
    assert not failure.value.passing


def test_a_login_works_and_an_outage_is_not_retried_for_long(world):
    use_openai(world)
    log_in()
    world.standin.script = lambda _: Failure(503, "Down for repairs")
    with pytest.raises(SeatError, match="Down for repairs") as failure:
        ask_once(seat("codex", world))
    assert failure.value.passing
    assert world.standin.conversations[0].headers["authorization"] == "Bearer dummy-key"
    assert len(world.standin.conversations) <= 10  # left alone, it makes 30


def test_an_administrators_deny_rules_hold_too(world, monkeypatch):
    requirements = world.outside / "requirements.toml"
    monkeypatch.setattr(settings, "_administrators_file", lambda: requirements)
    put(requirements, f'[permissions.filesystem]\ndeny_read = ["{world.project}/hr", "/**/*.log"]')
    for file in ("hr/pay.txt", "deep/old.log"):
        put(world.project / file, f"{SECRET}-denied")
    world.standin.script = calls_then([codex.read(file) for file in ("hr/pay.txt", "deep/old.log", "notes.txt")])
    ask_once(seat("codex", world))
    seen = world.standin.conversations[-1].text
    assert PUBLIC in seen and SECRET not in seen
