"""The tokens with which new nodes join, kept as Secrets in kube-system."""

import re
from base64 import b64decode
from collections.abc import Sequence
from datetime import datetime
from hmac import compare_digest
from math import inf

from pinnace.auth.login import Evidence, Login
from pinnace.registry.user import User
from pinnace.storage.store import Store

_TOKEN = re.compile(r"([a-z0-9]{6})\.([a-z0-9]{16})").fullmatch
_GROUP = re.compile("system:bootstrappers:[a-z0-9:-]{0,255}[a-z0-9]").fullmatch


class BootstrapTokens:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def login(self, token: str, audiences: Sequence[str]) -> Login | None:
        if not (parts := _TOKEN(token)):
            return None
        await self._store.catch_up()
        secrets = self._store.collection("secrets")
        record = secrets.get(f"kube-system/bootstrap-token-{parts[1]}")
        if record is None:
            return None
        secret = record.load()
        data = {k: b64decode(v or "").decode("latin-1") for k, v in secret.get("data", {}).items()}
        groups = data["auth-extra-groups"].split(",") if data.get("auth-extra-groups") else []
        if not (
            secret.get("type") == "bootstrap.kubernetes.io/token"
            and "deletionTimestamp" not in secret["metadata"]
            and compare_digest(data.get("token-secret", "").encode(), parts[2].encode())
            and data.get("token-id") == parts[1]
            and data.get("usage-bootstrap-authentication") == "true"
            and all(map(_GROUP, groups))
        ):
            return None
        groups = sorted({"system:bootstrappers", *groups})
        user = User(f"system:bootstrap:{parts[1]}", groups=tuple(groups))
        login = Login(user, _expiry(data.get("expiration", "")), [Evidence(secrets, record)])
        return login if login.holds() else None


def _expiry(text: str) -> float:
    """A time that cannot be read has passed."""
    if not text:
        return inf
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return 0
    return moment.timestamp() if moment.tzinfo else 0
