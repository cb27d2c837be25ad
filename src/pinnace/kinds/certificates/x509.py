"""The PEM inside a CertificateSigningRequest."""

import binascii
import re
from base64 import b64decode
from collections.abc import Iterator
from typing import NamedTuple

_BLOCKS = re.compile(
    rb"^-----BEGIN ([^\n-]*)-----[ \t\r]*\n((?:[^\n:]*:[^\n]*\n){0,20}+)([^-]*)-----END \1-----",
    re.M,
).findall


class _Block(NamedTuple):
    label: str
    der: bytes = b""
    has_headers: bool = False


class Requester(NamedTuple):
    common_name: str
    organizations: list[str]
    signed: bool  # by the key that it asks a certificate for


def parse_request(encoded: str | None) -> Requester:
    """Raises ValueError."""
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm

    label, der, _ = next(_blocks(encoded), _Block(""))
    if label != "CERTIFICATE REQUEST":
        raise ValueError("PEM block type must be CERTIFICATE REQUEST")
    try:
        request = x509.load_der_x509_csr(der)
        names, organizations = (
            [str(part.value) for part in request.subject.get_attributes_for_oid(oid)]
            for oid in (x509.NameOID.COMMON_NAME, x509.NameOID.ORGANIZATION_NAME)
        )
        return Requester(names[-1] if names else "", organizations, request.is_signature_valid)
    except (ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion):
        raise ValueError("asn1: structure error: not a certificate request") from None


def check_certificates(encoded: str) -> None:
    """Raises ValueError."""
    from cryptography import x509

    found = list(_blocks(encoded))
    if not found:
        raise ValueError("must contain at least one CERTIFICATE PEM block")
    for label, der, has_headers in found:
        if label != "CERTIFICATE":
            raise ValueError(f'only CERTIFICATE PEM blocks are allowed, found "{label}"')
        if has_headers:
            raise ValueError("no PEM block headers are permitted")
        try:
            x509.load_der_x509_certificate(der)
        except (ValueError, x509.InvalidVersion):
            raise ValueError("x509: malformed certificate") from None


def _blocks(encoded: str | None) -> Iterator[_Block]:
    """As Go reads PEM: a block that is not base64 is passed over."""
    for label, headers, body in _BLOCKS(b64decode(encoded or "")):
        try:
            der = b64decode(b"".join(body.split()), validate=True)
        except binascii.Error:
            continue
        yield _Block(label.decode(errors="replace"), der, bool(headers))
