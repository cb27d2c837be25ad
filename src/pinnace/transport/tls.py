"""The server's TLS settings, which follow their files as those are replaced."""

import os
import re
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pinnace.meta import log

VERSIONS = {
    "VersionTLS10": ssl.TLSVersion.TLSv1_2,  # OpenSSL 3 and HTTP/2 both refuse anything older
    "VersionTLS11": ssl.TLSVersion.TLSv1_2,
    "VersionTLS12": ssl.TLSVersion.TLSv1_2,
    "VersionTLS13": ssl.TLSVersion.TLSv1_3,
}
_TLS13_SUITES = ("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256")
_SUITE = re.compile(
    r"TLS_(?:(ECDHE_(?:RSA|ECDSA))|RSA)_WITH_(AES_(?:128|256)_(?:GCM_SHA(?:256|384)|CBC_SHA(?:256)?)"
    r"|CHACHA20_POLY1305|3DES_EDE_CBC_SHA|RC4_128_SHA)(?:(?<=1305)_SHA256)?"
)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


class TlsError(Exception):
    """A certificate, key or setting cannot be used. The message names it."""


def parse_certificates(pem: bytes) -> list[bytes]:
    """The certificates in a PEM file, as DER. Raises ValueError if one is garbled."""
    return [ssl.PEM_cert_to_DER_cert(each) for each in _CERTIFICATE.findall(pem.decode("latin-1"))]


class CaBundle:
    """A file of authorities. The `ServerTls` that is given it keeps it up to date."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.load()

    def load(self) -> None:
        try:
            pem = self.path.read_bytes()
            certificates = parse_certificates(pem)
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_verify_locations(
                cadata=b"".join(certificates)
            )
        except (ValueError, ssl.SSLError):
            raise TlsError(f"{self.path} does not hold valid PEM certificates") from None
        except OSError as error:
            raise TlsError(f"cannot read {self.path}: {error.strerror}") from None
        self.pem = pem
        self.certificates = frozenset(certificates)

    def vouches_for(self, chain: Sequence[bytes]) -> bool:
        """Whether a chain that the handshake verified leads to one of these authorities."""
        return not self.certificates.isdisjoint(chain)


@dataclass(frozen=True, slots=True)
class KeyFiles:
    certificate: str | Path
    key: str | Path
    names: Sequence[str] = ()  # to be served for; by default those in the certificate


def load_key_files(context: ssl.SSLContext, files: KeyFiles) -> None:
    try:
        context.load_cert_chain(files.certificate, files.key, password="")
    except ssl.SSLError as error:
        mismatch = error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
        problem = "do not belong together" if mismatch else "are not a PEM certificate and its key"
        raise TlsError(f"{files.certificate} and {files.key} {problem}") from None
    except OSError as error:
        path = files.key if os.access(files.certificate, os.R_OK) else files.certificate
        raise TlsError(f"cannot read {path}: {error.strerror}") from None


class ServerTls:
    """Raises TlsError. Versions and suites are named as Go names them."""

    def __init__(
        self,
        certificate: str | Path,
        key: str | Path,
        client_cas: Sequence[CaBundle] = (),
        *,
        min_version: str = "",
        cipher_suites: Sequence[str] = (),
        named: Sequence[KeyFiles] = (),
        http2: bool = True,
    ) -> None:
        if min_version and min_version not in VERSIONS:
            raise TlsError(f'unknown tls version "{min_version}"')
        self._default = KeyFiles(certificate, key)
        self._named = named
        self._client_cas = client_cas
        self._min_version = VERSIONS[min_version or "VersionTLS12"]
        self._ciphers = [_openssl_name(name) for name in cipher_suites if name not in _TLS13_SUITES]
        self._protocols = ["h2", "http/1.1"] if http2 else ["http/1.1"]
        self._paths = [bundle.path for bundle in client_cas]
        for files in (self._default, *named):
            self._paths += Path(files.certificate), Path(files.key)
        self._stamps = self._stamp_files()
        self._load()

    def refresh(self) -> None:
        """Takes up changed files for new connections. Bad ones leave the old in use."""
        stamps = self._stamp_files()
        if stamps == self._stamps:
            return
        self._stamps = stamps
        try:
            for bundle in self._client_cas:
                bundle.load()
            self._load()
        except TlsError as error:
            log.error("Keeping the certificates in use", err=error)
        else:
            log.info("Loaded the changed serving certificates and client CA bundles")

    def _stamp_files(self) -> list[tuple[int, int, int] | None]:
        return [file_stamp(path) for path in self._paths]

    def _load(self) -> None:
        context = self._context(self._default)
        by_name: dict[str, ssl.SSLContext] = {}
        for files in reversed(self._named):  # the first to claim a name has it
            by_name |= dict.fromkeys(files.names or _names_in(files), self._context(files))

        def choose(connection: ssl.SSLObject, name: str | None, _: object) -> None:
            name = (name or "").lower()
            if chosen := by_name.get(name) or by_name.get("*." + name.partition(".")[2]):
                connection.context = chosen

        if by_name:
            context.sni_callback = choose
        self.context = context

    def _context(self, files: KeyFiles) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = self._min_version
        # A resumed session has no verified chain to tell one authority from another by.
        context.options |= ssl.OP_NO_TICKET | ssl.OP_NO_RENEGOTIATION
        context.num_tickets = 0
        # Go's clients put first what their processor does best, and that is seldom AES-256.
        context.options &= ~ssl.OP_CIPHER_SERVER_PREFERENCE
        context.set_alpn_protocols(self._protocols)
        if self._ciphers:
            try:
                context.set_ciphers(":".join(self._ciphers))
            except ssl.SSLError:
                raise TlsError("OpenSSL offers none of the cipher suites named") from None
        load_key_files(context, files)
        for bundle in self._client_cas:
            context.load_verify_locations(cadata=b"".join(bundle.certificates))
            context.verify_mode = ssl.CERT_OPTIONAL
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts intermediates too
        return context


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _names_in(files: KeyFiles) -> list[str]:
    from pinnace.transport.certificates import names_in

    return names_in(Path(files.certificate).read_bytes())


def _openssl_name(suite: str) -> str:
    match = _SUITE.fullmatch(suite)
    if not match:
        raise TlsError(f"Cipher suite {suite} not supported or doesn't exist")
    cipher = match[2].replace("AES_", "AES").replace("_CBC", "")
    return "_".join(filter(None, (match[1], cipher))).replace("_", "-")
