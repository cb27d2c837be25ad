"""What comes before any connection is passed on: its method, its options, and admission."""

from collections.abc import Collection

from pinnace.endpoints.exchange import Exchange
from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.form import Form
from pinnace.registry.registry import Registry


def check_route(exchange: Exchange, methods: Collection[str]) -> None:
    if exchange.beyond and exchange.call.subresource != "proxy":
        raise errors.no_such_path()
    if exchange.request.method not in methods:
        raise errors.method_not_allowed()


async def look_up(registry: Registry, call: Call, plural: str, name: str) -> Object:
    """Whatever is missing is reported as the resource that the call is for."""
    client = registry.client("v1", plural)
    try:
        return await client.get(name, call.namespace if client.resource.namespaced else "")
    except errors.ApiError as error:
        raise (errors.not_found(call, name) if error.code == 404 else error) from None


async def admit(registry: Registry, exchange: Exchange, options: Object) -> Object:
    """The options, as mutating admission leaves them."""
    call = exchange.call
    resource = registry.client("v1", call.plural).resource
    form = Form("v1", resource.subresources[call.subresource].kind)
    attempt = Attempt(call, resource, form, "CONNECT", form.accept(options))
    await registry.admission.mutate(attempt)
    await registry.admission.validate(attempt)
    return attempt.obj
