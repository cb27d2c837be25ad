"""All the objects of one resource: reads from memory, and writes by compare-and-swap."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING

import orjson
from sortedcontainers import SortedList

from pinnace.codec.json import dump
from pinnace.meta import log
from pinnace.meta.objects import Object, key_of
from pinnace.storage.backend import UNDECIDED, Write, stamp
from pinnace.storage.errors import Expired, Stale, StorageError, TooLarge
from pinnace.storage.history import Change, History
from pinnace.storage.record import FieldsOf, Record, Strings, shared
from pinnace.storage.selection import EVERYTHING, Page, Selection
from pinnace.storage.table import Table
from pinnace.storage.watch import Watch, Watchers

if TYPE_CHECKING:
    from pinnace.storage.store import Store

Observer = Callable[[Record | None, Record | None], None]

_STRIDE = 2000  # records that one turn of the loop may filter
_DELETES_AT_ONCE = 500
_LARGEST = 1536 * 1024


class Collection:
    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.name = name
        self.table = Table()
        self.history = History(store.floor, store.cache)
        self.watchers = Watchers()
        self.writing: dict[str, Write] = {}
        self.unreadable: dict[str, str] = {}  # keys whose value in etcd we cannot decode, and why
        self.fields_of: FieldsOf | None = None
        self.changed_at = 0
        self._records = self.table.records
        self._observers: tuple[Observer, ...] = ()
        self._deadlines: SortedList[tuple[float, str]] = SortedList()

    def __len__(self) -> int:
        return len(self._records)

    def __bool__(self) -> bool:
        return True  # an empty collection is not a missing one

    def get(self, key: str) -> Record | None:
        if key in self.unreadable:
            raise StorageError(self.unreadable[key])
        return self._records.get(key)

    async def latest(self, key: str) -> Record | None:
        """The record to base a write on: waits out a write to this key that is under way."""
        while key in self.writing:
            await self.writing[key].finished()
        return self.get(key)

    def select(
        self,
        selection: Selection = EVERYTHING,
        *,
        revision: int | None = None,
        after: str | None = None,
        limit: int = 0,
    ) -> Page:
        """In byte order of the key, as things were at `revision`. Raises Expired."""
        for key, why in self.unreadable.items():
            if selection.might_match(key):
                raise StorageError(why)
        if revision is None:
            return self.table.select(selection, self.store.revision, None, after, limit)
        return self.table.select(selection, revision, self.history.past(revision), after, limit)

    async def read(
        self,
        selection: Selection = EVERYTHING,
        *,
        revision: int | None = None,
        after: str | None = None,
        limit: int = 0,
    ) -> Page:
        """As `select`, but a long scan shares the loop, and etcd supplies older revisions."""
        try:
            if (selection.filters or not limit) and len(self) > 5 * _STRIDE:
                past = None if revision is None else self.history.past(revision)
                if self.table.shortlist(selection, past, after, limit) is None:
                    return await self._scan(selection, revision, after, limit)
            return self.select(selection, revision=revision, after=after, limit=limit)
        except Expired as error:
            page = await self.store.backend.recall(self.name, selection, error.asked, after, limit)
            if page is None:
                raise
            return page

    async def _scan(
        self, selection: Selection, revision: int | None, after: str | None, limit: int
    ) -> Page:
        unfiltered = Selection(selection.namespace)
        found: list[Record] = []
        while True:
            page = self.select(unfiltered, revision=revision, after=after, limit=_STRIDE)
            found += filter(selection.matches, page.records)
            if 0 < limit <= len(found):
                more = page.more or found[limit - 1] is not page.records[-1]
                return Page(found[:limit], page.revision, None, more)
            if not page.more:
                return Page(found, page.revision, None, False)
            revision, after = page.revision, page.records[-1].key
            await asyncio.sleep(0)

    def watch(
        self,
        selection: Selection,
        revision: int,
        bookmarks: bool = False,
        timeout: float | None = None,
    ) -> Watch:
        """The changes after `revision`."""
        return Watch(self, selection, revision, bookmarks, timeout)

    def end_watches(self, expired: bool = False) -> None:
        self.watchers.end(expired)

    def expire_history(self) -> None:
        """Open watches get Expired, and so does anyone who asks for an earlier revision."""
        self.store.history_size -= self.history.clear(self.store.revision)
        self.end_watches(expired=True)

    def observe(self, observer: Observer) -> Callable[[], None]:
        """Tells of what exists, then of each change as it commits. Returns the way to stop."""

        def stop() -> None:
            self._observers = tuple(other for other in self._observers if other is not observer)

        self._observers += (observer,)
        for record in list(self._records.values()):
            observer(None, record)
        return stop

    def set_fields(self, fields_of: FieldsOf) -> None:
        """Works out the selectable fields anew, and from now on for what other servers write."""
        self.fields_of = fields_of
        older = [change.old for change in self.history.changes if change.old is not None]
        for record in (*self._records.values(), *older):
            record.fields = shared(fields_of(record.load()))
        for change in self.history.changes:
            if change.old is not None and change.new is None:
                change.event.record.fields = change.old.fields
        self.table.drop_indexes(inf)

    async def put(
        self, obj: Object, fields: Strings, expected: Record | None, ttl: float | None = None
    ) -> Record:
        """Stores the object if `expected` is still what its key holds, or raises Stale.

        Leaves the stored resourceVersion in `obj`. Stores nothing if nothing would change,
        not even the key that it is encrypted with. Nobody may change `obj` meanwhile.
        """
        metadata = obj["metadata"]
        if "resourceVersion" not in metadata:
            _make_room_for_version(metadata)
        given, metadata["resourceVersion"] = metadata["resourceVersion"], UNDECIDED
        try:
            draft = orjson.dumps(obj)
        finally:
            metadata["resourceVersion"] = given
        if len(draft) > _LARGEST and not self.store.backend.shared:  # else etcd's setting decides
            _check_size(self.name, obj)
        if expected is None:
            key = key_of(metadata.get("namespace", ""), metadata["name"])
            labels, fields = shared(metadata.get("labels")), shared(fields)
        else:
            key = expected.key
            labels = shared(metadata.get("labels"), expected.labels)
            fields = shared(fields, expected.fields)
        if (
            expected
            and stamp(draft, expected.revision) == expected.data
            and expected.sealed_with is self.store.backend.encryption.key_for(self.name)
        ):
            await self.store.catch_up()
            if not _same(self.get(key), expected):
                raise Stale
            record = expected
        else:
            record = await self._commit(Write(self, key, expected, obj, draft, labels, fields, ttl))
        metadata["resourceVersion"] = str(record.revision)
        return record

    async def delete(self, expected: Record) -> Record:
        """Returns the last state, at the revision of the deletion. Raises Stale."""
        return await self._commit(Write(self, expected.key, expected))

    async def _commit(self, write: Write) -> Record:
        key = write.key
        if not _same(await self.latest(key), write.expected):
            await self.store.catch_up()  # what is in the way may be gone already
            if not _same(await self.latest(key), write.expected):
                raise Stale
        self.writing[key] = write
        self.store.backend.submit(write)
        if write.outcome is None:
            await write.finished()
        if isinstance(write.outcome, Record):
            return write.outcome
        assert write.outcome is not None
        raise write.outcome

    async def drop(self) -> None:
        """Deletes whatever is left, with no regard for finalizers, and ends the watches."""
        while records := self.select(limit=_DELETES_AT_ONCE).records:
            await self._delete_each(records)
        self.end_watches()

    async def expire(self, now: float) -> None:
        """Deletes what has outlived its TTL."""
        with suppress(StorageError):  # the next round tries again
            while self._deadlines and self._deadlines[0][0] <= now:
                first = self._deadlines[:_DELETES_AT_ONCE]
                await self._delete_each([self._records[key] for at, key in first if at <= now])

    async def _delete_each(self, records: list[Record]) -> None:
        for outcome in await asyncio.gather(*map(self.delete, records), return_exceptions=True):
            if not isinstance(outcome, (Record, Stale)):
                raise outcome

    # What follows is for back ends.

    def fill(self, records: list[Record]) -> None:
        """Takes what the store held when it was opened."""
        for record in records:
            record.cache = self.store.cache
        self.table.fill(records)
        self._deadlines.update((r.expires, r.key) for r in records if r.expires is not None)
        self.store.size += sum(len(record.data) for record in records)
        for observer in self._observers:
            for record in records:
                observer(None, record)

    def record_of(self, key: str, obj: Object, revision: int, fields: Strings) -> Record:
        """The record of an object that another server wrote."""
        metadata = obj["metadata"]
        if "resourceVersion" not in metadata:
            _make_room_for_version(metadata)
        metadata["resourceVersion"] = str(revision)
        fields = shared(self.fields_of(obj) if self.fields_of else fields)
        return Record(key, revision, dump(obj), shared(metadata.get("labels")), fields)

    def apply(self, record: Record, deleted: bool) -> None:
        """Makes a committed change visible. Changes must come in the order of their revisions."""
        store, key = self.store, record.key
        old = self._records.get(key)
        change = Change(old, record, deleted)
        record.cache = store.cache
        self.table.replace(key, old, change.new)
        self.history.changes.append(change)
        self.history.size += change.size
        self.changed_at = record.revision
        growth = 0 if deleted else len(record.data)
        if old is not None:
            growth -= len(old.data)
            store.cache.demote(old)
            if old.expires is not None:
                self._deadlines.remove((old.expires, key))
        if record.expires is not None:
            self._deadlines.add((record.expires, key))
        if self.watchers.filed:
            self.watchers.tell(change)
        store.account(change, growth)
        for observer in self._observers:
            try:
                observer(old, change.new)
            except Exception:  # the change is durable, and the others must still hear of it
                log.exception("An observer of storage failed", resource=self.name, key=key)


def _check_size(name: str, obj: Object) -> None:
    from pinnace.storage.etcd import values

    if len(values.encode(name, obj)) > _LARGEST:
        raise TooLarge


def _same(current: Record | None, expected: Record | None) -> bool:
    return current is expected or bool(
        current and expected and current.revision == expected.revision
    )


def _make_room_for_version(metadata: Object) -> None:
    """Puts the member after the uid, as the next update will, or that could not be a no-op."""
    names = list(metadata)
    place = names.index("uid") + 1 if "uid" in metadata else len(names)
    metadata["resourceVersion"] = ""
    for name in names[place:]:
        metadata[name] = metadata.pop(name)
