"""What a pure function has worked out from a value, kept for the next value that equals it.

The Pods of a workload repeat their probes, ports and variables, a Pod keeps them through its
updates, and all Pods have the same token volume. Writing a value's JSON takes a tenth of the time
of a walk over it, so that text is the key.
"""

from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

from orjson import dumps

from pinnace.meta.fields import Errors, Field

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

LARGEST = 8 * 1024  # the size of a key
BUDGET = 4 * 1024 * 1024
_BYTES_EACH, _BYTES_A_BYTE = 400, 8  # that a note may take, as dicts, for its key's size
_PLACES = 8191

_marks = bytearray(_PLACES)  # a byte of the hash of the key last met, at a place that it picks


class Notes(dict[K, V]):
    """One function's. Clients choose the keys, so all tables share a budget, and start afresh
    together when it is spent. Nobody may change a note.
    """

    __slots__ = ()

    _in_use: ClassVar[list[dict[Any, Any]]] = []
    _spent = 0

    def has_met(self, key: K) -> bool:
        """Whether it was probably met lately. What comes only once is not worth a note."""
        mark = hash(key) ^ id(self)
        place, byte = mark % _PLACES, mark >> 56 & 255
        met, _marks[place] = _marks[place] == byte, byte
        return met

    def keep(self, key: K, value: V, size: int) -> V:
        if size <= LARGEST:
            if Notes._spent > BUDGET:
                tables, Notes._in_use, Notes._spent = Notes._in_use, [], 0
                for table in tables:
                    table.clear()
            Notes._spent += _BYTES_EACH + _BYTES_A_BYTE * size
            Notes._in_use.append(self)
            self[key] = value
        return value

    def offer(self: "Notes[bytes, V]", text: bytes, value: V) -> V:
        """Keeps it if the text has come before."""
        if self.has_met(text):
            self.keep(bytes(memoryview(text)), value, len(text))  # orjson's buffer is oversized
        return value


def noted(rule: Callable[[Field], Errors]) -> Callable[[Field], Errors]:
    """For a rule that looks at nothing but its field's value: what passed it will pass again."""
    passed: Notes[bytes, None] = Notes()

    def check(field: Field) -> Errors:
        if (text := dumps(field.value)) in passed:
            return ()
        if not (errors := [*rule(field)]):
            passed.offer(text, None)
        return errors

    return check
