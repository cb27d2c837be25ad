"""kubectl speaks WebSocket and a container runtime SPDY: these stand between the two."""

import asyncio
import contextlib
from functools import partial

import orjson

from pinnace.endpoints.exchange import Answer
from pinnace.endpoints.proxy.relay import Relay, join
from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.transport import websocket
from pinnace.transport.client import Reply, Upgraded
from pinnace.transport.http import Headers, Request, Upgrade
from pinnace.transport.remote import CallError, Remote
from pinnace.transport.spdy import Spdy
from pinnace.transport.tunnel import until_first_ends
from pinnace.transport.websocket import WebSocket

_CLOSABLE_CHANNELS = "v5.channel.k8s.io"
_STATUS_CHANNELS = "v4.channel.k8s.io"
_TUNNELLED = "SPDY/3.1+"
_VERSION_HEADER = "x-stream-protocol-version"
_STDIN, _STDOUT, _STDERR, _ERROR, _RESIZE, _CLOSE = 0, 1, 2, 3, 4, 255  # a message's first byte
_PING_SECONDS = 5
_STATUS_BYTES = 64 * 1024
_SUCCESS = b'{"metadata":{},"status":"Success"}'


def _asking_for(protocols: list[str]) -> Headers:
    offers = [(_VERSION_HEADER, protocol) for protocol in protocols]
    return [("connection", "Upgrade"), ("upgrade", "SPDY/3.1"), *offers]


def _tunnelled_protocols(request: Request) -> list[str]:
    offered = websocket.offered_protocols(request) if websocket.is_websocket(request) else ()
    return [
        each.removeprefix(_TUNNELLED)
        for each in offered
        if each.startswith(_TUNNELLED) and each.endswith(".k8s.io")
    ]


def wants_tunnel(request: Request) -> bool:
    return bool(_tunnelled_protocols(request))


async def tunnel(relay: Relay, request: Request, remote: Remote, path: str) -> Answer:
    """The client speaks SPDY itself, inside the WebSocket's messages."""

    def accept(back_end: Upgraded) -> Answer:
        protocol = _TUNNELLED + dict(back_end.headers).get(_VERSION_HEADER, "")
        answer = websocket.accept(request, protocol, partial(join, back_end.link), receives=True)
        if not isinstance(answer, Upgrade):
            back_end.link.close()
        return answer

    return await relay.upgrade(
        remote, "POST", path, _asking_for(_tunnelled_protocols(request)), accept
    )


def wants_translation(request: Request) -> bool:
    """Older protocols of WebSocket are the runtime's own to speak."""
    return websocket.is_websocket(request) and _CLOSABLE_CHANNELS in websocket.offered_protocols(
        request
    )


def translate(relay: Relay, request: Request, remote: Remote, path: str, options: Object) -> Answer:
    run = partial(_run, relay, remote, path, options)
    return websocket.accept(request, _CLOSABLE_CHANNELS, run, receives=True)


async def _run(relay: Relay, remote: Remote, path: str, options: Object, client: WebSocket) -> None:
    first = _STDOUT if options.get("stdout") else _STDERR if options.get("stderr") else _ERROR
    await client.send(bytes([first]))  # tells the client that its streams are open
    try:
        back_end = await relay.client.upgrade(remote, "POST", path, _asking_for([_STATUS_CHANNELS]))
    except CallError as error:
        status = _failure(f"error sending request: {error}")
    else:
        if isinstance(back_end, Reply):
            text = back_end.body.decode(errors="replace").strip()
            status = _failure(f"unable to upgrade connection: {text}")
        else:
            with contextlib.closing(back_end.link):
                status = await _Command(client, Spdy(back_end.link)).run(options)
    await client.send(bytes([_ERROR]) + status)


def _failure(message: str) -> bytes:
    return orjson.dumps(errors.internal(message).status())


class _Command:
    """Each channel of the WebSocket is a stream of SPDY."""

    def __init__(self, client: WebSocket, runtime: Spdy) -> None:
        self._client = client
        self._runtime = runtime
        self._streams: dict[int, int] = {}  # by channel
        self._accepted = asyncio.Event()
        self._delivering = asyncio.Lock()
        self._silent = False  # nothing has come since the last ping was due
        self._status = _failure("the connection to the node was lost")

    async def run(self, options: Object) -> bytes:
        """Returns the Status with which the command ended."""
        for channel, kind, wanted in (
            (_ERROR, b"error", True),
            (_STDIN, b"stdin", options.get("stdin")),
            (_STDOUT, b"stdout", options.get("stdout")),
            (_STDERR, b"stderr", options.get("stderr") and not options.get("tty")),
            (_RESIZE, b"resize", options.get("tty")),
        ):
            if wanted:
                self._streams[channel] = await self._runtime.open(b"streamtype", kind)
        await until_first_ends(self._pass_output(), self._pass_input(), self._keep_alive())
        return self._status

    async def _pass_output(self) -> None:
        channels = {stream: channel for channel, stream in self._streams.items()}
        unheard, unended = set(channels.values()), set(channels.values()) - {_STDIN, _RESIZE}
        status = b""
        async for stream, data, last in self._runtime.pieces():
            self._silent = False
            channel = channels.get(stream, _CLOSE)
            unheard.discard(channel)
            if not unheard:
                self._accepted.set()
            if channel == _ERROR and (data or last):
                status = (status + data)[:_STATUS_BYTES]
                self._status = status or _SUCCESS
            elif data and channel in unended:
                async with self._delivering:
                    await self._client.send(bytes([channel]) + data)
            if last:
                unended.discard(channel)
            if not unended:
                return

    async def _pass_input(self) -> None:
        """Never ends: a command may stop reading, and still have output to give."""
        await self._accepted.wait()
        while True:
            message = await self._client.receive()
            closing = message[0] == _CLOSE and len(message) == 2
            channel, data = (message[1], b"") if closing else (message[0], message[1:])
            if channel in (_STDIN, _RESIZE) and channel in self._streams and (data or closing):
                with contextlib.suppress(ConnectionError):
                    await self._runtime.send(self._streams[channel], data, last=closing)

    async def _keep_alive(self) -> None:
        """Never while output flows: a ping to a runtime that has closed resets what is unsent."""
        while True:
            self._silent = not self._delivering.locked()
            await asyncio.sleep(_PING_SECONDS)
            if self._silent:
                with contextlib.suppress(ConnectionError):
                    await self._runtime.ping()
