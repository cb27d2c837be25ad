"""The audit log: a file of lines that is rotated by size."""

import asyncio
import contextlib
import glob
import gzip
import os
import shutil
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pinnace.meta import log
from pinnace.observe.audit import report_loss


class Rotation(NamedTuple):
    most_bytes: int
    backups: int  # 0 keeps any number
    days: int  # 0 keeps them for ever
    compress: bool


class AuditLog:
    """Raises OSError."""

    def __init__(self, path: Path, rotation: Rotation) -> None:
        self._path = path
        self._rotation = rotation
        self._tidier = ThreadPoolExecutor(1)
        to_stdout = str(path) == "-"
        self._file: BinaryIO = sys.stdout.buffer if to_stdout else self._open()
        # A device or a pipe, or a link to one such as /dev/stdout, must not be renamed.
        self._rotates = not to_stdout and stat.S_ISREG(path.lstat().st_mode)
        self._size = self._file.tell() if self._rotates else 0

    def send(self, event: bytes) -> bool:
        line = event + b"\n"
        try:
            if self._rotates and self._size and self._size + len(line) > self._rotation.most_bytes:
                self._rotate()
            self._size += self._file.write(line)
            self._file.flush()
        except OSError as error:
            report_loss("log", 1, error)
            return False
        return True

    async def close(self) -> None:
        await asyncio.to_thread(self._tidier.shutdown)

    def _open(self) -> BinaryIO:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        return open(self._path, "ab", opener=_private)

    def _rotate(self) -> None:
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S.%f")[:-3]
        old = self._path.with_stem(f"{self._path.stem}-{stamp}")
        if old.exists():  # rotated within this millisecond already
            return
        with contextlib.suppress(FileNotFoundError):  # someone has moved it away
            self._path.rename(old)
        full, self._file, self._size = self._file, self._open(), 0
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
