"""How each kind of program is best ended. The guard sends SIGKILL 3 seconds after SIGTERM, to whatever is left."""

from typing import NamedTuple


class Ending(NamedTuple):
    """When each stage comes, in seconds after we end the program or are killed ourselves."""

    close_input_after: float
    sigterm_after: float


BY_CLOSING_INPUT = Ending(close_input_after=0, sigterm_after=2.5)
"""For most programs. claude saves a renewed token within 2 seconds of a closed input, but would finish its turn."""

AFTER_A_PAUSE = Ending(close_input_after=2, sigterm_after=4.5)
"""For a program that exits at a closed input or SIGTERM even while it is renewing its token, as codex does."""

BY_SIGTERM = Ending(close_input_after=0, sigterm_after=0)
"""For a program whose input is closed already, or that has no login to save."""
