"""Passes a request on to another server, without the credentials of whoever sent it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from urllib.parse import quote

from pinnace.endpoints.exchange import Answer, Exchange
from pinnace.meta import errors
from pinnace.transport.client import Client, Reply, Upgraded
from pinnace.transport.http import (
    Headers,
    Response,
    Tunnel,
    Upgrade,
    header_tokens,
    wants_upgrade,
)
from pinnace.transport.link import Link
from pinnace.transport.remote import CallError, Remote
from pinnace.transport.tunnel import splice

_ONE_HOP = frozenset((
    "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection",
    "te", "trailer", "transfer-encoding", "upgrade",
))  # fmt: skip
_OURS_TO_SET = ("audit-id", "authorization", "expect", "host", "x-forwarded-for")
_OURS_TO_ANSWER = ("audit-id", "content-length", "date")
_IDENTITY_PREFIXES = ("impersonate-", "x-remote-")
_TOKEN_PROTOCOL = "base64url.bearer.authorization.k8s.io."
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F))).replace("#", "")


def escape_path(path: str) -> str:
    return quote(path, safe="/$&+,:;=@")


def with_query(path: str, query: str) -> str:
    return f"{path}?{quote(query, safe=_PRINTABLE)}" if query else path


def _end_to_end(headers: Headers, dropped: Iterable[str]) -> Headers:
    named = (t.lower() for k, value in headers if k == "connection" for t in header_tokens(value))
    unwanted = _ONE_HOP.union(named, dropped)
    return [header for header in headers if header[0] not in unwanted]


class Relay:
    def __init__(self, client: Client, identity_headers: Iterable[str]) -> None:
        """`identity_headers` are the names, or their starts, by which a front proxy speaks."""
        self.client = client
        self._identity = (*_IDENTITY_PREFIXES, *(name.lower() for name in identity_headers))

    def headers(self, exchange: Exchange) -> Headers:
        request = exchange.request
        passed = []
        for name, value in _end_to_end(request.header_items(), _OURS_TO_SET):
            if name == "sec-websocket-protocol":
                value = ", ".join(t for t in header_tokens(value) if _TOKEN_PROTOCOL not in t)
            if not name.startswith(self._identity):
                passed.append((name, value))
        senders = [*request.header_values("x-forwarded-for"), request.connection.peer[0]]
        return [*passed, ("x-forwarded-for", ", ".join(senders)), ("audit-id", exchange.audit_id)]

    async def forward(
        self, exchange: Exchange, remote: Remote, path: str, added: Sequence[tuple[str, str]] = ()
    ) -> Answer:
        """The other's answer as it comes, or its tunnel. `added` replace the client's own."""
        request, replaced = exchange.request, dict(added)
        headers = [*(each for each in self.headers(exchange) if each[0] not in replaced), *added]
        if wants_upgrade(request):
            headers += ("connection", "Upgrade"), ("upgrade", request.headers["upgrade"])
            return await self.upgrade(remote, request.method, path, headers, _joined)
        body = request.body_stream() if request.has_body else None
        try:
            answer = await self.client.stream(remote, request.method, path, headers, body)
        except CallError as error:
            raise errors.unavailable(f"error trying to reach service: {error.reason}") from None
        answer.headers = _end_to_end(answer.headers, _OURS_TO_ANSWER)
        return answer

    async def upgrade(
        self,
        remote: Remote,
        method: str,
        path: str,
        headers: Headers,
        accept: Callable[[Upgraded], Answer],
    ) -> Answer:
        """What `accept` makes of the other's tunnel, or else the other's refusal."""
        try:
            answer = await self.client.upgrade(remote, method, path, headers)
        except CallError as error:
            raise errors.unexplained(f"error dialing backend: {error.reason}") from None
        if not isinstance(answer, Reply):
            return accept(answer)
        if answer.status < 400:
            raise errors.unexplained(f"invalid upgrade response: status code {answer.status}")
        return Response(answer.status, _end_to_end(answer.headers, _OURS_TO_ANSWER), answer.body)


def _joined(back_end: Upgraded) -> Answer:
    headers = [each for each in back_end.headers if each[0] not in _OURS_TO_ANSWER]
    return Upgrade(headers, partial(join, back_end.link))


async def join(back_end: Link, client: Tunnel) -> None:
    try:
        await splice(client, back_end)
    finally:
        back_end.finish()
