"""Which handler serves which path, and the filters in front of them all."""

from functools import cache, partial
from typing import TYPE_CHECKING

from pinnace.auth.authentication import Authentication
from pinnace.endpoints import access
from pinnace.endpoints.discovery import Discovery
from pinnace.endpoints.exchange import Answer, Exchange, Filter
from pinnace.endpoints.front import Front, answer_errors
from pinnace.endpoints.health import Health
from pinnace.endpoints.resources import Resources
from pinnace.endpoints.router import Router
from pinnace.endpoints.version import serve_version
from pinnace.registry.registry import Registry
from pinnace.server.options.parser import Options

if TYPE_CHECKING:
    from pinnace.endpoints.openapi.handler import OpenApi

RELEASE = "1.34.3"


def build_router(options: Options, registry: Registry, health: Health) -> Router:
    table = registry.resources
    router = Router(table, Resources(options.min_request_timeout), Discovery(table))

    @cache
    def openapi() -> "OpenApi":
        from pinnace.endpoints.openapi.handler import OpenApi

        return OpenApi(table, version=RELEASE.rpartition(".")[0])

    async def serve_openapi(exchange: Exchange) -> Answer:
        return await openapi().serve(exchange.request)

    router.paths |= {
        "/healthz/": health.serve,
        "/livez/": health.serve,
        "/readyz/": health.serve,
        "/version/": partial(serve_version, RELEASE),
        "/openapi/v2": serve_openapi,
        "/openapi/v3/": serve_openapi,
    }
    return router


def build_front(
    options: Options, registry: Registry, authentication: Authentication, router: Router
) -> Front:
    filters: list[Filter] = [
        answer_errors,
        partial(access.authenticate, authentication.authenticate),
        partial(access.act_as_asked, registry.authorizer),
        partial(access.authorize, registry.authorizer),
    ]
    directives = "; ".join(options.strict_transport_security_directives)
    return Front(
        filters, router.route, [("Strict-Transport-Security", directives)] * bool(directives)
    )
