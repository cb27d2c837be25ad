"""Charges whose objects are not stored yet, and which a recount therefore cannot see."""

from time import monotonic
from typing import NamedTuple

from pinnace.kinds.core.resources import Amounts, add_to
from pinnace.registry.attempt import Attempt

# A write whose client has left, or whose answer from etcd was lost, never says how it ended. It may
# still land, so its charge stands for this long, and beyond that while the store is busy with it.
_UNHEARD_SECONDS = 60


class _Write(NamedTuple):
    attempt: Attempt
    charges: dict[str, Amounts]  # by the name of the quota
    began: float

    def may_land(self) -> bool:
        key, collection = self.attempt.call.key(True), self.attempt.resource.collection
        return monotonic() - self.began < _UNHEARD_SECONDS or key in collection.writing


class PendingCharges:
    def __init__(self) -> None:
        self._writes: dict[int, _Write] = {}  # oldest first

    def add(self, attempt: Attempt, charges: dict[str, Amounts]) -> None:
        async def ended() -> None:
            self._writes.pop(id(attempt), None)

        self._forget_unheard()
        self._writes[id(attempt)] = _Write(attempt, charges, monotonic())
        attempt.on_success.append(ended)
        attempt.on_failure.append(ended)

    def total(self, namespace: str, quota: str) -> Amounts:
        self._forget_unheard()
        found: Amounts = {}
        for write in self._writes.values():
            if write.attempt.call.namespace == namespace:
                add_to(found, write.charges.get(quota, {}))
        return found

    def _forget_unheard(self) -> None:
        while self._writes and not self._writes[oldest := next(iter(self._writes))].may_land():
            del self._writes[oldest]
