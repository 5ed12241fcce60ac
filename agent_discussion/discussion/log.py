"""A mapping that is never changed, and yet is cheap to add to. A copy for each entry would make reading quadratic."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Log(Mapping[K, V]):
    """A few dicts, the oldest first, each over twice as large as the next. A longer log shares them with this one."""

    def __init__(self, layers: tuple[dict[K, V], ...] = (), size: int = 0) -> None:
        self._layers, self._size = layers, size

    def with_item(self, key: K, value: V) -> "Log[K, V]":
        return self._grown({key: value}, self._size if key in self else self._size + 1)

    def appended(self: "Log[int, V]", value: V) -> "Log[int, V]":
        """For a log that serves as a list, whose keys are its indexes."""
        return self._grown({self._size: value}, self._size + 1)

    def _grown(self, newest: dict[K, V], size: int) -> "Log[K, V]":
        older = list(self._layers)
        while older and len(older[-1]) <= 2 * len(newest):
            newest = older.pop() | newest
        return Log((*older, newest), size)

    def as_dict(self) -> dict[K, V]:
        whole: dict[K, V] = {}
        for layer in self._layers:
            whole |= layer
        return whole

    def as_tuple(self) -> tuple[V, ...]:
        return tuple(self.as_dict().values())

    def __getitem__(self, key: K) -> V:
        for layer in reversed(self._layers):
            if key in layer:
                return layer[key]
        raise KeyError(key)

    def __iter__(self) -> Iterator[K]:
        return iter(self.as_dict())

    def __len__(self) -> int:
        return self._size
