"""One bound on all that is remembered about names, which are the clients' to choose."""

from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

MOST_KEPT = 2048
LARGEST_KEPT = 1024  # in characters

_holders: list[dict[Any, Any]] = []  # a table for each thing kept


def remember(table: dict[K, V], key: K, value: V, size: int) -> V:
    """Keeps a value unless it is large. When too many are kept, every table starts afresh."""
    if size <= LARGEST_KEPT:
        if len(_holders) >= MOST_KEPT:
            while _holders:
                _holders.pop().clear()
        _holders.append(table)
        table[key] = value
    return value
