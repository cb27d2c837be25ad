"""Flags for calls to kubelets and aggregated API servers."""

from pathlib import Path

from pinnace.server.options.flag import flag


class Proxying:
    """Kubelets and aggregated APIs"""

    proxy_client_cert_file: Path | None = flag(None, "The certificate shown to aggregated APIs.")
    proxy_client_key_file: Path | None = flag(None, "The key of --proxy-client-cert-file.")
