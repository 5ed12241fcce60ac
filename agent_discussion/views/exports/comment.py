"""A review as a pull-request comment, in which nobody's words can mention a person or add HTML."""

import re

from markdown_it import MarkdownIt

from ...discussion import review_rules
from ...format import fences
from ...format.escape import one_line, visible
from ...format.findings import Finding
from ...format.model import Discussion
from . import quoting

MARK = "<!-- agent-discussion review -->"
"""The first line, by which a workflow finds its own comment again."""
_MOST_BYTES = 60_000  # GitHub takes 65,536 characters
_MOST_LEFT_OUT = 20
_JOINER = "\u2060"  # invisible, and no part of a name; a backslash or an entity would still mention
_DRAWN_FENCES = ("mermaid", "geojson", "topojson", "stl", "math", "suggestion")
_LIKE_GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def render(d: Discussion) -> str:
    verdict, reviewers = review_rules.verdict(d), ", ".join(d.participants)
    head = [MARK, f"## Review, pass {d.settings.review}: {verdict.word}", _words(verdict.reason)]
    rest = [
        _quotation(review_rules.preface(d)),
        *(_finding(finding, review_rules.remark(finding, d)) for finding in d.findings),
        _left_out(d.settings.left_out),
        _words(f"Reviewed by {reviewers}, at commit {d.settings.commit or 'none'} with any uncommitted changes."),
    ]
    parts, room = head, _MOST_BYTES
    for part in filter(None, rest):
        room -= len(part.encode(errors="replace")) + 2
        if room < 0:
            parts.append("The rest is too long for a comment, and is in the record.")
            break
        parts.append(part)
    return "\n\n".join(parts) + "\n"


def _finding(finding: Finding, remark: str) -> str:
    heading = f"### {_words(finding.heading)}" + (f" ({remark})" if remark else "")
    if finding.dismissed:
        return heading
    return "\n\n".join(filter(None, [heading, _code(finding.place or ""), _quotation(finding.body)]))


def _left_out(reasons: dict[str, str]) -> str:
    lines = [f"- {_code(path)}: {_words(why)}" for path, why in list(reasons.items())[:_MOST_LEFT_OUT]]
    if len(reasons) > _MOST_LEFT_OUT:
        lines.append(f"- and {len(reasons) - _MOST_LEFT_OUT} more")
    return "\n".join(["### Changed, and not shown to the reviewers\n", *lines]) if lines else ""


def _code(words: str) -> str:
    words = visible(one_line(words))
    ticks = "`" * (max(map(len, re.findall("`+", words)), default=0) + 1)
    return f"{ticks} {words} {ticks}" if words else ""


def _words(words: str) -> str:
    line = quoting.inline(_without_mentions(words))
    return line if _is_quiet(line) else _code(words)


def _quotation(text: str) -> str:
    block = quoting.quotation(_without_mentions(text))
    return block if _is_quiet(block) else fences.around(visible(text))


def _without_mentions(text: str) -> str:
    """Code is left as it is, so that a decorator can be copied from it."""
    prose = fences.without_code(text)
    return re.sub("@", lambda at: f"@{_JOINER}" if prose[at.start()] == "@" else "@", text)


def _is_quiet(markdown: str) -> bool:
    """Read as GitHub would, it mentions nobody, however the name is spelled, and has nothing for GitHub to draw."""
    for token in _LIKE_GITHUB.parse(markdown):
        if token.type == "fence" and any(language in token.info.lower() for language in _DRAWN_FENCES):
            return False
        if any(child.type == "text" and re.search(f"@(?!{_JOINER})", child.content) for child in token.children or ()):
            return False
    return True
