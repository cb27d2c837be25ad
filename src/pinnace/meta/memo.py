"""A dict that is emptied whenever what it holds outgrows a budget."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

_ENTRY_BYTES = 400


class Memo(dict[K, V]):
    """Clients choose the keys, so the limit is in bytes."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._spent = 0

    def remember(self, key: K, value: V, value_bytes: int = 0) -> V:
        size = _ENTRY_BYTES + len(str(key)) + value_bytes
        if self._spent + size > self._budget:
            self.clear()
        self._spent += size
        self[key] = value
        return value

    def clear(self) -> None:
        super().clear()
        self._spent = 0
