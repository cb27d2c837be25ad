"""How connections to etcd are secured."""

import ssl

from pinnace.meta import log
from pinnace.server.options.flag import OptionError, read_file
from pinnace.server.options.storage import Storage
from pinnace.storage.etcd.client import TlsFor
from pinnace.transport.remote import ClientTls
from pinnace.transport.tls import KeyFiles, TlsError


class _Http2Tls(ClientTls):
    """A class apart, so that no HTTP/1.1 client with the same files is given the same context."""


def tls_by_url(options: Storage) -> TlsFor:
    """Raises OptionError."""
    if bool(options.etcd_certfile) != bool(options.etcd_keyfile):
        raise OptionError("--etcd-certfile and --etcd-keyfile must be given together")
    given = bool(options.etcd_cafile or options.etcd_certfile)

    def tls_for(url: str) -> ssl.SSLContext | None:
        secure = url.startswith("https://") or (given and "://" not in url)
        try:
            return _context(options) if secure else None
        except OptionError as error:  # the files are being replaced, say
            raise OSError(str(error)) from None

    if given:
        _context(options)
        for url in options.etcd_servers:
            if tls_for(url) is None:
                log.warning("etcd is reached without TLS, as its URL is not https", url=url)
    return tls_for


def _context(options: Storage) -> ssl.SSLContext:
    certificate, key = options.etcd_certfile, options.etcd_keyfile
    ca = read_file("etcd-cafile", options.etcd_cafile) if options.etcd_cafile else b""
    if options.etcd_cafile and not ca:  # which would mean the system's authorities
        raise OptionError(f"--etcd-cafile: {options.etcd_cafile} is empty")
    try:
        context = _Http2Tls(
            ca, KeyFiles(certificate, key) if certificate and key else None
        ).context()
    except TlsError as error:
        raise OptionError(f"etcd's certificates: {error}") from None
    context.set_alpn_protocols(["h2"])
    return context
