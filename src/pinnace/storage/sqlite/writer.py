"""The process that writes the SQLite file: `python writer.py URI SCRUB`, with a socket as stdin.

A thread would have to take the interpreter's lock from the loop several times for each commit,
which cost the loop a fifth of its time. This file imports nothing of pinnace's, to start quickly.

Edits come in frames: a length in four bytes, then a marshalled list. All the frames that have come
are committed together, and answered with one line: how many edits, and SQLite's error code and
message, or 0. It ends when the socket does, however the server has ended.
"""

import marshal
import os
import select
import signal
import sqlite3
import sys
from contextlib import suppress
from zlib import crc32

# revision, collection, key, data, selectable, expires
Row = tuple[int, str, str, bytes, bytes, float | None]
# A row and the revision that it replaces. A deletion's row has only a revision.
Edit = tuple[Row | tuple[int, None, None, None, None, None], int | None]

FRAME_EDITS = 8
# In one commit. Each count is a prepared statement of its own, and before 3.32 SQLite allows one
# only 999 values.
_MOST_EDITS = 120
DURABLE = """
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA checkpoint_fullfsync = ON;
PRAGMA journal_size_limit = 16777216;
"""
# Through this view one statement makes any mix of puts and deletions, and commits them or none.
_EDITS = """
PRAGMA temp_store = MEMORY;
CREATE TEMP VIEW edits AS SELECT *, NULL AS replaces FROM objects;
CREATE TEMP TRIGGER edit INSTEAD OF INSERT ON edits BEGIN
    DELETE FROM objects WHERE revision = NEW.replaces;
    INSERT INTO objects SELECT NEW.revision, NEW.collection, NEW.key, NEW.data, NEW.selectable,
        NEW.expires, NEW.checksum WHERE NEW.data NOT NULL;
    UPDATE state SET revision = NEW.revision WHERE NEW.data IS NULL;
END;
"""


def checksum(row: Row) -> int:
    """SQLite notices damage to its own structure, but not to what a row holds."""
    revision, collection, key, data, selectable, expires = row
    return crc32(
        data, crc32(selectable, crc32(f"{revision} {collection} {key} {expires}".encode()))
    )


def frame(edits: list[Edit]) -> bytes:
    content = marshal.dumps(edits)
    return len(content).to_bytes(4) + content


def stored_nothing(code: int) -> bool:
    """The lock comes before any change, and on a full disk no commit record reaches the log.

    After any other error the edits may or may not come back with a restart.
    """
    return code & 0xFF == sqlite3.SQLITE_BUSY or code == sqlite3.SQLITE_FULL


def _read(count: int) -> bytes:
    parts = []
    while count:
        parts.append(part := os.read(0, count))
        if not part:
            raise EOFError
        count -= len(part)
    return b"".join(parts)


def _arrived() -> list[Edit]:
    edits: list[Edit] = []
    while True:
        edits += marshal.loads(_read(int.from_bytes(_read(4))))
        if len(edits) + FRAME_EDITS > _MOST_EDITS or not select.select([0], [], [], 0)[0]:
            return edits


def _commit(connection: sqlite3.Connection, edits: list[Edit]) -> None:
    values: list[object] = []
    for row, replaces in edits:
        values += *row, row[3] and checksum(row), replaces
    rows = ",".join(["(?,?,?,?,?,?,?,?)"] * len(edits))
    connection.execute(f"INSERT INTO edits VALUES {rows}", values)


def _serve(connection: sqlite3.Connection) -> None:
    code = 0
    while not code or stored_nothing(code):
        edits, code, message = _arrived(), 0, ""
        try:
            _commit(connection, edits)
        except sqlite3.Error as error:
            code, message = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR), str(error)
        os.write(0, f"{len(edits)} {code} {' '.join(message.split())}\n".encode())


def main(uri: str, scrub: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the server still has writes to finish
        signal.signal(number, signal.SIG_IGN)
    connection = sqlite3.connect(
        uri, uri=True, isolation_level=None, cached_statements=_MOST_EDITS + 16
    )
    connection.executescript(f"{DURABLE} PRAGMA secure_delete = {scrub == 'scrub'}; {_EDITS}")
    with suppress(EOFError, ConnectionError):
        _serve(connection)
    os._exit(0)  # to close it would move the log into the file, behind a dead server's back


if __name__ == "__main__":
    main(*sys.argv[1:])
