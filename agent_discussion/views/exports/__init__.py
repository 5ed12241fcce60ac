"""What `export` writes, built from the file with no model call.

`record` is the decision record, and `quoting` keeps others' words harmless in it. `page` is the HTML page, and `patch`
the change to the user's document. `comment` and `sarif` are a review's findings. `destination` saves any of them
without destroying what is already there.
"""

from enum import StrEnum
from pathlib import Path

from ...errors import DiscussionError, InputError
from ...format.escape import visible
from ...format.model import Discussion
from .. import summary


class Format(StrEnum):
    """The values of `export --format`."""

    ADR = "adr"
    HTML = "html"
    BRIEF = "brief"
    TEXT = "text"
    DIFF = "diff"
    COMMENT = "comment"
    SARIF = "sarif"


_BY_SUFFIX = {
    ".html": Format.HTML,
    ".htm": Format.HTML,
    ".diff": Format.DIFF,
    ".patch": Format.DIFF,
    ".sarif": Format.SARIF,
}


class NothingAgreed(DiscussionError):
    """The text or the patch was asked for, and the participants did not agree on one."""

    exit_code = 1


def format_for(output: Path | None) -> Format:
    return _BY_SUFFIX.get(output.suffix.lower(), Format.ADR) if output else Format.ADR


def export(d: Discussion, kind: Format, transcript: str) -> bytes:
    """`transcript` is the path of the discussion's file, from the folder that the export will be in."""
    # Each format loads its own libraries, so that the others do not wait for them.
    if kind is Format.DIFF:
        from .patch import patch

        return patch(d)
    if kind is Format.HTML:
        from . import page

        text = page.render(d)
    elif kind is Format.ADR:
        from . import record

        text = record.render(d, transcript)
    elif kind in (Format.COMMENT, Format.SARIF):
        from . import comment, sarif

        if not d.settings.review:
            raise InputError(f"--format {kind} is for a review, and this is none. Run `agent-discussion review` first.")
        text = comment.render(d) if kind is Format.COMMENT else sarif.render(d)
    elif kind is Format.BRIEF:
        text = f"{visible(summary.brief(d))}\n"
    else:
        text = f"{_agreed_words(d)}\n"
    return text.encode(errors="replace")


def advice(d: Discussion, kind: Format) -> str | None:
    """What the user must know to use the export."""
    if kind is not Format.DIFF:
        return None
    from .patch import how_to_apply

    return how_to_apply(d)


def require_agreement(d: Discussion) -> None:
    if d.state != "agreed":
        raise NothingAgreed("Nothing is agreed, so nothing is exported. To see each position, use --format brief.")
    if d.unconfirmed:
        raise NothingAgreed(
            f"The agreement was declared by hand, and is not confirmed by {', '.join(d.unconfirmed)}, "
            "so nothing is exported. To see it, use --format brief."
        )


def _agreed_words(d: Discussion) -> str:
    if d.kind == "roundtable":
        raise InputError("A roundtable gives advice, and agrees on no text. Use --format brief.")
    require_agreement(d)
    words = d.agreed_text or d.summary
    if words is None:
        raise NothingAgreed("The agreement has no summary, so nothing is exported. To see it, use --format brief.")
    return words
