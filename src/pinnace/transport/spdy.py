"""As much of a SPDY/3.1 client as opens streams and moves their data.

Go's implementation, the only one that this meets, has no flow control.
"""

import itertools
import struct
import zlib
from collections.abc import AsyncIterator
from typing import NamedTuple

from pinnace.transport.http import Tunnel

_HEAD = struct.Struct(">II")  # a stream, or a control frame's version and type; flags and length
_CONTROL, _VERSION = 1 << 31, 3 << 16
_SYN_STREAM, _SYN_REPLY, _RST_STREAM, _PING = 1, 2, 3, 6
_FIN = 1 << 24
_LENGTH = _FIN - 1


class Piece(NamedTuple):
    """News of a stream. Its first, with no data, says that it was accepted."""

    stream: int
    data: bytes
    last: bool


def _frame(first: int, payload: bytes, last: bool = False) -> bytes:
    return _HEAD.pack(first, len(payload) | _FIN * last) + payload


def _word(number: int) -> bytes:
    return number.to_bytes(4)


class Spdy:
    def __init__(self, tunnel: Tunnel) -> None:
        self._tunnel = tunnel
        self._odd = itertools.count(1, 2)
        # Without SPDY's preset dictionary: a zlib stream says for itself whether it needs one.
        self._compressor = zlib.compressobj()

    async def open(self, name: bytes, value: bytes) -> int:
        """A new stream with one header."""
        stream = next(self._odd)
        block = _word(1) + _word(len(name)) + name + _word(len(value)) + value
        headers = self._compressor.compress(block) + self._compressor.flush(zlib.Z_SYNC_FLUSH)
        await self._control(_SYN_STREAM, _word(stream) + bytes(6) + headers)
        return stream

    async def send(self, stream: int, data: bytes, last: bool = False) -> None:
        await self._tunnel.send(_frame(stream, data, last))

    async def ping(self) -> None:
        await self._control(_PING, _word(1))

    async def pieces(self) -> AsyncIterator[Piece]:
        """Until the connection ends."""
        async for first, payload, last in self._frames():
            kind, number = first & 0xFFFF, int.from_bytes(payload[:4])
            if not first & _CONTROL:
                yield Piece(first, payload, last)
            elif kind in (_SYN_REPLY, _RST_STREAM):
                yield Piece(number, b"", last or kind == _RST_STREAM)
            elif kind == _PING and number % 2 == 0:
                await self._control(_PING, payload)

    async def _control(self, kind: int, payload: bytes) -> None:
        await self._tunnel.send(_frame(_CONTROL | _VERSION | kind, payload))

    async def _frames(self) -> AsyncIterator[tuple[int, bytes, bool]]:
        buffer = bytearray()
        while data := await self._tunnel.receive():
            buffer += data
            while len(buffer) >= _HEAD.size:
                first, second = _HEAD.unpack_from(buffer)
                end = _HEAD.size + (second & _LENGTH)
                if len(buffer) < end:
                    break
                payload = bytes(buffer[_HEAD.size : end])
                del buffer[:end]
                yield first, payload, bool(second & _FIN)
