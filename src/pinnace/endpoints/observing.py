"""Counts each request, and logs it if it was slow or the log is verbose."""

from collections.abc import Awaitable
from time import perf_counter

from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.meta import log
from pinnace.observe.requests import Meter, Meters
from pinnace.observe.trace import SLOW_SECONDS, log_trace
from pinnace.registry.changes import APPLY_PATCH
from pinnace.transport.http import join_host_port


def observe(meters: Meters, inner: Handler, exchange: Exchange) -> Awaitable[Answer]:
    call, long_running = exchange.call, exchange.is_long_running
    verb = call.verb
    if long_running and verb != "watch":
        verb = "connect"
    elif verb == "patch" and exchange.request.headers.get("content-type") == APPLY_PATCH:
        verb = "apply"
    meter = meters.of(call, verb, "dryRun" in exchange.query, long_running)
    meter.under_way.value += 1

    def ended() -> None:
        seconds = perf_counter() - exchange.started
        meter.under_way.value -= 1
        meter.record(exchange.status, seconds, call.waited, exchange.size)
        if seconds > SLOW_SECONDS and not long_running:
            call.step(_last_step(exchange))
            log_trace(call, _facts(exchange, meter), exchange.started)
        if log.verbose(3):
            _log_request(exchange, meter.labels[0], seconds)

    exchange.on_end.append(ended)
    return inner(exchange)


def _last_step(exchange: Exchange) -> str:
    """A step that never finished has no name, so its time falls to this one."""
    if exchange.failure:
        return f"Failed with status {exchange.status}"
    return "The client left" if exchange.status == 499 else "Writing http response done"


def _facts(exchange: Exchange, meter: Meter) -> dict[str, str]:
    """The query is left out: an exec's holds the command."""
    request, call = exchange.request, exchange.call
    return {
        "accept": request.headers.get("accept", ""),
        "audit-id": exchange.audit_id,
        "client": request.connection.peer[0],
        "protocol": request.protocol,
        "resource": call.plural,
        "scope": meter.labels[5],
        "url": request.path,
        "user-agent": request.headers.get("user-agent", ""),
        "verb": meter.labels[0],
    }


def _log_request(exchange: Exchange, verb: str, seconds: float) -> None:
    request = exchange.request
    facts = {
        "verb": verb,
        "URI": request.path,
        "latency": f"{seconds * 1000:.3f}ms",
        "userAgent": request.headers.get("user-agent", ""),
        "audit-ID": exchange.audit_id,
        "srcIP": join_host_port(*request.connection.peer),
        "resp": exchange.status,
    }
    log.info("HTTP", **facts)
