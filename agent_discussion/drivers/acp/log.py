"""Following a file to which another process appends one JSON value a line."""

import contextlib
import json
from pathlib import Path
from typing import Any


class JsonLog:
    """Remembers how much of the file has been read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._bytes_read = 0

    def new_records(self) -> list[Any]:
        """The values that were added since the last call. A line that is still being written waits for the next."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._bytes_read)
                *lines, _unfinished = file.read().split(b"\n")
        except FileNotFoundError:
            return []
        records = []
        for line in lines:
            self._bytes_read += len(line) + 1
            with contextlib.suppress(ValueError):  # the writer was killed in the middle of this line
                records.append(json.loads(line))
        return records
