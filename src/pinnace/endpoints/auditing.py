"""The filter that makes audit events."""

from collections.abc import Awaitable
from functools import partial
from ipaddress import ip_address
from time import perf_counter
from typing import Any

from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.meta import clock, errors
from pinnace.meta.objects import Object
from pinnace.observe.audit import Auditor
from pinnace.observe.audit_policy import Treatment
from pinnace.registry.user import ANONYMOUS, User
from pinnace.storage.record import Record
from pinnace.transport.http import header_tokens

_AGENT_CHARACTERS = 1024


async def audit(auditor: Auditor, inner: Handler, exchange: Exchange) -> Answer:
    treatment = auditor.policy.treatment(exchange.call)
    if treatment is None:
        return await inner(exchange)
    trail = _Trail(auditor, treatment, exchange)
    arrival = trail.event("RequestReceived")
    if arrival and not await auditor.confirm(arrival):
        raise errors.internal("failed to store audit event")
    exchange.on_end.append(partial(trail.record, "ResponseComplete"))
    answer = await inner(exchange)
    if exchange.is_long_running:
        exchange.status = getattr(answer, "status", 101)
        trail.record("ResponseStarted")
    return answer


def audit_refusal(auditor: Auditor, inner: Handler, exchange: Exchange) -> Awaitable[Answer]:
    """Goes outside authentication, for the requests that get no further."""

    def ended() -> None:
        refused = exchange.status == 401 and exchange.sender is ANONYMOUS
        if refused and (treatment := auditor.policy.treatment(exchange.call)):
            exchange.call.user = exchange.sender = User("")
            _Trail(auditor, treatment, exchange).record("ResponseStarted")

    exchange.on_end.append(ended)
    return inner(exchange)


class _Trail:
    def __init__(self, auditor: Auditor, treatment: Treatment, exchange: Exchange) -> None:
        self._auditor = auditor
        self._treatment = treatment
        self._exchange = exchange
        self._received_at = clock.micro_timestamp(clock.now() - (perf_counter() - exchange.started))
        request, call = exchange.request, exchange.call
        self._head: Object = {
            "kind": "Event",
            "apiVersion": "audit.k8s.io/v1",
            "level": treatment.level,
            "auditID": exchange.audit_id,
            "stage": "",
            "requestURI": f"{request.path}?{request.query}" if request.query else request.path,
            "verb": call.verb,
            "user": call.user.info(),
            "sourceIPs": _source_addresses(exchange),
        }
        if agent := request.headers.get("user-agent"):
            cut = len(agent) > _AGENT_CHARACTERS
            self._head["userAgent"] = f"{agent[:_AGENT_CHARACTERS]}...TRUNCATED" if cut else agent
        self._asked = call.namespace, call.name

    def record(self, stage: str) -> None:
        if event := self.event(stage):
            self._auditor.record(event)

    def event(self, stage: str) -> Object | None:
        if stage in self._treatment.omitted_stages:
            return None
        exchange, call = self._exchange, self._exchange.call
        event = self._head | {"stage": stage}
        if call.user is not exchange.sender:
            event["impersonatedUser"] = call.user.info()
        if call.plural:
            event["objectRef"] = self._reference()
        arriving = stage == "RequestReceived"
        if not arriving:
            event |= self._outcome()
        event["requestReceivedTimestamp"] = self._received_at
        event["stageTimestamp"] = self._received_at if arriving else clock.micro_timestamp()
        if call.annotations and not arriving:
            with_bodies = self._treatment.level != "Metadata"
            event["annotations"] = call.annotations | (call.body_annotations if with_bodies else {})
        return event

    def _reference(self) -> Object:
        call, (namespace, asked_name) = self._exchange.call, self._asked
        name, uid, version = self._exchange.identity or (None, None, None)
        parts = {
            "resource": call.plural, "namespace": namespace, "name": asked_name or name, "uid": uid,
            "apiGroup": call.group, "apiVersion": call.version, "resourceVersion": version,
            "subresource": call.subresource,
        }  # fmt: skip
        return {key: text for key, text in parts.items() if text}

    def _outcome(self) -> Object:
        exchange, level = self._exchange, self._treatment.level
        status = exchange.failure.status() if exchange.failure else None
        answered = exchange.sent
        if isinstance(answered, Record) and answered.data.startswith(b'{"kind":"Status"'):
            status = answered.load()
        shown = {
            name: value
            for name, value in (status or {}).items()
            if name not in ("kind", "apiVersion")
        }
        outcome = {"responseStatus": {"metadata": {}} | shown | {"code": exchange.status}}
        if level != "Metadata" and exchange.call.plural and exchange.received:
            outcome["requestObject"] = self._trimmed(exchange.received())
        if level == "RequestResponse" and exchange.call.plural and (status or answered):
            outcome["responseObject"] = status or self._trimmed(_load(answered))
        return outcome

    def _trimmed(self, value: Any) -> Any:
        if self._treatment.omits_managed_fields and self._exchange.call.verb != "patch":
            for obj in value.get("items") or (value,):
                obj.get("metadata", {}).pop("managedFields", None)
        return value


def _load(answered: Any) -> Any:
    return answered.load() if isinstance(answered, Record) else answered()


def _source_addresses(exchange: Exchange) -> list[str]:
    """Those that proxies claim, and last the one that connected."""
    headers = exchange.request.headers
    claimed = header_tokens(headers["x-forwarded-for"]) if "x-forwarded-for" in headers else []
    if (real := headers.get("x-real-ip")) and real not in claimed:
        claimed.append(real)
    addresses = [address for address in claimed if _is_address(address)]
    peer = exchange.request.connection.peer[0].removeprefix("::ffff:")
    return addresses if addresses[-1:] == [peer] else [*addresses, peer]


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True
