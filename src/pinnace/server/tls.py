"""The TLS settings that the flags ask for."""

import ssl

from pinnace.server.credentials import Credentials
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options
from pinnace.transport.tls import CaBundle, KeyFiles, ServerTls, TlsError, load_key_files


def build_tls(options: Options, credentials: Credentials, client_cas: list[CaBundle]) -> ServerTls:
    try:
        return ServerTls(
            *credentials.serving_files(),
            client_cas,
            min_version=options.tls_min_version,
            cipher_suites=options.tls_cipher_suites,
            named=list(map(_named_files, options.tls_sni_cert_key)),
            http2=not options.disable_http2_serving,
        )
    except TlsError as error:
        given = [
            f"--{name}" for name in sorted(options.given) if name.startswith(("tls-", "cert-"))
        ]
        raise OptionError(f"{error}; check {', '.join(given) or 'the data folder'}") from None


def _named_files(text: str) -> KeyFiles:
    paths, _, names = text.partition(":")
    certificate, key = paths.split(",")
    files = KeyFiles(certificate, key, [name.strip().lower() for name in names.split(",") if name])
    load_key_files(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), files)  # before names are read from it
    return files
