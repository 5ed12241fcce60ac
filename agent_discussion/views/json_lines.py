"""A run as one JSON object a line, for a program."""

import sys
from typing import Any, TextIO

from ..events import Event
from ..format.model import Discussion
from ..storage import Store
from . import summary
from .base import View
from .plain import write

# Each message is an event of its own, with its text. To repeat them in every state would make the output quadratic.
_LEFT_OUT_OF_STATE: dict[str, Any] = {
    **dict.fromkeys(["messages", "unfinished", "warnings", "background", "evidence", "backing", "agreed_text"], True),
    "document": {"text"},
    "standing": {"__all__": {"proposal": {"text"}}},
}


class JsonLines(View):
    """The view under --json."""

    def __init__(self, store: Store, stream: TextIO) -> None:
        super().__init__(store)
        self._stream = stream

    def show(self, event: Event) -> None:
        if event.kind == "message" and event.message:
            self._print("message", message=event.message.model_dump())
        elif event.kind == "state" and event.discussion:
            self._print("state", status=summary.status_as_data(event.discussion, _LEFT_OUT_OF_STATE))
        elif event.usage:
            self._print(event.kind, name=event.name, usage=event.usage.as_data(), total=self.total.as_data())
        elif event.kind == "notice":
            self._print("notice", text=event.text)
        else:
            self._print(event.kind, name=event.name, text=event.text)

    async def wait_for_answers(self, patience: float) -> None:
        questions = self.latest.open_questions if self.latest else ()
        self._print("pause", seconds=patience, questions=[question.model_dump() for question in questions])
        await super().wait_for_answers(patience)

    def close(self, exit_code: int, error: str | None, resume: str | None) -> None:
        d = self.latest if self.latest and self.latest.topic else None
        status = summary.status_as_data(d) if d else {}
        self._print(
            "outcome",
            exit_code=exit_code,
            state=status.get("state"),
            summary=status.get("summary"),
            brief=summary.brief(d) if d else None,
            error=error,
            resume=resume,
            usage={name: usage.as_data() for name, usage in self.usage.items()},
            status=status or None,
        )

    def _print(self, event: str, **fields: object) -> None:
        write(summary.as_json({"event": event, **fields}), self._stream)


def print_outcome(store: Store, d: Discussion, exit_code: int, error: str | None = None) -> None:
    """For a command that has no other event."""
    view = JsonLines(store, sys.stdout)
    view.conclude(d)
    view.close(exit_code, error, None)
