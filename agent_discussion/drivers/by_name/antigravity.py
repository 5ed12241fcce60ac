"""Google's Antigravity CLI. This follows what other clients publish, and has not been run against the program."""

from dataclasses import replace

from ..acp.driver import AcpDriver, Login
from ..base import Setup
from ..facts import Facts, Kind
from ..process.program import Launch

_AGENT = "discussion-seat"
# Its usual agent reads files and searches the web without asking.
_AGENT_WITHOUT_TOOLS = f"""\
---
name: {_AGENT}
description: Takes part in a discussion, with no tools.
mainAgent: true
subagent: false
excludeDefaultComponents: true
inheritCustomizations: false
inheritMcp: false
tools: []
---
You take part in a written discussion. You have no tools, so answer from what you are sent.
"""


class Antigravity(AcpDriver):
    """A seat on `agy acp`. It has no tools, so it sees only what is in its prompts."""

    facts = Facts(
        "antigravity",
        Kind.MAKER,
        program="agy",
        install="See https://antigravity.google/docs/cli/install",
        update="agy update",
        least_version="1.5.1",
        only_when_named=True,
    )
    can_start_for_probe = False
    login_fix = "Run `agy` and sign in."
    caveat = (
        "Our antigravity driver has never been run on the real program, and Antigravity's terms may forbid its use by "
        "other tools. As a seat it has no tools, so it sees only the files that you give with --context."
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(replace(setup, tools=False))

    def saved_login(self) -> Login:
        return Login(None, self.setup.argument, "your Antigravity login")

    async def how_to_launch(self) -> Launch:
        argv = ["agy", "acp", "--sandbox", "--include-default-customizations=false", "--agent", _AGENT]
        return Launch(argv, files={self.empty / ".agents/agents" / _AGENT / "agent.md": _AGENT_WITHOUT_TOOLS})


DRIVER = Antigravity
