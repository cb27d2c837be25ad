"""Outgoing HTTP/1.1 calls, over pooled connections. Redirects are never followed."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from time import monotonic

from pinnace.meta.metrics import counter
from pinnace.transport.call import Body, Call
from pinnace.transport.eager import end_of_turn, own_task
from pinnace.transport.http import Headers, Response, close_body
from pinnace.transport.link import Link
from pinnace.transport.remote import CallError, Remote, failure, route_to
from pinnace.transport.tls import TlsError

REPLY_BYTES = 32 * 1024 * 1024
_REFUSAL_BYTES = 1024 * 1024
_CONNECT_SECONDS = 30
_IDLE_SECONDS = 30
_SWEEP_SECONDS = 1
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
        # By address and TLS settings; each link with when it fell idle, the oldest first.
        self._idle: dict[object, dict[Link, float]] = {}
        self._sweep: asyncio.TimerHandle | None = None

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
        code, deadline = "<error>", monotonic() + timeout
        await end_of_turn()  # calls that leave together wake the other server once
        try:
            call = await self._start(remote, method, path, headers, body, deadline)
            code = str(call.status)
            content = await read_at_most(call, limit)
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
        self._close_idle(inf)

    async def _start(
        self,
        remote: Remote,
        method: str,
        path: str,
        headers: Sequence[tuple[str, str]],
        body: Body,
        deadline: float = inf,
    ) -> Call:
        try:
            route = route_to(remote)
            key = route.address, route.server_name, route.secure and remote.tls.context()
            reused = self._reusable(key)
            call = Call(reused or await _connect(remote, deadline), remote, method, path, deadline)
        except (OSError, EOFError, TlsError, ValueError) as error:
            raise failure(method, remote, path, error) from None
        try:
            await call.start(headers, body, partial(self._keep, key))
        except CallError:
            # The server may have closed an idle link just as we took it.
            is_safe = method in ("GET", "HEAD") and body is None
            if reused and not call.heard and is_safe and monotonic() < deadline:
                return await self._start(remote, method, path, headers, body, deadline)
            raise
        return call

    def _reusable(self, key: object) -> Link | None:
        while links := self._idle.get(key):
            link = links.popitem()[0]
            if link.quiet:
                return link
            link.close()
        return None

    def _keep(self, key: object, link: Link) -> None:
        if len(self._idle.get(key, ())) >= _IDLE_LINKS:
            link.close()
            return
        self._idle.setdefault(key, {})[link] = monotonic()
        if self._sweep is None:
            self._sweep_later()

    def _sweep_later(self) -> None:
        self._sweep = asyncio.get_running_loop().call_later(
            _SWEEP_SECONDS, lambda: self._close_idle(monotonic() - _IDLE_SECONDS)
        )

    def _close_idle(self, since: float) -> None:
        for links in self._idle.values():
            for link in [link for link, idle_from in links.items() if idle_from <= since]:
                del links[link]
                link.close()
        self._idle = {key: links for key, links in self._idle.items() if links}
        if self._sweep:
            self._sweep.cancel()
        self._sweep = None
        if self._idle:
            self._sweep_later()


async def _connect(remote: Remote, deadline: float) -> Link:
    route = route_to(remote)
    await own_task()
    async with asyncio.timeout(min(_CONNECT_SECONDS, deadline - monotonic())):
        link = await Link.open(*route.address)
        try:
            if route.secure:
                await link.secure(remote.tls.context(), route.server_name)
        except BaseException:
            link.close()
            raise
    return link
