"""Identities that a trusted proxy states in headers."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from pinnace.registry.user import User
from pinnace.transport.http import Request
from pinnace.transport.tls import CaBundle


@dataclass(frozen=True)
class FrontProxy:
    cas: Sequence[CaBundle]
    allowed_names: Sequence[str]  # of the proxy's certificate; empty allows any
    username_headers: Sequence[str]
    uid_headers: Sequence[str]
    group_headers: Sequence[str]
    extra_prefixes: Sequence[str]

    def allows(self, common_name: str) -> bool:
        return not self.allowed_names or common_name in self.allowed_names

    def user_of(self, request: Request) -> User | None:
        name = _first(request, self.username_headers)
        if not name:
            return None
        groups = (g for name in self.group_headers for g in request.header_values(name.lower()))
        return User(
            name,
            _first(request, self.uid_headers),
            tuple(filter(None, groups)),
            extra_of(request, self.extra_prefixes),
        )


def extra_of(request: Request, prefixes: Sequence[str]) -> dict[str, list[str]]:
    """A user's extra values, from headers whose names are a prefix and a percent-encoded key."""
    extra: dict[str, list[str]] = {}
    for prefix in map(str.lower, prefixes):
        for name in request.headers:
            if name.startswith(prefix):
                key = unquote(name.removeprefix(prefix))
                extra.setdefault(key, []).extend(request.header_values(name))
    return extra


def _first(request: Request, headers: Sequence[str]) -> str:
    firsts = (value for name in headers for value in request.header_values(name.lower())[:1])
    return next(filter(None, firsts), "")
