"""gzip for large answers."""

import asyncio
from collections.abc import AsyncIterator

from pinnace.transport.eager import own_task
from pinnace.transport.http import Request, Response, close_body, header_tokens

THRESHOLD = 128 * 1024  # smaller answers are sent as they are
_LEVEL = 1
_GZIP_FRAMING = 31
_ON_LOOP_BYTES = 1024 * 1024  # about a millisecond's work; more goes to a thread
_HEADERS = [("Content-Encoding", "gzip"), ("Vary", "Accept-Encoding")]


def accepts_gzip(request: Request) -> bool:
    return "gzip" in header_tokens(request.headers.get("accept-encoding", ""))


async def gzipped(response: Response) -> Response:
    """The answer compressed, if it is large. Not for watches: a stream is read ahead to tell."""
    body = response.body
    rest = None
    if not isinstance(body, bytes):
        rest, body = body, await _read_ahead(body)
    if len(body) <= THRESHOLD:
        return Response(response.status, response.headers, body)
    return Response(response.status, response.headers + _HEADERS, _Gzip(body, rest))


async def _read_ahead(source: AsyncIterator[bytes]) -> bytes:
    """Leaves the source open only if it has given more than the threshold."""
    start = bytearray()
    try:
        await own_task()
        async for chunk in source:
            start += chunk
            if len(start) > THRESHOLD:
                break
    finally:
        if len(start) <= THRESHOLD:
            await close_body(source)
    return bytes(start)


class _Gzip(AsyncIterator[bytes]):
    """Not a generator, which could not close its source before its own first step."""

    def __init__(self, start: bytes, rest: AsyncIterator[bytes] | None) -> None:
        from isal import isal_zlib  # several times as fast as zlib

        self._compressor = isal_zlib.compressobj(_LEVEL, wbits=_GZIP_FRAMING)
        self._start = start
        self._rest = rest
        self._ended = False

    async def __anext__(self) -> bytes:
        if self._ended:
            raise StopAsyncIteration
        chunk: bytes | None = self._start
        self._start = b""
        if not chunk:
            await asyncio.sleep(0)  # too little comes out for the transport to see a long turn
            chunk = await anext(self._rest, None) if self._rest else None
        if chunk is None:
            self._ended = True
            return self._compressor.flush()
        if len(chunk) > _ON_LOOP_BYTES:
            return await asyncio.to_thread(self._compressor.compress, chunk)
        return self._compressor.compress(chunk)

    async def aclose(self) -> None:
        await close_body(self._rest)
