"""One HTTP/1.1 request on a link, and its answer."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Callable, Sequence
from math import inf
from time import monotonic

import httptools

from pinnace.transport.exchange import header_line
from pinnace.transport.http import Headers
from pinnace.transport.limits import HEAD_BYTES
from pinnace.transport.link import Link
from pinnace.transport.remote import CallError, Remote, failure, route_to

Body = bytes | AsyncIterator[bytes] | None

_REQUEST_LINE = re.compile(r"[A-Z-]+ /[!-~]* HTTP/1\.1\r\n")


class Call(AsyncIterator[bytes]):
    """Once `start` has returned, this is the answer's body, which must be closed.

    Closing it ends it for a reader too.
    """

    def __init__(self, link: Link, remote: Remote, method: str, path: str, deadline: float) -> None:
        self.link = link
        self.status = 0
        self.headers: Headers = []  # with names in lower case
        self.heard = False  # whether any of an answer has come
        self._remote, self._method, self._path = remote, method, path
        self._parser = httptools.HttpResponseParser(self)
        self._chunks: list[bytes] = []
        self._head_bytes = 0
        self._complete = self._reusable = self._closed = False
        self._upload: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        if deadline < inf:  # `asyncio.timeout` would need a task
            self._timer = asyncio.get_running_loop().call_later(deadline - monotonic(), link.expire)

    async def start(
        self, headers: Sequence[tuple[str, str]], body: Body, release: Callable[[Link], None]
    ) -> None:
        """Raises CallError. `release` gets the link afterwards, if it can serve another call."""
        self._release = release
        try:
            await self._send(headers, body)
            while not self.status:
                await self._parse_more()
        except BaseException as error:
            await self.aclose()
            if isinstance(error, OSError | EOFError | ValueError):
                raise self._failure(error) from None
            raise

    async def __anext__(self) -> bytes:
        try:
            while not (self._chunks or self._complete):
                await self._parse_more()
        except (OSError, EOFError, ValueError) as error:
            raise self._failure(error) from None
        if not self._chunks:
            raise StopAsyncIteration
        chunk = b"".join(self._chunks)
        self._chunks.clear()
        return chunk

    async def aclose(self) -> None:
        if self._closed:  # by now the link may be another call's
            return
        self._closed = True
        if self._timer:
            self._timer.cancel()
        del self._parser  # which leads back here, so that only a collection would free the two
        uploading = self._upload is not None and self._upload.cancel()
        if self._reusable and not uploading:
            self._release(self.link)
        else:
            self.link.close()

    def _failure(self, error: BaseException) -> CallError:
        return failure(self._method, self._remote, self._path, error)

    async def _send(self, headers: Sequence[tuple[str, str]], body: Body) -> None:
        route = route_to(self._remote)
        target = route.target + self._path
        line = f"{self._method} {'' if target[:1] == '/' else '/'}{target} HTTP/1.1\r\n"
        if not _REQUEST_LINE.fullmatch(line):
            raise ValueError("invalid request line")
        fields = [("host", route.authority), *self._remote.headers, *headers]
        head = line.encode() + b"".join(map(header_line, fields))
        measured = b"\nContent-Length: " in head
        if body is None or isinstance(body, bytes):
            if not measured and (body or self._method in ("POST", "PUT", "PATCH")):
                head += b"Content-Length: %d\r\n" % len(body or b"")
            await self.link.send(b"%b\r\n%b" % (head, body or b""))
        else:
            await self.link.send(
                head + (b"\r\n" if measured else b"Transfer-Encoding: chunked\r\n\r\n")
            )
            self._upload = asyncio.create_task(self._send_stream(body, chunked=not measured))

    async def _send_stream(self, body: AsyncIterator[bytes], chunked: bool) -> None:
        """Beside the reading of the answer, which may begin before it has all been sent."""
        with contextlib.suppress(ConnectionError):  # which the reader will meet too
            async for chunk in body:
                await self.link.send(b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunked else chunk)
            await self.link.send(b"0\r\n\r\n" if chunked else b"")

    async def _parse_more(self) -> None:
        data = b"" if self._closed else await self.link.receive()
        if self._closed:
            self._complete = True
            return
        if not data:
            framed = {"content-length", "transfer-encoding"} & dict(self.headers).keys()
            if self.link.error or framed or not self.status:
                raise self.link.error or EOFError
            self._complete = True
            return
        self.heard = True
        if self._head_bytes > HEAD_BYTES:
            raise ValueError(f"the answer's headers are over {HEAD_BYTES} bytes")
        self._head_bytes += len(data)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as switch:
            self.link.put_back(data[switch.args[0] :])
        except httptools.HttpParserError:
            self._reusable = False
            if not self._complete:
                raise ValueError("malformed HTTP response") from None

    def on_message_begin(self) -> None:
        if self._complete:
            raise ValueError("more than one answer")
        self.headers = []  # those before were of an interim answer

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # or else it is a trailer
            self.headers.append((name.decode().lower(), value.decode("utf-8", "replace").rstrip()))

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        if status >= 200 or status == 101:
            self.status, self._head_bytes = status, 0
            self._complete = self._method == "HEAD" or status == 101

    def on_body(self, data: bytes) -> None:
        self._chunks.append(data)
        self._head_bytes = 0

    def on_message_complete(self) -> None:
        if self.status and not self._complete:
            self._complete = True
            self._reusable = self._parser.should_keep_alive()
