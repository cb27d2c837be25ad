"""The filters that settle who is asking and whether they may."""

from collections.abc import Awaitable, Callable

from pinnace.auth.impersonation import impersonate
from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.meta import errors
from pinnace.registry.protocols import Authorizer
from pinnace.registry.refusal import refusal
from pinnace.registry.user import User
from pinnace.transport.http import Request

Authenticate = Callable[[Request], Awaitable[User | None]]


async def authenticate(identify: Authenticate, inner: Handler, exchange: Exchange) -> Answer:
    user = await identify(exchange.request)
    if user is None:
        raise errors.unauthorized()
    exchange.sender = exchange.call.user = user
    exchange.call.step("Authenticated")
    return await inner(exchange)


async def act_as_asked(authorizer: Authorizer, inner: Handler, exchange: Exchange) -> Answer:
    if "impersonate-" in "".join(exchange.request.headers):
        exchange.call.user = await impersonate(exchange.request, exchange.call, authorizer)
    return await inner(exchange)


async def authorize(authorizer: Authorizer, inner: Handler, exchange: Exchange) -> Answer:
    call = exchange.call
    decision = await authorizer.authorize(call)
    call.step("Authorized")
    call.annotations["authorization.k8s.io/decision"] = "allow" if decision.allowed else "forbid"
    call.annotations["authorization.k8s.io/reason"] = decision.reason
    if not decision.allowed:
        raise refusal(call, decision)
    return await inner(exchange)
