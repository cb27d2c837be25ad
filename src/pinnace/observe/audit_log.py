"""The audit log: a file of JSON lines that is rotated by size."""

import asyncio
import glob
import gzip
import os
import shutil
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

_DEFAULT_MEGABYTES = 100


class AuditLog:
    """Raises OSError. A limit of 0 on old files' number or age is none."""

    name = "log"

    def __init__(self, path: Path, megabytes: int, backups: int, days: int, compress: bool) -> None:
        self._path = path
        self._limit = (megabytes or _DEFAULT_MEGABYTES) * 2**20
        self._backups = backups
        self._days = days
        self._compress = compress
        self._tidying: asyncio.Future[None] | None = None
        self._to_stdout = str(path) == "-"
        self._open()

    def send(self, event: bytes) -> None:
        line = event + b"\n"
        if not self._to_stdout and self._size and self._size + len(line) > self._limit:
            self._rotate()
        self._size += self._file.write(line)
        self._file.flush()

    async def confirm(self, event: bytes) -> None:
        self.send(event)

    async def close(self) -> None:
        if self._tidying:
            await self._tidying

    def _open(self) -> None:
        self._file: BinaryIO = sys.stdout.buffer
        self._size = 0
        if not self._to_stdout:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = open(self._path, "ab", opener=_private)  # noqa: SIM115
            self._size = os.fstat(self._file.fileno()).st_size

    def _rotate(self) -> None:
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S.%f")[:-3]
        old = self._path.with_stem(f"{self._path.stem}-{stamp}")
        if old.exists():  # rotated within this millisecond already
            return
        self._path.rename(old)
        self._file.close()
        self._open()
        if not self._tidying or self._tidying.done():
            self._tidying = asyncio.get_running_loop().run_in_executor(None, self._tidy)

    def _tidy(self) -> None:
        pattern = f"{glob.escape(self._path.stem)}-????-??-??T??-??-??.???{self._path.suffix}*"
        for number, old in enumerate(sorted(self._path.parent.glob(pattern), reverse=True)):
            too_old = self._days and time.time() - old.stat().st_mtime > self._days * 86400
            if too_old or 0 < self._backups <= number:
                old.unlink()
            elif self._compress and old.suffix != ".gz":
                with (
                    old.open("rb") as plain,
                    open(f"{old}.gz", "wb", opener=_private) as file,
                    gzip.open(file, "wb") as packed,
                ):
                    shutil.copyfileobj(plain, packed)
                old.unlink()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
