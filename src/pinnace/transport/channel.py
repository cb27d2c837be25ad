"""One TLS connection: ciphertext on the socket's side, an HTTP session on the other.

The loop's own TLS layer would hold a 256 KiB buffer for each connection, fix its certificate for
the life of the listener, and hide connections until their handshake is done.
"""

import asyncio
import contextlib
import math
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

from pinnace.meta import log
from pinnace.transport.http import Connection, Handler, join_host_port
from pinnace.transport.limits import Limits
from pinnace.transport.tls import ServerTls

NEVER = math.inf
_RECORD_BYTES = 16 * 1024
_SLICE_BYTES = 64 * 1024  # OpenSSL's memory buffers never shrink, so they get little at a time
_BUFFERED_BYTES = 256 * 1024  # the loop sends up to so many in one system call
_LINGER_SECONDS = 2
_PATIENT_TICKS = 30  # a client that would need more to take what is held for it is stuck
_NOT_TLS = b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n"


class Session(Protocol):
    """A version of HTTP, spoken over a channel."""

    @property
    def idle(self) -> bool:
        """Whether no request is being answered."""

    @property
    def held(self) -> int:
        """The bytes of heads that it keeps, and of answers that it has yet to write."""

    def receive(self, data: bytes) -> None:
        """Parses one TLS record."""

    def advance(self) -> None:
        """Starts what can be started and sends what can be sent."""

    def expire(self, now: float) -> None:
        """Ends whatever is past its deadline."""

    def wind_down(self) -> None:
        """Takes no more requests, and closes once those under way are answered."""

    def lost(self) -> None:
        """Abandons all requests."""


@dataclass(slots=True)
class Site:
    """What the connections of one listener share."""

    handler: Handler
    tls: ServerTls
    limits: Limits
    open_session: Callable[["Channel", Connection, str | None], Session]
    make_room: Callable[[], bool]
    channels: dict["Channel", None] = field(default_factory=dict)  # oldest first
    now: float = 0  # a coarse clock, which stands still while the loop does
    date: bytes = b""


class Channel(asyncio.Protocol):
    __slots__ = (
        "_incoming",
        "_outgoing",
        "_progress",
        "_session",
        "_tls",
        "_wrapper",
        "_written",
        "blocked",
        "closed",
        "deadline",
        "linger_seconds",
        "paused",
        "site",
        "transport",
    )

    def __init__(self, site: Site) -> None:
        self.site = site
        self.blocked = False  # the client is behind on reading
        self.paused = False  # the session is behind on what it was given
        self.closed = False
        self.deadline = site.now + site.limits.head_seconds
        self.linger_seconds: float = _LINGER_SECONDS  # for the client to close, once we have
        self._session: Session | None = None
        self._incoming = ssl.MemoryBIO()
        self._outgoing = ssl.MemoryBIO()
        self._tls: Any = None
        self._written = 0
        self._progress = 0, 0  # the bytes sent, and held, when last asked

    @property
    def idle(self) -> bool:
        return self._session is None or self._session.idle

    @property
    def flushed(self) -> bool:
        return self.closed and not self.transport.get_write_buffer_size()

    def stuck_bytes(self) -> int:
        """What has been held since the last call, for a client that took next to none of it."""
        unsent = self.transport.get_write_buffer_size()
        held = unsent + self._incoming.pending + (self._session.held if self._session else 0)
        sent = self._written - unsent
        (sent_before, held_before), self._progress = self._progress, (sent, held)
        kept = min(held, held_before)
        return held if kept > max(_SLICE_BYTES, (sent - sent_before) * _PATIENT_TICKS) else 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.set_write_buffer_limits(_BUFFERED_BYTES)
        if self.site.make_room():
            self.site.channels[self] = None
        else:
            self.abort()

    def data_received(self, data: bytes) -> None:
        if self.closed:
            return
        incoming = self._incoming
        incoming.write(data)
        session = self._session or self._shake_hands(data)
        if session is None:
            return
        try:
            while incoming.pending and not (self.closed or self.paused):
                record = self._tls.read(_RECORD_BYTES)
                if not record:
                    self.close()
                    return
                session.receive(record)
        except ssl.SSLWantReadError:
            if self._outgoing.pending:
                self.transport.write(self._outgoing.read())
        except ssl.SSLError:
            self.abort()
        if not self.closed:
            session.advance()

    def pause(self, paused: bool) -> None:
        if paused == self.paused or self.closed:
            return
        self.paused = paused
        if paused:
            self.transport.pause_reading()
        else:
            asyncio.get_running_loop().call_soon(self._read_on)

    def _read_on(self) -> None:
        """What was read before the pause comes first, or it would pile up."""
        if self._incoming.pending:
            self.data_received(b"")
        if not (self.paused or self.transport.is_closing()):
            self.transport.resume_reading()

    def _shake_hands(self, data: bytes) -> Session | None:
        if self._tls is None:
            if data[:1].isalpha():
                self._refuse(_NOT_TLS, "client sent an HTTP request to an HTTPS server")
                return None
            self._wrapper = self.site.tls.context.wrap_bio(self._incoming, self._outgoing, True)
            # Before Python 3.13 only the inner object tells the verified chain.
            self._tls = cast(Any, self._wrapper)._sslobj
        try:
            self._tls.do_handshake()
        except ssl.SSLWantReadError:
            self.transport.write(self._outgoing.read())
            return None
        except ssl.SSLError as error:
            self._refuse(self._outgoing.read(), getattr(error, "verify_message", error.reason))
            return None
        self.transport.write(self._outgoing.read())
        chain = self._tls.get_verified_chain() or ()
        certificates = tuple(ssl.PEM_cert_to_DER_cert(each.public_bytes()) for each in chain)
        connection = Connection(self._peer(), certificates, self._tls.getpeercert())
        self._session = self.site.open_session(self, connection, self._tls.selected_alpn_protocol())
        return self._session

    def _peer(self) -> tuple[str, int]:
        host, port, *_ = self.transport.get_extra_info("peername") or ("", 0)
        return host.removeprefix("::ffff:"), port

    def _refuse(self, answer: bytes, reason: str) -> None:
        log.info(f"http: TLS handshake error from {join_host_port(*self._peer())}: {reason}")
        self._hang_up(answer)

    def write(self, data: bytes | memoryview) -> None:
        if self.closed or self.transport.is_closing():
            return
        if len(data) <= _SLICE_BYTES:
            self._written += self._tls.write(data)
            self.transport.write(self._outgoing.read())
        else:
            for start in range(0, len(data), _SLICE_BYTES):
                self.write(memoryview(data)[start : start + _SLICE_BYTES])

    def pause_writing(self) -> None:
        self.blocked = True
        if not self.closed:
            self.deadline = self.site.now + self.site.limits.stall_seconds

    def resume_writing(self) -> None:
        self.blocked = False
        if self.closed:
            self.deadline = self.site.now + self.linger_seconds
        elif self._session:
            # The transport is in the middle of a write of its own.
            asyncio.get_running_loop().call_soon(self._session.advance)

    def expire(self, now: float) -> None:
        if now > self.deadline and (self.blocked or not self._session):
            self.abort()
        elif self._session:
            self._session.expire(now)

    def wind_down(self) -> None:
        if self._session is None:
            self.abort()
        elif not self.closed:
            self._session.wind_down()

    def close(self) -> None:
        """Ends the connection once all that was written has been sent."""
        if not self.closed:
            with contextlib.suppress(ssl.SSLError):  # the client's own goodbye is not awaited
                self._tls.shutdown()
            self._hang_up(self._outgoing.read())

    def _hang_up(self, last: bytes) -> None:
        # Closing a socket with input unread resets it, and the client could lose its answer.
        self._end()
        patience = self.site.limits.stall_seconds if self.blocked else self.linger_seconds
        self.deadline = self.site.now + patience
        if not self.transport.is_closing():
            self.transport.write(last)
            self.transport.resume_reading()
            with contextlib.suppress(OSError):
                self.transport.write_eof()

    def abort(self) -> None:
        self.transport.abort()
        self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.site.channels.pop(self, None)
        self._end()

    def _end(self) -> None:
        self.closed = True
        session, self._session = self._session, None
        if session:
            session.lost()
