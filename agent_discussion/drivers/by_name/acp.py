"""Any agent that speaks the Agent Client Protocol, started by the user's own command."""

from ..acp import Acp
from ..acp.maker import UNCHECKED, Launch, Maker, Place
from ..base import Setup
from ..facts import Argument, Facts
from ..process.child import split_command


def _launch(setup: Setup, place: Place) -> Launch:
    # The command may name files by relative paths.
    return Launch(split_command(setup.argument or ""), servers=place.servers, cwd=setup.cwd)


class AnyAgent(Acp):
    facts = Facts("acp", argument=Argument.COMMAND, rank=2)
    maker = Maker(_launch, caveat=f"Its sessions get an empty folder. {UNCHECKED}")


DRIVER = AnyAgent
