"""Wires in what other servers answer. Most of it is imported only once it is needed."""

import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from pinnace.controllers import api_services
from pinnace.controllers.background import Background
from pinnace.endpoints.exchange import Answer, Exchange
from pinnace.endpoints.router import Router
from pinnace.registry.registry import Registry
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options
from pinnace.storage.record import Record
from pinnace.transport.remote import ClientTls
from pinnace.transport.tls import CaBundle, KeyFiles, TlsError, load_key_files

if TYPE_CHECKING:
    from pinnace.controllers.aggregation import Aggregator
    from pinnace.endpoints.proxy.kubelets import Kubelets
    from pinnace.endpoints.proxy.relay import Relay

_CONNECTORS = {
    "pods": ("log", "exec", "attach", "portforward", "proxy"),
    "services": ("proxy",),
    "nodes": ("proxy",),
}


async def serve_proxies(
    options: Options,
    registry: Registry,
    router: Router,
    background: Background,
) -> Callable[[], Awaitable[None]]:
    """Returns what ends the watches of aggregated APIs. Raises OptionError or TlsError."""
    proxying = _Proxying(options, registry, router, background)
    for plural, subresources in _CONNECTORS.items():
        router.resources.connectors |= {(plural, each): proxying.connect for each in subresources}
    if registry.resources.find_kind(api_services.API_VERSION, "APIService"):
        registry.store.collection(api_services.COLLECTION).observe(proxying.api_service_changed)
        await api_services.start(registry, background)
    return proxying.end_watches


def _identity(certificate: Path | None, key: Path | None, flags: str) -> KeyFiles | None:
    if bool(certificate) != bool(key):
        raise OptionError(f"{flags} must be given together")
    if not (certificate and key):
        return None
    files = KeyFiles(certificate, key)
    load_key_files(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), files)  # so that a fault shows now
    return files


class _Proxying:
    def __init__(
        self, options: Options, registry: Registry, router: Router, background: Background
    ) -> None:
        self._options, self._registry = options, registry
        self._router, self._background = router, background
        self._to_kubelets = _identity(
            options.kubelet_client_certificate,
            options.kubelet_client_key,
            "--kubelet-client-certificate and --kubelet-client-key",
        )
        self._to_apis = _identity(
            options.proxy_client_cert_file,
            options.proxy_client_key_file,
            "--proxy-client-cert-file and --proxy-client-key-file",
        )
        path = options.kubelet_certificate_authority
        self._kubelet_ca = CaBundle(path) if path else None
        self._aggregating = False

    async def connect(self, exchange: Exchange) -> Answer:
        subresource = exchange.call.subresource
        if subresource == "proxy":
            from pinnace.endpoints.proxy.targets import Proxies

            return await Proxies(self._registry, self._relay, self._kubelets).serve(exchange)
        from pinnace.endpoints.proxy.pods import Pods

        pods = Pods(self._registry, self._relay, self._kubelets)
        serve = {"log": pods.log, "portforward": pods.port_forward}.get(subresource, pods.run)
        return await serve(exchange)

    def api_service_changed(self, old: Record | None, new: Record | None) -> None:
        api_service = new.load() if new else None
        remote = api_service and "service" in api_service["spec"]
        record = new or old
        # Were APIServices themselves served elsewhere, there would be no way to undo that.
        if record and record.name != "v1.apiregistration.k8s.io" and (remote or self._aggregating):
            self._aggregating = True
            self._aggregator.follow(record.name, api_service if remote else None)

    async def end_watches(self) -> None:
        if self._aggregating:
            await self._aggregator.end_watches()

    @cached_property
    def _aggregator(self) -> "Aggregator":
        from pinnace.controllers.aggregation import Aggregator
        from pinnace.endpoints.proxy.aggregated import AggregatedApi

        refuse_redirects = self._options.aggregator_reject_forwarding_redirect
        make = partial(AggregatedApi, self._registry, self._relay, self._to_apis, refuse_redirects)
        return Aggregator(self._registry, self._router, self._background, make)

    @cached_property
    def _relay(self) -> "Relay":
        from pinnace.endpoints.proxy.relay import Relay

        options = self._options
        identity_headers = (
            *options.requestheader_username_headers,
            *options.requestheader_uid_headers,
            *options.requestheader_group_headers,
            *options.requestheader_extra_headers_prefix,
        )
        return Relay(self._registry.outgoing, identity_headers)

    @cached_property
    def _kubelets(self) -> "Kubelets":
        from pinnace.endpoints.proxy.kubelets import Kubelets

        types, port = self._options.kubelet_preferred_address_types, self._options.kubelet_port
        return Kubelets(self._registry, self._kubelet_tls, types, port)

    def _kubelet_tls(self) -> ClientTls:
        if self._kubelet_ca is None:
            return ClientTls(identity=self._to_kubelets, insecure=True)
        with suppress(TlsError):  # a file that is being replaced leaves the last in use
            self._kubelet_ca.load()
        return ClientTls(self._kubelet_ca.pem, self._to_kubelets)
