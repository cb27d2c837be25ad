"""What a handler receives and returns, whichever version of HTTP carried it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

Headers = list[tuple[str, str]]
RawHeaders = Sequence[tuple[bytes, bytes]]


class BodyTooLarge(Exception):
    """The request's body is longer than its reader allows."""


@dataclass(slots=True)
class Connection:
    """What all requests on one connection share."""

    peer: tuple[str, int]
    certificates: tuple[bytes, ...] = ()  # the client's verified chain as DER, leaf first
    leaf: dict[str, Any] | None = None  # the first of them, as `ssl` decodes it
    cache: dict[Any, Any] = field(default_factory=dict)  # for the handler's own memos


class Request:
    """A request whose head has arrived. Its body may still be on the way."""

    __slots__ = (
        "_chunks",
        "_complete",
        "_raw_headers",
        "connection",
        "headers",
        "method",
        "path",
        "protocol",
        "query",
        "upgrading",
    )

    def __init__(
        self,
        method: str,
        target: str,
        raw_headers: RawHeaders,
        connection: Connection,
        protocol: str = "HTTP/1.1",
        body: bytes = b"",
    ) -> None:
        self.method = method
        self.path, _, self.query = target.partition("?")
        self.protocol = protocol
        self.connection = connection
        self.upgrading = False  # whether it may be answered with an Upgrade
        self._raw_headers = raw_headers
        self._chunks = [body] if body else []
        self._complete = True
        headers: dict[str, str] = {}
        for raw_name, value in raw_headers:
            headers[raw_name.decode()] = value.decode("utf-8", "replace")
        if len(headers) != len(raw_headers):
            headers = _joined(Request.header_items(self))
        self.headers = headers

    def header_items(self) -> Headers:
        """Every header as it was sent, with its name in lower case."""
        return [
            (name.decode(), value.decode("utf-8", "replace")) for name, value in self._raw_headers
        ]

    def header_values(self, name: str) -> list[str]:
        """Each value of a header that may repeat. `name` is in lower case."""
        wanted = name.encode()
        return [
            value.decode("utf-8", "replace") for key, value in self._raw_headers if key == wanted
        ]

    @property
    def has_body(self) -> bool:
        return bool(self._chunks) or not self._complete

    async def read(self, limit: int) -> bytes:
        """The whole body. It may be read again, or streamed afterwards."""
        if not self._complete:
            await self._arrival(limit)
        body = b"".join(self._chunks)
        if len(body) > limit:
            raise BodyTooLarge
        return body

    async def body_stream(self) -> AsyncIterator[bytes]:
        """The body as it arrives. The client sends no faster than this is read."""
        while chunk := await self._next_chunk():
            yield chunk

    def limit_time(self, seconds: float, late: Callable[[], "Response"]) -> None:
        """After so long the handler is cancelled and `late()` is sent, or its stream is broken."""

    async def _arrival(self, limit: int) -> None:
        """Waits for the rest of a body. One given to the constructor has no rest."""

    async def _next_chunk(self) -> bytes:
        chunk = b"".join(self._chunks)
        self._chunks.clear()
        return chunk


def _joined(items: Headers) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in items:
        values.setdefault(name, []).append(value)
    return {name: ("; " if name == "cookie" else ", ").join(each) for name, each in values.items()}


@dataclass(slots=True)
class Response:
    """An answer. The transport adds Date, and Content-Length or chunking.

    An iterator is always closed, however it ends. If it raises, the client sees a broken
    stream, never a short answer that looks whole.
    """

    status: int
    headers: Headers
    body: bytes | AsyncIterator[bytes] = b""


class Tunnel(Protocol):
    """The bytes of a connection that has left HTTP."""

    async def receive(self) -> bytes:
        """Whatever arrives next, or nothing once the other end has closed."""

    async def send(self, data: bytes) -> None:
        """Waits while the other end is behind, and raises ConnectionError if it is gone."""


@dataclass(slots=True)
class Upgrade:
    """A 101 answer, for HTTP/1.1 only. The connection closes when `run` returns."""

    headers: Headers
    run: Callable[[Tunnel], Awaitable[None]]


Handler = Callable[[Request], Awaitable[Response | Upgrade]]


async def close_body(body: bytes | AsyncIterator[bytes] | None) -> None:
    if close := getattr(body, "aclose", None):
        await close()


def header_tokens(value: str) -> list[str]:
    """The members of a comma-separated header."""
    return [token for part in value.split(",") if (token := part.strip())]


def wants_upgrade(request: Request) -> bool:
    return request.upgrading and "upgrade" in request.headers  # a CONNECT has no such header


def join_host_port(host: str, port: int | str) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
