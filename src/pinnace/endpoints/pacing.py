"""The filters that bound how long a request takes, and how many run at once."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import lru_cache, partial

from pinnace.endpoints.answers import error_answer, text_answer
from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.flowcontrol.gate import Gate
from pinnace.flowcontrol.level import Refused
from pinnace.meta import errors
from pinnace.meta.clock import parse_duration
from pinnace.registry.options import asks_for_initial_events
from pinnace.transport.http import Response


def limit_time(longest: float, inner: Handler, exchange: Exchange) -> Awaitable[Answer]:
    exchange.seconds = longest
    if not exchange.is_long_running:
        if "timeout" in exchange.query:
            exchange.seconds = min(_asked_seconds(exchange.query["timeout"][0]) or longest, longest)
        exchange.request.limit_time(exchange.seconds, partial(_late, exchange))
    return inner(exchange)


@lru_cache(maxsize=64)
def _asked_seconds(text: str) -> float:
    try:
        return max(parse_duration(text or "0"), 0)
    except ValueError as error:
        raise errors.bad_request(
            f"invalid timeout specified in the request URL - {error}"
        ) from None


def _late(exchange: Exchange) -> Response:
    exchange.failure = errors.timeout("request did not complete within the allotted timeout")
    exchange.status = exchange.failure.code
    answer = error_answer(exchange, exchange.failure)
    answer.headers += exchange.headers
    return answer


async def take_turn(gate: Gate, inner: Handler, exchange: Exchange) -> Answer:
    call = exchange.call
    if exchange.is_long_running and call.verb != "watch":
        return await inner(exchange)
    flow = gate.classify(call)
    exchange.headers += flow.headers
    lists = asks_for_initial_events(exchange.query) if call.verb == "watch" else call.verb == "list"
    seats = gate.seats_to_list(call, flow.level) if lists else 1
    if not flow.take(seats):
        try:
            await flow.wait(call, seats, exchange.seconds / 4)
        except Refused:
            answer = text_answer(429, "Too many requests, please try again later.\n")
            answer.headers.append(("Retry-After", "1"))
            return answer
    if call.verb != "watch":
        exchange.on_end.append(partial(flow.release, seats))
        return await inner(exchange)
    with ExitStack() as exchange.seats:
        exchange.seats.callback(flow.release, seats)
        return await inner(exchange)


def keep_seats(exchange: Exchange) -> Callable[[], None]:
    """A watch keeps its seats until the result is called, but no longer than a list could."""
    kept = (exchange.seats or ExitStack()).pop_all()
    kept.callback(asyncio.get_running_loop().call_later(exchange.seconds, kept.close).cancel)
    exchange.on_end.append(kept.close)
    return kept.close
