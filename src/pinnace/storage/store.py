"""The view: every collection in memory, kept in step with one back end."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from pinnace.meta import clock
from pinnace.storage.backend import Backend
from pinnace.storage.collection import Collection
from pinnace.storage.errors import Stale
from pinnace.storage.history import Change
from pinnace.storage.record import DerivedCache, Record

MIB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Limits:
    history_seconds: float = 300
    history_bytes: int = 48 * MIB  # or an eighth of what is stored, if that is more
    cache_bytes: int = 32 * MIB  # or a third
    bookmark_seconds: float = 60
    tidy_seconds: float = 1


@dataclass(slots=True)
class Snapshot:
    revision: int
    records: dict[str, dict[str, Record]]


class Store:
    def __init__(self, backend: Backend, limits: Limits | None = None) -> None:
        self.backend = backend
        self.limits = limits or Limits()
        self.collections: dict[str, Collection] = {}
        self.cache = DerivedCache(self.limits.cache_bytes)
        self.revision = 0
        self.floor = 0  # no history reaches back before this
        self.size = 0  # of the current objects' JSON
        self.history_size = 0
        self._history_limit = self.limits.history_bytes
        self._waiting: dict[asyncio.Future[bool], int] = {}
        self._tidying: asyncio.Task[None] | None = None

    async def open(self) -> None:
        """Raises StorageError."""
        await self.backend.open(self)
        self._tidying = asyncio.create_task(self._tidy_forever())

    async def close(self) -> None:
        if self._tidying is not None:
            tidying, self._tidying = self._tidying, None
            tidying.cancel()
            self.end_watches()
            await self.backend.close()
            await asyncio.wait([tidying])

    @property
    def healthy(self) -> bool:
        return self.backend.problem is None

    def collection(self, name: str) -> Collection:
        if name not in self.collections:
            self.collections[name] = Collection(self, name)
        return self.collections[name]

    async def catch_up(self) -> None:
        """After this, reads see every write that was acknowledged before it, by any server."""
        if self.backend.shared:
            await self.backend.catch_up()

    async def reach(self, revision: int, timeout: float) -> bool:
        """Waits for the view to hold this revision, and says whether it does."""
        if self.revision >= revision:
            return True
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[bool] = loop.create_future()
        self._waiting[waiter] = revision
        timer = loop.call_later(timeout, _settle, waiter, False)
        try:
            return await waiter
        finally:
            timer.cancel()
            del self._waiting[waiter]

    def end_watches(self, expired: bool = False) -> None:
        for collection in self.collections.values():
            collection.end_watches(expired)

    def expire_history(self) -> None:
        self.floor = self.revision
        for collection in self.collections.values():
            collection.expire_history()

    def snapshot(self) -> Snapshot:
        """Shares the records with the store, so it costs a pointer for each."""
        records = {name: dict(c.table.records) for name, c in self.collections.items() if len(c)}
        return Snapshot(self.revision, records)

    async def restore(self, snapshot: Snapshot) -> None:
        """Undoes what changed since, by ordinary writes: so revisions only go up.

        On the memory back end nothing else runs meanwhile.
        """
        while changed := self._changed_since(snapshot):
            # Custom resources go before their definitions, which work out their fields anew.
            for collection in sorted(changed, key=lambda each: each.fields_of is None):
                await _restore(collection, snapshot.records.setdefault(collection.name, {}))
            changed = self._changed_since(snapshot)  # others may have written while we waited
            if all(c.table.records == snapshot.records.get(c.name, {}) for c in changed):
                snapshot.revision = self.revision
        self.expire_history()

    def _changed_since(self, snapshot: Snapshot) -> list[Collection]:
        return [c for c in self.collections.values() if c.changed_at > snapshot.revision]

    async def _tidy_forever(self) -> None:
        while True:
            await asyncio.sleep(self.limits.tidy_seconds)
            self._scale_limits()
            cutoff = monotonic() - self.limits.history_seconds
            for collection in list(self.collections.values()):
                self.history_size -= collection.history.trim_before(cutoff)
                collection.table.drop_indexes(cutoff)
                await collection.expire(clock.now())

    def _scale_limits(self) -> None:
        self._history_limit = max(self.limits.history_bytes, self.size // 8)
        self.cache.limit = max(self.limits.cache_bytes, self.size // 3)

    # What follows is for back ends and collections.

    def begin(self, revision: int, records: Mapping[str, list[Record]]) -> None:
        self.revision = revision
        self.expire_history()
        for name, held in records.items():
            self.collection(name).fill(held)
        self._scale_limits()

    def leap(self, revision: int, records: Mapping[str, list[Record]]) -> None:
        """Goes straight to this state, the way there being lost. Observers hear the difference."""
        changes: list[tuple[Collection, Record, bool]] = []
        for name in self.collections.keys() | records.keys():
            collection = self.collection(name)
            held, now = collection.table.records, {r.key: r for r in records.get(name, ())}
            changes += [(collection, r, False) for r in now.values() if r is not held.get(r.key)]
            gone = held.keys() - now.keys() - collection.unreadable.keys()
            changes += [(collection, held[key].at(revision), True) for key in gone]
        self.revision = 0  # an etcd that was restored from a snapshot has gone back
        self.expire_history()
        for collection, record, deleted in sorted(changes, key=lambda change: change[1].revision):
            collection.apply(record, deleted)
        self.advance(revision)
        self.expire_history()

    def advance(self, revision: int) -> None:
        self.revision = revision
        for waiter, wanted in self._waiting.items():
            if wanted <= revision:
                _settle(waiter, True)

    def account(self, change: Change, growth: int) -> None:
        self.advance(change.revision)
        self.size += growth
        self.history_size += change.size
        while self.history_size > self._history_limit:
            # The busiest resource pays, so that Pod churn expires no quiet watch.
            history = max((c.history for c in self.collections.values()), key=lambda h: h.size)
            self.history_size -= history.trim_bytes(self._history_limit // 64)


def _settle(waiter: asyncio.Future[bool], reached: bool) -> None:
    if not waiter.done():
        waiter.set_result(reached)


async def _restore(collection: Collection, wanted: dict[str, Record]) -> None:
    """Leaves the new records in `wanted`, so that the next restore finds them unchanged.

    What differs is deleted and made again, since no observer expects an update to change a uid,
    lower a generation or call off a deletion.
    """
    current = collection.table.records
    for key in [key for key, record in current.items() if wanted.get(key) is not record]:
        with suppress(Stale):
            if changed := await collection.latest(key):
                await collection.delete(changed)
    for key in [key for key in wanted if key not in current]:
        record = wanted[key]
        ttl = None if record.expires is None else record.expires - clock.now()
        with suppress(Stale):
            wanted[key] = await collection.put(record.load(), record.fields, None, ttl)
