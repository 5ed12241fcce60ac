"""Copies of proposed texts, which an open agent edits with its own tools and hands back with `say --text`.

They are in the folder beside the file: a sandbox lets an agent write there, and git and seats do not look.
"""

from pathlib import Path
from typing import NamedTuple

from ..discussion import open_agent
from ..discussion.snapshot import Snapshot
from ..errors import StorageError
from ..format import names
from ..storage import Store


class TextCopy(NamedTuple):
    """A file that holds the text of one Round."""

    round: int
    path: Path


def offer(store: Store, d: Snapshot, name: str) -> TextCopy | None:
    """A copy of the latest text that `name` may see. Within one turn it is made once, so no edit is written over."""
    proposal = open_agent.text_to_edit(d, name)
    if proposal is None or proposal.text is None:
        return None
    turn = sum(names.same(message.speaker, name) for message in d.messages)
    label = f"{names.fold(name)}-{turn}-edits-round-{proposal.round}.md"
    path = store.sidecar.path / label
    if path.is_symlink() or not path.exists():
        try:
            store.sidecar.save(label, f"{proposal.text}\n".encode(errors="replace"))
        except StorageError:  # a read-only sandbox, where `say` will explain itself
            return None
    return TextCopy(proposal.round, path)
