"""A watch's events as a stream of bytes, or as WebSocket messages."""

import random
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import lru_cache
from typing import TYPE_CHECKING

from pinnace.codec import envelope
from pinnace.endpoints.exchange import Answer, Exchange
from pinnace.endpoints.negotiation import JSON, OBJECT_VIEWS, PROTOBUF, negotiate, not_acceptable
from pinnace.endpoints.pacing import keep_seats
from pinnace.endpoints.views import STATUS, View, view_of
from pinnace.meta.errors import ApiError
from pinnace.registry import reading
from pinnace.registry.options import ListOptions
from pinnace.registry.resource import Resource
from pinnace.storage.history import Event
from pinnace.storage.record import Record
from pinnace.transport.http import Response, wants_upgrade

if TYPE_CHECKING:
    from pinnace.transport.websocket import WebSocket

_STREAMED_MEDIA = (JSON, PROTOBUF)
_JSON_HEADS = {
    kind: b'{"type":"%s","object":' % kind.encode()
    for kind in ("ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR")
}


async def watch(exchange: Exchange, resource: Resource, least_seconds: float) -> Answer:
    options = ListOptions.of(exchange.call, resource, exchange.query)
    # At random, so that the clients of a restarted server do not all come back together.
    options.timeout = options.timeout or least_seconds * (1 + random.random())
    accept = exchange.request.headers.get("accept", "")
    how = negotiate(accept, _STREAMED_MEDIA, OBJECT_VIEWS, resource.custom)
    if how is None:
        raise not_acceptable(accept, _STREAMED_MEDIA, ";stream=watch")
    view = view_of(exchange, resource.strategy, how, of_list=False)
    batches = await reading.watch(resource, options, keep_seats(exchange))
    if wants_upgrade(exchange.request):
        from pinnace.transport import websocket

        if websocket.is_websocket(exchange.request):
            offered = websocket.offered_protocols(exchange.request)
            protocol = next((name for name in offered if "bearer.authorization" not in name), None)
            return websocket.accept(exchange.request, protocol, lambda ws: _send(ws, view, batches))
    media = f"{PROTOBUF};stream=watch" if how.media == PROTOBUF else JSON
    return Response(200, [("Content-Type", media)], _stream(view, batches))


def _frame(view: View, event: Event) -> bytes:
    obj = view.whole(event.record)
    if view.how.media == PROTOBUF:
        return envelope.frame(envelope.watch_event(event.type, obj))
    return b"".join((_JSON_HEADS[event.type], obj, b"}\n"))


@lru_cache(maxsize=8)
def _frames(view: View, *events: Event) -> bytes:
    """The watchers that one commit wakes run one after another, and mostly send the same."""
    return b"".join([_frame(view, event) for event in events])


async def _stream(
    view: View, batches: AsyncGenerator[Sequence[Event], None], joined: bool = True
) -> AsyncGenerator[bytes, None]:
    try:
        async with aclosing(batches):
            async for batch in batches:
                if not joined:
                    for event in batch:
                        yield _frame(view, event)
                elif batch:
                    yield _frames(view, *batch)
    except ApiError as error:
        yield _frame(View(STATUS, view.how), Event("ERROR", Record.of(error.status())))


async def _send(
    socket: "WebSocket", view: View, batches: AsyncGenerator[Sequence[Event], None]
) -> None:
    async with aclosing(_stream(view, batches, joined=False)) as frames:
        async for frame in frames:
            # A message has bounds of its own, so protobuf goes without its length.
            await socket.send(frame[4:] if view.how.media == PROTOBUF else frame.decode())
