"""One outgoing connection, with or without TLS.

uvloop's own TLS will not do: when the socket ends, it drops what a slow reader has yet to take.
"""

import asyncio
import contextlib
import socket
import ssl
import sys
from typing import Self, cast

from pinnace.transport.limits import UNREAD_BYTES

_RECORD_BYTES = 16 * 1024
_KEEP_ALIVE_SECONDS = 30
_FINISH_SECONDS = 30


def keep_alive(sock: socket.socket, seconds: int) -> None:
    """Probes a silent peer after so long, where the system would wait two hours."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if sys.platform == "darwin":
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPALIVE, seconds)
    else:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, seconds)


class Link(asyncio.Protocol):
    """A tunnel to another server. Its owner must close it."""

    def __init__(self) -> None:
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._unread = bytearray()
        self._reader: asyncio.Future[None] | None = None
        self._writable = asyncio.Event()
        self._writable.set()
        self._ended = False
        self.error: Exception | None = None  # why it ended, unless the other side just closed it

    @classmethod
    async def open(cls, host: str, port: int) -> Self:
        """Raises OSError: that of the last of the host's addresses."""
        loop = asyncio.get_running_loop()
        *others, last = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        for *_, address in others:
            with contextlib.suppress(OSError):
                return (await loop.create_connection(cls, str(address[0]), port))[1]
        return (await loop.create_connection(cls, str(last[4][0]), port))[1]

    async def secure(self, context: ssl.SSLContext, server_name: str) -> None:
        """Raises OSError."""
        tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=server_name)
        while True:
            try:
                tls.do_handshake()
                break
            except ssl.SSLWantReadError:
                pass
            finally:
                self._write(self._outgoing.read())
            if not (data := await self.receive()):
                raise self.error or EOFError
            self._incoming.write(data)
        self._tls = tls
        self.data_received(b"")

    @property
    def quiet(self) -> bool:
        """Whether it is open, with nothing waiting to be read."""
        return not (self._ended or self._unread)

    async def receive(self) -> bytes:
        while self.quiet:
            self._reader = asyncio.get_running_loop().create_future()
            await self._reader
        data = bytes(self._unread)
        self._unread.clear()
        if len(data) > UNREAD_BYTES and not self._ended:
            self._transport.resume_reading()
        return data

    def put_back(self, data: bytes) -> None:
        self._unread[:0] = data

    async def send(self, data: bytes) -> None:
        if self._transport.is_closing() or self.error:
            raise ConnectionResetError("the other server has gone")
        if self._tls and data:
            self._tls.write(data)
            data = self._outgoing.read()
        self._transport.write(data)
        await self._writable.wait()

    def close(self) -> None:
        """What the other side is too slow to have taken is dropped."""
        self._transport.abort()

    def expire(self) -> None:
        """Its reader finds a TimeoutError."""
        self.connection_lost(TimeoutError())
        self.close()

    def finish(self) -> None:
        """Closes once the other side has taken all that was sent, or has had its time to."""
        self._transport.close()
        asyncio.get_running_loop().call_later(_FINISH_SECONDS, self.close)

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        keep_alive(transport.get_extra_info("socket"), _KEEP_ALIVE_SECONDS)

    def data_received(self, data: bytes) -> None:
        if self._tls:
            self._incoming.write(data)
            self._decrypt(self._tls)
        else:
            self._unread += data
        if len(self._unread) > UNREAD_BYTES and not self._ended:
            self._transport.pause_reading()
        self._wake_reader()

    def _wake_reader(self) -> None:
        if self._reader and not self._reader.done():
            self._reader.set_result(None)

    def _decrypt(self, tls: ssl.SSLObject) -> None:
        try:
            while self._incoming.pending and not self._ended:
                record = tls.read(_RECORD_BYTES)
                self._unread += record
                self._ended = not record
        except ssl.SSLWantReadError:
            self._write(self._outgoing.read())
        except ssl.SSLError as error:
            self.connection_lost(error)
        if self._ended:
            self.close()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.error = self.error or exc
        self._ended = True
        self._wake_reader()
        self._writable.set()
