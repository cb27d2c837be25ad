"""What the verbs and kinds need from the layers above them. `server` fills these in."""

from collections.abc import Awaitable, Sequence
from typing import NamedTuple, Protocol

from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.user import User


class Admission(Protocol):
    async def mutate(self, attempt: Attempt) -> None: ...
    def validate(self, attempt: Attempt) -> Awaitable[None]: ...


class Decision(NamedTuple):
    allowed: bool
    reason: str = ""
    denied: bool = False  # no later authorizer may allow it
    error: str = ""


class Rules(NamedTuple):
    rules: list[Object]  # RBAC PolicyRules
    incomplete: bool = False
    error: str = ""


class Authorizer(Protocol):
    async def authorize(self, call: Call) -> Decision: ...
    def rules_for(self, user: User, namespace: str) -> Rules: ...


class TokenReviewer(Protocol):
    async def review(self, token: str, audiences: Sequence[str]) -> Object:
        """A TokenReview's status."""


class TokenIssuer(Protocol):
    def issue(
        self, account: Object, spec: Object, bound: Sequence[Object], token_id: str
    ) -> Object:
        """A TokenRequest's status. `bound` is what the token names: a Pod and its Node, say."""
