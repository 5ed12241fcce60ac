"""The one start-up, for the command, the library, open agents, background seats and roundtables.

`Asked` is what the user gave. `open_file` chooses the file, `resolve` takes in what is saved, and `prepare` works out
the subject and whether a finished discussion still answers it. None of that writes. `entering` then does.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from .. import shell
from ..discussion import review_prompts, rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..format import names
from ..format.settings import Settings
from ..options import Options
from ..project import piped
from ..project.access import Access, Recorded
from ..project.document import is_of_another_file
from ..project.gate import Gate
from ..project.masks import Masks
from ..project.repository import has_commit, project_root
from ..project.subject import checked_topic, own_background, work_digest
from ..storage import Store
from . import files, follow_up, panels, seats
from .advice import command, repeated
from .panels import Panel
from .seats import Agents, Seat
from .setups import SavedSetups

Notice = Callable[[str], object]


@dataclass(frozen=True)
class Asked:
    """What the user asked for, and nothing that was worked out from it."""

    options: Options
    seats: Sequence[Seat] = ()
    topic: str | None = None
    file: str | Path | None = None
    remote: str | None = None
    kind: Literal["discussion", "roundtable"] = "discussion"
    chair: Seat | None = None
    agenda: str | None = None
    """A digest of a roundtable's --seat, --table and --exact, if any is given."""
    open_agent: str | None = None
    """The agent whose `join` this is. It brings only the seats that it names."""
    timeout: float | None = None
    """For the waits for a lock or a remote."""

    @classmethod
    def of(
        cls, options: Options, agents: Agents | None, topic: str | None, file: str | Path | None, remote: str | None
    ) -> Self:
        """From the arguments that every run takes."""
        return cls(options, seats.parse(agents or ()), topic, file, remote).checked()

    def checked(self) -> Self:
        """With the topic as it will stand in the file, and with each pipe read, which can be done only once."""
        if self.options.review and self.topic:
            raise InputError("A review takes no --topic. To say what it should look at, use --background.")
        if self.options.question and (self.options.options or self.options.perspectives):
            raise InputError(
                "An answer is free, so `ask` takes no --option or --perspective. Put that in the question."
            )
        cwd, topic = self.options.project_folder, review_prompts.TOPIC if self.options.review else self.topic
        pipes = {name: piped.read(name, Masks.of(cwd)) for name in self.options.context if piped.is_piped(name)}
        return replace(self, topic=checked_topic(topic, cwd), options=self.options.replaced(piped=pipes))

    def fits(self, d: Snapshot) -> bool:
        """Whether `d` is on this topic and this document, as far as either is given."""
        document, cwd = self.options.document, self.options.project_folder
        if document and is_of_another_file(d, document, cwd):
            return False
        return not self.topic or rules.same_topic(d, self.topic)

    @property
    def here(self) -> Path:
        """The folder that relative paths start from, spelled as briefly as the user would."""
        return Path(self.options.cwd or "")

    @property
    def followed_file(self) -> Path:
        return self.here / os.path.expanduser(str(self.options.follows))


class Resolved(NamedTuple):
    """The options in force: those that were typed, over a panel's, over those of the discussion that is followed."""

    options: Options
    panel: Panel | None
    earlier: Snapshot | None


class Prepared(NamedTuple):
    """All that is settled before anything is written."""

    store: Store
    resolved: Resolved
    access: Access | None
    """None if the discussion is finished, and its result is what the user asked for."""
    review: Settings | None = None
    """What a pass of a review records besides."""


def open_file(asked: Asked, notice: Notice) -> Store:
    """The file that was named, or that the topic leads to, or else the one that the user must mean."""
    place = files.Place(asked.here, asked.remote, asked.timeout, notice)
    if asked.file is not None:
        return place.named(asked.file)
    if asked.options.review:
        from . import reviewing

        return reviewing.open_file(asked, place)
    if asked.topic:
        return place.for_topic(asked.topic, _default_file(asked), lambda d: asked.fits(d) and not asked.options.afresh)
    joins = bool(asked.seats or asked.open_agent or asked.options.document)
    return place.meant(files.is_running, kinds=(asked.kind,), default=_default_file(asked), joins=joins)


def resolve(asked: Asked, d: Snapshot, earlier: Snapshot | None = None) -> Resolved:
    options, saved = asked.options, SavedSetups.of(asked.here)
    if options.follows and _starts(asked, d):
        earlier = follow_up.followed(asked.followed_file)
    has_seats = bool(asked.seats or asked.open_agent or asked.chair or (earlier and seats.on_record(earlier)))
    panel = _panel(asked, saved, default_serves=_starts(asked, d) and not has_seats)
    options = options.over({"saved_exclude": saved.exclude})
    if panel:
        options = options.over(panel.options_for(asked.seats, roundtable=asked.kind == "roundtable"))
    if default := panels.in_force(saved).get(panels.DEFAULT):
        # Naming other agents lifts no limit. But a budget that is on record may have been raised on purpose.
        keeps_budget = d.settings.budget is not None and not _starts(asked, d)
        options = options.over(default.limits() | ({"budget": None} if keeps_budget else {}))
    if earlier:
        seated = [seat.name for seat in asked.seats or (panel.seats if panel else ())] or seats.on_record(earlier)
        options = options.over(follow_up.inherited_options(earlier, [] if asked.open_agent else seated))
    is_chosen = asked.options.budget is not None or (panel and asked.options.panel and "budget" in panel.options)
    if _starts(asked, d) and not is_chosen:
        budgets = [budget for budget in (options.budget, (earlier or d).settings.budget) if budget is not None]
        options = options.replaced(budget=min(budgets, default=None))
    return Resolved(options, panel, earlier)


def prepare(asked: Asked, store: Store, notice: Notice) -> Prepared:
    """The store is another than `store` if that holds a result or answers which do not speak for this."""
    d = store.read()
    if asked.topic and asked.file is None and not (d.is_unstarted or asked.fits(d)):
        other = open_file(asked, notice)  # another command has taken the file since it was chosen
        if other.path != store.path:
            return prepare(asked, other, notice)
    if asked.options.review and not (d.is_unstarted or d.settings.review):
        raise InputError(f"{store.name} holds a discussion that is no review. Name another --file, or none.")
    if asked.options.question and not (d.is_unstarted or d.settings.asked or asked.file is None):
        raise InputError(f"{store.name} holds a discussion, and no question. Name another --file, or none.")
    _check_file(asked, store, d)
    if asked.options.review or d.settings.review:
        from . import reviewing

        return reviewing.prepare(asked, store, notice)
    resolved = resolve(asked, d)
    recorded = Recorded(d.settings, store.path)
    if resolved.earlier:
        recorded = follow_up.inherited_inputs(resolved.earlier, asked.followed_file)
    # No Note takes an answer back. So a question goes on in its file, finished or not, only if nothing has changed.
    if _is_finished_for(asked, d) or (asked.options.question and not d.is_unstarted):
        obstacle = obstacle_to_reuse(asked, resolved, files.Record(store.path, d))
        changes = [obstacle] if obstacle else _changes(resolved.options, store, recorded)
        changes = changes or _changes_besides_the_inputs(asked, resolved, store)
        if changes:
            finished, store = store, start_anew(asked, store, changes, notice)
            notice(f"This starts anew, because since {finished.name}: {'; '.join(changes)}.")
            if obstacle and not resolved.earlier:
                recorded = recorded._replace(settings=_what_was_kept_back(d.settings))
            elif not resolved.earlier:
                resolved = resolved._replace(options=resolved.options.over(_stored_subject(d, resolved.options)))
                recorded = recorded._replace(is_binding=False)
        elif files.is_finished(d):
            notice(f"{store.name} has the result of {d.started or 'an earlier day'}, and no model was asked.")
            return Prepared(store, resolved, None)
    return ready(store, resolved, Access(resolved.options, store.path, recorded, notice))


def ready(store: Store, resolved: Resolved, access: Access, review: Settings | None = None) -> Prepared:
    """The last checks, for a run that will call a model."""
    access.check_and_report()
    if resolved.options.run:
        _require_sandbox()
    return Prepared(store, resolved, access, review)


def changes_meanwhile(options: Options, store: Store) -> list[str]:
    """How the subject differs now from the one that the seats worked on."""
    d = store.read()
    if not (d.settings.fingerprints or d.document):
        return []
    recorded = Recorded(d.settings, store.path, is_binding=False)
    here, beside = options.project_folder, project_root(store.path.parent)
    commit = d.settings.commit if project_root(here) != beside else None
    if commit and has_commit(beside, commit) and not has_commit(here, commit):  # --file was given in another project
        options = options.replaced(cwd=beside)
    return _changes(options.replaced(document=None), store, recorded, as_far_as_seen=True)


def _starts(asked: Asked, d: Snapshot) -> bool:
    """Whether this may begin a discussion, or be the first to bring seats to one."""
    may_start_anew = files.is_finished(d) or asked.options.question
    return d.is_unstarted or bool(asked.topic and (may_start_anew or not seats.on_record(d)))


def _is_finished_for(asked: Asked, d: Snapshot) -> bool:
    """A run that names an answered question's file carries it on."""
    return d.over or (d.answered and (asked.options.question or asked.file is None))


def _panel(asked: Asked, saved: SavedSetups, *, default_serves: bool) -> Panel | None:
    if asked.options.panel:
        return panels.called(asked.options.panel, saved)
    return panels.in_force(saved).get(panels.DEFAULT) if default_serves else None


def _default_file(asked: Asked) -> Path:
    """A record of a private document must be no more committable than the document."""
    options, saved = asked.options, SavedSetups.of(asked.here)
    panel = _panel(asked, saved, default_serves=not (asked.seats or asked.open_agent))
    document = options.document or (panel.options.get("document") if panel else None)
    stem = "question" if options.question else asked.kind
    if document and _is_private(Gate(options.project_folder), document):
        return files.private_folder(asked.here) / f"{stem}.md"
    return files.folder_for_new(asked.here, out_of_sight=stem != asked.kind) / f"{stem}.md"


def _is_private(gate: Gate, document: str) -> bool:
    path = Path(os.path.realpath(gate.root / os.path.expanduser(document)))
    return not path.is_relative_to(gate.top) or gate.ignores(path) or gate.hides(path)


def _check_file(asked: Asked, store: Store, d: Snapshot) -> None:
    if d.is_unstarted and (d.kind == asked.kind or not d.topic):
        return
    if asked.kind == "discussion":
        rules.require(d, asked.topic)
    elif d.kind != "roundtable":
        raise InputError(f"{store.name} is a discussion, not a roundtable. Name another --file.")
    elif asked.topic and not rules.same_topic(d, asked.topic):
        raise InputError(f"{store.name} is about {d.topic!r}. Leave out the motion to resume it, or name a new --file.")
    if d.document and not asked.fits(d):
        raise InputError(f"{store.name} is about {d.document.source.path}. Leave out --document, or name a new --file.")
    if asked.options.afresh and (asked.file is not None or not asked.topic):
        raise InputError(f"--afresh starts anew, and {store.name} has begun. Give a topic, and a new --file or none.")


def obstacle_to_reuse(asked: Asked, resolved: Resolved, finished: files.Record) -> str | None:
    """Why a finished discussion that the user did not name cannot answer, whatever its subject."""
    path, d = finished
    if asked.file is not None and os.path.realpath(asked.here / os.path.expanduser(asked.file)) == os.path.realpath(
        path
    ):
        return None
    if asked.topic and d.state == "closed":
        return "it was closed"
    if asked.agenda and asked.agenda != d.settings.agenda:
        return "--seat, --table or --exact has changed"
    named = asked.seats or (resolved.panel.seats if resolved.panel and not asked.open_agent else ())
    absent = [seat.name for seat in (*named, asked.chair) if seat and not seat.took_part_in(d)]
    if asked.open_agent and not _has_spoken(asked.open_agent, d):
        absent.append(asked.open_agent)
    if absent:
        return f"{', '.join(absent)} took no part in it"
    return "git tracks it, so it may be someone else's" if files.is_tracked(path) else None


def _has_spoken(name: str, d: Snapshot) -> bool:
    return any(names.same(message.speaker, name) for message in d.messages)


def _changes_besides_the_inputs(asked: Asked, resolved: Resolved, store: Store) -> list[str]:
    d, options = store.read(), resolved.options
    if resolved.earlier and not follow_up.was_given_result(d, resolved.earlier):
        return ["the result that it follows has changed"]
    if not options.question:
        return []
    if not d.settings.asked or d.over or (asked.seats and len(asked.seats) != len(d.participants)):
        return ["it is not these seats' answers alone"]
    if options.words not in (None, d.settings.words):
        return ["--words has changed"]
    cannot_tell = d.answered and d.settings.work is None
    return ["the project may have changed"] if cannot_tell or project_has_changed(options, store) else []


def project_has_changed(options: Options, store: Store) -> bool:
    """A question is about the whole project, since its seats go and read it."""
    settings = store.read().settings
    try:
        access = Access(options, store.path, Recorded(settings, store.path))
    except InputError:
        return True
    return work_digest(access.gate, access.masks) != settings.work


def _changes(options: Options, store: Store, recorded: Recorded, *, as_far_as_seen: bool = False) -> list[str]:
    try:
        access = Access(options, store.path, recorded)
        return access.subject.changes_since(store.read(), access.out_of_reach if as_far_as_seen else ())
    except InputError as error:
        return [f"its input is not as it was ({str(error).rstrip('.')})"]


def start_anew(asked: Asked, finished: Store, changes: list[str], notice: Notice) -> Store:
    """A free file. Only a topic starts a discussion, so a command that was meant to resume never pays for another."""
    d = finished.read()
    if asked.topic and asked.file is None and asked.options.review == bool(d.settings.review):
        return open_file(replace(asked, options=asked.options.replaced(afresh=True)), notice)
    state = "is over" if files.is_finished(d) else "has begun"
    refusal = f"{finished.name} {state}, and does not answer this: {'; '.join(changes)}."
    if d.settings.review:
        raise InputError(f"{refusal}\nFor the next pass, run `agent-discussion review`, with a new --file or none.")
    starting = "roundtable" if d.kind == "roundtable" else "ask" if asked.options.question else "--topic"
    agents = repeated("--agent", [seat.as_flag for seat in asked.seats])
    flags = _with_the_limits_of(d.settings, asked).as_flags()
    anew = shell.join(["agent-discussion", starting, d.topic, *agents, *flags])
    anew = Masks.of(asked.options.project_folder).apply(anew)
    raise InputError(
        f"{refusal}\nTo start anew, with no --file: {anew}\nTo see the old result: {command(finished, 'status')}"
    )


def _with_the_limits_of(recorded: Settings, asked: Asked) -> Options:
    """A saved exclusion holds anyway. As a flag it would stop the run, if it named nothing."""
    saved = {text.strip("/") for text in SavedSetups.of(asked.here).exclude}
    excluded = [text for text in recorded.exclude if text.strip("/") not in saved]
    options = asked.options.over({"budget": recorded.budget, "tools": None if recorded.tools else False})
    return options.replaced(exclude=tuple(dict.fromkeys([*excluded, *options.exclude])))


def _what_was_kept_back(recorded: Settings) -> Settings:
    return Settings(format=recorded.format, exclude=recorded.exclude, tools=recorded.tools)


def _stored_subject(d: Snapshot, options: Options) -> dict[str, Any]:
    """What a flag that was left out stands for, of the parts of the subject that the file holds whole."""
    if d.kind == "roundtable":
        return {}
    stored: dict[str, Any] = {"background": own_background(d) or None, "options": d.settings.options}
    if d.document and not options.document:
        gate = Gate(options.project_folder)
        stored["document"] = str(gate.top / d.document.source.path)
        if _is_private(gate, stored["document"]):
            raise InputError(f"A file never chooses a private document, so give --document {stored['document']} again.")
    return stored


def _require_sandbox() -> None:
    from .. import sandbox

    obstacle = sandbox.obstacle()
    if obstacle:
        raise InputError(f"--run is refused, since a command never runs unconfined. {obstacle}")
