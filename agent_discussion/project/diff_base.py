"""The base of a `--diff`: the commit at which the user's own work begins."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .repository import GitFailed, git_text, repository_of

_TRUNKS = {"main", "master", "trunk"}
_TRUNKS_IF_NO_OTHER = {"develop", "dev"}
_OBJECT_NAME = re.compile(r"[0-9a-f]{7,64}")
_UP_TO_HEAD = re.compile(r"(?<=.)\.{2,3}(?:HEAD)?\Z")  # main...HEAD, main..HEAD and main...
_HERE, _ON_A_REMOTE = "refs/heads/", "refs/remotes/"
_FETCH_HISTORY = "This clone is shallow. Fetch its history with `git fetch --unshallow`"


class Base(NamedTuple):
    """What the work tree is compared with, and how to call that for the user."""

    commit: str
    description: str
    ref: str
    """What means the same to `find_base` later on: a name, which follows a rebase, or else the commit."""


@dataclass(frozen=True)
class Branches:
    """A repository's branches, by their full names, and where its work tree stands."""

    current: str | None
    """The short name of the branch that is checked out."""
    own: tuple[str, ...]
    """That branch and its copies on remotes, which follow it as the user commits and pushes."""
    on_trunk: bool
    trunks: tuple[str, ...]
    upstreams: dict[str, str]

    @classmethod
    def of(cls, top: Path) -> "Branches":
        listing = git_text(top, "for-each-ref", "--format=%(refname)%00%(symref)%00%(upstream)", _HERE, _ON_A_REMOTE)
        rows = [line.split("\0") for line in listing.split("\n") if line]
        remotes = sorted(git_text(top, "remote").split(), key=len, reverse=True) if _ON_A_REMOTE in listing else []
        names = {ref: _branch_name(ref, remotes) for ref, target, _ in rows if not target}
        defaults = {names[target] for ref, target, _ in rows if ref.endswith("/HEAD") and target in names}
        trunk_names = (_TRUNKS | defaults) & set(names.values()) or _TRUNKS_IF_NO_OTHER
        current = git_text(top, "symbolic-ref", "--quiet", "HEAD").removeprefix(_HERE) or None
        return cls(
            current=current,
            own=tuple(ref for ref, name in names.items() if name == current),
            on_trunk=current in _TRUNKS | trunk_names,
            trunks=tuple(ref for ref, name in names.items() if name in trunk_names),
            upstreams={ref: upstream for ref, _, upstream in rows if upstream in names},
        )


def _branch_name(ref: str, remotes: list[str]) -> str:
    """`main` for refs/heads/main and refs/remotes/origin/main. A remote's name may hold a slash, and so may this."""
    if ref.startswith(_HERE):
        return ref.removeprefix(_HERE)
    name = ref.removeprefix(_ON_A_REMOTE)
    remote = next((remote for remote in remotes if name.startswith(f"{remote}/")), name.partition("/")[0])
    return name.removeprefix(f"{remote}/")


def find_base(top: Path, ref: str) -> Base:
    """Where the checked-out branch left `ref`, or its trunk if `ref` is empty. `ref` may be from anyone's file."""
    if repository_of(top) is None:
        raise InputError(f"--diff needs a git repository, and {top} is in none. Pipe a patch in with --context -.")
    try:
        branches, head = Branches.of(top), head_of(top)
        if head and not ref:
            return _base_on_trunk(top, branches) if branches.on_trunk else _base_off_trunk(top, branches, head)
        empty_tree = git_text(top, "hash-object", "-t", "tree", "--stdin")
        if ref in ("", empty_tree):
            return Base(empty_tree, "the start, before the first commit", empty_tree)
        return _named_base(top, _UP_TO_HEAD.sub("", ref), branches, head)
    except GitFailed as failure:
        raise InputError(f"--diff cannot ask git: {failure}") from None


def _base_on_trunk(top: Path, branches: Branches) -> Base:
    """The commit is what is recorded, because both HEAD and the upstream move on as the user commits and pushes."""
    upstream = branches.upstreams.get(f"{_HERE}{branches.current}", "HEAD")
    commit, name = _nearest(top, {upstream: upstream})
    return Base(commit, f"{name} ({commit[:7]})", commit)


def _base_off_trunk(top: Path, branches: Branches, head: str) -> Base:
    if not branches.trunks:
        fetch = f" {_FETCH_HISTORY}, and fetch that branch too." if _is_shallow(top) else ""
        raise InputError(
            "--diff finds no main branch to compare with. Name the branch or commit that this work began from: "
            f"--diff REF. For uncommitted changes alone, give --diff HEAD.{fetch}"
        )
    commit, name = _nearest(top, {trunk: trunk for trunk in branches.trunks})
    if commit == head and branches.current is None and _is_shallow(top):
        # What looks like a trunk here may be the very branch that was checked out for review.
        raise InputError(
            f"--diff cannot tell where this detached checkout's work began. {_FETCH_HISTORY}, and name the base: "
            "--diff REF. For uncommitted changes alone, give --diff HEAD."
        )
    return Base(commit, f"{name} ({commit[:7]})", "")


def _named_base(top: Path, ref: str, branches: Branches, head: str | None) -> Base:
    named = _commit_of(top, ref)
    if not named:
        raise _unknown(top, ref)
    if not head:
        raise InputError(f"--diff {ref}: this branch has no commit yet. Give --diff alone.")
    full_name = git_text(top, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", ref)
    candidates = {ref: named}
    is_lasting_name = full_name.startswith("refs/") and full_name not in branches.own and "@{" not in ref
    if upstream := branches.upstreams.get(full_name):
        candidates[upstream] = upstream
    commit, name = _nearest(top, candidates)
    description = commit[:7] if commit.startswith(name) else f"{name} ({commit[:7]})"
    return Base(commit, description, ref if is_lasting_name else commit)


def _nearest(top: Path, candidates: dict[str, str]) -> tuple[str, str]:
    """The merge base with the fewest commits after it, and the short name of the first candidate that gives it."""
    names: dict[str, str] = {}
    # The work tree already holds whatever a merge that is not yet committed brings in.
    heads = ["HEAD", *filter(None, [_commit_of(top, "MERGE_HEAD")])]
    for name, revision in candidates.items():
        if commit := git_text(top, "merge-base", revision, *heads):
            names.setdefault(commit, _short(name))
    if not names:
        fix = f"{_FETCH_HISTORY}." if _is_shallow(top) else "Name the commit that this work began from: --diff REF."
        raise InputError(f"--diff: {_short(next(iter(candidates)))} and this branch have no commit in common. {fix}")
    if len(names) == 1:
        return names.popitem()
    nearest = min(names, key=lambda commit: int(git_text(top, "rev-list", "--count", *heads, f"^{commit}", "--")))
    return nearest, names[nearest]


def _short(ref: str) -> str:
    return ref.removeprefix(_HERE).removeprefix(_ON_A_REMOTE)


def head_of(top: Path) -> str | None:
    """The commit that is checked out. A new repository has none."""
    return _commit_of(top, "HEAD")


def _commit_of(top: Path, ref: str) -> str | None:
    if not ref.isprintable():
        return None
    try:
        commit = git_text(top, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except GitFailed:  # such as @{upstream} with none set, or the name of a file's contents
        return None
    return commit if _OBJECT_NAME.fullmatch(commit) else None


def _is_shallow(top: Path) -> bool:
    return git_text(top, "rev-parse", "--is-shallow-repository") == "true"


def _unknown(top: Path, ref: str) -> InputError:
    if _OBJECT_NAME.fullmatch(ref):
        return InputError(
            f"The base of the diff, commit {ref[:7]}, is not in this clone. Fetch it, or give --diff REF."
        )
    if ".." in ref and ref.isprintable():
        return InputError(f"--diff {ref}: a diff always ends at the work tree. Check out its end, and name its start.")
    fix = f"{_FETCH_HISTORY}." if _is_shallow(top) else "Name one, such as main or origin/main."
    spelled = ref if ref.isprintable() else ascii(ref)
    return InputError(f"--diff {spelled}: there is no such branch, tag or commit here. {fix}")
