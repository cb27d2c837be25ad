"""Client certificates. TLS has verified the chain; this says whose CA it was and who it names."""

from hashlib import sha256
from typing import NamedTuple

from pinnace.auth.login import CREDENTIAL_ID
from pinnace.registry.user import User

_UID_ATTRIBUTE = "1.3.6.1.4.1.57683.2"


class Subject(NamedTuple):
    user: User
    until: float  # when the first certificate of the chain expires


def subject_of(chain: tuple[bytes, ...]) -> Subject:
    """Raises ValueError."""
    from cryptography import x509

    certificates = [x509.load_der_x509_certificate(der) for der in chain]

    def values(oid: x509.ObjectIdentifier) -> list[str]:
        return [str(part.value) for part in certificates[0].subject.get_attributes_for_oid(oid)]

    names, uids = values(x509.NameOID.COMMON_NAME), values(x509.ObjectIdentifier(_UID_ATTRIBUTE))
    if len(uids) > 1 or "" in uids:
        raise ValueError("the subject may hold one UID, which cannot be empty")
    user = User(
        names[-1] if names else "",
        "".join(uids),
        tuple(values(x509.NameOID.ORGANIZATION_NAME)),
        {CREDENTIAL_ID: [f"X509SHA256={sha256(chain[0]).hexdigest()}"]},
    )
    return Subject(user, min(each.not_valid_after_utc.timestamp() for each in certificates))
