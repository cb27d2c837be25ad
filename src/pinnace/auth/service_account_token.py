"""Checks service account tokens: bound ones, and the legacy ones that live in Secrets."""

from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass, field
from hmac import compare_digest
from math import inf
from typing import Any

from pinnace.auth import jwt
from pinnace.auth.keyring import Keyring
from pinnace.auth.login import CREDENTIAL_ID, Evidence, Login, Rejected
from pinnace.kinds.core.accounts import account_groups, account_of, account_username
from pinnace.meta import clock, log
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object, dig, key_of
from pinnace.meta.text import quote, quote_all
from pinnace.registry.registry import Registry
from pinnace.registry.user import User

_LEGACY_ISSUER = "kubernetes/serviceaccount"
_LAST_USED = "kubernetes.io/legacy-token-last-used"
_INVALID_SINCE = "kubernetes.io/legacy-token-invalid-since"
_LEEWAY = 60  # seconds by which clocks may differ, and for which a deleted object's tokens last
_DAY = 24 * 3600


@dataclass
class _Inquiry:
    """Gathers the objects that a token rests on, and the time at which it stops being good."""

    registry: Registry
    until: float = inf
    evidence: list[Evidence] = field(default_factory=list)

    def find(self, plural: str, namespace: str, name: Any) -> Object | None:
        collection = self.registry.store.collection(plural)
        record = collection.get(key_of(namespace, str(name)))
        if record is None:
            return None
        self.evidence.append(Evidence(collection, record))
        return record.load()

    def account(self, namespace: str, name: Any) -> Object:
        if account := self.find("serviceaccounts", namespace, name):
            return account
        raise Rejected(f"serviceaccounts {quote(str(name))} not found")

    def confirm(self, what: str, obj: Object | None, claim: Any) -> None:
        if obj is None:
            raise Rejected("service account token has been invalidated")
        uid, claimed = obj["metadata"]["uid"], dig(claim, "uid") or ""
        if uid != claimed:
            owner = "" if what == "service account" else f"service account {what} ref "
            raise Rejected(f"{what} UID ({uid}) does not match {owner}claim ({claimed})")
        if deleted := obj["metadata"].get("deletionTimestamp"):
            self.until = min(self.until, clock.parse_time(deleted) + _LEEWAY)
            if clock.now() > self.until:
                raise Rejected("service account token has been invalidated")


@dataclass(frozen=True)
class ServiceAccountTokens:
    registry: Registry
    keyring: Keyring
    issuers: Sequence[str]
    api_audiences: Sequence[str]
    look_up_legacy: bool

    async def login(self, token: str, audiences: Sequence[str]) -> Login | None:
        parsed = jwt.parse(token)
        if parsed is None or parsed.issuer not in (*self.issuers, _LEGACY_ISSUER):
            return None
        if not any(key.signed(parsed) for key in self.keyring.verifiers):
            raise Rejected("invalid signature, no keys found")
        named = parsed.audiences or self.api_audiences
        if set(named).isdisjoint(audiences):
            raise Rejected(
                f"token audiences {quote_all(named)} is invalid for the target audiences "
                + quote_all(audiences)
            )
        await self.registry.store.catch_up()
        inquiry = _Inquiry(self.registry)
        if parsed.issuer == _LEGACY_ISSUER:
            user = await self._legacy_user(token, parsed.claims, inquiry)
        else:
            user = _bound_user(parsed.claims, inquiry)
        return Login(user, inquiry.until, inquiry.evidence, named)

    async def _legacy_user(self, token: str, claims: Object, inquiry: _Inquiry) -> User:
        namespace, secret_name, name, uid = (
            _legacy_claim(claims, claim, what)
            for claim, what in (
                ("namespace", "namespace"),
                ("secret.name", "secretName"),
                ("service-account.name", "serviceAccountName"),
                ("service-account.uid", "serviceAccountUID"),
            )
        )
        if account_of(str(claims.get("sub"))) != (namespace, name):
            raise Rejected("sub claim is invalid")
        if self.look_up_legacy:
            secret = inquiry.find("secrets", namespace, secret_name)
            if secret is None or "deletionTimestamp" in secret["metadata"]:
                raise Rejected("Token has been invalidated")
            if not compare_digest(b64decode(dig(secret, "data", "token") or ""), token.encode()):
                raise Rejected("Token does not match server's copy")
            account = inquiry.account(namespace, name)["metadata"]
            if "deletionTimestamp" in account:
                raise Rejected(f"ServiceAccount {namespace}/{name} has been deleted")
            if account["uid"] != uid:
                raise Rejected(
                    f"ServiceAccount UID ({account['uid']}) does not match claim ({uid})"
                )
            inquiry.until = (clock.now() // _DAY + 1) * _DAY  # so that each day's use is noted
            await self._note_use(secret["metadata"])
            if dig(secret, "metadata", "labels", _INVALID_SINCE):
                raise Rejected(
                    f"the token in secret {namespace}/{secret_name} for service account "
                    f"{namespace}/{name} has been marked invalid. Use tokens from the TokenRequest "
                    f"API or manually created secret-based tokens, or remove the '{_INVALID_SINCE}'"
                    " label from the secret to temporarily allow use of this token"
                )
        return User(account_username(namespace, name), uid, account_groups(namespace))

    async def _note_use(self, meta: Object) -> None:
        """The controller manager removes legacy tokens that have not been used for a long time."""
        today, tomorrow = (clock.timestamp(clock.now() + ahead)[:10] for ahead in (0, _DAY))
        if dig(meta, "labels", _LAST_USED) in (today, tomorrow):
            return

        def label(secret: Object) -> None:
            secret["metadata"].setdefault("labels", {})[_LAST_USED] = today

        try:
            secrets = self.registry.client("v1", "secrets")
            await secrets.modify(meta["name"], meta["namespace"], label)
        except ApiError as error:
            log.error("Failed to label a legacy token as used", secret=meta["name"], err=error)


def _bound_user(claims: Object, inquiry: _Inquiry) -> User:
    now = clock.now()
    inquiry.until = jwt.moment(claims, "exp", inf) + _LEEWAY
    if now + _LEEWAY < jwt.moment(claims, "nbf", 0):
        raise Rejected("service account token is not valid yet")
    if now > inquiry.until:
        raise Rejected("service account token has expired")
    if now + _LEEWAY < jwt.moment(claims, "iat", 0):
        raise Rejected("service account token is issued in the future")
    private = claims.get("kubernetes.io")
    namespace = str(dig(private, "namespace") or "")
    account = inquiry.account(namespace, dig(private, "serviceaccount", "name") or "")
    inquiry.confirm("service account", account, dig(private, "serviceaccount"))
    extra = {CREDENTIAL_ID: [f"JTI={claims['jti']}"]} if claims.get("jti") else {}
    for what in ("secret", "pod", "node"):
        if not (claim := dig(private, what)):
            continue
        # A pod's token names its node for information only.
        if not (what == "node" and dig(private, "pod")):
            within = "" if what == "node" else namespace
            inquiry.confirm(what, inquiry.find(f"{what}s", within, dig(claim, "name")), claim)
        for part in ("name", "uid"):
            if what != "secret" and (value := dig(claim, part)):
                extra[f"authentication.kubernetes.io/{what}-{part}"] = [str(value)]
    meta = account["metadata"]
    name = account_username(namespace, meta["name"])
    return User(name, meta["uid"], account_groups(namespace), extra)


def _legacy_claim(claims: Object, name: str, what: str) -> str:
    value = claims.get(f"kubernetes.io/serviceaccount/{name}")
    if not value or not isinstance(value, str):
        raise Rejected(f"{what} claim is missing")
    return value
