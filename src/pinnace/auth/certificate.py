"""Whom a client certificate names. TLS has verified its chain, and decoded it."""

from hashlib import sha256
from ssl import cert_time_to_seconds

from pinnace.auth.login import CREDENTIAL_ID, authenticated
from pinnace.registry.user import User
from pinnace.transport.http import Connection

_UID_ATTRIBUTE = "1.3.6.1.4.1.57683.2"


def subject_of(connection: Connection) -> tuple[User, float]:
    """The user, who may have no name, and when the certificate expires."""
    assert connection.leaf
    attributes = [pair for group in connection.leaf["subject"] for pair in group]
    names, uids, groups = (
        [value for key, value in attributes if key == wanted]
        for wanted in ("commonName", _UID_ATTRIBUTE, "organizationName")
    )
    clear = names and len(uids) <= 1 and "" not in uids
    credential = f"X509SHA256={sha256(connection.certificates[0]).hexdigest()}"
    user = User(
        names[-1] if clear else "", "".join(uids), tuple(groups), {CREDENTIAL_ID: [credential]}
    )
    return authenticated(user), cert_time_to_seconds(connection.leaf["notAfter"])
