"""The awkward replies, through a maker's real program."""

import pytest

from .. import awkward


@pytest.mark.parametrize("case", awkward.NAMES)
def test_an_awkward_reply_through_claude(use, world, case):
    use("claude")
    world.standin.script = lambda conversation: awkward.respond(case, conversation.said("user")[-1])
    awkward.check(world.project / "discussion.md", case, "claude")
