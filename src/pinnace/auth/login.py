"""What an accepted credential proves, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple, Protocol

from pinnace.meta import clock
from pinnace.registry.user import ANONYMOUS, AUTHENTICATED, UNAUTHENTICATED, User
from pinnace.storage.collection import Collection
from pinnace.storage.record import Record

CREDENTIAL_ID = "authentication.kubernetes.io/credential-id"


class Rejected(Exception):
    """A credential of a kind that we know is not good. The message never holds the credential."""


class Evidence(NamedTuple):
    """A stored object, as it was when a credential was checked against it."""

    collection: Collection
    record: Record


@dataclass(frozen=True, slots=True)
class Login:
    user: User
    until: float = inf
    evidence: Sequence[Evidence] = ()
    audiences: Sequence[str] = ()  # a token that names none is for the API

    def holds(self) -> bool:
        """Whether checking the credential again would be sure to give the same result."""
        for collection, record in self.evidence:
            if collection.get(record.key) is not record:
                return False
        return clock.now() < self.until


class TokenSource(Protocol):
    async def login(self, token: str, audiences: Sequence[str]) -> Login | None:
        """None for a token that is not this source's. Raises Rejected."""


def authenticated(user: User) -> User:
    """The user with the group that everyone who has logged in belongs to."""
    if user.name == ANONYMOUS.name or {AUTHENTICATED, UNAUTHENTICATED} & set(user.groups):
        return user
    return replace(user, groups=(*user.groups, AUTHENTICATED))
