"""The whole server: started from options, and stopped."""

import asyncio
import gc
import os
import socket
import sys
from contextlib import AsyncExitStack, suppress
from ipaddress import ip_address
from pathlib import Path

from pinnace.controllers.background import Background
from pinnace.endpoints.exchange import Filter
from pinnace.endpoints.health import Health
from pinnace.endpoints.version import git_version
from pinnace.meta import log
from pinnace.registry.registry import Registry
from pinnace.registry.settings import Settings
from pinnace.server import housekeeping
from pinnace.server.access import Access
from pinnace.server.admission import build_admission
from pinnace.server.credentials import Credentials
from pinnace.server.definitions import serve_definitions
from pinnace.server.features import features_turned_on
from pinnace.server.filters import build_front
from pinnace.server.folder import Folder
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options
from pinnace.server.options.unsupported import WITHOUT_EFFECT
from pinnace.server.proxying import serve_proxies
from pinnace.server.releases import RELEASES
from pinnace.server.resources import install_built_in, log_group_versions
from pinnace.server.routes import build_router
from pinnace.server.storage import open_store
from pinnace.server.tls import build_tls
from pinnace.transport.http import join_host_port
from pinnace.transport.limits import Limits
from pinnace.transport.listener import Listener
from pinnace.transport.tls import CaBundle, TlsError

_DAY = 86400
_SETTLE_SECONDS = 2
_GRACE_SECONDS = 10  # for requests under way at a stop


class Server:
    # Only a test server has filters of its own.
    outermost: Filter | None = None
    innermost: Filter | None = None

    def __init__(self, options: Options) -> None:
        self.options = options
        self.url = ""
        self.kubeconfig: Path | None = None
        self._address = _advertised(options)
        self._release = RELEASES[options.emulated_version]
        self._background = Background()
        self._health = Health()
        self._started = self._stopping = False
        self._closing = AsyncExitStack()

    async def start(self) -> None:
        """Returns once ready. Raises OptionError; `stop` must be called even then."""
        log.info(f"Version: {git_version(self._release.version)}")
        for name in sorted(self.options.given & WITHOUT_EFFECT.keys()):
            log.warning(f"--{name} has no effect: {WITHOUT_EFFECT[name]}")
        sys.setrecursionlimit(5000)  # values nest 200 deep, and walkers take frames for each level
        gc.disable()  # nearly all that is made now lives for good
        try:
            await self._open()
            await self._listen()
        except TlsError as error:
            raise OptionError(str(error)) from None
        finally:
            gc.freeze()
            gc.enable()
        self._started = True

    async def stop(self) -> None:
        self._stopping = True
        await self._background.stop()
        if self._started:
            await asyncio.sleep(self.options.shutdown_delay_duration)
        await self._closing.aclose()

    async def _open(self) -> None:
        options, folder = self.options, Folder(self.options)
        self._closing.callback(folder.close)
        store = await open_store(options, folder)
        self._closing.push_async_callback(store.close)
        self.credentials = Credentials(options, folder, self._address)
        self.registry = registry = Registry(store, _settings(options))
        self._closing.push_async_callback(registry.outgoing.close)
        install_built_in(registry, self._release, options.runtime_config)
        log_group_versions(registry.resources)
        client_cas = [CaBundle(path) for path in self.credentials.client_ca_files()]
        self._access = Access(options, registry, client_cas, self.credentials.signing_key_file())
        registry.admission = build_admission(options, registry)
        serve_definitions(registry, self._background)
        self._health.live["etcd"] = lambda: store.healthy
        self._health.ready["informer-sync"] = lambda: store.backend.synced
        self._health.ready["started"] = lambda: self._started
        self._health.ready["shutdown"] = lambda: not self._stopping

    async def _listen(self) -> None:
        options, registry, credentials = self.options, self.registry, self.credentials
        authentication = self._access.authentication
        tls = build_tls(options, credentials, authentication.trusted_cas)
        self.router = build_router(options, registry, self._health)
        end_proxied_watches = await serve_proxies(options, registry, self.router, self._background)
        front = await build_front(
            options, registry, authentication, self.router, self._background, self._closing,
            self.outermost, self.innermost,
        )  # fmt: skip
        listener = Listener(
            front.handle,
            tls,
            Limits(streams=options.http2_max_streams_per_connection or Limits().streams),
        )
        await housekeeping.start_before_serving(registry, self._background)
        await self._access.start(self.router, self._background)
        if options.controllers:
            await self._start_controllers()
        try:
            await listener.start(options.bind_address, options.secure_port)
        except OSError as error:
            where = join_host_port(options.bind_address, options.secure_port)
            raise OptionError(
                f"cannot listen on {where}: {os.strerror(error.errno or 0)}; "
                "see --bind-address and --secure-port"
            ) from None
        self._closing.push_async_callback(listener.stop, _GRACE_SECONDS)
        self._closing.callback(registry.store.end_watches)
        self._closing.push_async_callback(end_proxied_watches)
        log.info(f"Serving securely on {join_host_port(options.bind_address, listener.port)}")
        self.router.discovery.address = join_host_port(
            options.external_hostname or self._address, listener.port
        )
        everywhere = ip_address(options.bind_address).is_unspecified
        host = "127.0.0.1" if everywhere else options.bind_address
        self.url = f"https://{join_host_port(host, listener.port)}"
        await housekeeping.start_once_serving(
            options, registry, self._background, self._address, listener.port
        )
        await self._background.keep("our certificates", self._renew_certificates, _DAY)

    async def _start_controllers(self) -> None:
        from pinnace.server.controllers import Controllers

        self.controllers = Controllers(self.options, self.registry, self.credentials.serving_ca())
        self.controllers.start(self._background, self._closing)
        # A first request finds the default accounts and roles; a long backlog holds nobody up.
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                await self.controllers.settle()

    async def _renew_certificates(self) -> None:
        try:
            self.credentials.serving_files()
            if self.credentials.has_admin:
                self.kubeconfig = self.credentials.write_admin_kubeconfig(self.url)
        except OptionError as error:
            if not self._started:
                raise
            log.error("Failed to renew our certificates, will retry tomorrow", err=error)


def _settings(options: Options) -> Settings:
    return Settings(
        options.allow_privileged,
        tuple(options.service_cluster_ip_range),
        options.service_node_port_range,
        options.event_ttl,
        features_turned_on(options.feature_gates, RELEASES[options.emulated_version]),
        options.enable_aggregator_routing,
    )


def _advertised(options: Options) -> str:
    """The address at which others reach this server."""
    address = options.advertise_address or options.bind_address
    if not ip_address(address).is_unspecified:
        return address
    # Connecting a datagram socket sends nothing: it only asks for the default route's address.
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        reached = probe.connect_ex(("192.0.2.1", 9)) == 0
        return str(probe.getsockname()[0]) if reached else "127.0.0.1"
