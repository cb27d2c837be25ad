"""The server's side of a WebSocket."""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import Awaitable, Callable

from wsproto import events
from wsproto.connection import Connection, ConnectionState, ConnectionType

from pinnace.transport.http import Request, Response, Tunnel, Upgrade, header_tokens, wants_upgrade
from pinnace.transport.tunnel import until_first_ends

_KEY_SUFFIX = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455, section 1.3
_MESSAGE_BYTES = 4 * 1024 * 1024
_NORMAL, _TOO_BIG = 1000, 1009


def is_websocket(request: Request) -> bool:
    return wants_upgrade(request) and request.headers["upgrade"].lower() == "websocket"


def offered_protocols(request: Request) -> list[str]:
    return header_tokens(request.headers.get("sec-websocket-protocol", ""))


def accept(
    request: Request,
    protocol: str | None,
    run: Callable[["WebSocket"], Awaitable[None]],
    receives: bool = False,
) -> Upgrade | Response:
    """Answers a handshake, choosing `protocol`. `run` is cancelled if the client closes first.

    Unless it `receives`, the client's messages are dropped, so that its pings are still heard.
    """
    key = request.headers.get("sec-websocket-key")
    if request.method != "GET" or not key or request.headers.get("sec-websocket-version") != "13":
        headers = [("Sec-WebSocket-Version", "13"), ("Content-Type", "text/plain; charset=utf-8")]
        return Response(400, headers, b"not a WebSocket handshake of version 13")
    proof = hashlib.sha1(key.encode() + _KEY_SUFFIX, usedforsecurity=False).digest()
    headers = [
        ("Upgrade", "websocket"),
        ("Connection", "Upgrade"),
        ("Sec-WebSocket-Accept", base64.b64encode(proof).decode()),
    ]
    if protocol:
        headers.append(("Sec-WebSocket-Protocol", protocol))
    return Upgrade(headers, lambda tunnel: WebSocket(tunnel, receives).serve(run))


class WebSocket:
    """A tunnel that keeps the bounds of messages."""

    def __init__(self, tunnel: Tunnel, receives: bool) -> None:
        self._tunnel = tunnel
        self._receives = receives
        self._frames = Connection(ConnectionType.SERVER)
        self._inbox: asyncio.Queue[bytes] = asyncio.Queue(maxsize=1)
        self._close_code = _NORMAL

    async def receive(self) -> bytes:
        """The next message that is not empty; text comes as UTF-8."""
        return await self._inbox.get()

    async def send(self, data: bytes | str) -> None:
        """Sends one message: binary for bytes, text for a string."""
        if self._frames.state is not ConnectionState.OPEN:
            raise ConnectionResetError("the WebSocket is closed")
        message = events.TextMessage(data) if isinstance(data, str) else events.BytesMessage(data)
        await self._tunnel.send(self._frames.send(message))

    async def serve(self, run: Callable[["WebSocket"], Awaitable[None]]) -> None:
        await until_first_ends(run(self), self._listen())
        if self._frames.state is not ConnectionState.CLOSED:
            with contextlib.suppress(ConnectionError):
                await self._tunnel.send(self._frames.send(events.CloseConnection(self._close_code)))

    async def _listen(self) -> None:
        message = bytearray()
        while data := await self._tunnel.receive():
            self._frames.receive_data(data)
            for event in self._frames.events():
                if isinstance(event, events.CloseConnection):
                    self._close_code = event.code
                    return
                if isinstance(event, events.Ping):
                    await self._tunnel.send(self._frames.send(event.response()))
                elif isinstance(event, events.Message):
                    message += event.data.encode() if isinstance(event.data, str) else event.data
                    if len(message) > _MESSAGE_BYTES:
                        self._close_code = _TOO_BIG
                        return
                    if event.message_finished and message:
                        if self._receives:
                            await self._inbox.put(bytes(message))
                        message.clear()
