"""The metrics of requests."""

import re
from typing import NamedTuple

from pinnace.meta.memo import Memo
from pinnace.meta.metrics import Distribution, Number, counter, gauge, histogram
from pinnace.registry.call import Call
from pinnace.registry.resource import ResourceTable

_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 45, 60)
_LABELS = "verb group version resource subresource scope component"
_TOTAL = counter("apiserver_request_total", "Requests answered.", f"{_LABELS} dry_run code")
_DURATION = histogram(
    "apiserver_request_duration_seconds",
    "Time to answer.",
    f"{_LABELS} dry_run",
    (0.005, 0.025, *_SECONDS),
)
_OWN_DURATION = histogram(
    "apiserver_request_sli_duration_seconds",
    "Time to answer, less that spent in a queue or on webhooks.",
    _LABELS,
    _SECONDS,
)
_SIZES = histogram(
    "apiserver_response_sizes",
    "Bytes in the answer to a read.",
    _LABELS,
    [10**n for n in range(3, 10)],
)
_LONG_RUNNING = gauge("apiserver_longrunning_requests", "Open watches and streams.", _LABELS)
_IN_FLIGHT = gauge("apiserver_current_inflight_requests", "Requests under way.", "request_kind")
_TERMINATIONS = counter(
    "apiserver_request_terminations_total", "Requests shed or timed out.", f"{_LABELS} code"
)
_DEPRECATED = gauge(
    "apiserver_requested_deprecated_apis",
    "Deprecated APIs that have been asked for.",
    "group version resource subresource removed_release",
)

_METHODS = {
    "get": "GET", "list": "LIST", "watch": "WATCH", "create": "POST", "post": "POST",
    "update": "PUT", "put": "PUT", "patch": "PATCH", "apply": "APPLY", "delete": "DELETE",
    "deletecollection": "DELETE", "connect": "CONNECT",
}  # fmt: skip
_PLAIN_PATHS = ("/healthz", "/livez", "/readyz", "/metrics", "/version")
_REMEMBERED_BYTES = 4 << 20


class Meter(NamedTuple):
    """The series that one sort of request adds to."""

    labels: tuple[str, ...]
    dry_run: str
    under_way: Number
    duration: Distribution
    own_duration: Distribution
    totals: dict[int, Number]

    def record(self, code: int, seconds: float, waited: float, size: int) -> None:
        if code not in self.totals:
            self.totals[code] = _TOTAL[(*self.labels, self.dry_run, str(code))]
        self.totals[code].value += 1
        self.duration.observe(seconds)
        self.own_duration.observe(seconds - waited)
        if self.labels[0] in ("GET", "LIST", "WATCH"):
            _SIZES[self.labels].observe(size)
        if code in (429, 504):
            _TERMINATIONS[(*self.labels, str(code))].value += 1


class Meters:
    def __init__(self, table: ResourceTable) -> None:
        self._table = table
        self._known: Memo[tuple[object, ...], Meter] = Memo(_REMEMBERED_BYTES)
        table.on_change(self._known.clear)

    def of(self, call: Call, verb: str, dry_run: bool, long_running: bool) -> Meter:
        key = (
            verb, call.plural or call.path, call.group, call.version, call.subresource,
            not call.name, not call.namespace, dry_run,
        )  # fmt: skip
        if (meter := self._known.get(key)) is None:
            labels, mode = self._labels(call, _METHODS.get(verb, "other")), "All" * dry_run
            kind = "readOnly" if labels[0] in ("GET", "LIST") else "mutating"
            under_way = _LONG_RUNNING[labels] if long_running else _IN_FLIGHT[(kind,)]
            durations = _DURATION[(*labels, mode)], _OWN_DURATION[labels]
            meter = self._known.remember(key, Meter(labels, mode, under_way, *durations, {}))
        return meter

    def _labels(self, call: Call, method: str) -> tuple[str, ...]:
        """Nothing that a client makes up becomes a label."""
        resource = self._table.find(call.group, call.version, call.plural)
        if resource is None or (call.subresource and call.subresource not in resource.subresources):
            path = next((path for path in _PLAIN_PATHS if call.path.startswith(path)), "")
            return method, "", "", "", path, "", "" if path else "apiserver"
        named = call.group, call.version, call.plural, call.subresource
        if resource.deprecation:
            removed = re.findall(r"unavailable in v([\d.]+)", resource.deprecation)
            _DEPRECATED[(*named, "" if resource.custom else "".join(removed))].value = 1
        one = call.name or call.verb == "create"
        scope = "resource" if one else "namespace" if call.namespace else "cluster"
        return method, *named, scope, "apiserver"
