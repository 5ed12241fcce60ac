"""What a new discussion takes over from an earlier one: one that it follows, or one of the same document."""

from pathlib import Path
from typing import Any

from ..discussion import quoting, result, rules
from ..discussion.review_rules import SUBJECT_CHANGED
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..format.model import Discussion, Document
from ..format.settings import Settings
from ..project import piped
from ..project.access import Recorded
from ..project.subject import EARLIER
from . import files, seats
from .seats import Seat


def followed(file: Path) -> Snapshot:
    """The finished discussion in `file`."""
    d = files.discussion_named(file)
    if d is None:
        raise InputError(f"There is no discussion in {file} to follow. Name a finished one.")
    rules.require(d)
    if not files.is_finished(d):
        raise InputError(f"{file} is still going, so it has no result to follow. To add to it, use `note`.")
    return d


def same_seats(earlier: Snapshot) -> list[Seat]:
    """Those who were seats at its end."""
    return [seats.resolve(Seat(name), seats.record_of(earlier, name)) for name in seats.on_record(earlier)]


def inherited_options(earlier: Snapshot, named: list[str]) -> dict[str, Any]:
    settings = earlier.settings
    efforts = {name: settings.effort(name) for name in named}
    efforts = {name: level for name, level in efforts.items() if level}
    return {"words": settings.words, "efforts": efforts}


def inherited_inputs(earlier: Snapshot, file: Path) -> Recorded:
    """What was kept from seats then is kept from them now. Piped text belonged to the earlier question."""
    context = tuple(pattern for pattern in earlier.settings.context if not piped.is_copy(pattern))
    return Recorded(earlier.settings.merged(Settings(context=context)), file, is_binding=False)


def result_as_background(earlier: Snapshot) -> str:
    return quoting.joined(f"{EARLIER}, on: {earlier.topic}", result.brief(earlier))


def was_given_result(d: Snapshot, earlier: Snapshot) -> bool:
    """Whether `earlier` still ends as it did when `d` began. It may have been reopened."""
    return result.standing(earlier)[0] in d.background


def history_as_background(document: Document, cwd: Path) -> str:
    """The Notes and the why of the last discussion of this document, so that the user need not say them again."""
    for path, earlier in files.on_disk(cwd):
        is_same_document = earlier.document is not None and earlier.document.source.path == document.source.path
        if is_same_document and earlier.over and not files.is_tracked(path):
            notes = "\n".join(f"- {text}" for text in users_notes(earlier))
            told = quoting.joined(
                notes and f"The user's Notes, which still hold:\n{notes}",
                f"Why it agreed on the text that it did:\n{earlier.why}" if earlier.why else "",
            )
            return told and f"{EARLIER} of this document.\n\n{told}"
    return ""


def users_notes(d: Discussion) -> list[str]:
    """Without those that we added in their name."""
    notes = [message.text for message in d.messages if message.kind == "note"]
    return [text for text in notes if not text.startswith(SUBJECT_CHANGED)]
