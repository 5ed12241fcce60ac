"""What all the seats of one run have in common."""

from dataclasses import replace

from ..events import Event
from ..format.settings import Settings
from ..options import Options
from ..project.access import Access
from ..project.tools import KEPT_BACK
from ..storage import Store
from .budget import Budget


class Shared:
    """The run's options, what its seats may see and spend, and the way to tell whoever is watching."""

    def __init__(self, store: Store, options: Options, access: Access) -> None:
        self.store, self.options, self.access = store, options, access
        self.cwd, self.masks, self.emit = options.project_folder, access.masks, options.emit
        self.budget = Budget(store, options.budget, self.emit)
        self._has_told_of_include = False

    def to_record(self, recorded: Settings) -> Settings:
        """What a resumed run needs to find in the file. Whatever grants a power, such as `--web`, is left out."""
        settings = self.access.to_record(recorded).merged(self.budget.to_record())
        return settings.merged(Settings(published=True)) if self.store.is_remote else settings

    def effort_of(self, name: str) -> str | None:
        """What this run asks of a seat, or else what the file records."""
        own = {given.casefold(): level for given, level in self.options.efforts.items()}.get(name.casefold())
        return own or self.options.effort or self.store.read().settings.effort(name)

    def emit_masked(self, event: Event) -> None:
        if self.options.on_event:
            self.emit(replace(event, text=self.masks.apply(event.text)))
        if event.kind == "reading" and event.text.endswith(KEPT_BACK) and not self._has_told_of_include:
            self._has_told_of_include = True
            path = event.text.removesuffix(KEPT_BACK)
            self.notice(f"{event.name} wanted {path}, which git ignores. --include lets seats read such files.")

    def notice(self, text: str) -> None:
        self.emit_masked(Event("notice", text=text))
