"""The SQLite file: its format, its locks, and how it is made and read."""

from __future__ import annotations

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

from pinnace.meta import clock
from pinnace.storage.errors import StorageError
from pinnace.storage.sqlite.writer import DURABLE, Row, checksum

FILE_NAME = "store.db"
FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"pinn")

# Rows are keyed by revision alone, so a write appends to one b-tree and there is no index to keep.
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE objects (
    revision INTEGER PRIMARY KEY,
    collection TEXT NOT NULL,
    key TEXT NOT NULL,
    data BLOB NOT NULL,
    selectable BLOB NOT NULL,
    expires REAL,
    checksum INTEGER NOT NULL
);
CREATE TABLE state (revision INTEGER NOT NULL, created REAL NOT NULL);
"""


class Database:
    """The store in a folder, made ready for a writer. One server at a time may hold it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        with ExitStack() as opened, explained(self.path):
            self.writer_lock = opened.enter_context(locked(folder))
            if not self.path.exists():
                create(self.path, (), 1)
            if (wal := Path(f"{self.path}-wal")).exists():
                _sync(wal)  # a kill may have come between a commit and its sync
            self.connection = opened.enter_context(closing(connect(self.path)))
            if self.connection.execute("PRAGMA journal_mode = WAL").fetchone() != ("wal",):
                raise StorageError(f"cannot use {self.path}: SQLite cannot keep its log there")
            self.connection.executescript(DURABLE)
            # After a failed sync the log may hold pages that are in the system's cache alone, and a
            # power cut would lose all that we append to them. A checkpoint writes them anew.
            try:
                self.connection.execute("PRAGMA main.wal_checkpoint").fetchall()
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_FULL:  # reads need no room
                    raise
            self.close = opened.pop_all().close


def read_rows(connection: sqlite3.Connection) -> Iterator[Row]:
    for stored in connection.execute("SELECT * FROM objects"):
        row: Row = stored[:6]
        if not (type(row[3]) is type(row[4]) is bytes and checksum(row) == stored[6]):
            raise sqlite3.DatabaseError(f"the object of revision {row[0]} fails its checksum")
        yield row


def read_revision(connection: sqlite3.Connection) -> int:
    """A deletion leaves no row, so `state` keeps the revision of the latest."""
    query = "SELECT max(revision, coalesce((SELECT max(revision) FROM objects), 0)) FROM state"
    found = connection.execute(query).fetchall()
    if len(found) != 1 or not isinstance(found[0][0], int):
        raise sqlite3.DatabaseError("its revision is missing")
    return found[0][0]


def uri_of(path: Path, read_only: bool = False) -> str:
    return f"{path.resolve().as_uri()}?mode={'ro' if read_only else 'rw'}"


def connect(path: Path, read_only: bool = False) -> sqlite3.Connection:
    """Opens a store that exists, having checked that this release understands it."""
    if path.stat().st_size == 0:  # SQLite would take it for a new database, and discard its log
        raise sqlite3.DatabaseError("the file is empty")
    connection = sqlite3.connect(uri_of(path, read_only), uri=True, isolation_level=None)
    with ExitStack() as unless_fit:
        unless_fit.callback(connection.close)
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StorageError(f"{path} is not a pinnace store: name another, or move it away")
        found = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            raise StorageError(
                f"{path} has format {found}, and this pinnace reads up to format {FORMAT}: "
                "upgrade pinnace"
            )
        unless_fit.pop_all()
    return connection


def create(path: Path, rows: Iterable[Row], revision: int) -> None:
    """Writes a whole store aside and moves it into place, so a crash leaves all of it or none."""
    draft = path.with_name(f".{path.name}.partial")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600, exist_ok=False)
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.execute("PRAGMA fullfsync = ON")  # on macOS, fsync stops short of the disk
            connection.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {_SCHEMA}")
            checked = ((*row, checksum(row)) for row in rows)
            connection.executemany("INSERT INTO objects VALUES (?,?,?,?,?,?,?)", checked)
            connection.execute("INSERT INTO state VALUES (?,?)", (revision, clock.now()))
            connection.execute("COMMIT")
        _sync(draft)
        install(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def install(whole: Path, path: Path) -> None:
    for leftover in ("-wal", "-shm"):  # SQLite would replay another file's log into this one
        Path(f"{path}{leftover}").unlink(missing_ok=True)
    whole.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path) -> Iterator[int]:
    """Our own locks and not SQLite's, which would keep `pinnace backup` out too.

    Yields a descriptor for the writer to hold, as it may outlive a killed server by a commit.
    """
    if not folder.is_dir():
        folder.mkdir(mode=0o700, parents=True)
        _sync(folder.parent)
    with _lock_file(folder / "store.lock") as lock, _lock_file(folder / "writer.lock") as writers:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StorageError(
                f"{folder} is in use by another pinnace: stop it, or choose another --data-dir"
            ) from None
        fcntl.flock(writers, fcntl.LOCK_EX)
        yield writers.fileno()


def _lock_file(path: Path) -> IO[str]:
    return open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong with this file into one line for people."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot use {error.filename or path}: {error.strerror}") from None
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
            raise StorageError(f"cannot use {path}: {error}") from None
        reason = str(error).partition(" with text")[0]  # which would quote what is stored
        raise StorageError(
            f"{path} is damaged ({reason}): move it away, and bring back a backup with "
            "`pinnace restore`"
        ) from None


_NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
)
