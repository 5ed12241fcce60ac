"""What a pass of a review records, and what it is shown of the changes since the one before."""

from ..discussion import review_rules
from ..errors import InputError
from ..format.model import Discussion
from ..format.settings import Settings
from ..project.briefing import digest
from ..project.diff import Base, Diff, read_diff
from ..project.gate import Gate
from ..project.masks import Masks
from .branches import is_commit_name

_SHORT = 8
"""The length of a digest or a commit's name. They stand in the header, and decide nothing about the verdict."""


def first(diff: Diff) -> Settings:
    return Settings(review=1).merged(_of_the_change(diff))


def after(last: Discussion, diff: Diff) -> Settings:
    """Each pass holds all that the next needs, so one file is enough to carry a review to another machine."""
    inherited = Settings(review=last.settings.review + 1, carried=review_rules.handed_on(last))
    if review_rules.is_agreed(last):
        inherited = inherited.merged(Settings(differing=_differing(diff, last.settings, ())))
    return resumed(last, diff).merged(inherited)


def resumed(d: Discussion, diff: Diff) -> Settings:
    """A pass with no agreement has settled nothing, so whatever was new to it still is."""
    if d.settings.differing is None:
        return _of_the_change(diff)
    return _of_the_change(diff).merged(Settings(differing=_differing(diff, d.settings, d.settings.differing)))


def _of_the_change(diff: Diff) -> Settings:
    return Settings(commit=diff.head and diff.head[:_SHORT], patches=tuple(_digests(diff).values()))


def _differing(diff: Diff, earlier: Settings, already: tuple[str, ...]) -> tuple[str, ...]:
    unchanged = set(earlier.patches)
    return tuple(path for path, found in _digests(diff).items() if found not in unchanged or path in already)


def _digests(diff: Diff) -> dict[str, str]:
    """Each patch begins with its file's path."""
    return {path: digest(patch)[:_SHORT] for path, patch in diff.patches.items()}


def changes_since_last(recorded: Settings, diff: Diff, gate: Gate, masks: Masks) -> str:
    """The patches from the commit that was last reviewed. Only of the files that differ, as a rebase brings others."""
    commit, differing = recorded.carried.commit, recorded.differing
    if not (differing and commit and is_commit_name(commit)):
        return ""
    try:
        since = read_diff(Base(commit, commit, commit), gate, masks).patches
    except InputError:  # the commit is gone, or too much has changed; the whole change is shown in any case
        return ""
    return "\n".join(since[path] for path in differing if path in since and since[path] != diff.patches.get(path))
