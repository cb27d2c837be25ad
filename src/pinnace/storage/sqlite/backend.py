"""The embedded back end: a thread commits whatever has queued, and the loop never waits for it."""

from __future__ import annotations

import asyncio
import sqlite3
import threading
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from queue import SimpleQueue

import orjson

from pinnace.meta import clock, log
from pinnace.storage.backend import Backend, Write
from pinnace.storage.encryption import IDENTITY, Encryption
from pinnace.storage.errors import StorageError
from pinnace.storage.record import Record, Strings, shared
from pinnace.storage.sqlite import database
from pinnace.storage.sqlite.database import MOST_ROWS, Database, Edit, Row
from pinnace.storage.store import Store

_Batch = list[tuple[Write, Record]]


class SqliteBackend(Backend):
    def __init__(self, folder: Path, encryption: Encryption | None = None) -> None:
        self._folder = folder
        self.encryption = encryption or Encryption()
        self._queued: list[Write] = []
        self._busy = False  # a batch is with the thread, or about to be
        self._jobs: SimpleQueue[tuple[_Batch, list[Edit]] | None] = SimpleQueue()
        self._refusal: str | None = None
        self._full = False
        self._drained: asyncio.Future[None] | None = None

    async def open(self, store: Store) -> None:
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._database = Database(self._folder, scrub=bool(self.encryption))
        try:
            with database.explained(self._database.path):
                self._load()
        except BaseException:
            self._database.close()
            raise
        self._thread = threading.Thread(target=self._write_forever, name="sqlite", daemon=True)
        self._thread.start()

    def _load(self) -> None:
        records: defaultdict[str, list[Record]] = defaultdict(list)
        for row in database.read_rows(self._database.connection):
            records[row[1]].append(record_of(row, self.encryption))
        self._revision = database.read_revision(self._database.connection)
        self._store.begin(self._revision, records)

    async def close(self) -> None:
        if self._busy:
            self._drained = self._loop.create_future()
            await self._drained
        self._refusal = "the store is closed"
        self._jobs.put(None)
        self._thread.join()
        self._database.close()

    def submit(self, write: Write) -> None:
        self._queued.append(write)
        if not self._busy:
            self._busy = True
            self._loop.call_soon(self._dispatch)  # the rest of this turn's writes come along

    def _dispatch(self) -> None:
        batch: _Batch = []
        edits: list[Edit] = []
        while self._queued and not batch:
            writes = self._queued[:MOST_ROWS]
            del self._queued[:MOST_ROWS]
            for write in writes:
                try:
                    record, edit = self._prepare(write)
                except Exception as error:
                    write.finish(error)
                else:
                    batch.append((write, record))
                    edits.append(edit)
        if batch:
            self._jobs.put((batch, edits))
        else:
            self._busy = False
            if self._drained is not None and not self._drained.done():
                self._drained.set_result(None)

    def _prepare(self, write: Write) -> tuple[Record, Edit]:
        if self._refusal is not None:
            raise StorageError(self._refusal)
        self._revision += 1
        record = write.record_at(self._revision)
        replaces = None if write.expected is None else write.expected.revision
        if write.draft is None:
            return record, database.deleting(record.revision, replaces)
        if write.ttl is not None:
            record.expires = clock.now() + write.ttl
        row = row_of(write.collection.name, record, self.encryption)
        return record, database.putting(row, replaces)

    def _write_forever(self) -> None:
        while job := self._jobs.get():
            try:
                self._database.commit(job[1])
            except Exception as error:
                self._loop.call_soon_threadsafe(self._failed, job[0], error)
            else:
                self._loop.call_soon_threadsafe(self._committed, job[0])

    def _committed(self, batch: _Batch) -> None:
        self._full = False
        for write, record in batch:
            write.collection.apply(record, write.draft is None)
            write.finish(record)
        self._dispatch()

    def _failed(self, batch: _Batch, error: Exception) -> None:
        code = getattr(error, "sqlite_errorcode", 0)
        if code & 0xFF == sqlite3.SQLITE_BUSY:  # the lock comes before any change
            message = "the write was not stored: another program has locked the store"
            log.error("Another program has locked the store", path=str(self._database.path))
        elif code == sqlite3.SQLITE_FULL:
            # The commit record never reached the log, so we may try again when there is room.
            message = "the write was not stored: the disk is full"
            if not self._full:
                log.error("The disk is full, so writes fail", path=str(self._database.path))
            self._full = True
        else:
            # The batch may or may not come back after a restart: nothing may be built on either.
            message = f"storage has stopped writing after an error ({error}): restart the server"
            self.problem = self._refusal = message
            log.error("Storage has stopped writing", path=str(self._database.path), err=error)
        for write, _ in batch:
            write.finish(StorageError(message))
        self._dispatch()


def row_of(name: str, record: Record, encryption: Encryption) -> Row:
    """Notes in the record which key seals it."""
    data, selectable = record.data, orjson.dumps((record.labels, record.fields))
    if encryption.keys:
        seal = record.sealed_with = encryption.key_for(name)
        data, selectable = seal.seal(record.key, data), seal.seal(record.key, selectable)
    return record.revision, name, record.key, data, selectable, record.expires


def record_of(row: Row, encryption: Encryption) -> Record:
    revision, name, key, stored, selectable, expires = row
    data, seal = encryption.unseal(name, key, stored)
    if seal is not IDENTITY:  # a restore has no keys, so it renumbers only the row
        data = Record(key, revision, data).at(revision).data
    labels, fields = _parse_selectable(encryption.unseal(name, key, selectable)[0])
    record = Record(key, revision, data, labels, fields, expires)
    record.sealed_with = seal
    return record


@lru_cache(maxsize=256)
def _parse_selectable(selectable: bytes) -> tuple[Strings, Strings]:
    labels, fields = orjson.loads(selectable)
    return shared(labels), shared(fields)
