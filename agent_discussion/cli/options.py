"""What several commands share."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..actions.discussion_file import checked_topic
from ..discussion import rules
from ..errors import InputError
from ..storage import DEFAULT_FILE, Store, open_store
from ..views.plain import write

File = Annotated[str | None, typer.Option("--file", "-f", metavar="PATH", help=f"The file. Default: {DEFAULT_FILE}")]
Remote = Annotated[
    str | None, typer.Option(metavar="URL-OR-NAME", help="Keep the discussion on a branch of this git repository.")
]
Topic = Annotated[str | None, typer.Option("--topic", "-t", help="The question. Only a topic starts a discussion.")]
Name = Annotated[str, typer.Option("--agent", "-a", metavar="NAME", help="Your name in the discussion.")]


def is_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def store_for(file: str | None, remote: str | None, topic: str | None = None, default: str = DEFAULT_FILE) -> Store:
    """A topic is never mixed into another's file: unless `--file` insists, it gets one that is named after it."""
    store = _open(default if file is None else file, remote)
    if file is not None or not (topic := checked_topic(topic)):
        return store
    slug = "-".join(re.findall(r"[^\W_]+", topic.lower()))[:50].strip("-") or "topic"
    number = 1
    while (d := store.read()).topic and not d.is_unstarted and not rules.same_topic(d, topic):
        store.close()
        store = _open(f"{Path(default).stem}-{slug}{f'-{number}' if number > 1 else ''}.md", remote)
        number += 1
    if number > 1:
        write(f"{default} is about something else, so this uses {store.name}.", sys.stderr)
    return store


def _open(file: str, remote: str | None) -> Store:
    if not file.strip():
        raise InputError("--file is empty. Name a Markdown file.")
    store = open_store(file, remote)
    store.notice = lambda text: write(text, sys.stderr)
    return store
