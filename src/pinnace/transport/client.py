"""Outgoing HTTP/1.1 calls, over pooled connections. Redirects are never followed."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from pinnace.meta.metrics import counter
from pinnace.transport.call import Body, Call
from pinnace.transport.eager import own_task
from pinnace.transport.http import Headers, Response, close_body
from pinnace.transport.link import Link
from pinnace.transport.remote import CallError, Remote, failure, route_to
from pinnace.transport.tls import TlsError

REPLY_BYTES = 32 * 1024 * 1024
_REFUSAL_BYTES = 1024 * 1024
_CONNECT_SECONDS = 30
_IDLE_SECONDS = 30
_IDLE_LINKS = 256  # to each server: more than the writes that may be under way
_CALLS = counter("rest_client_requests_total", "Calls to other servers.", "code host method")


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


@dataclass(slots=True)
class Upgraded:
    headers: Headers
    link: Link


class Client:
    """One serves any number of remotes. Its calls raise CallError; a path may hold a query."""

    def __init__(self) -> None:
        # By address and TLS settings; each link with the timer that will close it.
        self._idle: dict[object, dict[Link, asyncio.TimerHandle]] = {}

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
        """The whole answer, whatever its status."""
        await own_task()
        code = "<error>"
        try:
            async with asyncio.timeout(timeout):
                call = await self._start(remote, method, path, headers, body)
                code = str(call.status)
                content = await read_at_most(call, limit)
        except TimeoutError as error:
            raise failure(method, remote, path, error) from None
        finally:
            with suppress(ValueError):  # a URL with no host, which was never called
                _CALLS[code, route_to(remote).authority, method].value += 1
        if len(content) > limit:
            raise CallError(method, remote.url + path, f"the answer is over {limit} bytes")
        return Reply(call.status, call.headers, content)

    async def stream(
        self,
        remote: Remote,
        method: str,
        path: str = "",
        headers: Sequence[tuple[str, str]] = (),
        body: Body = None,
    ) -> Response:
        """Returns once the head has come. Its body must be closed."""
        call = await self._start(remote, method, path, headers, body)
        if call.status == 101:
            await call.aclose()
            raise CallError(method, remote.url + path, "an upgrade that nobody asked for")
        return Response(call.status, call.headers, call)

    async def upgrade(
        self, remote: Remote, method: str, path: str, headers: Sequence[tuple[str, str]]
    ) -> Upgraded | Reply:
        """The tunnel that `headers` ask for, or the answer that refuses it."""
        call = await self._start(remote, method, path, headers, None)
        if call.status == 101:
            return Upgraded(call.headers, call.link)
        # After a refusal the connection is never handed on: it may carry our credentials.
        return Reply(call.status, call.headers, await read_at_most(call, _REFUSAL_BYTES))

    async def close(self) -> None:
        for key, links in list(self._idle.items()):
            for link in list(links):
                self._take(key, link).close()

    async def _start(
        self, remote: Remote, method: str, path: str, headers: Sequence[tuple[str, str]], body: Body
    ) -> Call:
        try:
            route = route_to(remote)
            key = route.address, route.server_name, route.secure and remote.tls.context()
            reused = self._reusable(key)
            call = Call(reused or await _connect(remote), remote, method, path)
        except (OSError, EOFError, TlsError, ValueError) as error:
            raise failure(method, remote, path, error) from None
        try:
            await call.start(headers, body, partial(self._keep, key))
        except CallError:
            # The server may have closed an idle link just as we took it.
            if reused and not call.heard and method in ("GET", "HEAD") and body is None:
                return await self._start(remote, method, path, headers, body)
            raise
        return call

    def _reusable(self, key: object) -> Link | None:
        while links := self._idle.get(key):
            link = self._take(key, next(reversed(links)))
            if link.quiet:
                return link
            link.close()
        return None

    def _keep(self, key: object, link: Link) -> None:
        if len(self._idle.get(key, ())) >= _IDLE_LINKS:
            link.close()
            return
        self._idle.setdefault(key, {})[link] = asyncio.get_running_loop().call_later(
            _IDLE_SECONDS, lambda: self._take(key, link).close()
        )

    def _take(self, key: object, link: Link) -> Link:
        self._idle[key].pop(link).cancel()
        if not self._idle[key]:
            del self._idle[key]
        return link


async def _connect(remote: Remote) -> Link:
    route = route_to(remote)
    await own_task()
    async with asyncio.timeout(_CONNECT_SECONDS):
        link = await Link.open(*route.address)
        try:
            if route.secure:
                await link.secure(remote.tls.context(), route.server_name)
        except BaseException:
            link.close()
            raise
    return link
