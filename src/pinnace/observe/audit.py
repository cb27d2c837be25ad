"""Hands each audit event to the back ends."""

from asyncio import Future
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from pinnace.meta import log
from pinnace.meta.metrics import counter
from pinnace.meta.objects import Object
from pinnace.observe.audit_policy import Policy

_EVENTS = counter("apiserver_audit_event_total", "Audit events made.")[()]
_ERRORS = counter("apiserver_audit_error_total", "Audit events that a back end lost.", "plugin")
_REFUSED = counter(
    "apiserver_audit_requests_rejected_total", "Requests refused, as they could not be recorded."
)[()]

# Whether a back end has taken an event. A future is for a request to wait on.
Receipt = bool | Future[bool]


class Sink(Protocol):
    def send(self, event: bytes) -> Receipt: ...

    async def close(self) -> None: ...


class Backend(NamedTuple):
    sink: Sink
    encode: Callable[[Object], bytes]
    strict: bool  # a request whose arrival cannot be recorded is refused


class Auditor:
    def __init__(self, policy: Policy, backends: Sequence[Backend]) -> None:
        self.policy = policy
        self._backends = backends

    def record(self, event: Object) -> list[Receipt]:
        _EVENTS.value += 1
        return [sink.send(encode(event)) for sink, encode, _ in self._backends]

    async def deliver(self, event: Object) -> bool:
        """As `record`, and waits for blocking back ends. False if the request must be refused."""
        for receipt, backend in zip(self.record(event), self._backends, strict=True):
            kept = receipt if isinstance(receipt, bool) else await receipt
            if not kept and backend.strict and event["stage"] == "RequestReceived":
                _REFUSED.value += 1
                return False
        return True

    async def close(self) -> None:
        for backend in self._backends:
            await backend.sink.close()


def report_loss(plugin: str, count: int, why: object) -> None:
    _ERRORS[(plugin,)].value += count
    log.error("Audit events were lost", plugin=plugin, count=count, err=str(why))
