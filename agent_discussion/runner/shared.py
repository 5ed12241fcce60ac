"""What all the seats of one run have in common."""

from dataclasses import replace
from pathlib import Path

from ..events import Event
from ..format.settings import Settings
from ..project.access import Access
from ..project.masks import Masks
from ..project.tools import KEPT_BACK
from ..storage import Store
from .budget import Budget
from .options import Options


class Shared:
    """The run's options, what its seats may see and spend, and the way to tell whoever is watching."""

    def __init__(self, store: Store, options: Options) -> None:
        self.options, self.store = options, store
        self.cwd = (options.cwd or Path.cwd()).resolve()
        self._has_told_of_include = False
        self.masks = Masks.of(self.cwd)
        self.access = Access(self.cwd, store.path, options.wanted, store.read().settings, self.notice)
        self.budget = Budget(store, options.budget, self.emit)

    def to_record(self) -> Settings:
        """What a resumed run needs to find in the file. `--web` and `--include` grant powers, so they are left out."""
        return self.access.to_record().merged(self.budget.to_record())

    def effort_of(self, name: str) -> str | None:
        """What this run asks of a seat, or else what the file records."""
        own = {given.casefold(): level for given, level in self.options.efforts.items()}.get(name.casefold())
        return own or self.options.effort or self.store.read().settings.effort(name)

    def emit(self, event: Event) -> None:
        if self.options.on_event:
            self.options.on_event(event)

    def emit_masked(self, event: Event) -> None:
        if self.options.on_event:
            self.emit(replace(event, text=self.masks.apply(event.text)))
        if event.kind == "reading" and event.text.endswith(KEPT_BACK) and not self._has_told_of_include:
            self._has_told_of_include = True
            path = event.text.removesuffix(KEPT_BACK)
            self.notice(f"{event.name} wanted {path}, which git ignores. --include lets seats read such files.")

    def notice(self, text: str) -> None:
        self.emit_masked(Event("notice", text=text))
