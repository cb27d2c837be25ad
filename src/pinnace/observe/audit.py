"""Hands each audit event to the back ends."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import orjson

from pinnace.meta import log
from pinnace.meta.metrics import counter
from pinnace.meta.objects import Object
from pinnace.observe.audit_policy import Policy

_EVENTS = counter("apiserver_audit_event_total", "Audit events made.")
_ERRORS = counter("apiserver_audit_error_total", "Audit events that a back end lost.", "plugin")


class Sink(Protocol):
    name: str

    def send(self, event: bytes) -> None:
        """Raises OSError."""

    async def confirm(self, event: bytes) -> None:
        """As `send`, and waits until the event is kept."""

    async def close(self) -> None: ...


class Backend(NamedTuple):
    sink: Sink
    strict: bool  # a request whose arrival cannot be recorded is refused
    most_bytes: int  # a longer event goes without its objects; 0 for no limit


class Auditor:
    def __init__(self, policy: Policy, backends: Sequence[Backend]) -> None:
        self.policy = policy
        self._backends = backends
        self._lenient = [backend for backend in backends if not backend.strict]
        self._strict = [backend.sink for backend in backends if backend.strict]

    def record(self, event: Object) -> None:
        _send(event, self._backends)

    async def confirm(self, event: Object) -> bool:
        """As `record`, but False if a strict back end did not keep the event."""
        _send(event, self._lenient)
        for sink in self._strict:
            try:
                await sink.confirm(orjson.dumps(event))
            except OSError as error:
                _report(sink, event, error)
                return False
        return True

    async def close(self) -> None:
        for backend in self._backends:
            await backend.sink.close()


def _send(event: Object, backends: Sequence[Backend]) -> None:
    _EVENTS[()].value += 1
    whole = orjson.dumps(event)
    for sink, _, most_bytes in backends:
        try:
            sink.send(_cut(event) if 0 < most_bytes < len(whole) else whole)
        except OSError as error:
            _report(sink, event, error)


def _report(sink: Sink, event: Object, error: OSError) -> None:
    _ERRORS[(sink.name,)].value += 1
    log.error("An audit event was lost", plugin=sink.name, auditID=event["auditID"], err=error)


def _cut(event: Object) -> bytes:
    rest = {name: value for name, value in event.items() if not name.endswith("Object")}
    annotations = event.get("annotations", {}) | {"audit.k8s.io/truncated": "true"}
    return orjson.dumps(rest | {"annotations": annotations})
