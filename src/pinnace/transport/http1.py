"""HTTP/1.1 over a channel: one request at a time, and upgrades."""

import asyncio
from collections import deque
from functools import cache
from http import HTTPStatus

import httptools

from pinnace.transport.channel import NEVER, Channel
from pinnace.transport.eager import own_task
from pinnace.transport.exchange import BODILESS_STATUSES, Exchange, header_line
from pinnace.transport.http import Connection, Headers, Upgrade
from pinnace.transport.limits import FIELD_BYTES, HEAD_BYTES, HEAD_FIELDS, UNREAD_BYTES

_TUNNEL_LINGER_SECONDS = 5
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@cache
def _status_line(status: int) -> bytes:
    return f"HTTP/1.1 {status} {_PHRASES.get(status, 'Unknown')}\r\n".encode()


def _origin_form(target: str) -> str:
    """Drops the scheme and host with which a client may begin its target."""
    _, absolute, rest = target.partition("://")
    return "/" + rest.partition("/")[2] if absolute else target


class Http1:
    def __init__(self, channel: Channel, connection: Connection) -> None:
        self.channel = channel
        self._connection = connection
        self._site = channel.site
        self._parser = httptools.HttpRequestParser(self)
        self._target = b""
        self._headers: list[tuple[bytes, bytes]] = []
        self._head_bytes = 0
        self._arriving: _Exchange | None = None  # whose body the parser is in
        self._current: _Exchange | None = None  # whose handler has been started
        self._waiting: deque[_Exchange] = deque()
        self._refusal = 0  # the status for bad input, sent after the answers before it
        self._advancing = False
        self._deadline = self._site.now + self._site.limits.head_seconds

    @property
    def idle(self) -> bool:
        return self._current is None

    @property
    def held(self) -> int:
        return self._head_bytes + len(self._headers) * FIELD_BYTES

    def receive(self, data: bytes) -> None:
        if self._refusal:
            return
        if self._arriving and self._arriving.upgrading:
            self._arriving.feed(data, last=False)
            return
        self._head_bytes += len(data)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._hold_for_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self._refusal = 400
        if self._head_bytes > HEAD_BYTES or len(self._headers) > HEAD_FIELDS:
            self._refusal = 431
        elif len(self._waiting) > 1:
            self.channel.pause(True)  # once parsed, small requests take forty times their size

    def _hold_for_upgrade(self, early: bytes) -> None:
        exchange = self._waiting[-1]
        headers = exchange.headers
        if int(headers.get("content-length", 0)) or "transfer-encoding" in headers:
            self._waiting.pop()  # the parser has skipped its body
            self._refusal = 400
            return
        exchange.upgrading = True
        exchange.keep_alive = False
        exchange.early = early
        self._arriving = exchange

    def on_url(self, part: bytes) -> None:
        if not self._target:
            self._deadline = self._site.now + self._site.limits.head_seconds
        self._target += part

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.lower(), value.rstrip()))

    def on_headers_complete(self) -> None:
        parser = self._parser
        target = self._target.decode("utf-8", "replace")
        exchange = _Exchange(
            parser.get_method().decode(),
            target if target[0] == "/" else _origin_form(target),
            self._headers,
            self._connection,
            "HTTP/" + parser.get_http_version(),
        )
        exchange.begin(self._site, False)
        exchange.session = self
        exchange.keep_alive = parser.should_keep_alive() and exchange.protocol == "HTTP/1.1"
        self._arriving = exchange
        self._waiting.append(exchange)
        self._headers = []
        self._head_bytes = 0

    def on_body(self, data: bytes) -> None:
        assert self._arriving
        self._arriving.feed(data, False)
        self._head_bytes = 0

    def on_message_complete(self) -> None:
        assert self._arriving
        self._arriving.feed(b"", True)
        self._arriving = None
        self._target = b""
        self._headers.clear()  # trailers must not become headers of the next request

    def advance(self) -> None:
        channel = self.channel
        if self._current and not channel.blocked:
            self._current.wake_writer()
        self._advancing = True
        while self._waiting and not (self._current or channel.blocked or channel.closed):
            self._current = self._waiting.popleft()
            self._current.start()
        self._advancing = False
        if channel.closed:
            return
        if self._refusal and not self._waiting and self._current in (None, self._arriving):
            self._refuse()
        else:
            self.regulate()

    def regulate(self) -> None:
        """Stops reading while what has been read is not being used."""
        arriving = self._arriving
        unread = arriving and arriving.received > UNREAD_BYTES and not arriving.answered
        self.channel.pause(bool(self._waiting or unread))

    def _refuse(self) -> None:
        if not (self._arriving and (self._arriving.begun or self._arriving.answered)):
            line = _status_line(self._refusal)
            headers = b"Content-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n"
            self.channel.write(line + headers + line[len("HTTP/1.1 ") : -2])
        self.channel.close()

    def finished(self, exchange: "_Exchange") -> None:
        self._current = None
        if not self._target:
            self._deadline = self._site.now + self._site.limits.idle_seconds
        if not exchange.keep_alive:
            self.channel.close()
        elif not self._advancing and (self.channel.paused or self._refusal):
            # Not from here, where the next handler would run inside this one's task.
            asyncio.get_running_loop().call_soon(self.advance)

    def expire(self, now: float) -> None:
        if self._current and now > self._current.late_at:
            self._current.time_out()
        if self._arriving:
            deadline = self._arriving.deadline
        else:
            deadline = NEVER if self._current or self._waiting else self._deadline
        if now > deadline:
            self.channel.close()

    def wind_down(self) -> None:
        if self._current:
            self._current.keep_alive = False
        else:
            self.channel.close()

    def lost(self) -> None:
        # Both lead back here, and would keep the connection's buffers until a collection.
        del self._parser
        self._arriving = None
        self._waiting.clear()
        if self._current:
            self._current.abandon()


class _Exchange(Exchange):
    __slots__ = ("_chunked", "early", "keep_alive", "session")

    session: Http1
    keep_alive: bool
    early: bytes  # what followed an upgrade request in the same record

    def _ask_for_body(self) -> None:
        if self._expects_continue() and not (self.begun or self.answered):
            self.session.channel.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        self.received = 0
        self.session.regulate()

    def _head(self, status: int, headers: Headers, framing: bytes) -> bytes:
        if not self._complete and self._expects_continue():
            self.keep_alive = False  # there is no telling whether its body will follow
        return b"%b%bDate: %b\r\n%b%b\r\n" % (
            _status_line(status),
            b"".join(map(header_line, headers)),
            self.site.date,
            framing,
            b"" if self.keep_alive or status == 101 else b"Connection: close\r\n",
        )

    def _send_whole(self, status: int, headers: Headers, body: bytes) -> None:
        if status in BODILESS_STATUSES:
            data = self._head(status, headers, b"")
        else:
            data = self._head(status, headers, b"Content-Length: %d\r\n" % len(body))
            if self.method != "HEAD":
                data += body
        self.session.channel.write(data)
        self.answered = True

    def _send_head(self, status: int, headers: Headers) -> None:
        self._chunked = self.protocol == "HTTP/1.1"
        framing = b"Transfer-Encoding: chunked\r\n" if self._chunked else b""
        self.session.channel.write(self._head(status, headers, framing))

    def _send_chunk(self, chunk: bytes) -> bool:
        channel = self.session.channel
        channel.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if self._chunked else chunk)
        return channel.blocked

    def _send_end(self) -> None:
        if self._chunked:
            self.session.channel.write(b"0\r\n\r\n")
        self.answered = True

    async def _switch(self, upgrade: Upgrade) -> None:
        if not self.upgrading:
            raise ValueError("the request did not ask for an upgrade")
        self.session.channel.write(self._head(101, upgrade.headers, b""))
        self.begun, self._chunked = True, False
        # kubectl pings while it reads, and a ping to a closed socket resets what it has not read.
        self.session.channel.linger_seconds = self.site.limits.stall_seconds
        if self.early:
            self._chunks.insert(0, self.early)
        self._complete = self.session.channel.closed
        await own_task()
        await upgrade.run(self)

    async def receive(self) -> bytes:
        while not self._chunks and not self._complete:
            await self._more()
        return await self._next_chunk()

    async def send(self, data: bytes) -> None:
        if self.session.channel.closed:
            raise ConnectionResetError("the client has gone")
        if self._send_chunk(data):
            await asyncio.shield(self._drained())  # other senders may be waiting too

    def abandon(self) -> None:
        if self.upgrading and self.begun:
            # A tunnel gets a moment to pass on the last that its client sent.
            self.feed(b"", last=True)
            self.wake_writer()
            asyncio.get_running_loop().call_later(_TUNNEL_LINGER_SECONDS, self.cancel)
        else:
            self.cancel()

    def _break_off(self) -> None:
        self.keep_alive = False

    def _finished(self) -> None:
        self.session.finished(self)
