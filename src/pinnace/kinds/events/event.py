"""Event of events.k8s.io: a core Event under other field names, and stricter rules."""

from collections.abc import Iterator
from dataclasses import replace

from pinnace.kinds.core import event as core
from pinnace.kinds.rules import immutable_text
from pinnace.meta import errors, names
from pinnace.meta.checks import immutable, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import Column
from pinnace.registry.form import Form
from pinnace.registry.resource import Resource

_CORE = Form("v1", "Event")
_CORE_NAMES = {
    "regarding": "involvedObject",
    "note": "message",
    "reportingController": "reportingComponent",
    "deprecatedSource": "source",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
    "deprecatedCount": "count",
}
_OWN_NAMES = {theirs: ours for ours, theirs in _CORE_NAMES.items()}


def _as_core(event: Object) -> Object:
    renamed = {_CORE_NAMES.get(name, name): value for name, value in event.items()}
    return _CORE.accept(renamed)


def _adapted(column: Column) -> Column:
    return replace(column, cell=lambda event: column.cell(_as_core(event)))


class EventStrategy(core.EventStrategy):
    name_rule = staticmethod(names.dns_subdomain)
    rechecks_prefix = False
    standard_finalizers = True
    field_aliases = {
        **{f"regarding.{name}": f"involvedObject.{name}" for name in core.SUBJECT_FIELDS},
        "reportingController": "reportingComponent",
        "reason": "reason",
        "type": "type",
    }
    columns = tuple(map(_adapted, core.EventStrategy.columns))

    def __init__(self, resource: Resource) -> None:
        super().__init__(resource)
        self.stored_as, self.stored_version = "events", "v1"

    def stored_field(self, path: str) -> str:
        if path in self.selectable and path not in self.field_aliases:  # the core group's name
            raise errors.bad_request(f"field label not supported: {path}")
        return super().stored_field(path)

    def to_stored(self, event: Object) -> Object:
        return _as_core(event)

    def from_stored(self, stored: Object) -> Object:
        return {_OWN_NAMES.get(name, name): value for name, value in stored.items()}

    def validate(self, event: Object, old: Object | None) -> Iterator[FieldError]:
        root = Field(_as_core(event))
        yield from core.validate_event(root.value, "reportingController")
        series = root["series"]
        if series.present and not (old and old.get("series") == event["series"]):
            if series["count"].number < 2:
                yield series["count"].invalid("should be at least 2", "")
            yield from required(series["lastObservedTime"])
        yield from _validate_change(root, _as_core(old)) if old else _validate_new(root)


def _validate_new(event: Field) -> Iterator[FieldError]:
    yield from required(event["eventTime"])
    if event["type"].value not in ("Normal", "Warning"):
        yield event["type"].invalid(f"has invalid value: {event['type'].text}", "")
    for name in ("firstTimestamp", "lastTimestamp", "count", "source"):
        if event[name]:
            yield event[name].invalid("needs to be unset", "")


def _validate_change(event: Field, old: Object) -> Iterator[FieldError]:
    for name in ("involvedObject", "source", "firstTimestamp", "lastTimestamp", "eventTime"):
        yield from immutable(event[name], old.get(name))
    for name in ("reason", "message", "type", "action", "reportingInstance"):
        yield from immutable_text(event[name], old.get(name))
    yield from immutable(event["related"], old.get("related"))
    yield from immutable(event["count"].holding(event["count"].number), old.get("count", 0))
    controller = Field(event["reportingComponent"].value, "reportingController")
    yield from immutable(controller, old["reportingComponent"])
