"""The rules that make a user of a token's claims. Each raises Rejected."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pinnace.auth import jwt
from pinnace.auth.login import CREDENTIAL_ID, Rejected
from pinnace.cel.errors import EvalError
from pinnace.meta.objects import Object
from pinnace.registry.user import User

if TYPE_CHECKING:
    from pinnace.cel.program import Program


@dataclass(frozen=True)
class Claim:
    """A value taken straight from a claim."""

    name: str
    prefix: str = ""

    def text(self, claims: Object) -> str:
        if not isinstance(claims.get(self.name), str):
            raise Rejected(f'claim "{self.name}" is not present, or is not a string')
        return f"{self.prefix}{claims[self.name]}"

    def texts(self, claims: Object) -> list[str]:
        listed = jwt.strings(claims.get(self.name))
        if listed is None:
            raise Rejected(f'claim "{self.name}" must be a string or a list of strings')
        return [self.prefix + each for each in listed]


@dataclass(frozen=True)
class Expression:
    """A value worked out in CEL, from `claims` or from `user`."""

    source: str
    program: Program
    message: str = ""

    def text(self, claims: Object) -> str:
        result = self._evaluate({"claims": claims})
        if not isinstance(result, str):
            raise Rejected(f"expression '{self.source}' must return a string")
        return result

    def texts(self, claims: Object) -> list[str]:
        listed = jwt.strings(self._evaluate({"claims": claims}))
        if listed is None:
            raise Rejected(f"expression '{self.source}' must return a string or a list of strings")
        return list(filter(None, listed))

    def require(self, variables: Object) -> None:
        if self._evaluate(variables) is not True:
            raise Rejected(f"validation expression '{self.source}' failed: {self.message}")

    def _evaluate(self, variables: Object) -> Any:
        try:
            return self.program.evaluate(variables)
        except EvalError as error:
            raise Rejected(f"expression '{self.source}' resulted in error: {error}") from None


@dataclass(frozen=True)
class ClaimRules:
    username: Claim | Expression
    groups: Claim | Expression | None
    uid: Claim | Expression | None
    extra: Mapping[str, Expression]
    required: Mapping[str, str]
    claim_checks: Sequence[Expression]
    user_checks: Sequence[Expression]

    def user_of(self, signed: Object) -> User:
        claims = _as_cel_sees(signed)
        name = self.username.text(claims)
        if not name:
            raise Rejected("an empty username is not allowed")
        by_email = isinstance(self.username, Claim) and self.username.name == "email"
        if by_email and claims.get("email_verified", True) is not True:
            raise Rejected("email not verified")
        extra = {key: value.texts(claims) for key, value in self.extra.items()}
        if claims.get("jti") and isinstance(claims["jti"], str):
            extra[CREDENTIAL_ID] = [f"JTI={claims['jti']}"]
        user = User(
            name,
            self.uid.text(claims) if self.uid else "",
            tuple(self.groups.texts(claims) if self.groups else ()),
            {key: values for key, values in extra.items() if values},
        )
        for claim, value in self.required.items():
            if claims.get(claim) != value:
                raise Rejected(f"required claim {claim} is not present, or does not match")
        for check in self.claim_checks:
            check.require({"claims": claims})
        for check in self.user_checks:
            check.require({"user": {"uid": "", "groups": [], "extra": {}} | user.info()})
        return user


def _as_cel_sees(claims: Object) -> Object:
    """Every number is a double."""
    import json

    doubled: Object = json.loads(json.dumps(claims), parse_int=float)
    return doubled
