"""Which objects a list or a watch is about."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from pinnace.meta.selectors import FieldSelector, LabelSelector
from pinnace.storage.record import Record

BATCH_BYTES = 256 * 1024

Attribute = Callable[[Record], str | None]

_ANY_LABELS = LabelSelector()
_ANY_FIELDS = FieldSelector()


class Page(NamedTuple):
    records: list[Record]
    revision: int
    remaining: int | None  # known only when no selector filters the rest
    more: bool

    def pieces(self) -> Iterator[list[Record]]:
        """The records, as many at a time as one turn of the loop should handle."""
        start = size = 0
        for end, record in enumerate(self.records, 1):
            size += len(record.data)
            if size >= BATCH_BYTES or end == len(self.records):
                yield self.records[start:end]
                start, size = end, 0


class Selection:
    __slots__ = ("_terms", "fields", "filters", "labels", "namespace", "prefix")

    def __init__(
        self,
        namespace: str = "",
        labels: LabelSelector = _ANY_LABELS,
        fields: FieldSelector = _ANY_FIELDS,
    ) -> None:
        self.namespace = namespace
        self.prefix = namespace and f"{namespace}/"  # of every key that matches
        self.labels = labels
        self.fields = fields
        self.filters = bool(labels.requirements or fields.terms)
        self._terms = [(_field(path), equal, value) for path, equal, value in fields.terms]

    def matches(self, record: Record) -> bool:
        if not record.key.startswith(self.prefix):
            return False
        for attribute, equal, value in self._terms:
            if (attribute(record) == value) != equal:
                return False
        return self.labels.matches(record.labels)

    def might_match(self, key: str) -> bool:
        """As far as a key alone can tell."""
        namespace, _, name = key.rpartition("/")
        wanted = self.fields.exactly("metadata.name")
        return self.namespace in ("", namespace) and wanted in (None, name)

    def anchor(self) -> tuple[Attribute, Collection[str]] | None:
        """The most telling attribute, and the values that a match may have there, for an index."""
        for path in ("metadata.name", "spec.nodeName"):
            if (value := self.fields.exactly(path)) is not None:
                return _field(path), (value,)
        choices: list[tuple[Attribute, Collection[str]]] = [
            (_label(key), values)
            for key, operator, values in self.labels.requirements
            if operator in ("=", "==", "in")
        ]
        choices += [(attribute, (value,)) for attribute, equal, value in self._terms if equal]
        return min(choices, key=lambda choice: len(choice[1]), default=None)


EVERYTHING = Selection()


# Indexes are keyed by these functions, so equal requests must get the same one.
@lru_cache(maxsize=1024)
def _field(path: str) -> Attribute:
    if path in ("metadata.name", "metadata.namespace"):
        return attrgetter(path.removeprefix("metadata."))
    return lambda record: record.fields.get(path, "")


@lru_cache(maxsize=1024)
def _label(key: str) -> Attribute:
    return lambda record: record.labels.get(key)
