"""The server's end of the socket to its writer. It never makes the loop wait."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import Callable

from pinnace.storage.sqlite import writer
from pinnace.storage.sqlite.database import Database, uri_of
from pinnace.storage.sqlite.writer import FRAME_EDITS, Edit

_BUFFER_BYTES = 2 * 1024 * 1024


class Conduit:
    """`answered(count, code, message)` tells how the oldest edits went, and `lost()` that no more
    will be told.
    """

    def __init__(
        self,
        database: Database,
        scrub: bool,
        answered: Callable[[int, int, str], None],
        lost: Callable[[], None],
    ) -> None:
        """With `scrub`, deleted rows are overwritten: they may predate encryption."""
        self._answered, self._lost = answered, lost
        self._loop = asyncio.get_running_loop()
        self._edits: list[Edit] = []
        self._unsent = bytearray()
        self._unread = b""
        arguments = uri_of(database.path), "scrub" if scrub else "keep"
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-S", writer.__file__, *arguments],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                pass_fds=[database.writer_lock],
            )
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self._loop.add_reader(self._socket, self._receive)

    def send(self, edit: Edit) -> None:
        """A few at a time, so that the disk is at work while a busy loop makes more."""
        self._edits.append(edit)
        if len(self._edits) == FRAME_EDITS:
            self._flush()
        elif len(self._edits) == 1:
            self._loop.call_soon(self._flush)  # the rest of this turn's edits come along

    def close(self) -> None:
        self._edits.clear()
        self._loop.remove_reader(self._socket)
        self._loop.remove_writer(self._socket)
        self._socket.close()
        self._process.wait()

    def _flush(self) -> None:
        if self._edits:
            is_waiting = bool(self._unsent)
            self._unsent += writer.frame(self._edits)
            self._edits.clear()
            if not is_waiting and not self._send_some():
                self._loop.add_writer(self._socket, self._send_rest)

    def _send_rest(self) -> None:
        if self._send_some():
            self._loop.remove_writer(self._socket)

    def _send_some(self) -> bool:
        """Says whether that was all."""
        try:
            del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:  # `_receive` finds that out too, after the last answers
            self._unsent.clear()
        return not self._unsent

    def _receive(self) -> None:
        try:
            data = self._socket.recv(4096)
        except ConnectionError:
            data = b""
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            count, code, message = line.decode().split(" ", 2)
            self._answered(int(count), int(code), message)
        if not data:
            self._loop.remove_reader(self._socket)
            self._lost()
