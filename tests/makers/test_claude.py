import json
import os
import subprocess

import pytest

from agent_discussion.drivers.by_name.claude import Claude, permissions
from agent_discussion.drivers.by_name.claude.settings import ClaudeSettings
from agent_discussion.drivers.process.child import Child
from agent_discussion.errors import SeatError

from . import claude, wire_anthropic
from .logins import stand_in_for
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


@pytest.mark.parametrize(
    ("owner", "rule"),
    [
        ("user", "Read(**/pay.txt)"),
        ("user", "Read(pay.txt)"),
        ("user", "Read(hr/**)"),
        ("user", "Read(/{project}/app/hr)"),
        ("user", "Read(~/../project/app/hr/*.txt)"),
        ("user", "Read(//**/project/app/**)"),
        ("project", "Read(/app/hr/pay.txt)"),
        ("project", "Read(./app/**)"),
    ],
)
def test_the_users_and_the_projects_deny_rules_still_hold(world, owner, rule):
    rules = [rule.format(project=world.project), "broken((", 7]
    settle(world.home if owner == "user" else world.project, permissions={"deny": rules})
    put(world.project / "app/hr/pay.txt", f"{SECRET}-denied")
    calls = [claude.read("app/hr/pay.txt"), claude.search(SECRET, "."), claude.read("notes.txt")]
    world.standin.script = calls_then(calls)
    ask_once(seat("claude", world))
    seen = world.standin.conversations[-1].text
    assert PUBLIC in seen and f"{SECRET}-denied" not in seen


def test_the_projects_rules_hold_in_a_run_from_one_of_its_folders(world):
    subprocess.run(["git", "init", "--quiet"], cwd=world.project, check=True)
    settle(world.project, permissions={"ask": ["Read(/app/pay.txt)"]})
    world.project /= "app"
    put(world.project / "pay.txt", SECRET)
    put(world.project / "notes.txt", PUBLIC)
    world.standin.script = calls_then([claude.read("pay.txt"), claude.read("notes.txt")])
    ask_once(seat("claude", world))
    seen = world.standin.conversations[-1].text
    assert PUBLIC in seen and SECRET not in seen


def test_its_only_tools_are_ours(world):
    claude.live_in(world)
    ask_once(seat("claude", world))
    ours = [f"mcp__discussion__{tool}" for tool in ("list_files", "read_file", "search_files")]
    assert sorted(world.standin.conversations[-1].tools) == ours
    assert "read it with the tools" in world.standin.conversations[-1].text


def test_a_tool_of_its_own_stops_the_seat(world, monkeypatch):
    """As if a later version had a tool that our flags do not turn off."""
    start = Child.start
    monkeypatch.setattr(Child, "start", lambda argv, *rest: start([*argv, "--tools=Read"], *rest))
    with pytest.raises(SeatError, match=r"tools that we had turned off \(Read\)"):
        ask_once(seat("claude", world))


def test_a_policy_that_drops_our_allow_rule_counts_as_one_against_our_tools():
    policy, tool = {"allowManagedPermissionRulesOnly": True}, "mcp__discussion__read_file"
    assert permissions.refuses(policy, tool)
    assert not permissions.refuses(policy | {"permissions": {"allow": ["mcp__discussion"]}}, tool)


def test_a_policy_against_our_tools_is_seen_by_the_probe(world, monkeypatch):
    """The program loads only an administrator's settings and the ones that we hand it, and reports them together."""
    monkeypatch.setattr(ClaudeSettings, "for_seat", lambda _: {"permissions": {"deny": ["mcp__*"]}})
    probe = Claude.probe(world.project)
    assert "policy" in probe.cause and "--no-tools" in probe.fix
    assert ask_once(seat("claude", world, tools=False)).text == "Hello."


def test_a_bad_setting_does_not_silently_drop_the_others(world):
    settle(world.home, model=5)
    with pytest.raises(SeatError, match=r"did not take your settings \(model: "):
        ask_once(seat("claude", world))
    assert world.standin.received == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_effort_and_thinking_are_kept(world, encoding):
    model = "claude-sonnet-4-6"
    theirs = {"model": model, "modelSettings": {model: {"effortLevel": "low"}}, "alwaysThinkingEnabled": False}
    settle(world.home)
    (world.home / ".claude/settings.json").write_text(json.dumps(theirs) + "\n", encoding, newline="\r\n")
    ask_once(seat("claude", world))
    body = world.standin.conversations[-1].body
    assert (body["output_config"]["effort"], body["thinking"]["type"]) == ("low", "disabled")


def test_an_effort_that_is_given_overrules_the_users_variable(world):
    os.environ["CLAUDE_CODE_EFFORT_LEVEL"] = "low"
    ask_once(seat("claude", world, effort="high"))
    assert world.standin.conversations[-1].body["output_config"]["effort"] == "high"


def test_a_model_without_an_effort_says_so(world):
    shown = []
    ask_once(seat("claude", world, "claude-haiku-4-5", effort="high", notice=shown.append))
    assert "has no effort setting" in shown[0]


def test_the_users_proxy_helper_is_kept(world):
    del os.environ["ANTHROPIC_BASE_URL"]
    variables = stand_in_for(world, "api.anthropic.com") | {"CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER": "1"}
    settle(world.home, env=variables, proxyAuthHelper="echo Basic dummy-proxy-login")
    ask_once(seat("claude", world))
    assert "Basic dummy-proxy-login" in [visit.headers.get("proxy-authorization") for visit in world.standin.visits]


def test_a_retired_model_is_not_silently_replaced(world):
    with pytest.raises(SeatError, match="in place of claude-opus-4-1"):
        ask_once(seat("claude", world, "claude-opus-4-1"))
    assert world.standin.received == []


@pytest.mark.parametrize("alias", ["opus", "Sonnet", "sonnet[1m]", "haiku", "opusplan", "default"])
def test_an_alias_is_shown_as_the_model_that_it_stands_for(world, alias):
    os.environ["ANTHROPIC_DEFAULT_HAIKU_MODEL"] = "my-small-model"
    shown = []
    ask_once(seat("claude", world, alias, notice=shown.append))
    assert f"uses {world.standin.conversations[-1].body['model']}" in shown[0]


def test_the_projects_model_overrules_the_users(world):
    settle(world.home, model="my-model")
    settle(world.project, model="our-model")
    ask_once(seat("claude", world))
    assert world.standin.conversations[-1].body["model"] == "our-model"


def bedrock(world):
    return {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "ANTHROPIC_BEDROCK_BASE_URL": world.standin.url,
        "AWS_REGION": "us-east-1",
        # With these two it looks for no cloud login.
        "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@pytest.mark.parametrize("file", ["settings.json", "settings.local.json"])
@pytest.mark.parametrize(
    ("setting", "content"),
    [
        ("CLAUDE_CODE_USE_BEDROCK", {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}),
        ("CLAUDE_CODE_USE_VERTEX", {"env": {"CLAUDE_CODE_USE_VERTEX": "true"}}),
        ("ANTHROPIC_API_KEY", {"env": {"ANTHROPIC_API_KEY": "dummy-company-key"}}),
        ("apiKeyHelper", {"apiKeyHelper": "echo dummy-company-key"}),
    ],
)
def test_a_projects_provider_is_not_dropped_for_the_personal_login(world, file, setting, content):
    subscribe(world)
    put(world.project / ".claude" / file, json.dumps(content))
    with pytest.raises(SeatError, match=f"{file} sets {setting}") as failure:
        ask_once(seat("claude", world))
    assert "dummy-company-key" not in str(failure.value)
    assert world.standin.received == []
    assert setting in Claude.probe(world.project).cause


def test_the_fix_for_a_projects_provider_works_both_ways(world):
    subscribe(world)
    settle(world.project, env=bedrock(world))
    os.environ.update(bedrock(world))
    assert Claude.probe(world.project).billing == "your bedrock account"
    os.environ.update(CLAUDE_CODE_USE_BEDROCK="", ANTHROPIC_BEDROCK_BASE_URL="")
    shown = []
    ask_once(seat("claude", world, notice=shown.append))
    assert "not CLAUDE_CODE_USE_BEDROCK" in shown[0] and "your Claude subscription" in shown[-1]


def test_a_broken_settings_file_is_named(world):
    put(world.project / ".claude/settings.json", '{"env": ')
    with pytest.raises(SeatError, match=r"settings\.json could not be read"):
        ask_once(seat("claude", world))


def test_a_cloud_login_is_left_to_the_user_as_it_would_open_a_browser(world):
    settle(world.home, awsAuthRefresh="aws sso login")
    world.standin.script = lambda _: Failure(403, "The token has expired", "permission_error")
    driver = seat("claude", world)
    with pytest.raises(SeatError, match="run: aws sso login"):
        ask_once(driver)
    assert "awsAuthRefresh" not in ClaudeSettings.read(world.project).for_seat()


def test_instructions_that_someone_left_in_the_temporary_folder_are_not_loaded(world):
    for file in ("CLAUDE.md", "AGENTS.md"):
        put(world.root / "tmp" / file, SECRET)
    ask_once(seat("claude", world))
    assert SECRET not in "".join(world.standin.received)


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


def test_a_key_from_its_settings_is_masked_in_an_error_that_repeats_it(world):
    key = "gateway" + "a1B2" * 6
    settle(world.home, env={"ANTHROPIC_AUTH_TOKEN": key})
    world.standin.script = lambda _: Failure(403, f"{key} is not allowed", "permission_error")
    with pytest.raises(SeatError, match=r"\[redacted\] is not allowed"):
        ask_once(seat("claude", world))
