"""What a run, or an open agent's `join`, writes as it comes in: its seats, its settings and its inputs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..discussion import quoting, rules, steps
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..format import names
from ..format.escape import one_line, tidy
from ..format.model import EXTERNAL
from ..format.settings import Settings
from ..format.writer import now
from ..project.repository import head_commit
from . import follow_up
from .shared import Shared


class Joining:
    """Checks everything when it is made. `decide` then gives the text to append."""

    def __init__(self, shared: Shared, records: Mapping[str, str], topic: str | None) -> None:
        """`records` has the `seat` setting of each name that joins."""
        self._shared, self._options, self._records, self._topic = shared, shared.options, records, topic
        self._before = shared.store.read()
        self._settings = shared.to_record().merged(self._asked_for())
        self._background = self._background_to_add()

    def decide(self, d: Snapshot) -> str:
        return rules.join(
            d,
            self._records,
            now(),
            topic=self._topic,
            rounds=self._options.rounds,
            settings=self._settings,
            document=self._shared.access.document,
            background=self._background,
        )

    def explain_limit(self, d: Snapshot) -> None:
        """Say where the limit is not the one that was asked for, or costs the openings."""
        asked = self._options.rounds
        if asked and d.limit != asked:
            why = f"Round {asked} has passed" if asked <= self._before.round else "agreement must stay possible"
            self._shared.notice(f"The limit is Round {d.limit}, because {why}.")
        needed = steps.rounds_for_openings(max(2, len(d.participants)))
        openings_have_begun = d.step is not None and d.step.is_opening
        if d.round == 0 and d.limit < needed and not (d.settings.in_turn or openings_have_begun):
            self._shared.notice(
                f"{d.limit} Rounds leave no room for openings, in which each gives its own view before it reads the "
                f"others'. --rounds {needed} would."
            )

    def _asked_for(self) -> Settings:
        options = self._options
        asked: dict[str, Any] = {
            "words": options.words,
            "text_words": options.text_words,
            "in_turn": options.in_turn,
            "options": tuple(self._option(text) for text in options.options) or None,
            "perspectives": self._perspectives(),
            "efforts": self._efforts(),
        }
        if self._before.is_unstarted:
            asked["commit"] = head_commit(self._shared.cwd)
            asked["follows"] = options.follows and Path(options.follows).name
        return Settings.model_validate({key: value for key, value in asked.items() if value is not None})

    def _option(self, text: str) -> str:
        if self._shared.masks.apply(text) != text:
            raise InputError("An --option holds a secret, which would be written to the file. Leave it out.")
        return text.strip()

    def _perspectives(self) -> dict[str, str]:
        found = {}
        for name, text in self._options.perspectives.items():
            rules.check_length(text)
            found[self._participant(name, "--perspective")] = self._masked(one_line(text), "a --perspective")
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

    def _background_to_add(self) -> str | None:
        options, d = self._options, self._before
        given = self._masked(tidy(options.background or ""), "the --background")
        if d.is_unstarted and options.follows:
            earlier = follow_up.as_background(follow_up.followed(options.follows))
            return quoting.joined(given, self._shared.masks.apply(earlier))
        if options.follows and d.settings.follows != Path(options.follows).name:
            raise InputError(
                f"This discussion began without {options.follows}. Leave out --follows, or name a new --file."
            )
        is_in_the_header = d.settings.follows and d.background.startswith(f"{given}\n")
        return None if is_in_the_header else given or None

    def _masked(self, text: str, what: str) -> str:
        masked = self._shared.masks.apply(text)
        if masked != text:
            self._shared.notice(f"A secret in {what} was masked.")
        return masked
