"""What the lines of the format look like. The reader and the escaping are both built from these, so they agree.

The pieces are written for verbose patterns: compile them with `FLAGS`. Every repetition is bounded or possessive (`*+`,
`?+`), so no line, however it is made, costs more than linear time.
"""

import re
from typing import Literal

FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
RULE_CHARACTERS = " \t\n-"  # blank lines and `---`, which by-hand writers put between messages
REDACTED = "[redacted]"  # what stands in place of a secret value

INDENT = r"[ \xa0\ufeff]{0,3}+"
_BOLD = r"(?:\*{1,3}+|__?+)"
_PADDING = r"[ \t\xa0*_]{0,6}+"  # what may stand around a keyword inside its brackets

BEFORE_MARKER = rf"(?:\#{{1,6}}+[ \xa0])?+ {_BOLD}?+"  # as in `## [TURN: a]` and `**[AGREED]**`
TURN_OPEN = rf"\[ {_PADDING} turn {_PADDING}"
TURN = rf"{TURN_OPEN} [:：] (?P<turn>[^\[\]\n]{{1,100}}+) \]"  # [TURN: codex]
END_OPEN = rf"\[ {_PADDING} (?P<end> agreed | deadlock(?:ed)?+ | (?:no[ \xa0])?+verdict ) {_PADDING}"  # [AGREED
TEXT_TAG = r"< (?P<tag>/?+proposal) > [ \t\xa0]*+ $"  # <proposal> and </proposal>

SETTING = r"""                                    # <!-- limit:20 -->
    <!-- [ \t\xa0]*+
    (?P<key> [a-z][\w-]{0,63}+ ) [ \t\xa0]*+ :
    (?P<value> (?:(?!-->).)*+ )
    --> [ \t\xa0]*+ $
"""
FENCE = r"""                                      # ```python
    (?P<fence> `{3,}+ (?=[^`\n]*+$) | ~{3,}+ )    # a line with further backticks is inline code
    (?P<info> .*+ )
"""
HEADING_OPEN = r"""                               # **codex (Round 2)
    (?P<hash> \#{1,6}+ [ \xa0]{1,4}+ )?+
    (?P<bold> \*{1,3}+ | __ )?+ [ @]?+
    (?P<name> [^\s()（）\[\]*:\\]{1,64}+ )
    (?P<shut> \*{1,3}+ )?+                        # as in **codex** (Round 2)
    [ \t\xa0]{0,4}+
    [(（] (?P<label> [^()（）\n]{1,60}+ ) [)）]
"""
_SPACE_BEFORE_CLOSING_BOLD = r"(?(shut)|(?(bold)[ \xa0]\*\*))"  # `: **`, if the name's bold is still open
HEADING = rf"""                                   # **codex (Round 2):**
    {HEADING_OPEN}
    (?:
        (?P<colon>
            {_BOLD} [ \xa0]? [:：]                                         # **:
          | [ \xa0]? [:：] (?: {_BOLD} | {_SPACE_BEFORE_CLOSING_BOLD} | )  # :**
        )
      | {_BOLD}?+                                                          # no colon
    )
"""
_BULLET = r"(?: [-+*•][ \xa0] | \#{1,6}+[ \xa0] )?+"
STANCE = rf"""                                    # - **Proposal:** Keep SQLite.
    {_BULLET}
    (?P<open> [*_`]{{0,3}}+ )
    (?P<word> proposal | accepts?+ | deadlock(?:ed)?+ )
    (?P<shut> [*_`]{{0,3}}+ ) [ \t\xa0]{{0,4}}+ [:：]
    (?P<rest> .*+ )
"""


def labelled(label: str) -> str:
    """A line such as `**Question for user:** How many hosts are there?`"""
    return rf"""
        {_BULLET} [*_]{{0,3}}+ {label} [*_]{{0,3}}+ [ ]?+ [:：] (?:[*_]{{2,3}}+)?+
        (?P<words> .*+ )
    """


QUESTION = labelled(r"question [ ] for [ ] (?:the[ ])?+ user")
RESERVATION = labelled("reservation")

INLINE_TURN = re.compile(rf"{_BOLD}?+ {TURN} {_BOLD}?+ \.?+ \Z", FLAGS)  # … and so I agree. [TURN: codex]
_LABEL = re.compile(
    r"""\s*+ (?:                                  # the beginning of `Round 2, revised`
        (?P<intro> intro(?:duction)?+ \b )
      | (?P<note> note \b )
      | round [\s#]*+ (?P<round> [0-9]{1,9}+ ) (?![0-9])
    )""",
    FLAGS,
)

LabelKind = Literal["intro", "round", "note", "remark"]


def read_label(label: str) -> tuple[LabelKind, int | None]:
    """The kind of message that a label gives, and its round."""
    match = _LABEL.match(label)
    if not match:
        return "remark", None
    if match["round"]:
        return "round", int(match["round"])
    return ("intro" if match["intro"] else "note"), None


def closes(closer: re.Match[str], opener: re.Match[str]) -> bool:
    return closer["fence"].startswith(opener["fence"]) and not closer["info"].strip()
