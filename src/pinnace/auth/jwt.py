"""The layout of a signed JSON Web Token. Signatures themselves are in `keys`."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from typing import Any, NamedTuple

import orjson

from pinnace.auth.login import Rejected
from pinnace.meta.objects import Object

ALGORITHMS = [family + bits for family in ("RS", "PS", "ES") for bits in ("256", "384", "512")]

_BASE64URL = re.compile("[A-Za-z0-9_-]*").fullmatch


class Token(NamedTuple):
    """Nothing here can be believed until the signature has been verified."""

    header: Object
    claims: Object
    signed: bytes
    signature: bytes

    @property
    def algorithm(self) -> str:
        return _text(self.header.get("alg"))

    @property
    def issuer(self) -> str:
        return _text(self.claims.get("iss"))

    @property
    def audiences(self) -> list[str]:
        """Raises Rejected: a claim that cannot be read must not pass for no claim."""
        claim = self.claims.get("aud", [])
        if claim is None or (listed := strings(claim)) is None:
            raise Rejected("the aud claim is not a string or a list of strings")
        return listed


def parse(text: str) -> Token | None:
    """None for what is not a JWT."""
    try:
        header, claims, signature = map(unpack, text.split(".", 2))
        token = Token(
            orjson.loads(header), orjson.loads(claims), text.rpartition(".")[0].encode(), signature
        )
    except ValueError:
        return None
    return token if isinstance(token.header, dict) and isinstance(token.claims, dict) else None


def serialize(header: Object, claims: Object, sign: Callable[[bytes], bytes]) -> str:
    signed = f"{pack(orjson.dumps(header))}.{pack(orjson.dumps(claims))}"
    return f"{signed}.{pack(sign(signed.encode()))}"


def moment(claims: Object, name: str, absent: float) -> float:
    """Raises Rejected."""
    value = claims.get(name, absent)
    if not isinstance(value, int | float):
        raise Rejected(f"the {name} claim is not a number")
    return value


def strings(claim: Any) -> list[str] | None:
    """A claim that may be one string or a list of them. None if it is something else."""
    listed = [claim] if isinstance(claim, str) else [] if claim is None else claim
    return listed if isinstance(listed, list) and all(isinstance(s, str) for s in listed) else None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def pack(data: bytes) -> str:
    return urlsafe_b64encode(data).rstrip(b"=").decode()


def unpack(text: str) -> bytes:
    """Raises ValueError."""
    if not _BASE64URL(text):
        raise ValueError("not base64url")
    return urlsafe_b64decode(text + "==")
