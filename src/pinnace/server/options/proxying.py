"""Flags for calls to kubelets and aggregated API servers."""

from pathlib import Path

from pinnace.server.options.flag import Words, flag


class Proxying:
    """Kubelets and aggregated APIs"""

    kubelet_client_certificate: Path | None = flag(None, "The certificate shown to kubelets.")
    kubelet_client_key: Path | None = flag(None, "The key of --kubelet-client-certificate.")
    kubelet_certificate_authority: Path | None = flag(
        None, "The CAs of kubelets' own certificates. Without it, those are not verified."
    )
    kubelet_preferred_address_types: Words = flag(
        ("Hostname", "InternalDNS", "InternalIP", "ExternalDNS", "ExternalIP"),
        "Which of a Node's addresses to dial, the most wanted first.",
    )
    kubelet_port: int = flag(10250, "The port of a kubelet whose Node names none.")

    proxy_client_cert_file: Path | None = flag(None, "The certificate shown to aggregated APIs.")
    proxy_client_key_file: Path | None = flag(None, "The key of --proxy-client-cert-file.")
    enable_aggregator_routing: bool = flag(
        False, "Reach webhooks and aggregated APIs at an endpoint, not at the cluster IP."
    )
    aggregator_reject_forwarding_redirect: bool = flag(
        True, "Answer 502 in place of an aggregated API's redirect."
    )
