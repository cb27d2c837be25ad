"""A collection's recent changes, which serve watches and lists at an older revision."""

from __future__ import annotations

from bisect import bisect_right
from operator import attrgetter
from time import monotonic
from typing import NamedTuple

from sortedcontainers import SortedList

from pinnace.storage.errors import Expired
from pinnace.storage.record import DerivedCache, Record
from pinnace.storage.selection import Selection

ADDED, MODIFIED, DELETED, BOOKMARK = "ADDED", "MODIFIED", "DELETED", "BOOKMARK"

_CHANGE_BYTES = 500  # a change and its record, without their JSON
_PASTS = 8  # paged lists in progress whose work is kept between pages
_revision_of = attrgetter("revision")
_time_of = attrgetter("time")


class Event(NamedTuple):
    type: str
    record: Record  # of a bookmark, only the revision means anything


class Change:
    __slots__ = ("_departure", "event", "new", "old", "revision", "size", "time")

    def __init__(self, old: Record | None, record: Record, deleted: bool) -> None:
        self.old = old
        self.new = None if deleted else record
        self.revision = record.revision
        self.time = monotonic()
        self.event = Event(DELETED if deleted else ADDED if old is None else MODIFIED, record)
        self._departure = self.event if deleted else None
        # Only the history keeps the old state alive, and a deletion's copy of it.
        self.size = _CHANGE_BYTES + (len(old.data) * (2 if deleted else 1) if old else 0)

    def seen_through(self, selection: Selection) -> Event | None:
        """To a watcher, an object that starts or stops matching is added or deleted."""
        if not selection.filters:
            return self.event if self.event.record.key.startswith(selection.prefix) else None
        old, new = self.old, self.new
        if new is not None and selection.matches(new):
            return self.event if old is None or selection.matches(old) else Event(ADDED, new)
        if old is None or not selection.matches(old):
            return None
        if self._departure is None:
            self._departure = Event(DELETED, old.at(self.revision))
        return self._departure


class Past:
    """How a collection differed from now at one revision.

    With a and b stored at revision 5, and since then a changed, b deleted and c created:
    `was` is {a: a@5, b: b@5, c: None}, `gone` is [b] and `fresh` is [c].
    """

    def __init__(self, revision: int) -> None:
        self.upto = revision
        self.was: dict[str, Record | None] = {}
        self.gone: SortedList[str] = SortedList()
        self.fresh: SortedList[str] = SortedList()

    def add(self, change: Change) -> None:
        key = change.event.record.key
        existed = self.was.setdefault(key, change.old) is not None
        if change.old is None:
            (self.gone.remove if existed else self.fresh.add)(key)
        elif change.new is None:
            (self.gone.add if existed else self.fresh.remove)(key)
        self.upto = change.revision


class History:
    """Holds every change after the revision `floor`, oldest first."""

    def __init__(self, floor: int, cache: DerivedCache) -> None:
        self.floor = floor
        self.changes: list[Change] = []
        self.size = 0
        self._cache = cache
        self._pasts: dict[int, Past] = {}

    def position_after(self, revision: int) -> int:
        if revision < self.floor:
            raise Expired(revision, self.floor)
        return bisect_right(self.changes, revision, key=_revision_of)

    def past(self, revision: int) -> Past | None:
        """None if nothing has changed since. Each page pays only for the changes since the last."""
        if self.position_after(revision) == len(self.changes):
            return None
        past = self._pasts.pop(revision) if revision in self._pasts else Past(revision)
        self._pasts[revision] = past
        if len(self._pasts) > _PASTS:
            del self._pasts[next(iter(self._pasts))]
        for change in self.changes[self.position_after(past.upto) :]:
            past.add(change)
        return past

    def trim_before(self, moment: float) -> int:
        count = bisect_right(self.changes, moment, key=_time_of)
        return self.trim_through(self.changes[count - 1].revision) if count else 0

    def trim_bytes(self, wanted: int) -> int:
        for change in self.changes:
            wanted -= change.size
            if wanted <= 0:
                break
        return self.trim_through(change.revision)

    def trim_through(self, revision: int) -> int:
        """Forgets whole revisions, up to this one. Returns the bytes freed."""
        return self._forget(self.position_after(revision), revision)

    def clear(self, floor: int) -> int:
        self._pasts.clear()
        return self._forget(len(self.changes), floor)

    def _forget(self, count: int, floor: int) -> int:
        freed = 0
        for change in self.changes[:count]:
            freed += change.size
            if change.old is not None:
                self._cache.release(change.old)
            if change.new is None:
                self._cache.release(change.event.record)
        del self.changes[:count]
        self.floor = floor
        self.size -= freed
        self._pasts = {at: past for at, past in self._pasts.items() if at >= floor}
        return freed
