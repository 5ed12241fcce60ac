"""A review from the library, and dismissing a finding."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..discussion import review_rules
from ..discussion.snapshot import Snapshot
from ..errors import InputError
from ..format.findings import Finding
from ..format.model import Discussion
from ..format.value import Model
from ..options import Options
from ..runner import host, meanwhile, start
from ..runner.live_file import blocking
from ..runner.run import to_the_end
from ..runner.seats import Agents
from ..runner.start import Asked
from ..storage import Store


class Review(Model):
    """How one pass of a review came out."""

    passed: bool
    reason: str
    number: int
    findings: tuple[Finding, ...]
    file: Path
    discussion: Discussion


async def areview(
    ref: str = "",
    agents: Agents = (),
    *,
    dismiss: Sequence[int] = (),
    file: str | Path | None = None,
    remote: str | None = None,
    **options: Any,
) -> Review:
    """Run the next pass of this branch's review, or give the last one if nothing has changed.

    With `dismiss`, it only closes those findings, and asks no model. The rest is as for `run`.
    """
    asked = Asked.of(Options.checked(**{"diff": ref} | options, review=True), agents, None, file, remote)
    host.require_event_loop()
    store, d = await (asyncio.to_thread(dismiss_findings, asked, dismiss) if dismiss else to_the_end(asked))
    passed, reason = review_rules.verdict(d)
    return Review(
        passed=passed, reason=reason, number=d.settings.review, findings=d.findings, file=store.path, discussion=d.plain
    )


review = blocking(areview)


def dismiss_findings(asked: Asked, numbers: Sequence[int]) -> tuple[Store, Snapshot]:
    """The last pass as it then stands, which says so if the change is no longer the one that was reviewed."""
    if asked.options.afresh or asked.options.follows:
        raise InputError("--dismiss starts no pass, so it takes no --afresh or --follows. To name a pass, use --file.")
    if (asked.options.diff or "").isdecimal():
        raise InputError(f"To close finding {asked.options.diff} too, repeat the flag: --dismiss {asked.options.diff}")
    with start.open_file(asked, lambda _: None) as store:
        if not store.read().settings.review:
            raise InputError(
                "No review is on record here, so there is nothing to dismiss. Name its --file, or run one."
            )
        store.append(lambda d: review_rules.dismiss(d, numbers))
        return store, meanwhile.note_changes(Options(cwd=asked.options.cwd), store)
