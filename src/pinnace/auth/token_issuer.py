"""Signs service account tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from pinnace.auth import jwt
from pinnace.auth.keyring import Keyring
from pinnace.kinds.core.accounts import PROJECTED_TOKEN_SECONDS, account_username
from pinnace.meta import clock
from pinnace.meta.objects import Object

_EXTENDED_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True)
class Issuer:
    url: str
    keyring: Keyring
    api_audiences: Sequence[str]
    longest: int  # seconds; 0 for no limit
    extend: bool

    def issue(
        self, account: Object, spec: Object, bound: Sequence[Object], token_id: str
    ) -> Object:
        """Also makes the spec say what was granted."""
        spec["audiences"] = audiences = spec.get("audiences") or list(self.api_audiences)
        if self.longest:
            spec["expirationSeconds"] = min(spec["expirationSeconds"], self.longest)
        now, seconds = int(clock.now()), spec["expirationSeconds"]
        expires = now + seconds
        namespace = account["metadata"]["namespace"]
        private = {obj["kind"].lower(): _reference(obj) for obj in (account, *bound)}
        private = dict(sorted({"namespace": namespace, **private}.items()))
        # Old clients read the mounted token once, and would break when it expired.
        if (
            self.extend
            and "pod" in private
            and seconds == PROJECTED_TOKEN_SECONDS
            and set(audiences) <= set(self.api_audiences)
        ):
            private["warnafter"], expires = expires, now + _EXTENDED_SECONDS
        claims = {
            "aud": audiences,
            "exp": expires,
            "iat": now,
            "iss": self.url,
            "jti": token_id,
            "kubernetes.io": private,
            "nbf": now,
            "sub": account_username(namespace, account["metadata"]["name"]),
        }
        signer = self.keyring.signer
        header = {"alg": signer.public.algorithm, "kid": signer.public.id}
        return {
            "token": jwt.serialize(header, claims, signer.sign),
            "expirationTimestamp": clock.timestamp(now + seconds),
        }


def _reference(obj: Object) -> Object:
    return {key: obj["metadata"][key] for key in ("name", "uid") if key in obj["metadata"]}
