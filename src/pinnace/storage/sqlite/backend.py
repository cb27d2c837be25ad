"""The embedded back end: a second process commits what has queued, and the loop never waits."""

from __future__ import annotations

import sqlite3
from collections import defaultdict, deque
from functools import lru_cache
from pathlib import Path

import orjson

from pinnace.meta import clock, log
from pinnace.storage.backend import Backend, Write
from pinnace.storage.encryption import IDENTITY, Encryption
from pinnace.storage.errors import StorageError
from pinnace.storage.record import Record, Strings, shared
from pinnace.storage.sqlite import database
from pinnace.storage.sqlite.conduit import Conduit
from pinnace.storage.sqlite.database import Database
from pinnace.storage.sqlite.writer import Edit, Row, stored_nothing
from pinnace.storage.store import Store


class SqliteBackend(Backend):
    def __init__(self, folder: Path, encryption: Encryption | None = None) -> None:
        self._folder = folder
        self.encryption = encryption or Encryption()
        self._sent: deque[tuple[Write, Record]] = deque()
        self._refusal: str | None = None
        self._full = False

    async def open(self, store: Store) -> None:
        self._store = store
        self._database = Database(self._folder)
        try:
            with database.explained(self._database.path):
                self._load()
                scrub = bool(self.encryption)
                self._writer = Conduit(self._database, scrub, self._answered, self._lost)
        except BaseException:
            self._database.close()
            raise

    def _load(self) -> None:
        records: defaultdict[str, list[Record]] = defaultdict(list)
        for row in database.read_rows(self._database.connection):
            records[row[1]].append(record_of(row, self.encryption))
        self._revision = database.read_revision(self._database.connection)
        self._store.begin(self._revision, records)

    async def close(self) -> None:
        while self._sent:
            await self._sent[-1][0].finished()
        self._refusal = "the store is closed"
        self._writer.close()
        self._database.close()

    def submit(self, write: Write) -> None:
        try:
            record, edit = self._prepare(write)
        except Exception as error:
            write.finish(error)
        else:
            self._sent.append((write, record))
            self._writer.send(edit)

    def _prepare(self, write: Write) -> tuple[Record, Edit]:
        if self._refusal is not None:
            raise StorageError(self._refusal)
        self._revision += 1
        record = write.record_at(self._revision)
        replaces = None if write.expected is None else write.expected.revision
        if write.draft is None:
            return record, ((record.revision, None, None, None, None, None), replaces)
        if write.ttl is not None:
            record.expires = clock.now() + write.ttl
        return record, (row_of(write.collection.name, record, self.encryption), replaces)

    def _answered(self, count: int, code: int, error: str) -> None:
        path = self._database.path
        if not code:
            self._full = False
            for _ in range(count):
                write, record = self._sent.popleft()
                write.collection.apply(record, write.draft is None)
                write.finish(record)
        elif not stored_nothing(code):
            self._stop_writing(error)
        elif code == sqlite3.SQLITE_FULL:
            if not self._full:
                log.error("The disk is full, so writes fail", path=str(path))
            self._full = True
            self._fail(count, "the write was not stored: the disk is full")
        else:
            log.error("Another program has locked the store", path=str(path))
            self._fail(count, "the write was not stored: another program has locked the store")

    def _lost(self) -> None:
        if self.problem is None:
            self._stop_writing("its writer process has ended")

    def _stop_writing(self, error: str) -> None:
        """What was sent may or may not come back after a restart: nothing may be built on it."""
        message = f"storage has stopped writing after an error ({error}): restart the server"
        self.problem = self._refusal = message
        log.error("Storage has stopped writing", path=str(self._database.path), err=error)
        self._fail(len(self._sent), message)

    def _fail(self, count: int, message: str) -> None:
        for _ in range(count):
            self._sent.popleft()[0].finish(StorageError(message))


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
