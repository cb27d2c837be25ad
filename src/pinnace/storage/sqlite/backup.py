"""Copies of an embedded store. A backup is itself a store file, and is checked as it is copied."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from pinnace.meta import clock
from pinnace.storage.encryption import SEALED
from pinnace.storage.errors import StorageError
from pinnace.storage.record import Record
from pinnace.storage.sqlite import database
from pinnace.storage.sqlite.database import FILE_NAME
from pinnace.storage.sqlite.writer import Row

# More writes a second than a server keeps up. With the age of a backup, it bounds the revisions
# that clients may have seen since, even if the store that issued them is lost.
_FASTEST = 20_000


class Copy(NamedTuple):
    objects: int
    revision: int
    displaced: Path | None = None  # where the store that was there before has gone


def back_up(folder: Path, target: Path) -> Copy:
    """The store as it was at one revision. A server may go on writing meanwhile."""
    with _reading(folder / FILE_NAME) as source:
        copy = Copy(_count(source), database.read_revision(source))
        database.create(target, database.read_rows(source), copy.revision)
    return copy


def restore(backup: Path, folder: Path, replace: bool, bump: int = 0) -> Copy:
    """Every object gets a revision later than any that a client can have seen."""
    path = folder / FILE_NAME
    with _reading(backup) as source, database.locked(folder):
        if path.exists() and not replace:
            raise StorageError(f"{folder} already has a store: pass --force to set that aside")
        age = max(0, clock.now() - source.execute("SELECT created FROM state").fetchone()[0])
        last = database.read_revision(source) + max(bump, int((age + 1) * _FASTEST))
        sound = False
        with suppress(StorageError), _reading(path) as present:  # it may be missing or damaged
            last = max(last, database.read_revision(present))
            sound = True
        count = _count(source)
        rows = (_renumbered(row, n) for n, row in enumerate(database.read_rows(source), last + 1))
        ready = folder / f".{FILE_NAME}.restored"
        database.create(ready, rows, last + count + 1)
        if sound:
            _empty_log(path)
        displaced = _set_aside(path) if path.exists() else None
        database.install(ready, path)
    return Copy(count, last + count + 1, displaced)


@contextmanager
def _reading(path: Path) -> Iterator[Connection]:
    with database.explained(path), closing(database.connect(path, read_only=True)) as connection:
        connection.execute("BEGIN")  # all that follows sees one state
        yield connection


def _count(connection: Connection) -> int:
    count: int = connection.execute("SELECT count(*) FROM objects").fetchone()[0]
    return count


def _renumbered(row: Row, revision: int) -> Row:
    before, name, key, data, selectable, expires = row
    if not data.startswith(SEALED):
        data = Record(key, before, data).at(revision).data
    return revision, name, key, data, selectable, expires


def _empty_log(path: Path) -> None:
    """`install` removes the log first. A crash just then must not take the latest writes."""
    with suppress(StorageError), database.explained(path), closing(database.connect(path)) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def _set_aside(path: Path) -> Path:
    """By links, so that at no moment is the folder without a store."""
    aside = path.with_name(f"before-restore-{time.time_ns() // 1_000_000}.db")
    aside.hardlink_to(path)
    if (wal := Path(f"{path}-wal")).exists():
        Path(f"{aside}-wal").hardlink_to(wal)
    return aside
