"""Whether the certificate and key of a TLS Secret could be served together."""

import re

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

_BLOCK = re.compile(
    rb"^-----BEGIN ([ -,.-~]*)-----[ \t\r]*\n(?:[^-]|-(?!----))*+-----END \1-----", re.MULTILINE
)
_SKIPPED = "in {} input after skipping PEM blocks of the following types: [{}]"


def key_pair_problem(chain_pem: bytes, key_pem: bytes) -> str:
    """Empty for a good pair."""
    chain = [(block[1].decode(), block[0]) for block in _BLOCK.finditer(chain_pem)]
    keys = [(block[1].decode(), block[0]) for block in _BLOCK.finditer(key_pem)]
    leaf = next((pem for label, pem in chain if label == "CERTIFICATE"), None)
    key = next((pem for label, pem in keys if label.endswith("PRIVATE KEY")), None)
    if leaf is None:
        return _no_certificate([label for label, _ in chain])
    if key is None:
        return _no_key([label for label, _ in keys])
    try:
        public = x509.load_pem_x509_certificate(leaf).public_key()
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        return "x509: malformed certificate"
    try:
        # Proving an RSA key's primes would hold the loop for seconds, and the key is never used.
        own = load_pem_private_key(key, None, unsafe_skip_rsa_key_validation=True).public_key()
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return "tls: failed to parse private key"
    if type(own) is not type(public):
        return "tls: private key type does not match public key type"
    return "" if own == public else "tls: private key does not match public key"


def _no_certificate(labels: list[str]) -> str:
    if not labels:
        return "tls: failed to find any PEM data in certificate input"
    if len(labels) == 1 and labels[0].endswith("PRIVATE KEY"):
        return (
            "tls: failed to find certificate PEM data in certificate input, but did find a "
            "private key; PEM inputs may have been switched"
        )
    skipped = _SKIPPED.format("certificate", " ".join(labels))
    return f'tls: failed to find "CERTIFICATE" PEM block {skipped}'


def _no_key(labels: list[str]) -> str:
    if not labels:
        return "tls: failed to find any PEM data in key input"
    if labels == ["CERTIFICATE"]:
        return "tls: found a certificate rather than a key in the PEM for the private key"
    skipped = _SKIPPED.format("key", " ".join(labels))
    return f'tls: failed to find PEM block with type ending in "PRIVATE KEY" {skipped}'
