"""A page of objects as an answer, made piece by piece so that others are served meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Iterator

import orjson

from pinnace.codec import envelope, protobuf
from pinnace.endpoints.answers import encode
from pinnace.endpoints.negotiation import JSON, PROTOBUF
from pinnace.endpoints.views import View
from pinnace.meta.objects import Object
from pinnace.registry.paging import make_token
from pinnace.registry.strategy import Strategy
from pinnace.schema import facts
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
    items: list[bytes] = []
    for piece in pieces:
        if items:
            await asyncio.sleep(0)
        items += map(view.message, piece)
    head = protobuf.encode(facts.type_named(f"{facts.META}.ListMeta"), metadata)
    parts = envelope.list_pieces(view.form.api_version, view.list_kind, head, items)
    return _streamed(parts, len(parts) // len(pieces)) if len(pieces) > 1 else b"".join(parts)


async def _streamed(parts: list[bytes], at_once: int) -> AsyncIterator[bytes]:
    for start in range(0, len(parts), at_once):
        yield b"".join(parts[start : start + at_once])
