"""A page of objects as an answer, made piece by piece so that others are served meanwhile."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor

import orjson

from pinnace.codec import envelope, protobuf
from pinnace.endpoints.answers import encode
from pinnace.endpoints.negotiation import JSON, PROTOBUF
from pinnace.endpoints.views import View
from pinnace.meta.objects import Object, new_uid
from pinnace.meta.turns import next_turn
from pinnace.registry.paging import make_token
from pinnace.registry.strategy import Strategy
from pinnace.schema import facts
from pinnace.storage.record import Record
from pinnace.storage.selection import Page

_STAND_IN = f"item-{new_uid()}"  # shows where a format puts the items, and what it puts between
_UNCHANGED_PIECES_A_TURN = 200
_HELD_BYTES = 32 * 1024 * 1024  # of a protobuf list; the rest waits compressed
_WRITER = ThreadPoolExecutor(1)  # more would only make the loop wait longer for the GIL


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
    for stored in page.pieces():
        served = await strategy.present(stored)
        pieces.append(list(served))
        is_due = served is not stored or not len(pieces) % _UNCHANGED_PIECES_A_TURN
        if is_due and len(stored) < len(page.records):
            await next_turn()
    is_compact = view.how.media == JSON and not view.how.pretty
    write = _protobuf if view.how.media == PROTOBUF else _json if is_compact else _laid_out
    body = write(view, metadata, pieces)
    return body if len(pieces) > 1 else b"".join([chunk async for chunk in body])


async def _json(view: View, metadata: Object, pieces: list[list[Record]]) -> AsyncIterator[bytes]:
    yield orjson.dumps(view.list_head(metadata) | {view.items_key: []})[:-2]
    for number, piece in enumerate(pieces):
        if number:
            await next_turn()
            yield b","
        yield view.items(piece)
    yield b"]}\n"


async def _laid_out(
    view: View, metadata: Object, pieces: list[list[Record]]
) -> AsyncIterator[bytes]:
    """YAML or indented JSON. Each piece is written as a list alone, whose frame is then cut off."""
    key, how = view.items_key, view.how
    if not pieces:
        yield encode(view.list_head(metadata) | {key: []}, how)
        return
    stand_in = orjson.dumps(_STAND_IN) if how.media == JSON else _STAND_IN.encode()
    head, tail = encode(view.list_head(metadata) | {key: [_STAND_IN]}, how).split(stand_in)
    before, between, after = encode({key: [_STAND_IN] * 2}, how).split(stand_in)
    for number, piece in enumerate(pieces):
        if number:
            await next_turn()
        items = orjson.loads(b"[%b]" % view.items(piece))
        written = await asyncio.wrap_future(_WRITER.submit(encode, {key: items}, how))
        yield (between if number else head) + written[len(before) : -len(after)]
    yield tail


async def _protobuf(
    view: View, metadata: Object, pieces: list[list[Record]]
) -> AsyncIterator[bytes]:
    """The envelope begins with its length, so every item is encoded first."""
    from isal import isal_zlib

    held: list[list[bytes] | bytes] = []
    size = 0
    for piece in pieces:
        if held:
            await next_turn()
        items = envelope.list_items(map(view.form.message, piece))
        size += sum(map(len, items))
        held.append(items if size <= _HELD_BYTES else isal_zlib.compress(b"".join(items), 1))
    head = protobuf.encode(facts.type_named(f"{facts.META}.ListMeta"), metadata)
    before, after = envelope.list_frame(view.form.api_version, view.list_kind, head, size)
    yield before
    for number, part in enumerate(held):
        if number:
            await next_turn()
        yield b"".join(part) if isinstance(part, list) else isal_zlib.decompress(part)
    yield after
