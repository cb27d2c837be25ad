"""The filter that makes audit events."""

from collections.abc import Awaitable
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
from pinnace.transport.http import Upgrade, header_tokens

_AGENT_CHARACTERS = 1024
# Policies keep these at Metadata to keep their content out, and such a failure may quote it.
_CONFIDENTIAL = ("secrets", "configmaps", "tokenreviews")
_QUOTING_CODES = (400, 422, 500)


async def audit(auditor: Auditor, inner: Handler, exchange: Exchange) -> Answer:
    treatment = auditor.policy.treatment(exchange.call)
    if treatment is None:
        return await inner(exchange)
    trail = _Trail(auditor, treatment, exchange)
    if not await trail.deliver("RequestReceived"):
        raise errors.internal("failed to store audit event")
    exchange.on_end.append(trail.end)
    try:
        answer = await inner(exchange)
    except errors.ApiError as error:
        exchange.failure = error
        await trail.answered(error.code, whole=True)
        raise
    except Exception:
        trail.last_stage = "Panic"
        raise
    if isinstance(answer, Upgrade):
        await trail.answered(101, whole=False)
    else:
        await trail.answered(answer.status, whole=isinstance(answer.body, bytes))
    return answer


def audit_refusal(auditor: Auditor, inner: Handler, exchange: Exchange) -> Awaitable[Answer]:
    """Goes outside authentication, for the requests that get no further."""

    def ended() -> None:
        if exchange.status == 401 and exchange.sender is ANONYMOUS:
            # Nobody, so that a rule which leaves out anonymous probes does not hide failed logins.
            exchange.call.user = exchange.sender = User("")
            if treatment := auditor.policy.treatment(exchange.call):
                _Trail(auditor, treatment, exchange).record("ResponseStarted")

    exchange.on_end.append(ended)
    return inner(exchange)


class _Trail:
    """The events of one request."""

    last_stage = "ResponseComplete"  # empty once it is recorded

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
        if stage not in self._treatment.omitted_stages:
            self._auditor.record(self._event(stage))

    async def deliver(self, stage: str) -> bool:
        omitted = stage in self._treatment.omitted_stages
        return omitted or await self._auditor.deliver(self._event(stage))

    async def answered(self, status: int, whole: bool) -> None:
        """A whole answer waits for a blocking back end. A stream, already flowing, does not."""
        self._exchange.status = status
        if self._exchange.is_long_running:
            self.record("ResponseStarted")
        if whole:
            stage, self.last_stage = self.last_stage, ""
            await self.deliver(stage)

    def end(self) -> None:
        if self.last_stage:
            self.record(self.last_stage)

    def _event(self, stage: str) -> Object:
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
        call, answered = exchange.call, exchange.sent
        status = exchange.failure.status() if exchange.failure else None
        if isinstance(answered, Record) and answered.data.startswith(b'{"kind":"Status"'):
            status = answered.load()
        shown = {"metadata": {}, **(status or {}), "code": exchange.status}
        outcome: Object = {"responseStatus": shown}
        if status:
            del shown["kind"], shown["apiVersion"]
        if level == "Metadata":
            if call.plural in _CONFIDENTIAL and exchange.status in _QUOTING_CODES:
                shown.pop("message", None)
                shown.pop("details", None)
        elif call.plural:
            if exchange.received:
                sent = exchange.received()
                outcome["requestObject"] = sent if call.verb == "patch" else self._trimmed(sent)
            if level == "RequestResponse" and (status or answered):
                outcome["responseObject"] = status or self._trimmed(_load(answered))
        return outcome

    def _trimmed(self, value: Any) -> Any:
        if self._treatment.omits_managed_fields:
            listed = self._exchange.call.verb in ("list", "deletecollection")
            for obj in value.get("items") or (value,) if listed else (value,):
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
