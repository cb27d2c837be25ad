"""The certificates, keys and tokens that a test cluster is started with."""

from datetime import UTC, datetime, timedelta
from functools import cache
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

# Each user's bearer token is its key.
USERS = {
    "admin": ("admin", "system:masters"),
    "alice": ("alice", "developers"),
    "bob": ("bob", "testers"),
    "node-1": ("system:node:node-1", "system:nodes"),
    "node-2": ("system:node:node-2", "system:nodes"),
}
_PEM = serialization.Encoding.PEM


def write_credentials(folder):
    for name, content in _files().items():
        (folder / name).write_bytes(content)


def _certificate(subject, issuer, *extensions):
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name.from_rfc4514_string(subject)
    issuer_name, issuer_key = (issuer[0].subject, issuer[1]) if issuer else (name, key)
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name, name, key.public_key(), x509.random_serial_number(),
        now - timedelta(hours=1), now + timedelta(days=30),
    ).add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), True)  # fmt: skip
    for extension in (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()),
        *extensions,
    ):
        builder = builder.add_extension(extension, False)
    return builder.sign(issuer_key, hashes.SHA256()), key


def _private(key):
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


@cache
def _files():
    """Made once for the process, as RSA keys are slow to make."""
    signs = x509.KeyUsage(True, False, False, False, False, True, False, False, False)
    client = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
    server = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    local = [x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("localhost")]
    pairs = {name: _certificate(f"CN={name}", None, signs) for name in ("ca", "front-proxy-ca")}
    pairs |= {
        "server": _certificate(
            "CN=apiserver", pairs["ca"], server, x509.SubjectAlternativeName(local)
        ),
        "admin": _certificate("O=system:masters,CN=admin", pairs["ca"], client),
        "front-proxy": _certificate("CN=front-proxy-client", pairs["front-proxy-ca"], client),
    }
    signing_key = rsa.generate_private_key(65537, 2048)
    public_form = serialization.PublicFormat.SubjectPublicKeyInfo
    tokens = (f"{token},{name},uid-{token},{group}\n" for token, (name, group) in USERS.items())
    return {
        **{
            f"{name}.crt": certificate.public_bytes(_PEM)
            for name, (certificate, _) in pairs.items()
        },
        **{f"{name}.key": _private(key) for name, (_, key) in pairs.items()},
        "sa.key": _private(signing_key),
        "sa.pub": signing_key.public_key().public_bytes(_PEM, public_form),
        "tokens.csv": "".join(tokens).encode(),
    }
