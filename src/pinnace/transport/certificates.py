"""Makes P-256 authorities and the certificates that they sign. Slow to import."""

import ipaddress
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

YEAR = timedelta(days=365)
_CLOCK_SKEW = timedelta(hours=1)


class KeyPair(NamedTuple):
    """A certificate and its private key, both as PEM."""

    certificate: bytes
    key: bytes


def make_ca(name: str, lifetime: timedelta = 10 * YEAR, issuer: KeyPair | None = None) -> KeyPair:
    return _issue(_subject(name), issuer, lifetime, [], is_ca=True)


def make_server(
    ca: KeyPair, name: str, hosts: Sequence[str], lifetime: timedelta = YEAR
) -> KeyPair:
    """`hosts` are the DNS names and IP addresses that it is valid for."""
    extensions = [
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.SubjectAlternativeName([_general_name(host) for host in hosts]),
    ]
    return _issue(_subject(name), ca, lifetime, extensions)


def make_client(
    ca: KeyPair, name: str, organizations: Sequence[str] = (), lifetime: timedelta = YEAR
) -> KeyPair:
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
    return _issue(_subject(name, organizations), ca, lifetime, [usage])


def expiry(certificate: bytes) -> datetime:
    return x509.load_pem_x509_certificate(certificate).not_valid_after_utc


def names_in(certificate: bytes) -> list[str]:
    """The DNS names that a certificate is for, its common name among them."""
    parsed = x509.load_pem_x509_certificate(certificate)
    names = [str(each.value) for each in parsed.subject.get_attributes_for_oid(NameOID.COMMON_NAME)]
    for extension in parsed.extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            names += extension.value.get_values_for_type(x509.DNSName)
    return [name.lower() for name in names]


def _subject(name: str, organizations: Sequence[str] = ()) -> x509.Name:
    parts = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, each) for each in organizations]
    # Go accepts names over X.509's 64 characters, and a service account's often is.
    with warnings.catch_warnings(action="ignore"):
        return x509.Name([*parts, x509.NameAttribute(NameOID.COMMON_NAME, name, _validate=False)])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _issue(
    subject: x509.Name,
    ca: KeyPair | None,
    lifetime: timedelta,
    extensions: Sequence[x509.ExtensionType],
    is_ca: bool = False,
) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    signer = serialization.load_pem_private_key(ca.key, None) if ca else key
    if not isinstance(signer, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey):
        raise ValueError("an authority's key must be ECDSA or RSA")
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(x509.load_pem_x509_certificate(ca.certificate).subject if ca else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + lifetime)
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
        .add_extension(usage, critical=True)
    )
    identifiers = (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    )
    for extension in (*identifiers, *extensions):
        builder = builder.add_extension(extension, critical=False)
    pem = serialization.Encoding.PEM
    return KeyPair(
        builder.sign(signer, hashes.SHA256()).public_bytes(pem),
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    )
