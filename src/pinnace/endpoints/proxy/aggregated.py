"""One group version that another API server serves, and the calls made to that server."""

import base64
from collections.abc import AsyncIterator
from dataclasses import replace
from urllib.parse import quote, urlencode
from weakref import WeakSet

from pinnace.endpoints.answers import text_answer
from pinnace.endpoints.exchange import Answer, Exchange
from pinnace.endpoints.proxy.relay import Relay, escape_path, with_query
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object, condition
from pinnace.registry.registry import Registry
from pinnace.registry.services import Unreachable, service_address
from pinnace.registry.user import MASTERS, User
from pinnace.transport.client import Reply
from pinnace.transport.http import Headers, Response, Upgrade, close_body, join_host_port
from pinnace.transport.remote import ClientTls, Remote
from pinnace.transport.tls import KeyFiles

_AGGREGATOR = User("system:kube-aggregator", groups=(MASTERS,))
_OWN_CALL_SECONDS = 5
_REDIRECTED = b"the backend attempted to redirect this request, which is not permitted"


def _identity(user: User) -> Headers:
    headers = [("x-remote-user", user.name)]
    headers += [("x-remote-uid", user.uid)] if user.uid else []
    headers += (("x-remote-group", group) for group in user.groups)
    for key, values in user.extra.items():
        headers += ((f"x-remote-extra-{quote(key, safe='')}", value) for value in values)
    return headers


class AggregatedApi:
    def __init__(
        self, registry: Registry, relay: Relay, identity: KeyFiles | None, refuse_redirects: bool
    ) -> None:
        self._registry = registry
        self._relay = relay
        self._identity = identity
        self._refuse_redirects = refuse_redirects
        self._watches: WeakSet[AsyncIterator[bytes]] = WeakSet()

    def follow(self, api_service: Object) -> None:
        """Takes up its APIService, at first and after each change."""
        self.api_service = api_service
        self.spec = spec = api_service["spec"]
        self.group, self.version = spec.get("group", ""), spec["version"]
        self.path = f"/apis/{self.group}/{self.version}" if self.group else f"/api/{self.version}"
        self.available = (condition(api_service, "Available") or {}).get("status") == "True"
        self._tls = ClientTls(
            base64.b64decode(spec.get("caBundle", "")),
            self._identity,
            "{name}.{namespace}.svc".format_map(spec["service"]),
            spec.get("insecureSkipTLSVerify", False),
        )

    def remote(self) -> Remote:
        """Raises Unreachable."""
        address = service_address(self._registry, **self.spec["service"])
        return Remote(f"https://{join_host_port(*address)}", self._tls)

    async def get(self, path: str, headers: Headers, verify: bool = True) -> Reply:
        """A call of this server's own. Raises Unreachable or CallError."""
        remote = self.remote()
        if not verify:
            remote = replace(remote, tls=ClientTls(identity=self._identity, insecure=True))
        sent = [*headers, *_identity(_AGGREGATOR)]
        return await self._relay.client.call(remote, "GET", path, sent, timeout=_OWN_CALL_SECONDS)

    async def serve(self, exchange: Exchange) -> Answer:
        call = exchange.call
        try:
            remote = self.remote() if self.available else None
        except Unreachable:
            remote = None
        if remote is None:
            return text_answer(503, "service unavailable\n")
        if not call.plural:  # discovery, on which every client waits
            exchange.request.limit_time(_OWN_CALL_SECONDS, _too_slow)
        path = escape_path(call.path)
        target = with_query(path, urlencode(sorted(exchange.query.items()), doseq=True))
        added = [*_identity(call.user), ("x-forwarded-uri", path), ("x-forwarded-proto", "https")]
        added.append(("x-forwarded-host", remote.url.removeprefix("https://")))
        try:
            answer = await self._relay.forward(exchange, remote, target, added)
        except ApiError as error:
            return text_answer(503, f"{error.message}\n")
        if isinstance(answer, Upgrade) or isinstance(answer.body, bytes):
            return answer
        redirected = 300 <= answer.status < 400 and "location" in dict(answer.headers)
        if redirected and self._refuse_redirects:
            await close_body(answer.body)
            return Response(502, [], _REDIRECTED)
        if call.verb == "watch":
            self._watches.add(answer.body)
        return answer

    async def end_watches(self) -> None:
        for body in list(self._watches):
            await close_body(body)


def _too_slow() -> Response:
    return text_answer(503, "error trying to reach service: context deadline exceeded\n")
