"""Outgoing upgrades, which aiohttp offers only for WebSockets of its own."""

import asyncio
import re
from collections.abc import Sequence

import httptools

from pinnace.transport.client import Reply
from pinnace.transport.eager import own_task
from pinnace.transport.exchange import safe_header
from pinnace.transport.http import Headers
from pinnace.transport.remote import CONNECT_SECONDS, Remote, failure, route_to
from pinnace.transport.tls import TlsError

_READ_BYTES = 64 * 1024
_REFUSAL_BYTES = 1024 * 1024
_REQUEST_LINE = re.compile(r"[A-Z-]+ /[^\x00-\x20\x7f]* HTTP/1\.1")


class Upgraded:
    """The tunnel that a 101 opened. Its owner must close it."""

    def __init__(
        self,
        headers: Headers,
        early: bytes,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.headers = headers
        self._early = early
        self._reader = reader
        self._writer = writer

    async def receive(self) -> bytes:
        early, self._early = self._early, b""
        try:
            return early or await self._reader.read(_READ_BYTES)
        except OSError:
            return b""

    async def send(self, data: bytes) -> None:
        if self._writer.is_closing():
            raise ConnectionResetError("the back end has gone")
        self._writer.write(data)
        await self._writer.drain()

    def close(self) -> None:
        self._writer.close()


class _Collector:
    def __init__(self) -> None:
        self.headers: Headers = []
        self.body = bytearray()
        self.complete = False

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name.decode().lower(), value.decode("utf-8", "replace")))

    def on_body(self, data: bytes) -> None:
        self.body += data

    def on_message_complete(self) -> None:
        self.complete = True


async def upgrade(
    remote: Remote, method: str, path: str, headers: Sequence[tuple[str, str]]
) -> Upgraded | Reply:
    """A tunnel, or the answer that refused one. `headers` ask for it. Raises CallError."""
    await own_task()
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await _upgrade(remote, method, path, headers)
    except (OSError, TlsError, ValueError, httptools.HttpParserError) as error:
        raise failure(method, remote, path, error) from None


async def _upgrade(
    remote: Remote, method: str, path: str, headers: Sequence[tuple[str, str]]
) -> Upgraded | Reply:
    route = route_to(remote)
    line = f"{method} {route.target}{path} HTTP/1.1"
    if not _REQUEST_LINE.fullmatch(line):
        raise ValueError("invalid request line")
    fields = map(safe_header, (("Host", route.authority), *remote.headers, *headers))
    head = [line.encode(), *(name.title() + b": " + value for name, value in fields), b"", b""]
    reader, writer = await asyncio.open_connection(
        *route.address,
        ssl=remote.tls.context() if route.secure else None,
        server_hostname=route.server_name if route.secure else None,
    )
    answer = None
    try:
        writer.write(b"\r\n".join(head))
        answer = await _answer(reader, writer)
        return answer
    finally:
        # After a refusal the connection is never handed on: it may carry our credentials.
        if not isinstance(answer, Upgraded):
            writer.transport.abort()


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Upgraded | Reply:
    seen = _Collector()
    parser = httptools.HttpResponseParser(seen)
    size = 0
    while not seen.complete and size < _REFUSAL_BYTES and (data := await reader.read(_READ_BYTES)):
        size += len(data)
        try:
            parser.feed_data(data)
        except httptools.HttpParserUpgrade as switch:
            if parser.get_status_code() == 101:
                return Upgraded(seen.headers, data[switch.args[0] :], reader, writer)
    if parser.get_status_code() < 200:
        raise ConnectionResetError
    return Reply(parser.get_status_code(), seen.headers, bytes(seen.body))
