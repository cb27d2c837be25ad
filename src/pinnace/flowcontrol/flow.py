"""The requests that one FlowSchema sends to a level, and their metrics."""

from time import perf_counter

from pinnace.flowcontrol.level import Level, Refused
from pinnace.meta.metrics import counter, gauge, histogram
from pinnace.registry.call import Call

_PREFIX, _LABELS = "apiserver_flowcontrol", "flow_schema priority_level"
_DISPATCHED = counter(f"{_PREFIX}_dispatched_requests_total", "Requests seated.", _LABELS)
_REJECTED = counter(f"{_PREFIX}_rejected_requests_total", "Requests refused.", f"{_LABELS} reason")
_QUEUED = gauge(f"{_PREFIX}_current_inqueue_requests", "Requests waiting.", _LABELS)
_EXECUTING = gauge(f"{_PREFIX}_current_executing_requests", "Requests under way.", _LABELS)
_SEATS = gauge(f"{_PREFIX}_current_executing_seats", "Seats in use.", _LABELS)
_WAITS = histogram(
    f"{_PREFIX}_request_wait_duration_seconds",
    "Time spent in a queue.",
    f"{_LABELS} execute",
    (0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30),
)


class Flow:
    def __init__(
        self, schema: str, level: Level, distinguisher: str, headers: list[tuple[str, str]]
    ) -> None:
        self.level = level
        self.headers = headers
        self._distinguisher = distinguisher
        self._labels = labels = schema, level.name
        self._dispatched, self._executing = _DISPATCHED[labels], _EXECUTING[labels]
        self._seats, self._queued = _SEATS[labels], _QUEUED[labels]
        self._waits = _WAITS[(*labels, "true")]

    def take(self, seats: int) -> bool:
        if taken := self.level.take(seats):
            self._seated(seats, 0)
        return taken

    async def wait(self, call: Call, seats: int, patience: float) -> None:
        """Raises Refused."""
        who = {"ByUser": call.user.name, "ByNamespace": call.namespace}.get(self._distinguisher)
        began = perf_counter()
        self._queued.value += 1
        try:
            await self.level.wait(f"{self._labels[0]}\0{who}", seats, patience)
        except Refused as refusal:
            _REJECTED[(*self._labels, str(refusal))].value += 1
            _WAITS[(*self._labels, "false")].observe(perf_counter() - began)
            raise
        finally:
            self._queued.value -= 1
            call.waited += perf_counter() - began
            call.step("Waited in a priority and fairness queue")
        self._seated(seats, perf_counter() - began)

    def release(self, seats: int) -> None:
        self._executing.value -= 1
        self._seats.value -= seats
        self.level.release(seats)

    def _seated(self, seats: int, waited: float) -> None:
        self._dispatched.value += 1
        self._executing.value += 1
        self._seats.value += seats
        self._waits.observe(waited)
