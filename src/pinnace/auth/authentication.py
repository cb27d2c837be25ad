"""Who sent a request: a front proxy's word, a client certificate, a bearer token, or nobody."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pinnace.auth import jwt
from pinnace.auth.bearer import Tokens
from pinnace.auth.certificate import subject_of
from pinnace.auth.front_proxy import FrontProxy
from pinnace.auth.login import Login, Rejected, authenticated
from pinnace.meta import clock, log, metrics
from pinnace.meta.memo import Memo
from pinnace.registry.user import ANONYMOUS, User
from pinnace.transport.http import Connection, Request, header_tokens, wants_upgrade
from pinnace.transport.tls import CaBundle

_PROTOCOL_PREFIX = "base64url.bearer.authorization.k8s.io."
_REMEMBERED_BYTES = 32 << 20
_RECHECK_SECONDS = 1  # so that a CA taken out of its file stops vouching on open connections too
_CERTIFICATE_EXPIRY = metrics.histogram(
    "apiserver_client_certificate_expiration_seconds",
    "The time that client certificates in use have left, taken at most once a second a connection.",
    "",
    [3600 * hours for hours in (0, 0.5, 1, 2, 6, 12, 24, 48, 96, 168, 720, 2160, 4320, 8640)],
)[()]


@dataclass(frozen=True)
class Anonymous:
    enabled: bool = True
    paths: Container[str] | None = None  # None is every path


class _Peer(NamedTuple):
    """What a connection's certificate is good for."""

    user: User | None
    is_proxy: bool
    until: float


class Authentication:
    def __init__(
        self,
        client_cas: Sequence[CaBundle],
        front_proxy: FrontProxy,
        tokens: Tokens,
        anonymous: Anonymous,
    ) -> None:
        self.client_cas = client_cas
        self.front_proxy = front_proxy
        self._tokens = tokens
        self.anonymous = anonymous
        self._logins: Memo[str, Login] = Memo(_REMEMBERED_BYTES)

    @property
    def trusted_cas(self) -> list[CaBundle]:
        """All that the TLS handshake must accept."""
        return [*self.client_cas, *self.front_proxy.cas]

    def forget(self) -> None:
        """Has every token checked again, for when the rules for tokens change."""
        self._logins = Memo(_REMEMBERED_BYTES)  # a login under way ends up in the old one

    async def authenticate(self, request: Request) -> User | None:
        """None means 401. A bad credential never counts as no credential."""
        connection = request.connection
        if connection.certificates:
            peer: _Peer | None = connection.cache.get(self)
            if peer is None or clock.now() > peer.until:
                peer = connection.cache[self] = self._meet(connection)
            if peer.is_proxy and (stated := self.front_proxy.user_of(request)):
                return authenticated(stated)
            if peer.user:
                return peer.user
        header = request.headers.get("authorization", "")
        logins = self._logins
        login = logins.get(header)
        if login and login.holds():
            return login.user
        try:
            if token := _bearer_token(header):
                return logins.remember(header, await self._tokens.login(token)).user
            if token := _websocket_token(request):
                return (await self._tokens.login(token)).user
            if connection.certificates:
                raise Rejected("the client certificate has expired, or names no user")
        except Rejected as rejected:
            log.error("Unable to authenticate the request", err=rejected)
            return None
        paths = self.anonymous.paths
        welcome = self.anonymous.enabled and (paths is None or request.path in paths)
        return ANONYMOUS if welcome else None

    def _meet(self, connection: Connection) -> _Peer:
        """CAs are told apart by their bytes: anyone can make one with another's name."""

        def vouched(cas: Sequence[CaBundle]) -> bool:
            return any(ca.vouches_for(connection.certificates) for ca in cas)

        now = clock.now()
        if subject_of not in connection.cache:
            connection.cache[subject_of] = subject_of(connection)
        user, expires = connection.cache[subject_of]
        _CERTIFICATE_EXPIRY.observe(expires - now)
        return _Peer(
            user if now <= expires and user.name and vouched(self.client_cas) else None,
            now <= expires and vouched(self.front_proxy.cas) and self.front_proxy.allows(user.name),
            min(now + _RECHECK_SECONDS, expires),
        )


def _bearer_token(header: str) -> str:
    words = header.strip().split(" ", 2)
    return words[1] if len(words) > 1 and words[0].lower() == "bearer" else ""


def _websocket_token(request: Request) -> str:
    """Browsers cannot set headers on a WebSocket, so they offer the token as a protocol."""
    headers = request.headers
    if not wants_upgrade(request) or headers["upgrade"].lower() != "websocket":
        return ""
    offered = header_tokens(headers.get("sec-websocket-protocol", ""))
    others = [name for name in offered if not name.startswith(_PROTOCOL_PREFIX)]
    if len(others) == len(offered):
        return ""
    if len(others) < len(offered) - 1:
        raise Rejected("multiple base64.bearer.authorization tokens specified")
    if not others:
        raise Rejected("missing additional subprotocol")
    # Nothing later may echo the token, or pass it on.
    headers["sec-websocket-protocol"] = ",".join(others)
    encoded = next(name for name in offered if name not in others)
    try:
        return jwt.unpack(encoded.removeprefix(_PROTOCOL_PREFIX)).decode()
    except ValueError:
        raise Rejected("invalid base64.bearer.authorization token encoding") from None
