"""--budget on the makers' real programs, which make many requests in one turn."""

import time

import pytest

from agent_discussion import DiscussionFile, run
from agent_discussion.errors import BudgetSpent
from agent_discussion.runner import costs

from .standin import Text, calls_then
from .test_claude import subscribe

AGREES = "Proposal: Keep it."


def discuss(name, world, **options):
    agents = {"a": name, "b": lambda _: AGREES}
    return run(world.project / "discussion.md", agents, topic="Which?", cwd=world.project, in_turn=True, **options)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "copilot", "opencode", "qwen"])
def test_a_turn_of_many_tool_calls_pauses_between_its_requests(name, maker, world, monkeypatch):
    # About what opencode itself reports for each request to the stand-in.
    monkeypatch.setattr(costs, "list_price", lambda driver, model, used: 0.11 * used.calls)
    searches = calls_then([maker.search(f"word{number}", ".") for number in range(20)])

    def taking_a_second(conversation):
        """A program goes on while it is being stopped, so a model that takes no time would outrun the pause."""
        time.sleep(1)
        return searches(conversation)

    world.standin.script = taking_a_second
    with pytest.raises(BudgetSpent, match="next request of a"):
        discuss(name, world, budget=0.5)
    assert 4 <= len(world.standin.conversations) <= 7


@pytest.mark.parametrize("name", ["claude"])
@pytest.mark.parametrize(
    "limit",
    [{"status": "rejected", "representative-claim": "five_hour"}, {"status": "allowed", "overage-in-use": "true"}],
    ids=["past the limit", "a model outside the plan"],
)
def test_claude_bills_usage_credits_only_under_a_budget(name, maker, world, limit):
    subscribe(world)
    headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in limit.items()}
    headers["anthropic-ratelimit-unified-overage-status"] = "allowed"
    world.standin.script = lambda _: Text(AGREES, headers=headers)
    with pytest.raises(BudgetSpent, match=r"usage credits.*--budget"):
        discuss(name, world)
    assert len(world.standin.conversations) == 1
    assert discuss(name, world, budget=5, rounds=2).over
    assert DiscussionFile(world.project / "discussion.md").read().settings.spent["a"] > 0
