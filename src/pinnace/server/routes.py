"""Which handler serves which path."""

from functools import cache, partial
from typing import TYPE_CHECKING

from pinnace.endpoints.discovery import Discovery
from pinnace.endpoints.exchange import Answer, Exchange
from pinnace.endpoints.health import Health
from pinnace.endpoints.resources import Resources
from pinnace.endpoints.router import Router
from pinnace.endpoints.version import git_version, serve_version
from pinnace.observe.state import watch_state
from pinnace.registry.registry import Registry
from pinnace.server.options.parser import Options
from pinnace.server.releases import RELEASES
from pinnace.transport import compress
from pinnace.transport.http import Response

if TYPE_CHECKING:
    from pinnace.endpoints.openapi.handler import OpenApi


def build_router(options: Options, registry: Registry, health: Health) -> Router:
    table, release = registry.resources, RELEASES[options.emulated_version].version
    router = Router(table, Resources(options.min_request_timeout), Discovery(table))

    @cache
    def openapi() -> "OpenApi":
        from pinnace.endpoints.openapi.handler import OpenApi

        return OpenApi(table, router.discovery, version=options.emulated_version)

    async def serve_openapi(exchange: Exchange) -> Answer:
        return await openapi().serve(exchange.request)

    router.paths |= {
        "/healthz/": health.serve,
        "/livez/": health.serve,
        "/readyz/": health.serve,
        "/version/": partial(serve_version, release),
        "/metrics": partial(_serve_metrics, ""),
        "/metrics/slis": partial(_serve_metrics, "kubernetes_healthcheck"),
        "/openapi/v2": serve_openapi,
        "/openapi/v3/": serve_openapi,
    }
    checks = {"healthz": health.live, "livez": health.live, "readyz": health.ready}
    watch_state(registry, git_version(release), checks)
    return router


async def _serve_metrics(prefix: str, exchange: Exchange) -> Answer:
    from pinnace.observe.exposition import render

    media = "text/plain; version=0.0.4; charset=utf-8"
    answer = Response(200, [("Content-Type", media)], render(prefix))
    return await compress.gzipped(answer) if compress.accepts_gzip(exchange.request) else answer
