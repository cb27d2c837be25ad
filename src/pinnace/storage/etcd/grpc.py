"""As much of gRPC as etcd needs: calls and streams of bytes, on one HTTP/2 connection.

All the calls made in one turn of the loop leave in one write, and no thread is involved. grpcio
spends more on a transaction and its watch event than the whole rest of a write costs.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from enum import IntEnum
from typing import Any, cast
from urllib.parse import unquote

import ngh2
from ngh2 import DataReceived, ResponseReceived, Setting, StreamClosed, TrailersReceived

_AHEAD_BYTES = 4 * 1024 * 1024  # how far etcd may run ahead of a stream's reader
_HEADERS = (
    (b"content-type", b"application/grpc"),
    (b"te", b"trailers"),
    # A member that has lost its leader then refuses, instead of letting a watch fall silent.
    (b"hasleader", b"true"),
)


class Code(IntEnum):
    CANCELLED = 1
    UNKNOWN = 2
    DEADLINE_EXCEEDED = 4
    OUT_OF_RANGE = 11
    INTERNAL = 13
    UNAVAILABLE = 14


class CallError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class _Call:
    __slots__ = ("error", "received", "streaming", "waiter")

    def __init__(self, streaming: bool) -> None:
        self.streaming = streaming
        self.received = bytearray()
        self.error: CallError | None = None  # once it has ended; code 0 if that was well
        self.waiter: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def wake(self) -> None:
        if not self.waiter.done():
            self.waiter.set_result(None)

    def end(self, code: int, message: str) -> None:
        self.error = self.error or CallError(code, message)
        self.wake()

    def take(self) -> bytes | None:
        """The next whole message. Each has a flag, which only compression sets, and a length."""
        received = self.received
        end = 5 + int.from_bytes(received[1:5])
        if len(received) < end:
            return None
        message = bytes(received[5:end])
        del received[:end]
        return message


class Connection(asyncio.Protocol):
    def __init__(self, authority: str, secure: bool) -> None:
        self._loop = asyncio.get_running_loop()
        self._head = (
            (b":method", b"POST"),
            (b":scheme", b"https" if secure else b"http"),
            (b":authority", authority.encode()),
        )
        self._calls: dict[int, _Call] = {}
        self._due = False
        self._closed = self._retired = False
        self._wire = ngh2.Connection(ngh2.Role.CLIENT)
        self._wire.initiate_connection({Setting.INITIAL_WINDOW_SIZE: _AHEAD_BYTES})
        self._wire.set_local_window_size(4 * _AHEAD_BYTES)

    @property
    def usable(self) -> bool:
        """False too when etcd is saying goodbye, or the stream numbers have run out."""
        return not (self._closed or self._retired) and self._wire.can_send_request

    async def call(self, method: bytes, request: bytes, timeout: float) -> bytes:
        """Raises CallError."""
        number, call = self._begin(method, request, streaming=False)
        timer = self._loop.call_later(
            timeout, call.end, Code.DEADLINE_EXCEEDED, "no answer in time"
        )
        try:
            await call.waiter
        finally:
            timer.cancel()
            self._abandon(number)
        if call.error and call.error.code:
            raise call.error
        if (answer := call.take()) is None:
            raise CallError(Code.INTERNAL, "the answer was cut short")
        return answer

    async def stream(self, method: bytes, request: bytes) -> AsyncGenerator[list[bytes], None]:
        """The answers to one request, in batches as they come. Ends only with CallError."""
        number, call = self._begin(method, request, streaming=True)
        try:
            while True:
                if messages := list(iter(call.take, None)):
                    yield messages
                elif call.error:
                    raise call.error
                else:
                    self._read_on()
                    call.waiter = self._loop.create_future()
                    await call.waiter
        finally:
            self._read_on()
            self._abandon(number)

    def retire(self) -> None:
        """Closes once the calls under way have ended: a write among them may yet succeed."""
        self._retired = True
        if all(call.streaming for call in self._calls.values()):
            self.close()

    def close(self, why: str = "the connection was closed") -> None:
        if not self._closed:
            self._closed = True
            self._transport.abort()
        calls, self._calls = self._calls, {}
        for call in calls.values():
            call.end(Code.UNAVAILABLE, why)

    def _begin(self, method: bytes, request: bytes, streaming: bool) -> tuple[int, _Call]:
        number = self._wire.send_request((*self._head, (b":path", method), *_HEADERS))
        self._wire.send_data(number, len(request).to_bytes(5) + request, end_stream=not streaming)
        call = self._calls[number] = _Call(streaming)
        self._schedule()
        return number, call

    def _abandon(self, number: int) -> None:
        if self._calls.pop(number, None):
            self._wire.reset_stream(number)
            self._schedule()
        if self._retired:
            self.retire()

    def _read_on(self) -> None:
        if not self._closed:
            self._transport.resume_reading()

    def _schedule(self) -> None:
        if not self._due:
            self._due = True
            self._loop.call_soon(self._send)

    def _send(self) -> None:
        self._due = False
        if not self._closed:
            if data := self._wire.data_to_send():
                self._transport.write(data)
            self._take_events()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)
        self._schedule()

    def connection_lost(self, error: Exception | None) -> None:
        self.close(f"the connection was lost: {error or 'etcd closed it'}")

    def data_received(self, data: bytes) -> None:
        try:
            self._wire.receive_data(data)
        except ngh2.NGH2Error as error:
            self.close(f"it does not speak gRPC: {error}")
        else:
            self._take_events()
            self._schedule()

    def _take_events(self) -> None:
        calls = self._calls
        event: Any
        for event in self._wire.events():
            kind = type(event)
            if kind is DataReceived:
                if call := calls.get(event.stream_id):
                    call.received += event.data
                    if call.streaming:
                        if call.waiter.done() and len(call.received) > _AHEAD_BYTES:
                            self._transport.pause_reading()
                        call.wake()
            elif kind is TrailersReceived or (kind is ResponseReceived and event.end_stream):
                if call := calls.get(event.stream_id):
                    trailers = dict(event.headers)
                    code = int(trailers.get(b"grpc-status", Code.UNKNOWN))
                    call.end(code, unquote(trailers.get(b"grpc-message", b"")))
            elif kind is StreamClosed:
                if call := calls.pop(event.stream_id, None):
                    call.end(Code.UNAVAILABLE, "the call was broken off")
            elif kind is ngh2.ConnectionClosed:
                self.close()
