"""A page of objects as an answer, made piece by piece so that others are served meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Iterator

import orjson

from pinnace.codec import envelope
from pinnace.endpoints.answers import encode
from pinnace.endpoints.negotiation import JSON, PROTOBUF
from pinnace.endpoints.views import View
from pinnace.meta.objects import Object
from pinnace.registry.paging import make_token
from pinnace.registry.strategy import Strategy
from pinnace.storage.record import Record
from pinnace.storage.selection import Page

_PIECE_BYTES = 256 * 1024


async def list_body(
    strategy: Strategy, view: View, page: Page, namespace: str
) -> bytes | AsyncIterator[bytes]:
    metadata: Object = {"resourceVersion": str(page.revision)} if page.revision else {}
    if page.more:
        metadata["continue"] = make_token(page.revision, page.records[-1].key, namespace)
        if page.remaining:
            metadata["remainingItemCount"] = page.remaining
    # All are presented before the first byte is sent, so that a failed conversion is a Status.
    pieces = []
    for stored in _in_pieces(page.records):
        served = await strategy.present(stored)
        pieces.append(list(served))
        if served is not stored and len(stored) < len(page.records):
            await asyncio.sleep(0)
    if view.how.media == PROTOBUF:
        return await _protobuf(view, metadata, pieces)
    body = _json(view, metadata, pieces)
    if view.how.media == JSON and not view.how.pretty:
        return body if len(pieces) > 1 else b"".join([chunk async for chunk in body])
    whole = b"".join([chunk async for chunk in body])
    return await asyncio.to_thread(lambda: encode(orjson.loads(whole), view.how))


def _in_pieces(records: list[Record]) -> Iterator[list[Record]]:
    start = size = 0
    for end, record in enumerate(records, 1):
        size += len(record.data)
        if size >= _PIECE_BYTES or end == len(records):
            yield records[start:end]
            start, size = end, 0


async def _json(view: View, metadata: Object, pieces: list[list[Record]]) -> AsyncIterator[bytes]:
    yield orjson.dumps(view.list_head(metadata) | {view.items_key: []})[:-2]
    for number, piece in enumerate(pieces):
        if number:
            await asyncio.sleep(0)
            yield b","
        yield view.items(piece)
    yield b"]}\n"


async def _protobuf(
    view: View, metadata: Object, pieces: list[list[Record]]
) -> bytes | AsyncIterator[bytes]:
    """The envelope begins with its length, so every item is encoded first."""
    encoded = []
    for piece in pieces:
        if encoded:
            await asyncio.sleep(0)
        encoded.append([view.message(record) for record in piece])
    chunks = envelope.wrap_list(view.form.api_version, view.list_kind, metadata, encoded)
    return _streamed(chunks) if len(pieces) > 1 else b"".join(chunks)


async def _streamed(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    for chunk in chunks:
        yield chunk
