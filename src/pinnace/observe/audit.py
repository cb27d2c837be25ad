"""Hands each audit event to the back ends."""

from collections.abc import Sequence
from typing import Protocol

import orjson

from pinnace.meta import log
from pinnace.meta.metrics import counter
from pinnace.meta.objects import Object
from pinnace.observe.audit_policy import Policy

_EVENTS = counter("apiserver_audit_event_total", "Audit events made.")
_ERRORS = counter("apiserver_audit_error_total", "Audit events that a back end lost.", "plugin")


class Sink(Protocol):
    name: str

    async def send(self, event: bytes) -> None:
        """Raises OSError."""

    async def close(self) -> None: ...


class Backend:
    def __init__(self, sink: Sink, strict: bool, most_bytes: int) -> None:
        self.sink = sink
        self.strict = strict  # a request that cannot be recorded is refused
        self.most_bytes = most_bytes  # a longer event goes without its objects; 0 for no limit


class Auditor:
    def __init__(self, policy: Policy, backends: Sequence[Backend]) -> None:
        self.policy = policy
        self._backends = backends

    async def record(self, event: Object) -> bool:
        """False if a strict back end lost it."""
        _EVENTS[()].value += 1
        whole, kept = orjson.dumps(event), True
        for backend in self._backends:
            try:
                await backend.sink.send(_cut(event) if 0 < backend.most_bytes < len(whole) else whole)
            except OSError as error:
                _ERRORS[(backend.sink.name,)].value += 1
                log.error("An audit event was lost", plugin=backend.sink.name, auditID=event["auditID"], err=error)
                kept = kept and not backend.strict
        return kept

    async def close(self) -> None:
        for backend in self._backends:
            await backend.sink.close()


def _cut(event: Object) -> bytes:
    rest = {name: value for name, value in event.items() if not name.endswith("Object")}
    annotations = event.get("annotations", {}) | {"audit.k8s.io/truncated": "true"}
    return orjson.dumps(rest | {"annotations": annotations})
