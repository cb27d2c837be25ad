"""Flags for the port, its certificates and the stop."""

from ipaddress import ip_address
from pathlib import Path

from pinnace.server.options.flag import Seconds, Words, choice, flag, parse_count, parse_seconds


def _parse_address(text: str) -> str:
    return str(ip_address(text))


def _parse_advertised(text: str) -> str:
    return text and _parse_address(text)


def _parse_timeout(text: str) -> Seconds:
    if not (seconds := parse_seconds(text)):
        raise ValueError("every request would time out")
    return seconds


def _parse_port(text: str) -> int:
    if parse_count(text) > 65535:
        raise ValueError("a port is from 0 to 65535")
    return int(text)


def _parse_named_pair(text: str) -> tuple[str]:
    if text.partition(":")[0].count(",") != 1:
        raise ValueError("expected a certificate's file, a comma and its key's file")
    return (text,)


class Serving:
    """Serving"""

    bind_address: str = flag(
        "127.0.0.1", "The address to listen on; 0.0.0.0 is every one.", _parse_address, "IP"
    )
    secure_port: int = flag(6443, "The port to listen on; 0 picks a free one.", _parse_port, "PORT")
    advertise_address: str = flag(
        "", "The address at which the cluster reaches this server.", _parse_advertised, "IP"
    )
    external_hostname: str = flag("", "The name at which clients outside reach this server.")
    tls_cert_file: Path | None = flag(None, "The serving certificate. Without it, one is made.")
    tls_private_key_file: Path | None = flag(None, "The key of --tls-cert-file.")
    tls_sni_cert_key: tuple[str, ...] = flag(
        (),
        "Another certificate, for the names in it or those given.",
        _parse_named_pair,
        "CERT,KEY[:NAME,...]",
    )
    tls_min_version: str = flag(
        "VersionTLS12",
        "VersionTLS12 or VersionTLS13. The older two mean VersionTLS12.",
        lambda text: text and choice(*(f"VersionTLS1{minor}" for minor in range(4)))(text),
    )
    tls_cipher_suites: Words = flag((), "The TLS 1.2 cipher suites to allow, by their Go names.")
    cert_dir: Path | None = flag(None, "Holds apiserver.crt and apiserver.key, made if missing.")
    kubeconfig_out: Path | None = flag(None, "Where to write an admin kubeconfig.")
    disable_http2_serving: bool = flag(False, "Offer HTTP/1.1 only.")
    http2_max_streams_per_connection: int = flag(0, "Requests at once on a connection; 0 is 250.")
    request_timeout: Seconds = flag(
        60.0, "How long a request other than a watch may take.", _parse_timeout, "DURATION"
    )
    min_request_timeout: int = flag(1800, "A watch with no timeout lasts 1 to 2 times this, in s.")
    shutdown_delay_duration: Seconds = flag(0.0, "How long to go on serving once /readyz fails.")
    cors_allowed_origins: Words = flag((), "Patterns of the origins that browsers may call from.")
    strict_transport_security_directives: Words = flag((), "The HSTS header's directives.")
