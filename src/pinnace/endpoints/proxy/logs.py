"""A container's log as WebSocket messages, which is how browsers follow it."""

import base64
from collections.abc import AsyncIterator
from functools import partial

from pinnace.endpoints.exchange import Answer
from pinnace.transport import websocket
from pinnace.transport.http import Request, Response, close_body

_BINARY, _BASE64 = "binary.k8s.io", "base64.binary.k8s.io"


async def over_websocket(request: Request, log: AsyncIterator[bytes]) -> Answer:
    offered = websocket.offered_protocols(request)
    protocol = next((each for each in offered if each in (_BINARY, _BASE64)), None)
    if offered and not protocol:
        answer: Answer = Response(403, [])
    else:
        answer = websocket.accept(request, protocol, partial(_send, log, protocol == _BASE64))
    if isinstance(answer, Response):
        await close_body(log)
    return answer


async def _send(log: AsyncIterator[bytes], as_text: bool, client: websocket.WebSocket) -> None:
    try:
        await client.send("" if as_text else b"")  # tells the client that the log is open
        async for chunk in log:
            await client.send(base64.b64encode(chunk).decode() if as_text else chunk)
    finally:
        await close_body(log)
