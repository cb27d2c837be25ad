"""Where an outgoing call goes, whom it trusts there, and how its failures read."""

import errno
import os
import socket
import ssl
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from pinnace.transport.http import join_host_port
from pinnace.transport.tls import KeyFiles, TlsError, file_stamp, load_key_files, parse_certificates

_VERIFY_FAILURES = {  # by OpenSSL's X509_V_ERR code, in the words that operators search for
    9: "certificate has expired or is not yet valid",
    10: "certificate has expired or is not yet valid",
    **dict.fromkeys((2, 7, 18, 19, 20, 21), "certificate signed by unknown authority"),
}


class CallError(ConnectionError):
    """A call got no whole answer. It reads as Go's would: `Post "https://...": reason`."""

    def __init__(self, method: str, url: str, reason: str, timed_out: bool = False) -> None:
        super().__init__(f'{method.title()} "{url}": {reason}')
        self.reason = reason
        self.timed_out = timed_out


@dataclass(frozen=True, slots=True, repr=False)
class ClientTls:
    ca: bytes = b""  # PEM; if empty, the system's authorities
    identity: KeyFiles | tuple[bytes, bytes] | None = None  # files, or a certificate and key as PEM
    server_name: str = ""  # to verify in place of the URL's host
    insecure: bool = False  # verify nothing

    def context(self) -> ssl.SSLContext:
        """Raises TlsError. It is the same object until the identity's files change."""
        files = self.identity
        paths = (files.certificate, files.key) if isinstance(files, KeyFiles) else ()
        return _context(self, *(file_stamp(Path(path)) for path in paths))


@lru_cache(maxsize=256)
def _context(tls: ClientTls, *_stamps: object) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.hostname_checks_common_name = False  # as in Go
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if tls.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif not tls.ca:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=b"".join(parse_certificates(tls.ca)))
        except (ValueError, ssl.SSLError):
            raise TlsError(
                "unable to load root certificates: unable to parse bytes as PEM block"
            ) from None
    if isinstance(tls.identity, KeyFiles):
        load_key_files(context, tls.identity)
    elif tls.identity:
        with tempfile.NamedTemporaryFile(prefix="client-") as file:  # `ssl` takes only paths
            file.write(b"\n".join(tls.identity))
            file.flush()
            load_key_files(context, KeyFiles(file.name, file.name))
    return context


@dataclass(frozen=True, slots=True, repr=False)
class Remote:
    url: str  # already escaped; a call's path is appended to it
    tls: ClientTls = ClientTls()
    address: tuple[str, int] | None = None  # to dial in place of the URL's host and port
    headers: tuple[tuple[str, str], ...] = ()  # sent with every call, such as its credentials


@dataclass(frozen=True, slots=True)
class Route:
    """A remote's URL taken apart."""

    secure: bool
    authority: str
    server_name: str
    address: tuple[str, int]
    target: str


@lru_cache(maxsize=256)
def route_to(remote: Remote) -> Route:
    """Raises ValueError for a bad URL."""
    parts = urlsplit(remote.url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("not an http or https URL")
    secure = parts.scheme == "https"
    return Route(
        secure,
        parts.netloc.rpartition("@")[2],
        remote.tls.server_name or parts.hostname,
        remote.address or (parts.hostname, parts.port or (443 if secure else 80)),
        f"{parts.path}?{parts.query}" if parts.query else parts.path,
    )


def failure(method: str, remote: Remote, path: str, error: BaseException) -> CallError:
    timed_out = isinstance(error, TimeoutError)
    reason = "context deadline exceeded" if timed_out else _reason(remote, error)
    return CallError(method, remote.url + path, reason, timed_out)


def _reason(remote: Remote, error: BaseException) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        problem = _VERIFY_FAILURES.get(error.verify_code, error.verify_message)
        return f"tls: failed to verify certificate: x509: {problem}"
    if isinstance(error, ssl.SSLError):
        if error.reason == "WRONG_VERSION_NUMBER":
            return "http: server gave HTTP response to HTTPS client"
        return f"tls: {(error.reason or str(error)).lower().replace('_', ' ')}"
    if isinstance(error, socket.gaierror):
        return f"dial tcp: lookup {route_to(remote).address[0]}: no such host"
    if isinstance(error, OSError) and error.errno:
        address, text = join_host_port(*route_to(remote).address), os.strerror(error.errno).lower()
        if error.errno in (errno.ECONNRESET, errno.EPIPE):
            return f"read tcp {address}: read: {text}"
        return f"dial tcp {address}: connect: {text}"
    return str(error) if isinstance(error, TlsError | ValueError) else "unexpected EOF"
