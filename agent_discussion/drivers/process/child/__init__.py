"""The programs that we start, and how they end.

A maker's program may be renewing its login at any moment. If it is killed before it has saved the new token, the user
is logged out. But a program that is left alone goes on with its turn, and bills it. So a program is ended in stages,
and a small process of ours, the guard, sees the stages through. Nobody waits for them, and they happen even if we are
killed.

- `pipes.py` is `Child`, a program that a driver talks to.
- `one_shot.py` runs a program for one short answer, such as its version.
- `launch.py` starts either of them in a group of its own, with `windows.py` for what Windows needs.
- `endings.py` says when each stage comes, for each kind of program.
- `guard.py` is the guard's program. `guard_link.py` starts it and gives it orders.
"""

from .endings import AFTER_A_PAUSE, BY_CLOSING_INPUT, BY_SIGTERM, Ending
from .guard_link import private_folder
from .one_shot import ask, version_of
from .pipes import Child

__all__ = [
    "AFTER_A_PAUSE",
    "BY_CLOSING_INPUT",
    "BY_SIGTERM",
    "Child",
    "Ending",
    "ask",
    "private_folder",
    "version_of",
]
