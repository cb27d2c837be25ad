"""A collection's current records, in key order, with indexes built on first use."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from itertools import islice
from time import monotonic

from sortedcontainers import SortedList

from pinnace.storage.history import Past
from pinnace.storage.record import Record
from pinnace.storage.selection import Attribute, Page, Selection

_MOST_INDEXES = 6
_WORTH_INDEXING = 64  # records; fewer are quicker to scan
_END = "\U0010ffff"


class _Index:
    """The keys of the records that have each value of one label or field."""

    def __init__(self, attribute: Attribute, records: Iterable[Record]) -> None:
        self.attribute = attribute
        self.keys: dict[str, set[str]] = {}
        self.used = monotonic()
        for record in records:
            self.move(record.key, None, attribute(record))

    def move(self, key: str, before: str | None, after: str | None) -> None:
        if before is not None:
            self.keys[before].remove(key)
            if not self.keys[before]:
                del self.keys[before]
        if after in self.keys:
            self.keys[after].add(key)
        elif after is not None:
            self.keys[after] = {key}


class Table:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self._keys: SortedList[str] = SortedList()
        self._indexes: dict[Attribute, _Index] = {}

    def fill(self, records: Iterable[Record]) -> None:
        self.records.update((record.key, record) for record in records)
        self._keys = SortedList(self.records)
        self._indexes.clear()

    def replace(self, key: str, old: Record | None, new: Record | None) -> None:
        if new is None:
            del self.records[key]
            self._keys.remove(key)
        else:
            self.records[key] = new
            if old is None:
                self._keys.add(key)
        for attribute, index in self._indexes.items():
            before = None if old is None else attribute(old)
            after = None if new is None else attribute(new)
            if before != after:
                index.move(key, before, after)

    def drop_indexes(self, unused_since: float) -> None:
        self._indexes = {
            a: index for a, index in self._indexes.items() if index.used > unused_since
        }

    def select(
        self, selection: Selection, revision: int, past: Past | None, after: str | None, limit: int
    ) -> Page:
        low, high = bounds(selection.namespace, after)
        keys: Iterable[str] | None = self.shortlist(selection, past, after, limit)
        if keys is None:
            keys = self._keys.irange(low, high, inclusive=(False, False))
            if past and past.gone:
                keys = heapq.merge(keys, past.gone.irange(low, high, inclusive=(False, False)))
        found: Iterable[Record]
        if past:
            was, records = past.was, self.records
            found = filter(None, (was[key] if key in was else records.get(key) for key in keys))
        else:
            found = filter(None, map(self.records.get, keys))
        if selection.filters:
            found = filter(selection.matches, found)
        if not limit:
            return Page(list(found), revision, None, False)
        page = list(islice(found, limit))
        if len(page) < limit or page[-1].key == _only_key(selection):
            return Page(page, revision, None, False)
        rest = self.count(page[-1].key, high, past)
        return Page(page, revision, rest if rest and not selection.filters else None, rest > 0)

    def count(self, low: str, high: str, past: Past | None) -> int:
        """How many keys lie strictly between these two."""
        count = _between(self._keys, low, high)
        if past:
            count += _between(past.gone, low, high) - _between(past.fresh, low, high)
        return count

    def shortlist(
        self, selection: Selection, past: Past | None, after: str | None, limit: int
    ) -> list[str] | None:
        """In order, a few keys that include every match; None where a scan is cheaper."""
        if not selection.filters:
            return None
        low, high = bounds(selection.namespace, after)
        if (key := _only_key(selection)) and (selection.namespace or key in self.records):
            return [key] if low < key else []
        anchor = selection.anchor()
        span = _between(self._keys, low, high)
        if anchor is None or span < _WORTH_INDEXING:
            return None
        attribute, values = anchor
        index = self._indexes.get(attribute)
        if index is None:
            if len(self._indexes) == _MOST_INDEXES or span * 8 < len(self.records):
                return None
            index = self._indexes[attribute] = _Index(attribute, self.records.values())
        index.used = monotonic()
        groups = [index.keys[value] for value in values if value in index.keys]
        count = sum(map(len, groups))
        # A scan stops as soon as its page is full, which is soon where matches are many.
        scanned = min(span, limit * len(self.records) // count) if limit and count else span
        if (count + (len(past.was) if past else 0)) * 2 > scanned:
            return None
        keys = set(past.was if past else ()).union(*groups)
        return sorted([key for key in keys if low < key < high])


def bounds(namespace: str, after: str | None) -> tuple[str, str]:
    """The keys wanted lie strictly between these two. ("0" is the character after "/".)"""
    if namespace:
        return max(f"{namespace}/", after or ""), f"{namespace}0"
    return after or "", _END


def _between(keys: SortedList[str], low: str, high: str) -> int:
    return max(0, keys.bisect_left(high) - keys.bisect_right(low))


def _only_key(selection: Selection) -> str | None:
    name = selection.fields.exactly("metadata.name")
    return f"{selection.namespace}/{name}" if name and selection.namespace else name
