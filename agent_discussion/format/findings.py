"""The form of a review's text: a list of findings, or else the line `No findings.`

It is read generously. But whatever might be a finding, and is not clearly one, makes the whole text unreadable, because
a fault that is taken for part of another's body would let a change pass.
"""

import re
from collections.abc import Iterable
from typing import Literal, cast

from pydantic import Field

from . import fences, syntax
from .value import Model
from .words import count_words

Level = Literal["must", "disputed", "should", "fixed"]
WORST_FIRST: tuple[Level, ...] = ("must", "disputed", "should", "fixed")
NO_FINDINGS = "No findings."
PREFACE_WORDS = 60
_PREFACE_LEEWAY = 1.5  # models cannot count

# The patterns are compiled on first use, which most commands never come to.
_HEADING = r"""                                       # ### 1. Must: A retried job is charged twice
    ^ [ \t]*+ (?: [-+*][ ] )?+ (?: \#{1,6}+ [ ]++ )?+ (?: \*\* )?+
    (?: finding [ ] )?+ \#?+ (?P<number> [1-9][0-9]{0,5}+ ) [.):]?+ [ *_`]++
    (?P<bracket> [\[(] )?+ (?P<level> (?a: must | disputed | should | fixed ) )
    (?(bracket) [\])] [*_`]*+ :?+ | [*_`]*+ (?: [ ]?+[:：] | [ ]?+[—–] | [ ]-[ ] ) )
    (?: \*\* (?=[ ]) )?+ (?P<title> .*+ )
"""
_MAY_BE_A_HEADING = r"""
    ^ [ \t]*+ (?:
        \#{1,6}+ [ ]                                  # ### Also serious
      | \*\* [0-9]++ [.)]                             # **2. Critical: …**
      | [-+*_`\[(\#0-9.) ]*+ (?: must | disputed ) (?: [ ]fix )?+ [*_`]*+ [ ]?+ (?: [:：\])—–] | $ )    # - Must: …
    ) .*+
"""
_TITLE = r"\A \s*+ \#{1,3}+ [ ] (?! must | disputed ) [^\d:\n]++ $"  # ## Review
_NO_FINDINGS = r"^ [ *_`]*+ no [ ] findings [ *_`.]*+ $"
_ONLY_A_PLACE = r"[-* ]*+ ` (?P<path> [^`:]++ ) (?: : (?P<line> [0-9]{1,9}+ ) [-–:0-9]*+ )?+ ` [*. ]*+"
_A_PLACE = r"(?<![^\s`(\[*]) (?P<path> [^\s`:()\[\]*\#]++ ) (?: : | \#L ) (?P<line> [0-9]{1,9}+ )"


class NotInForm(Exception):
    """Why a text is no list of findings, in words for whoever wrote it."""


class Finding(Model):
    """One point of a review. It keeps its number and its title from pass to pass."""

    number: int
    level: Level
    title: str
    path: str | None = Field(default=None, description="From the top of the repository.")
    line: int | None = None
    body: str = ""
    dismissed: bool = Field(default=False, description="Whether the user has closed it.")

    @property
    def is_open(self) -> bool:
        return not self.dismissed and self.level != "fixed"

    @property
    def blocks(self) -> bool:
        return self.is_open and self.level != "should"

    @property
    def heading(self) -> str:
        return f"{self.number}. {self.level.title()}: {self.title}"

    @property
    def place(self) -> str | None:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path


class Carried(Model):
    """What a pass of a review inherits from those before it."""

    findings: tuple[Finding, ...] = Field(default=(), description="Those that are open or dismissed.")
    last_number: int = Field(default=0, description="The highest that any finding has had.")
    notes: tuple[str, ...] = Field(default=(), description="The user's Notes, the oldest first.")
    commit: str | None = Field(default=None, description="The commit that the last agreed pass reviewed.")

    def after(self, found: Iterable[Finding]) -> "Carried":
        """What is handed on, once `found` is where the findings stand."""
        found = tuple(found)
        kept = tuple(finding for finding in found if finding.is_open or finding.dismissed)
        last_number = max([self.last_number, *(finding.number for finding in found)])
        return self.model_copy(update={"findings": kept, "last_number": last_number})

    def updated_by(self, text: str | None) -> tuple[Finding, ...]:
        """The findings of an agreed text, and any of these that it does not account for, the worst first."""
        try:
            found = read(text or "")[1]
        except NotInForm:
            found = ()
        by_number = {finding.number: finding for finding in found}
        for known in self.findings:
            listed = by_number.get(known.number)
            if listed is None or not same_title(listed, known):
                by_number[known.number] = known
            elif known.dismissed:
                by_number[known.number] = listed.model_copy(update={"dismissed": True})
        return tuple(sorted(by_number.values(), key=lambda each: (WORST_FIRST.index(each.level), each.number)))


def same_title(one: Finding, other: Finding) -> bool:
    return re.findall(r"[^\W_]+", one.title.casefold()) == re.findall(r"[^\W_]+", other.title.casefold())


def written(finding: Finding) -> str:
    place = f"`{finding.place}`" if finding.place else ""
    return "\n".join(filter(None, [f"### {finding.heading}", place, finding.body]))


def read(text: str) -> tuple[str, tuple[Finding, ...]]:
    """The words above the findings, and the findings as they are listed."""
    text = re.sub(_TITLE, "", text, flags=syntax.FLAGS)
    headings = list(re.finditer(_HEADING, text, syntax.FLAGS))
    _refuse_what_is_unclear(text, headings)
    starts = [heading.start() for heading in headings] + [len(text)]
    found = tuple(
        _finding(heading, text[heading.end() : end]) for heading, end in zip(headings, starts[1:], strict=True)
    )
    numbers = [finding.number for finding in found]
    if len(set(numbers)) < len(numbers):
        raise NotInForm("Two of its findings have the same number. Give each its own.")
    if not found and not re.search(_NO_FINDINGS, fences.blanked(text), syntax.FLAGS):
        raise NotInForm(f"Its text has neither a heading such as `### 1. Must: TITLE` nor the line `{NO_FINDINGS}`")
    return _preface(text[: starts[0]]), found


def _refuse_what_is_unclear(text: str, headings: list[re.Match[str]]) -> None:
    prose = fences.blanked(text)
    # A fence that its writer forgot to close ends at the next one, and takes in the headings between them.
    if any(prose[heading.start("level")] == " " for heading in headings):
        raise NotInForm("A finding's heading is inside a code fence. Close the fence, or put `> ` before that line.")
    starts = {heading.start() for heading in headings}
    for line in re.finditer(_MAY_BE_A_HEADING, prose, syntax.FLAGS):
        if line.start() not in starts:
            raise NotInForm(
                f"The line {line[0].strip()[:80]!r} looks like a finding, and is not in the form `### 1. Must: TITLE`, "
                "with Must, Should, Disputed or Fixed. Use no other headings."
            )


def _preface(above: str) -> str:
    unquoted = re.sub(r"^[> \t]++", "", above, flags=re.MULTILINE)
    if re.search(_HEADING, unquoted, syntax.FLAGS) or re.search(_MAY_BE_A_HEADING, unquoted, syntax.FLAGS):
        raise NotInForm("It quotes a finding outside any finding. List it, or leave it out.")
    preface = re.sub(_NO_FINDINGS, "", above, flags=syntax.FLAGS).strip(syntax.RULE_CHARACTERS)
    if count_words(preface) > PREFACE_WORDS * _PREFACE_LEEWAY:
        raise NotInForm(f"Only {PREFACE_WORDS} words may stand outside the findings. Make each fault a finding.")
    return preface


def _finding(heading: re.Match[str], below: str) -> Finding:
    title = heading["title"].strip()
    if title.count("**") % 2:  # **1. Must: Title**
        title = title.replace("**", "", 1) if title.startswith("**") else "".join(title.rsplit("**", 1))
    if not title.strip():
        raise NotInForm(f"Finding {heading['number']} has no title. Put one on the line of its heading.")
    body = re.sub(r"\n-{3,}+\Z", "", below.strip()).strip()
    first_line, _, rest = body.partition("\n")
    place = re.fullmatch(_ONLY_A_PLACE, first_line, syntax.FLAGS) or re.search(_A_PLACE, first_line, syntax.FLAGS)
    return Finding(
        number=int(heading["number"]),
        level=cast(Level, heading["level"].casefold()),
        title=title.strip(),
        path=place["path"].strip() if place else None,
        line=int(place["line"] or 0) or None if place else None,
        body=rest.strip() if place and place[0] == first_line else body,
    )
