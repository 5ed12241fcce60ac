"""A roundtable: opposed seats test a motion, and the record keeps their dissent.

The chair frames the motion. The seats then write statements, and review each other's without names, side by side.
Last, the chair writes a verdict, and code adds the votes and the dissent.

| File | Answers |
|---|---|
| rules.py | Who sits at the table, and what each stage appends |
| prompts.py | What the chair and the seats are asked |
| replies.py | What a reply says |
| history.py | How a roundtable stands, worked out from its file |
| drafting.py | When a reply is sent back, and which line is read back |
| run.py | Who is called when |

All but the last two are pure. They are helped by framing.py (the chair's first reply), anonymity.py (what
reviewers must not see), agenda.py (what the user asked for) and loose_lines.py (lines in older and by-hand files).
"""

from typing import TYPE_CHECKING

from ..format.model import Discussion

if TYPE_CHECKING:
    from .history import Roundtable


def status_of(d: Discussion) -> "Discussion | Roundtable":
    """A file as what it is. This is the value that `status --json` prints."""
    if d.kind == "discussion":
        return d
    from .history import Roundtable  # `status` starts sooner without it

    return Roundtable.of(d)
