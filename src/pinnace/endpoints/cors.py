"""Lets pages from chosen origins call the API."""

from collections.abc import Callable

from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.transport.http import Response

_ALLOWANCES = [
    ("Access-Control-Allow-Methods", "POST, GET, OPTIONS, PUT, DELETE, PATCH"),
    (
        "Access-Control-Allow-Headers",
        "Content-Type, Content-Length, Accept-Encoding, X-CSRF-Token, Authorization, "
        "X-Requested-With, If-Modified-Since",
    ),
    ("Access-Control-Expose-Headers", "Date"),
    ("Access-Control-Allow-Credentials", "true"),
]


async def allow_origins(
    allows: Callable[[str], bool], inner: Handler, exchange: Exchange
) -> Answer:
    origin = exchange.request.headers.get("origin")
    if origin and allows(origin):
        exchange.headers += [("Access-Control-Allow-Origin", origin), *_ALLOWANCES]
        if exchange.request.method == "OPTIONS":
            return Response(204, [])
    return await inner(exchange)
