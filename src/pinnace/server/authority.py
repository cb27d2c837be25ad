"""Checks and renews the server's own certificate authority. Slow to import."""

from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from pinnace.transport.certificates import YEAR, KeyPair


def check_pair(authority: KeyPair) -> None:
    """Raises ValueError."""
    certificate = x509.load_pem_x509_certificate(authority.certificate)
    if certificate.public_key() != _key_of(authority).public_key():
        raise ValueError("the key is another certificate's")


def prolonged(authority: KeyPair) -> KeyPair:
    """Its name and key stay, so whatever either certificate vouches for, the other does too."""
    old, key = x509.load_pem_x509_certificate(authority.certificate), _key_of(authority)
    renewed = x509.CertificateBuilder(
        old.issuer,
        old.subject,
        key.public_key(),
        x509.random_serial_number(),
        old.not_valid_before_utc.replace(tzinfo=None),
        (datetime.now(UTC) + 10 * YEAR).replace(tzinfo=None),
        list(old.extensions),
    ).sign(key, hashes.SHA256())
    return KeyPair(renewed.public_bytes(serialization.Encoding.PEM), authority.key)


def _key_of(authority: KeyPair) -> ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey:
    key = serialization.load_pem_private_key(authority.key, None)
    if not isinstance(key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey):
        raise ValueError("an authority's key must be ECDSA or RSA")
    return key
