"""Outgoing HTTP/1.1 calls, over pooled connections. Redirects are never followed."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pinnace.transport.eager import own_task
from pinnace.transport.http import Headers, Response, close_body, join_host_port
from pinnace.transport.remote import CONNECT_SECONDS, CallError, Remote, failure, route_to
from pinnace.transport.tls import TlsError

if TYPE_CHECKING:
    import aiohttp

REPLY_BYTES = 32 * 1024 * 1024
_HEADER_BYTES = 64 * 1024


@dataclass(slots=True)
class Reply:
    status: int
    headers: Headers  # with names in lower case
    body: bytes

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key == name), "")


async def read_at_most(body: bytes | AsyncIterator[bytes], limit: int) -> bytes:
    """All of it, or else somewhat more than `limit`. It is closed either way."""
    if isinstance(body, bytes):
        return body
    content = bytearray()
    try:
        async for chunk in body:
            content += chunk
            if len(content) > limit:
                break
    finally:
        await close_body(body)
    return bytes(content)


class Client:
    """One serves any number of remotes, and costs nothing until its first call."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    async def call(
        self,
        remote: Remote,
        method: str,
        path: str = "",
        headers: Sequence[tuple[str, str]] = (),
        body: bytes | None = None,
        *,
        timeout: float,
        limit: int = REPLY_BYTES,
    ) -> Reply:
        """The whole answer, whatever its status. `path` may hold a query. Raises CallError."""
        await self._prepare()
        try:
            async with asyncio.timeout(timeout):
                answer = await self._send(remote, method, path, headers, body)
                content = await read_at_most(answer, limit)
        except TimeoutError as error:
            raise failure(method, remote, path, error) from None
        if len(content) > limit:
            raise CallError(method, remote.url + path, f"the answer is over {limit} bytes")
        return Reply(answer.status, answer.headers, content)

    async def stream(
        self,
        remote: Remote,
        method: str,
        path: str = "",
        headers: Sequence[tuple[str, str]] = (),
        body: bytes | AsyncIterator[bytes] | None = None,
    ) -> Response:
        """Returns once the head has come. Its body must be read to the end, or closed."""
        await self._prepare()
        answer = await self._send(remote, method, path, headers, body)
        return Response(answer.status, answer.headers, answer)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _prepare(self) -> None:
        await own_task()
        if self._session:
            return
        await asyncio.to_thread(__import__, "aiohttp")  # too slow for the loop
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_field_size=_HEADER_BYTES,
        )

    async def _send(
        self,
        remote: Remote,
        method: str,
        path: str,
        headers: Sequence[tuple[str, str]],
        body: bytes | AsyncIterator[bytes] | None,
    ) -> "_Answer":
        import aiohttp
        import yarl

        assert self._session
        try:
            route = route_to(remote)
            scheme = "https" if route.secure else "http"
            url = f"{scheme}://{join_host_port(*route.address)}{route.target}{path}"
            response = await self._session.request(
                method,
                yarl.URL(url, encoded=True),
                headers=[("Host", route.authority), *remote.headers, *headers],
                data=body,
                allow_redirects=False,
                # Each server name has a context of its own, and so connections of its own.
                ssl=remote.tls.context() if route.secure else True,
                server_hostname=route.server_name if route.secure else None,
            )
        except (aiohttp.ClientError, OSError, TlsError, ValueError) as error:
            raise failure(method, remote, path, error) from None
        return _Answer(response, remote, path)


class _Answer(AsyncIterator[bytes]):
    def __init__(self, response: "aiohttp.ClientResponse", remote: Remote, path: str) -> None:
        self._response = response
        self._call = response.method, remote, path
        self.status = response.status
        self.headers = [(name.lower(), value) for name, value in response.headers.items()]

    async def __anext__(self) -> bytes:
        try:
            chunk = await self._response.content.readany()
        except Exception as error:  # aiohttp passes on whatever broke the connection
            raise failure(*self._call, error) from None
        if not chunk:
            raise StopAsyncIteration
        return chunk

    async def aclose(self) -> None:
        self._response.release()  # which closes the connection unless all was read
