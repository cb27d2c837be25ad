"""The etcd back end: one transaction for each write, and one watch that feeds the view."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Coroutine, Sequence
from contextlib import aclosing, suppress
from typing import Any

from pinnace.meta import log
from pinnace.storage.backend import Backend, Write
from pinnace.storage.collection import Collection
from pinnace.storage.encryption import Key
from pinnace.storage.errors import Stale, StorageError, Unavailable
from pinnace.storage.etcd.client import (
    READ_SECONDS,
    Client,
    Compacted,
    TlsFor,
    compare_and_swap,
    pb,
)
from pinnace.storage.etcd.compaction import compact_forever
from pinnace.storage.etcd.layout import Found, Layout
from pinnace.storage.etcd.values import is_custom
from pinnace.storage.record import Record
from pinnace.storage.selection import Page, Selection
from pinnace.storage.store import Store
from pinnace.storage.table import bounds

_START_SECONDS = 20.0  # etcd is often started at the same moment
_HEARTBEAT_SECONDS = 1.0
_DECODES_AT_ONCE = 100


class EtcdBackend(Backend):
    shared = True
    synced = False

    def __init__(
        self, urls: Sequence[str], tls_for: TlsFor, layout: Layout, compaction: float = 0
    ) -> None:
        self._urls, self._tls_for = urls, tls_for
        self._layout, self.encryption = layout, layout.encryption
        self._compaction = compaction
        self._loops: set[asyncio.Task[None]] = set()
        self._work: set[asyncio.Task[None]] = set()
        self._sent: dict[bytes, tuple[bytes, Key, Write]] = {}  # we need not decode our own
        self.newer: dict[tuple[str, str], list[str]] = {}  # fields that a rewrite would drop
        self.foreign = 0  # keys under our prefix, when it was last read, of kinds that we lack
        self._readers: list[asyncio.Future[None]] = []
        self._asking = False
        self._lost = False  # the view must be loaded anew
        self._origin: int | None = None  # the cluster that the view is true to, if any
        self._watching: asyncio.Task[None] | None = None

    async def open(self, store: Store) -> None:
        self._store = store
        self.client = Client(self._urls, self._tls_for, self._watch_anew)
        try:
            await self._await_etcd()
            store.begin(*await self._load())
            self._note_synced()
        except BaseException:
            self.client.close()
            raise
        _spawn(self._loops, self._follow_forever())
        _spawn(self._loops, self._check_forever())
        if self._compaction:
            _spawn(self._loops, compact_forever(self.client, self._compaction))

    async def _await_etcd(self) -> None:
        try:
            await self.client.revision(patience=0.5)
        except Unavailable as error:
            log.warning("Waiting for etcd", err=error)
            await self.client.revision(_START_SECONDS)

    async def close(self) -> None:
        while self._work:
            await asyncio.wait(self._work)
        self.problem = "the store is closed"
        for task in self._loops:
            task.cancel()
        await asyncio.wait(self._loops | self._work)
        self.client.close()

    # Writing

    def submit(self, write: Write) -> None:
        _spawn(self._work, self._finish(write))

    async def _finish(self, write: Write) -> None:
        try:
            write.finish(await self._commit(write))
        except Exception as error:
            write.finish(error)

    async def _commit(self, write: Write) -> Record:
        if self.problem is not None:
            raise Unavailable(self.problem)
        name, key = write.collection.name, write.key
        path = self._layout.keys.path(name, key).encode()
        value = None
        if write.obj is not None:
            if unknown := self.newer.get((name, key)):
                raise StorageError(
                    f"{name} {key!r} has fields from a newer release ({', '.join(unknown[:5])}), "
                    "which this write would drop: send it to a newer server"
                )
            value, seal = self._layout.pack(name, key, write.obj)
            self._sent[path] = value, seal, write
        try:
            lease = await self.client.lease(write.ttl) if write.ttl else 0
            expected = 0 if write.expected is None else write.expected.revision
            answer = await self.client.txn(compare_and_swap(path, expected, value, lease))
            revision = answer.header.revision
            reached = await self._store.reach(revision, READ_SECONDS)
        finally:
            self._sent.pop(path, None)
        if not answer.succeeded:
            if not reached:
                raise self._lagging()
            if write.collection.table.records.get(key) is write.expected:
                await self.catch_up()  # etcd may have gone back, which this notices
            raise Stale
        held = write.collection.table.records.get(key)
        return held if held and held.revision == revision else write.record_at(revision)

    # Reading

    async def catch_up(self) -> None:
        if self.problem is not None:
            raise Unavailable(self.problem)
        reader = asyncio.get_running_loop().create_future()
        self._readers.append(reader)
        if not self._asking:
            self._asking = True
            _spawn(self._work, self._answer_readers())
        await reader

    async def _answer_readers(self) -> None:
        """One question to etcd serves everyone who arrived before it was asked."""
        while self._readers:
            readers, self._readers = self._readers, []
            try:
                await self._reach_etcd()
            except StorageError as error:
                readers += self._readers  # they have waited long enough too
                self._readers = []
                for reader in readers:
                    if not reader.done():
                        reader.set_exception(Unavailable(error.message))
            for reader in readers:
                if not reader.done():
                    reader.set_result(None)
        self._asking = False

    async def _reach_etcd(self) -> None:
        known = self._store.revision
        revision = await self.client.revision()
        if self._origin is not None and (
            revision < known or self.client.cluster_id != self._origin
        ):
            self._origin = None
            self._start_over(f"it was restored or replaced: revision {known} is now {revision}")
        if self._origin is None:
            raise self._lagging()
        if not await self._store.reach(revision, READ_SECONDS):
            self._watch_anew()
            raise self._lagging()

    def _lagging(self) -> Unavailable:
        return Unavailable("this server has fallen behind etcd, and is catching up")

    async def _check_forever(self) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS if self.problem is None else 0.1)
            try:
                await self._reach_etcd()
            except StorageError as error:
                if self.problem is None:
                    log.error("Lost touch with etcd", err=error)
                self.problem = error.message
            else:
                if self.problem is not None:
                    log.info("In touch with etcd again")
                self.problem = None
                self._note_synced()

    def _note_synced(self) -> None:
        self.synced = self.synced or not any(
            collection.unreadable and not is_custom(name)
            for name, collection in self._store.collections.items()
        )

    async def recall(
        self, name: str, selection: Selection, revision: int, after: str | None, limit: int
    ) -> Page | None:
        keys, collection = self._layout.keys, self._store.collection(name)
        low, high = (keys.path(name, key).encode() for key in bounds(selection.namespace, after))
        start = len(keys.path(name, "").encode())
        found: list[Record] = []
        with suppress(Compacted):
            async for page in self.client.pages(low + b"\0", high, revision, limit):
                for taken, pair in enumerate(page.kvs, 1):
                    record = self._layout.unpack(collection, pair.key[start:].decode(), pair).record
                    if selection.matches(record):
                        found.append(record)
                        if len(found) == limit:
                            rest = page.count - taken
                            counted = rest if rest and not selection.filters else None
                            return Page(found, revision, counted, rest > 0)
                    if not taken % _DECODES_AT_ONCE:
                        await asyncio.sleep(0)
            return Page(found, revision, None, False)
        return None

    # Feeding the view

    def keys_changed(self) -> None:
        if any(collection.unreadable for collection in self._store.collections.values()):
            self._start_over("the new encryption keys may open more of it")

    def _start_over(self, why: str) -> None:
        if not self._lost:
            log.warning("Reading all of etcd again", reason=why)
            self._lost = True
            self._watch_anew()

    def _watch_anew(self) -> None:
        """A member that is paused or cut off keeps its connections open, and just says nothing."""
        if self._watching is not None:
            self._watching.cancel()

    async def _follow_forever(self) -> None:
        while True:
            try:
                if self._lost:
                    self._store.leap(*await self._load())
                    self._lost = False
                self._watching = _spawn(self._loops, self._watch())
                await asyncio.wait([self._watching])
                if not self._watching.cancelled():
                    self._watching.result()
            except Compacted as error:
                self._start_over(error.message)
            except Exception as error:  # whatever it is, a view that stood still would be worse
                log.error("Could not follow etcd", err=error)
                await asyncio.sleep(_HEARTBEAT_SECONDS)
            await asyncio.sleep(0.05)

    async def _watch(self) -> None:
        """Watching every key, and not only ours, is how we know that no revision is missing."""
        async with aclosing(self.client.watch(self._store.revision + 1)) as batches:
            async for events in batches:
                await self._apply_all(events)

    async def _apply_all(self, events: Sequence[Any]) -> None:
        store, applied = self._store, 0
        for event in events:
            revision = event.kv.mod_revision
            if revision > store.revision + 1:
                raise Compacted(f"its watch skipped from {store.revision} to {revision}")
            if revision > store.revision and applied >= _DECODES_AT_ONCE:
                applied = 0
                await asyncio.sleep(0)  # only between revisions: one may change many keys
            if place := self._layout.keys.locate(event.kv.key):
                self._apply(store.collection(place[0]), place[1], event)
                applied += 1
            store.advance(revision)

    def _apply(self, collection: Collection, key: str, event: Any) -> None:
        pair = event.kv
        collection.unreadable.pop(key, None)
        self.newer.pop((collection.name, key), None)
        if event.type == pb.Event.DELETE:
            if old := collection.get(key):
                collection.apply(old.at(pair.mod_revision), True)
        elif (sent := self._sent.get(pair.key)) and sent[0] == pair.value:
            record = sent[2].record_at(pair.mod_revision)
            record.sealed_with = sent[1]
            collection.apply(record, False)
        elif found := self._unpack(collection, key, pair):
            collection.apply(found.record, False)
        else:
            self._store.advance(pair.mod_revision)
            collection.expire_history()  # no watch may step over a change

    def _unpack(self, collection: Collection, key: str, pair: Any) -> Found | None:
        try:
            found = self._layout.unpack(collection, key, pair)
        except StorageError as error:
            log.error("An object in etcd cannot be read", err=error)
            collection.unreadable[key] = error.message
            return None
        if found.unknown:
            self.newer[collection.name, key] = found.unknown
        return found

    async def _load(self) -> tuple[int, dict[str, list[Record]]]:
        """All of ours at one revision. Decodes only what the view does not already hold."""
        revision, keys = await self.client.revision(), self._layout.keys
        cluster = self.client.cluster_id
        continuous = cluster == self._origin and revision >= self._store.revision
        records: defaultdict[str, list[Record]] = defaultdict(list)
        unreadable: set[tuple[str, str]] = set()
        self.foreign = 0
        async for page in self.client.pages(*keys.span(), revision):
            for count, pair in enumerate(page.kvs, 1):
                if not (place := keys.locate(pair.key)):
                    self.foreign += 1
                    continue
                collection, key = self._store.collection(place[0]), place[1]
                held = collection.table.records.get(key)
                if held and held.revision == pair.mod_revision and continuous:
                    records[collection.name].append(held)
                    continue
                self.newer.pop(place, None)
                if found := self._unpack(collection, key, pair):
                    records[collection.name].append(found.record)
                else:
                    unreadable.add(place)
                if not count % _DECODES_AT_ONCE:
                    await asyncio.sleep(0)
        for name, collection in self._store.collections.items():
            known = collection.unreadable.items()
            collection.unreadable = {key: why for key, why in known if (name, key) in unreadable}
        present = {
            (name, r.key) for name in {name for name, _ in self.newer} for r in records[name]
        }
        self.newer = {place: fields for place, fields in self.newer.items() if place in present}
        self._origin = cluster
        return revision, records


def _spawn(tasks: set[asyncio.Task[None]], work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    task = asyncio.get_running_loop().create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
