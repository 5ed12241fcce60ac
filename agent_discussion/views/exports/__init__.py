"""What `export` writes, built from the file with no model call.

`record` is the decision record, and `quoting` keeps others' words harmless in it. `page` is the HTML page, and `patch`
the change to the user's document. `comment` and `sarif` are a review's findings. `destination` saves any of them
without destroying what is already there.
"""

from enum import StrEnum
from pathlib import Path

from ...discussion import result
from ...discussion.chosen_text import NothingAgreed, chosen_text, require_agreement
from ...errors import InputError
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


def format_for(output: Path | None, default: Format = Format.ADR) -> Format:
    return _BY_SUFFIX.get(output.suffix.lower(), default) if output else default


def export(d: Discussion, kind: Format, transcript: Path, number: int | None = None, folder: Path = Path()) -> bytes:
    """Any format but the patch, which needs the document's file too.

    `transcript` is the discussion's file, and links lead from the `folder` that the export will be in. `number` is the
    Round whose text is wanted, if not the agreed one.
    """
    assert kind is not Format.DIFF
    # Each format loads its own libraries, so that the others do not wait for them.
    if kind is Format.HTML:
        from . import page

        text = page.render(d, folder)
    elif kind is Format.ADR:
        from . import record

        text = record.render(d, summary.way_to(transcript, folder))
    elif kind in (Format.COMMENT, Format.SARIF):
        from . import comment, sarif

        if not d.settings.review:
            raise InputError(f"--format {kind} is for a review, and this is none. Run `agent-discussion review` first.")
        text = comment.render(d) if kind is Format.COMMENT else sarif.render(d)
    elif kind is Format.BRIEF:
        text = f"{visible(summary.brief(d))}\n"
    else:
        text = f"{_agreed_words(d) if number is None else chosen_text(d, number)}\n"
    return text.encode(errors="replace")


def _agreed_words(d: Discussion) -> str:
    if d.kind == "roundtable":
        raise InputError("A roundtable gives advice, and agrees on no text. Use --format brief.")
    require_agreement(d)
    if d.settings.options and (caveat := result.outdated(d)):  # a script would act on the choice
        raise NothingAgreed(f"{caveat} Run it again, with a new --file or none.")
    words = d.agreed_text or d.summary
    if words is None:
        raise NothingAgreed("The agreement has no summary, so nothing is exported. To see it, use --format brief.")
    return words
