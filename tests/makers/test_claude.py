import json
import os

import pytest

from agent_discussion.drivers.by_name.claude import Claude
from agent_discussion.errors import SeatError

from . import claude, wire_anthropic
from .seats import ask_once, seat
from .standin import Failure, calls_then
from .world import PUBLIC, SECRET, put


@pytest.fixture(autouse=True)
def _claude(use):
    use("claude")


def settle(folder, **settings):
    put(folder / ".claude/settings.json", json.dumps(settings))


def subscribe(world):
    del os.environ["ANTHROPIC_API_KEY"]
    login = {"accessToken": "dummy-login", "expiresAt": 9e12, "scopes": ["user:inference"], "subscriptionType": "max"}
    put(world.home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": login}))


def test_the_users_model_gateway_and_key_helper_still_work(world):
    del os.environ["ANTHROPIC_API_KEY"]
    gateway = {"ANTHROPIC_BASE_URL": os.environ.pop("ANTHROPIC_BASE_URL")}
    settle(world.home, model="my-model", apiKeyHelper="echo dummy-helper-key", env=gateway)
    ask_once(seat("claude", world))
    request = world.standin.conversations[-1]
    assert (request.body["model"], request.headers["x-api-key"]) == ("my-model", "dummy-helper-key")
    assert Claude.probe().model == "my-model"


def test_a_subscription_still_works(world):
    subscribe(world)
    ask_once(seat("claude", world))
    assert world.standin.conversations[-1].headers["authorization"] == "Bearer dummy-login"
    assert Claude.probe().billing == "your Claude subscription"


def test_a_used_up_subscription_is_not_retried(world):
    subscribe(world)
    limit = {"status": "rejected", "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in limit.items()}
    world.standin.script = lambda _: Failure(429, "Limit", "rate_limit_error", headers)
    with pytest.raises(SeatError, match="hit your") as failure:
        ask_once(seat("claude", world))
    assert not failure.value.passing


def test_retry_after_is_handed_on(world):
    world.standin.script = lambda _: Failure(429, "Slow down", "rate_limit_error", {"retry-after": "2"})
    with pytest.raises(SeatError, match="Slow down") as failure:
        ask_once(seat("claude", world))
    assert failure.value.retry_after >= 2


def test_being_logged_out_stops_at_once_and_the_probe_gives_the_fix(world):
    del os.environ["ANTHROPIC_API_KEY"]
    with pytest.raises(SeatError, match=r"(?i)log ?in") as failure:
        ask_once(seat("claude", world))
    assert not failure.value.passing
    probe = Claude.probe()
    assert (probe.logged_in, probe.fix) == (False, "claude auth login")


def test_the_users_and_the_projects_deny_rules_still_hold(world):
    settle(world.home, permissions={"deny": ["Read(**/mine.txt)"]})
    settle(world.project, permissions={"deny": ["Read(/ours.txt)", "broken((", 7]})
    files = [world.project / "mine.txt", world.project / "ours.txt"]
    for file in files:
        put(file, SECRET)
    world.standin.script = calls_then([claude.read(file) for file in (*files, world.project / "notes.txt")])
    ask_once(seat("claude", world))
    seen = world.standin.conversations[-1].text
    assert PUBLIC in seen and SECRET not in seen


def test_a_bad_setting_does_not_silently_unhide_the_secrets(world):
    settle(world.home, model=5)
    with pytest.raises(SeatError, match=r"did not take the rules.* model: "):
        ask_once(seat("claude", world))
    assert world.standin.received == []


def test_a_project_below_a_folder_with_a_secret_name_can_be_read(world):
    world.project = world.root / ".claude/worktrees/feature"
    put(world.project / "notes.txt", PUBLIC)
    world.standin.script = calls_then([claude.read(world.project / "notes.txt"), claude.search("queue", world.project)])
    ask_once(seat("claude", world))
    assert [PUBLIC in result for result in world.standin.conversations[-1].said("tool")] == [True, True]


def test_the_second_half_of_a_broken_reply_is_not_taken_for_the_whole(world, monkeypatch):
    render, seen = wire_anthropic.render, world.standin.conversations
    monkeypatch.setattr(wire_anthropic, "render", lambda *given: render(*given)[: -2 if len(seen) == 1 else None])
    with pytest.raises(SeatError, match="broken off") as failure:
        ask_once(seat("claude", world))
    assert failure.value.passing
