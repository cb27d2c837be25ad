"""The TLS settings that the flags ask for."""

from pinnace.server.credentials import Credentials
from pinnace.server.options.parser import Options
from pinnace.transport.tls import CaBundle, KeyFiles, ServerTls


def build_tls(options: Options, credentials: Credentials, client_cas: list[CaBundle]) -> ServerTls:
    """Raises TlsError."""
    return ServerTls(
        *credentials.serving_files(),
        client_cas,
        min_version=options.tls_min_version,
        cipher_suites=options.tls_cipher_suites,
        named=list(map(_named_files, options.tls_sni_cert_key)),
        http2=not options.disable_http2_serving,
    )


def _named_files(text: str) -> KeyFiles:
    files, _, names = text.partition(":")
    certificate, key = files.split(",")
    return KeyFiles(certificate, key, [name.strip().lower() for name in names.split(",") if name])
