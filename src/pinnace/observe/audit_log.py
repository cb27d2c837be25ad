"""The audit log: a file of lines that is rotated by size."""

import asyncio
import contextlib
import glob
import gzip
import os
import shutil
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from pinnace.meta import log
from pinnace.observe.audit import report_loss


class Rotation(NamedTuple):
    most_bytes: int
    backups: int  # 0 keeps any number
    days: int  # 0 keeps them for ever
    compress: bool


class AuditLog:
    """Raises OSError."""

    name = "log"

    def __init__(self, path: Path, rotation: Rotation) -> None:
        self._path = path
        self._rotation = rotation
        self._tidier = ThreadPoolExecutor(1)
        to_stdout = str(path) == "-"
        self._file = FileIO(1, "w", closefd=False) if to_stdout else self._open()
        self._torn = False  # the file ends within a line, as after a full disk
        # A device or a pipe, or a link to one such as /dev/stdout, must not be renamed.
        self._rotates = not to_stdout and stat.S_ISREG(path.lstat().st_mode)
        self._size = self._file.tell() if self._rotates else 0

    def send(self, *events: bytes) -> bool:
        lines = b"\n".join(events) + b"\n"
        try:
            if self._rotates and self._size and self._size + len(lines) > self._rotation.most_bytes:
                self._rotate()
            self._write(b"\n" + lines if self._torn else lines)
        except OSError as error:
            report_loss(self.name, len(events), error)
            return False
        return True

    async def take(self, events: list[bytes]) -> bool:
        """In a thread, so that a slow disk holds up nobody."""
        return await asyncio.to_thread(self.send, *events)

    async def close(self) -> None:
        await asyncio.to_thread(self._tidier.shutdown)

    def _write(self, rest: bytes) -> None:
        """Unbuffered, so that an event which is reported lost does not turn up later."""
        while rest:
            written = os.write(self._file.fileno(), rest)
            self._size += written
            self._torn, rest = not rest.endswith(b"\n", 0, written), rest[written:]

    def _open(self) -> FileIO:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        return FileIO(self._path, "a", opener=_private)

    def _rotate(self) -> None:
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S.%f")[:-3]
        old = self._path.with_stem(f"{self._path.stem}-{stamp}")
        if old.exists():  # rotated within this millisecond already
            return
        with contextlib.suppress(FileNotFoundError):  # someone has moved it away
            self._path.rename(old)
        full, self._file, self._size, self._torn = self._file, self._open(), 0, False
        self._tidier.submit(self._tidy)
        full.close()

    def _tidy(self) -> None:
        _, backups, days, compress = self._rotation
        pattern = f"{glob.escape(self._path.stem)}-????-??-??T??-??-??.???{self._path.suffix}*"
        try:
            for number, old in enumerate(sorted(self._path.parent.glob(pattern), reverse=True)):
                too_old = days and time.time() - old.stat().st_mtime > days * 86400
                if too_old or 0 < backups <= number:
                    old.unlink()
                elif compress and old.suffix != ".gz":
                    _compress(old)
        except OSError as error:
            log.error("Could not tidy the old audit logs", err=error)


def _compress(path: Path) -> None:
    with (
        path.open("rb") as plain,
        open(f"{path}.gz", "wb", opener=_private) as file,
        gzip.open(file, "wb") as packed,
    ):
        shutil.copyfileobj(plain, packed)
    path.unlink()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
