"""Which files have changed since a commit, by git's own account, and which of them seats are not shown."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from . import sidecar_folder
from .committed import SUBMODULE, WHOLE_INDEX, Attributes, CommittedFiles, attributes_of, ignored_names
from .gate import Gate
from .repository import git, git_text, names_in

ABSENT = "000000"
KEPT_BACK = "secret or excluded"
_LOCK_FILE_ENDINGS = (".lock", ".lockb", ".lockfile", ".lock.json", ".lock.hcl", "-lock.json", "-lock.yaml")
_LOCK_FILES = ("npm-shrinkwrap.json", "go.sum", "go.work.sum", "Package.resolved", "pylock.toml")
_GENERATED = ("linguist-generated", "gitlab-generated")
_OFF = ("unset", "false")


class ChangedFile(NamedTuple):
    """Names are from the top of the repository. The mode of a side on which there is no file is `ABSENT`."""

    old_name: str
    name: str
    old_mode: str = ABSENT
    mode: str = ""
    """Empty for a file that git does not track."""
    old_blob: str = ""
    blob: str = ""
    """Empty if the new contents are only on the disk. Otherwise the disk may hold private edits, or no file at all."""


def changed_files(top: Path, base: str) -> list[ChangedFile]:
    """What `git diff` names, and the new files that git does not ignore."""
    fields = iter(names_in(_raw_diff(top, base)))
    # While it looks for renames, git also names contents that it has never stored.
    staged = {entry.split(" ", 2)[1] for entry in names_in(git(top, "ls-files", "-z", "--stage"))}
    changes = {}
    for summary in fields:  # such as ":100644 100644 OLD NEW R90", and then one name, or two for a rename
        old_mode, mode, old_blob, blob, status = summary.removeprefix(":").split()
        old_name = next(fields)
        name = next(fields) if status.startswith("R") else old_name
        blobs = ("" if old_mode == ABSENT else old_blob, blob if blob in staged else "")
        changes[name] = ChangedFile(old_name, name, old_mode, mode, *blobs)
    for name in names_in(git(top, "ls-files", "-z", "--others", "--exclude-standard")):
        if name.endswith("/"):  # another clone
            changes[name[:-1]] = ChangedFile(name[:-1], name[:-1], mode=SUBMODULE)
        elif name in changes:  # after `git rm --cached`
            changes[name] = changes[name]._replace(mode="")
        else:
            changes[name] = ChangedFile(name, name)
    return [changes[name] for name in sorted(changes)]


def _raw_diff(top: Path, base: str) -> bytes:
    """Only `git diff` can tell a touched file from a changed one, and it may rewrite the index. So it gets a copy."""
    options = ("--raw", "-z", "--no-abbrev", "--find-renames", "--no-ext-diff", "--ignore-submodules=untracked")
    config = WHOLE_INDEX | {"diff.autoRefreshIndex": "true"}
    with tempfile.TemporaryDirectory() as folder:
        index = Path(folder, "index")
        with contextlib.suppress(FileNotFoundError):  # nothing was ever added
            # With its time, which tells git what files may have changed in the second in which it was written
            shutil.copy2(top / git_text(top, "rev-parse", "--git-path", "index"), index)
        return git(top, "diff", *options, base, "--", config=config, index=index)


def is_own_record(change: ChangedFile, gate: Gate) -> bool:
    """A discussion that git does not track is no part of the work. It may be the very one that reviews it."""
    if change.mode or change.old_blob:
        return False
    path = gate.top / change.name
    return gate.is_record(path) or sidecar_folder.path_for(path).is_dir()  # it is empty until it is started


def reasons_to_leave_out(changes: list[ChangedFile], gate: Gate, at_base: CommittedFiles) -> dict[str, str]:
    """By the file's name. Attributes are the base's, so that a change cannot hide its files from its reviewers."""
    attributes = at_base.attributes(name for change in changes for name in (change.old_name, change.name))
    filtered = {name for name in attributes if _has_filter(attributes[name])}
    filtered |= _newly_filtered(gate.top, [change for change in changes if change.name not in filtered])
    ignored = ignored_names(gate, [change.name for change in changes if change.mode == ABSENT])
    hidden = _hidden(changes, gate)

    def reason_for(change: ChangedFile) -> str | None:
        if change.name in hidden:
            return KEPT_BACK
        if change.name in ignored:
            return "ignored by git"
        if SUBMODULE in (change.old_mode, change.mode):
            return "a submodule or another repository"
        if {change.old_name, change.name} & filtered:
            return "behind a git filter"
        return _reason_nobody_reads(change.name, attributes[change.name])

    return {change.name: reason for change in changes if (reason := reason_for(change))}


def _hidden(changes: list[ChangedFile], gate: Gate) -> set[str]:
    """By either of their names. Git sees no rename until it is staged, so an untracked file is told by its contents."""
    hidden = [each for each in changes if any(gate.hides_name(gate.top / name) for name in {each.old_name, each.name})]
    names, deleted = {each.name for each in hidden}, {each.old_blob for each in hidden if each.mode == ABSENT}
    untracked = [each.name for each in changes if deleted and not each.mode and each.name.isprintable()]
    untracked = [name for name in untracked if name not in names and os.path.isfile(gate.top / name)]
    if not untracked:
        return names
    given = os.fsencode("".join(f"./{name}\n" for name in untracked))
    blobs = git(gate.top, "hash-object", "--stdin-paths", given=given).decode().split()
    return names | {name for name, blob in zip(untracked, blobs, strict=True) if blob in deleted}


def _reason_nobody_reads(name: str, attributes: Attributes) -> str | None:
    generated = [attributes[key] not in _OFF for key in _GENERATED if key in attributes]
    if attributes.get("diff") == "unset":
        return "not compared by git (-diff)"
    if generated:  # either way, the project has the last word
        return "generated" if any(generated) else None
    is_lock_file = name.endswith(_LOCK_FILE_ENDINGS) or name.rpartition("/")[2] in _LOCK_FILES
    return "a lock file" if is_lock_file else None


def _has_filter(attributes: Attributes) -> bool:
    return attributes.get("filter", "unset") not in ("unset", "")


def _newly_filtered(top: Path, changes: list[ChangedFile]) -> set[str]:
    """A filter that the change adds may encrypt a file. It hides none that is committed just as the disk has it."""
    attributes = attributes_of(top, (change.name for change in changes if change.mode != ABSENT))
    return {name for name in attributes if _has_filter(attributes[name]) and not _is_committed_as_it_is(top, name)}


def _is_committed_as_it_is(top: Path, name: str) -> bool:
    committed = git_text(top, "rev-parse", "--quiet", "--verify", f"HEAD:{name}")
    if not (committed and os.path.isfile(top / name)):
        return False
    return committed == git_text(top, "hash-object", "--no-filters", "--", name)
