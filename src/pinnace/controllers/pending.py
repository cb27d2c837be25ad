"""Whether a loop has a change to look at: a work queue with room for one, and its metrics."""

import asyncio
from time import perf_counter

from pinnace.meta.metrics import counter, gauge, histogram

_ADDS = counter("workqueue_adds_total", "Times that a change woke one of our loops.", "name")
_DEPTH = gauge("workqueue_depth", "Loops that have yet to look at a change.", "name")
_WAITS = histogram(
    "workqueue_queue_duration_seconds",
    "Time from a change until its loop looked at it.",
    "name",
    [10.0**power for power in range(-8, 2)],
)


class Pending(asyncio.Event):
    def __init__(self, name: str) -> None:
        super().__init__()
        labels = (name.removeprefix("the ").replace(" ", "_").replace("'", ""),)
        self._adds, self._depth, self._waits = _ADDS[labels], _DEPTH[labels], _WAITS[labels]
        self._since = 0.0

    def set(self) -> None:
        if not self.is_set():
            self._since = perf_counter()
            self._adds.value += 1
            self._depth.value += 1
        super().set()

    def clear(self) -> None:
        if self.is_set():
            self._waits.observe(perf_counter() - self._since)
            self._depth.value -= 1
        super().clear()
