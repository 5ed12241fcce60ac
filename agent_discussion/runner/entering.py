"""What a run, or an open agent's `join`, writes as it comes in: its seats, its settings and its subject."""

from collections.abc import Mapping
from typing import Any

from ..discussion import quoting, rules, starting, steering, steps
from ..discussion.review_rules import SUBJECT_CHANGED
from ..discussion.snapshot import Snapshot
from ..errors import InputError, Refused
from ..format import names
from ..format.escape import one_line
from ..format.model import EXTERNAL
from ..format.settings import Settings
from ..format.writer import now
from ..options import FLAGS
from ..project.repository import head_commit
from ..project.subject import work_digest
from . import follow_up
from .advice import command
from .shared import Shared
from .start import Asked, Prepared


class MovedOn(Refused):
    """Since the file was chosen, another discussion has taken it, or it has ended. The start-up begins again."""


class Entering:
    """Checks everything when it is made. `decide` then gives the text to append, under the lock."""

    def __init__(self, asked: Asked, shared: Shared, records: Mapping[str, str], prepared: Prepared) -> None:
        """`records` has the `seat` setting of each name that comes in."""
        self._asked, self._shared, self._options, self._records = asked, shared, shared.options, records
        self._subject, self._before = shared.access.subject, shared.store.read()
        self._settings = self._asked_for().merged(prepared.review or Settings())
        history = "" if prepared.review else self._history(asked, prepared.resolved.earlier)
        self._first_background = quoting.joined(self._subject.background, history)

    def decide(self, d: Snapshot) -> str:
        subject, is_new = self._subject, d.is_unstarted
        if not is_new and (d.over or not self._asked.fits(d)):
            raise MovedOn("The file has moved on.")
        note = "" if is_new else self._note_of_change(d)
        joining = starting.join(
            d,
            self._records,
            now(),
            topic=self._asked.topic,
            rounds=self._options.rounds,
            settings=self._shared.to_record(d.settings).merged(self._settings),
            document=None if d.document else subject.document,
            background=self._first_background if is_new else None,
        )
        self._shared.access.save_piped()
        # The Note comes first, so that an append which is cut short never leaves old positions on a new subject.
        return f"{note}\n{joining}" if note and joining else note or joining

    def explain(self, d: Snapshot) -> None:
        """Say where things are not as they were asked for."""
        notice, asked = self._shared.notice, self._options.rounds
        if change := self._subject.changed_document(d):
            notice(f"{change}. This goes on with the text that it stored. To discuss the new one, use --afresh.")
        if asked and d.limit != asked:
            why = f"Round {asked} has passed" if asked <= self._before.round else "agreement must stay possible"
            notice(f"The limit is Round {d.limit}, because {why}.")
        needed = steps.rounds_for_openings(max(2, len(d.participants)))
        openings_have_begun = d.step is not None and d.step.is_opening
        if d.round == 0 and d.limit < needed and not (d.settings.in_turn or d.settings.asked or openings_have_begun):
            notice(
                f"{d.limit} Rounds leave no room for openings, in which each gives its own view before it reads the "
                f"others'. --rounds {needed} would."
            )

    def _note_of_change(self, d: Snapshot) -> str:
        """A Note clears every position, and makes every saved draft useless."""
        subject = self._subject
        changes = subject.changes_since(d)
        if not changes:
            return ""
        if subject.follows and subject.follows != d.settings.follows:
            raise InputError(f"This discussion began without {subject.follows}. Leave out --follows, or use --afresh.")
        others = [name for name in d.participants if self._records.get(name, EXTERNAL) == EXTERNAL]
        running = self._shared.store.running_seats(others)
        if running:
            raise Refused(
                f"Another process is running {', '.join(running)} on the subject as it was, and since then: "
                f"{'; '.join(changes)}. Stop that process and run this again. Background seats end only with the "
                f"discussion, so for them, first: {command(self._shared.store, 'stop')}"
            )
        text = f"{SUBJECT_CHANGED}: {'; '.join(changes)}. Look at it again before you take a position."
        written = steering.note(d, subject.background, now()) + "\n" if subject.adds_background_to(d) else ""
        return written if changes == ["--background has changed"] else written + steering.note(d, text, now())

    def _asked_for(self) -> Settings:
        options = self._options
        asked: dict[str, Any] = {name: getattr(options, name) for name, flag in FLAGS.items() if flag.is_recorded}
        asked |= {"perspectives": self._perspectives(), "efforts": self._efforts()}
        # An open agent, or a run on a question that is answered, carries it on to an argument.
        is_unanswered = self._before.settings.asked and not self._before.answered
        asked["asked"] = options.question or (is_unanswered and EXTERNAL not in self._records.values())
        if self._before.is_unstarted:
            asked |= {"commit": head_commit(self._shared.cwd), "follows": self._subject.follows}
            asked["work"] = work_digest(self._shared.access.gate, self._shared.masks) if options.question else None
        return Settings.model_validate({key: value for key, value in asked.items() if value is not None})

    def _perspectives(self) -> dict[str, str]:
        found = {}
        for name, text in self._options.perspectives.items():
            rules.check_length(text)
            masked = found[self._participant(name, "--perspective")] = self._shared.masks.apply(one_line(text))
            if masked != one_line(text):
                self._shared.notice("A secret in a --perspective was masked.")
        return found

    def _efforts(self) -> dict[str, str]:
        seated = [name for name, record in self._records.items() if record != EXTERNAL]
        for_all = dict.fromkeys(seated, self._options.effort) if self._options.effort else {}
        named = {self._participant(name, "--effort"): level for name, level in self._options.efforts.items()}
        return for_all | named

    def _participant(self, name: str, flag: str) -> str:
        everyone = dict.fromkeys([*self._records, *self._before.participants, *self._before.dropped])
        found = names.find(name, everyone)
        if found is None:
            raise InputError(f"{flag} names {name[:80]!r}, who is not one of: {', '.join(everyone)}.")
        return found

    def _history(self, asked: Asked, earlier: Snapshot | None) -> str:
        if not self._before.is_unstarted:
            return ""
        if earlier:
            return self._shared.masks.apply(follow_up.result_as_background(earlier))
        if self._subject.document and not self._options.afresh:
            return self._shared.masks.apply(follow_up.history_as_background(self._subject.document, asked.here))
        return ""
