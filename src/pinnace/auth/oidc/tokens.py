"""Checks ID tokens against the issuers that are configured."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pinnace.auth import jwt
from pinnace.auth.login import Login, Rejected
from pinnace.meta import clock
from pinnace.meta.text import quote_all

if TYPE_CHECKING:
    from pinnace.auth.oidc.claims import ClaimRules
    from pinnace.auth.oidc.provider import Provider

_EARLY_SECONDS = 60  # by which the provider's clock may be ahead
_RECHECK_SECONDS = 60


@dataclass(frozen=True)
class TrustedIssuer:
    provider: Provider
    audiences: Sequence[str]
    algorithms: Collection[str]
    rules: ClaimRules

    async def login(self, token: jwt.Token) -> Login:
        expires, now = jwt.moment(token.claims, "exp", 0), clock.now()
        if token.algorithm not in self.algorithms:
            raise Rejected(f"id token not signed with one of {quote_all(self.algorithms)}")
        if set(self.audiences).isdisjoint(token.audiences):
            raise Rejected(f"expected audience in {quote_all(self.audiences)}")
        if expires < now:
            raise Rejected("token is expired")
        if jwt.moment(token.claims, "nbf", 0) > now + _EARLY_SECONDS:
            raise Rejected("current time is before the nbf (not before) time")
        await self.provider.verify(token)
        return Login(self.rules.user_of(token.claims), min(expires, now + _RECHECK_SECONDS))


@dataclass
class IdTokens:
    issuers: Mapping[str, TrustedIssuer] = field(default_factory=dict)  # by URL

    async def login(self, token: str, audiences: Sequence[str]) -> Login | None:
        parsed = jwt.parse(token)
        if parsed is None:
            return None
        url = parsed.issuer
        # Google's tokens may leave out the scheme.
        issuer = self.issuers.get(f"https://{url}" if url == "accounts.google.com" else url)
        try:
            return await issuer.login(parsed) if issuer else None
        except Rejected as rejected:
            raise Rejected(f"oidc: {rejected}") from None
