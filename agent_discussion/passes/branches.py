"""Whether an earlier pass was of the branch that is checked out. Its name alone does not tell: names are reused."""

import re
from pathlib import Path

from ..errors import InputError
from ..format.settings import Settings
from ..project.diff_base import Branches
from ..project.repository import GitFailed, git_text

_RENAMED = re.compile(r"^\S+ Branch: renamed refs/heads/(\S+) to ", re.MULTILINE)
_OBJECT_NAME = re.compile(r"[0-9a-f]{4,64}")


def is_commit_name(text: str | None) -> bool:
    """A file may be someone else's, and git would take other words for a commit too."""
    return _OBJECT_NAME.fullmatch(text or "") is not None


class ReviewedBranch:
    """Where git cannot tell, the passes go on, because that loses no finding."""

    def __init__(self, top: Path) -> None:
        self._top = top
        try:
            branches = Branches.of(top)
        except GitFailed as failure:
            raise InputError(f"A review is of the changes in a git repository, and git says: {failure}") from None
        self._trunks = branches.trunks
        self.name = "" if branches.on_trunk else branches.current or ""
        """Empty on a trunk or a detached checkout, where nothing tells one change from the next."""
        log = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", f"refs/heads/{self.name}", "--")
        self._reflog = self._asked(*log) if self.name else ""
        self.names = {self.name, *_RENAMED.findall(self._reflog)}
        """With those that it had before."""

    def ended_after(self, earlier: Settings) -> str | None:
        """How the branch that an earlier pass of this name reviewed has come to an end."""
        if not (earlier.branch and earlier.commit and is_commit_name(earlier.commit)):
            return None
        if self._was_made_after(earlier.commit):
            return "deleted"
        had_commits = not (earlier.diff or "").startswith(earlier.commit)
        targets = [earlier.diff_ref] if earlier.diff_ref else self._trunks
        return "merged" if had_commits and any(self._contains(ref, earlier.commit) for ref in targets) else None

    def _contains(self, ref: str, commit: str) -> bool:
        return ref.isprintable() and self._asked("merge-base", "--end-of-options", ref, commit).startswith(commit)

    def _was_made_after(self, commit: str) -> bool:
        """Git deletes a branch's reflog with it. So a whole one holds every commit that it has been at."""
        entries = self._reflog.split("\n")
        return " branch: Created from " in entries[-1] and not any(entry.startswith(commit) for entry in entries)

    def _asked(self, *arguments: str) -> str:
        try:
            return git_text(self._top, *arguments)
        except GitFailed:  # the commit is gone, or the branch has none yet
            return ""
