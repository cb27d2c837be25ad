"""The filters that every request passes, in their order."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial

from pinnace.auth.authentication import Authentication
from pinnace.controllers.background import Background
from pinnace.endpoints import access, observing, pacing
from pinnace.endpoints.exchange import Filter
from pinnace.endpoints.front import Front
from pinnace.endpoints.router import Router
from pinnace.flowcontrol.gate import BORROWING_SECONDS, FairGate, Gate, InFlightGate
from pinnace.observe.requests import Meters
from pinnace.registry.registry import Registry
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options


async def build_front(
    options: Options,
    registry: Registry,
    authentication: Authentication,
    router: Router,
    background: Background,
    closing: AsyncExitStack,
    outermost: Filter | None = None,
    innermost: Filter | None = None,
) -> Front:
    """The last two are for a test server, which records requests and injects faults."""
    audit_refusal, audit = _audit_filters(options, closing)
    filters = [
        outermost,
        partial(observing.observe, Meters(registry.resources)),
        partial(pacing.limit_time, options.request_timeout),
        _cors_filter(options.cors_allowed_origins),
        audit_refusal,
        partial(access.authenticate, authentication.authenticate),
        audit,
        partial(access.act_as_asked, registry.authorizer),
        partial(pacing.take_turn, await _gate(options, registry, background)),
        partial(access.authorize, registry.authorizer),
        innermost,
    ]
    directives = "; ".join(options.strict_transport_security_directives)
    headers = [("Strict-Transport-Security", directives)] if directives else []
    return Front([each for each in filters if each], router.route, headers)


def _audit_filters(
    options: Options, closing: AsyncExitStack
) -> tuple[Filter | None, Filter | None]:
    if options.audit_policy_file or options.audit_log_path or options.audit_webhook_config_file:
        from pinnace.endpoints.auditing import audit, audit_refusal
        from pinnace.server.audit import build_auditor

        if auditor := build_auditor(options):
            closing.push_async_callback(auditor.close)
            return partial(audit_refusal, auditor), partial(audit, auditor)
    return None, None


def _cors_filter(patterns: Sequence[str]) -> Filter | None:
    if not patterns:
        return None
    import re2

    from pinnace.endpoints.cors import allow_origins

    quiet, compiled = re2.Options(), []
    quiet.log_errors = False
    for pattern in patterns:
        try:
            compiled.append(re2.compile(pattern, quiet))
        except re2.error as error:
            why = error.args[0].decode()
            raise OptionError(f"--cors-allowed-origins: cannot use {pattern!r}: {why}") from None
    return partial(allow_origins, lambda origin: any(each.search(origin) for each in compiled))


async def _gate(options: Options, registry: Registry, background: Background) -> Gate:
    reads, writes = options.max_requests_inflight, options.max_mutating_requests_inflight
    if not options.enable_priority_and_fairness:
        return InFlightGate(reads, writes)
    if not reads + writes:
        raise OptionError("priority and fairness needs --max-requests-inflight above 0")
    gate = FairGate(registry, reads + writes)
    await background.keep("borrowed seats", gate.lend_seats, BORROWING_SECONDS)
    return gate
