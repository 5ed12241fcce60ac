"""Any agent that speaks the Agent Client Protocol, started by the user's own command."""

from pathlib import Path

from ... import shell
from ..acp.driver import AcpDriver
from ..base import Probe
from ..facts import Argument, Facts
from ..process.program import Launch


class AnyAgent(AcpDriver):
    """A seat on a program that we know nothing of, so that its own tools cannot be turned off."""

    facts = Facts("acp", argument=Argument.COMMAND, rank=2)
    caveat = (
        "Its sessions get an empty folder. We refuse its requests to use its own tools, and end it if it reports "
        "using them, but cannot stop what its own settings let it do without asking."
    )

    @classmethod
    def probe(cls, project: Path = Path()) -> Probe:
        return Probe(found=True)

    async def how_to_launch(self) -> Launch:
        # The command may name files by relative paths.
        return Launch(shell.split(self.setup.argument or ""), cwd=self.setup.cwd)


DRIVER = AnyAgent
