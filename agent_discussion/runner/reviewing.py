"""The start-up's choices for a review: which pass is meant, and whether it resumes, still stands, or has a next one."""

from dataclasses import replace
from pathlib import Path

from ..discussion import review_rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..format.settings import Settings
from ..options import Options
from ..passes import carrying, own_exclusions
from ..passes.branches import ReviewedBranch
from ..project import exclusions
from ..project.access import Access, Recorded
from ..project.diff import Diff
from ..project.repository import project_root
from ..project.spelling import Spelling
from ..project.subject import own_background
from ..storage import Store
from . import files, follow_up, start
from .files import Record
from .setups import SavedSetups
from .start import Asked, Notice, Prepared, Resolved


def open_file(asked: Asked, place: files.Place) -> Store:
    """The last pass, unless it can only be followed. `prepare` finds out whether it still stands."""
    last = None if asked.options.afresh else last_pass(asked)
    if last and not (asked.options.follows and last.path == asked.followed_file):
        return place.named(last.path.relative_to(asked.here) if last.path.is_relative_to(asked.here) else last.path)
    default = files.folder_for_new(asked.here, out_of_sight=True) / "review.md"
    return place.for_topic(ReviewedBranch(project_root(asked.here)).name or "pass", default, lambda _: False)


def last_pass(asked: Asked, notice: Notice = lambda _: None) -> Record | None:
    """The one that --follows names, or a pass that has followed it since; or else the latest of this branch."""
    reviews = [record for record in files.on_disk(asked.here) if _is_a_pass(record.discussion)]
    # A Note or a dismissal can make an earlier pass the one that was written last.
    followed = {d.settings.follows for path, d in reviews if d.settings.follows != path.name}
    reviews.sort(key=lambda record: record.path.name in followed)
    if asked.options.follows:
        last = _named_pass(asked.followed_file)
        while later := next((record for record in reviews if _follows(record, last)), None):
            last = later
        return last
    branch = ReviewedBranch(project_root(asked.here))
    for path, d in reviews:
        if d.settings.branch not in branch.names:
            continue
        way_on = f"To carry on from it, give --follows {path}"
        if files.is_tracked(path):
            notice(f"Git tracks {path}, so it may be someone else's. {way_on}")
            continue
        ending = branch.ended_after(d.settings)
        if not ending:
            return Record(path, d)
        if path.name not in followed:
            notice(f"The passes up to {path} have ended, because their branch was {ending}. {way_on}")
        if ending == "merged":
            return None
    return None


def _is_a_pass(d: Snapshot) -> bool:
    """Until its first marker, a header may have been cut short of the findings that it inherits."""
    return bool(d.settings.review) and not d.is_unstarted


def _named_pass(path: Path) -> Record:
    d = files.discussion_named(path)
    if d is None or not _is_a_pass(d):
        raise InputError(f"There is no pass of a review in {path}. Name the file of the last one.")
    return Record(path, d)


def _follows(later: Record, earlier: Record) -> bool:
    settings, d = later.discussion.settings, earlier.discussion
    is_next = settings.follows == earlier.path.name and settings.review > d.settings.review
    return is_next and settings.carried == review_rules.handed_on(d) and not files.is_tracked(later.path)


def prepare(asked: Asked, store: Store, notice: Notice) -> Prepared:
    d = store.read()
    if d.is_unstarted:
        return _prepare_new(asked, store, last_pass(asked, notice), notice)
    if d.over:
        return _prepare_new(asked, store, Record(store.path, d), notice)
    resolved = _resolve(asked, d, None)
    access = Access(resolved.options, store.path, Recorded(d.settings, store.path), notice)
    branch = d.settings.branch
    if branch and access.subject.changed_inputs(d.settings) and branch not in ReviewedBranch(access.gate.top).names:
        # Seats would find the branch's faults gone, and call them fixed.
        raise InputError(f"{store.name} is a review of the branch {branch}, and other code is here. Switch back to it.")
    notice(f"Pass {d.settings.review} of the review goes on.")
    own = _own_exclusions(resolved.options, access, store.path, d.settings)
    return _ready(store, resolved, access, carrying.resumed(d, _diff(access)).merged(own))


def _prepare_new(asked: Asked, store: Store, last: Record | None, notice: Notice) -> Prepared:
    """`store` is empty, or holds `last`."""
    follows = Settings(follows=last.path.name) if last else Settings()
    if last and asked.options.afresh:
        notice(f"This starts afresh, without the findings, dismissals, Notes and limits of {last.path}.")
        last = None
    if last and "carried" in last.discussion.settings.malformed:
        raise InputError(f"The `carried` setting of {last.path} cannot be read. Mend it, or drop it with --afresh.")
    # On a trunk, the last review was of another change, unless nothing has changed since.
    is_linked = last is not None and bool(asked.options.follows or last.discussion.settings.branch)
    resolved = _resolve(asked, store.read(), last.discussion if last else None)
    recorded = _inherited_inputs(last, is_linked) if last else Recorded(Settings(), store.path)
    changes = _changes(asked, resolved, store.path, recorded, last) if last else []
    if last and not changes:
        return _old_result(store, resolved, last, notice)
    if not store.read().is_unstarted:
        store = start.start_anew(asked, store, changes, notice)
    options = resolved.options
    if last and is_linked and not options.background:
        options = options.replaced(background=own_background(last.discussion))
    access = Access(options, store.path, recorded, notice)
    own = _own_exclusions(options, access, store.path, Settings())
    if last and is_linked:
        settings = carrying.after(last.discussion, _diff(access))
        notice(f"This is pass {settings.review} of the review. Since {last.path.name}: {'; '.join(changes)}.")
    else:
        settings = carrying.first(_diff(access))
        notice("This is pass 1 of the review.")
        if last and any(finding.is_open for finding in last.discussion.findings):
            notice(f"Only a branch links passes. To check the last one's open findings, give --follows {last.path}")
    settings = settings.merged(follows).merged(own).merged(Settings(branch=ReviewedBranch(access.gate.top).name))
    return _ready(store, resolved, access, settings)


def _resolve(asked: Asked, d: Snapshot, last: Snapshot | None) -> Resolved:
    """The last pass gives the seats and the limits, as a discussion that is followed does."""
    options = asked.options.replaced(follows=None, diff=asked.options.diff or "")
    resolved = start.resolve(replace(asked, options=options), d, last)
    if resolved.options.document or resolved.options.options:
        raise InputError(
            "A review agrees on findings, so it takes no --document or --option. For a plan, use --context."
        )
    if resolved.panel and not resolved.panel.file.is_users_own:  # a change cannot instruct its own reviewers
        typed = {"background": options.background, "perspectives": options.perspectives}
        return resolved._replace(options=resolved.options.replaced(**typed))
    return resolved


def _inherited_inputs(last: Record, is_linked: bool) -> Recorded:
    """The base is worked out anew, from the same ref if that is a name. What the change excluded, it must again."""
    recorded = follow_up.inherited_inputs(last.discussion, last.path)
    before = recorded.settings
    kept = tuple(pattern for pattern in before.exclude if pattern not in before.added_exclude)
    # A branch's own base takes in all its work. On a trunk the base moves on with the fix, so there a commit is kept.
    keeps_ref = is_linked and (before.diff_ref != before.diff or not before.branch)
    ref = before.diff_ref if keeps_ref else ""
    return recorded._replace(settings=before.merged(Settings(exclude=kept, diff_ref=ref or "")))


def _own_exclusions(options: Options, access: Access, file: Path, recorded: Settings) -> Settings:
    """Within one pass exclusions only add up, so those that are `recorded` still hide what they did."""
    cwd, diff = options.project_folder, _diff(access)
    setups = [setup for setup in SavedSetups.of(cwd).files if not setup.is_users_own]
    added = [
        text for setup in setups for text in setup.from_top(own_exclusions.added_to(setup.path, diff, access.gate))
    ]
    spelling = Spelling(cwd, file)
    patterns = exclusions.parsed("exclude", added, access.gate.top)
    spelled = tuple(dict.fromkeys([*recorded.added_exclude, *spelling.of_exclusions(patterns)]))
    patterns += spelling.exclusions_in(Settings(format=2, exclude=spelled))
    hidden = own_exclusions.hidden_by(patterns, diff, access.gate_before_renames, access.masks)
    return Settings(added_exclude=spelled, hidden=hidden)


def _changes(asked: Asked, resolved: Resolved, file: Path, recorded: Recorded, last: Record) -> list[str]:
    """Why the last pass does not answer this."""
    d, access = last.discussion, Access(resolved.options, file, recorded)
    changes = [change.replace("--diff", "the code") for change in access.subject.changes_since(d)]
    if review_rules.outdated(d) and not changes:
        changes.append("a Note was added")
    if not changes and _own_exclusions(resolved.options, access, file, Settings()).hidden != d.settings.hidden:
        changes.append("its own exclusions have changed")
    if not d.over:
        changes.append("it was not finished")
    obstacle = start.obstacle_to_reuse(asked, resolved, last)
    return [*changes, obstacle] if obstacle else changes


def _old_result(store: Store, resolved: Resolved, last: Record, notice: Notice) -> Prepared:
    """A new file gets a copy, so that whoever named it finds the result there."""
    if store.read().is_unstarted:
        whole = last.path.read_text("utf-8-sig", errors="replace")
        store.append(lambda d: whole if d.is_unstarted else "")
    d = last.discussion
    notice(f"Nothing has changed since pass {d.settings.review}, of {d.started}, so no model was asked.")
    return Prepared(store, resolved, None)


def _diff(access: Access) -> Diff:
    assert access.subject.diff, "a review always asks for one"
    return access.subject.diff


def _ready(store: Store, resolved: Resolved, access: Access, to_record: Settings) -> Prepared:
    whole = to_record if store.read().is_unstarted else store.read().settings.merged(to_record)
    access.show_changes(carrying.changes_since_last(whole, _diff(access), access.gate, access.masks))
    return start.ready(store, resolved, access, to_record)
