"""Event, in the form in which it is stored."""

from collections.abc import Iterator

from pinnace.kinds.rules import cell
from pinnace.meta import names
from pinnace.meta.checks import named, required
from pinnace.meta.clock import age
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import byte_length
from pinnace.registry.columns import Column
from pinnace.registry.resource import Resource
from pinnace.registry.strategy import Strategy

SUBJECT_FIELDS = ("kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath")


def _first_seen(event: Object) -> str:
    return age(event.get("firstTimestamp") or event.get("eventTime"))


def _last_seen(event: Object) -> str:
    if "series" in event:
        return age(event["series"].get("lastObservedTime"))
    return age(event["lastTimestamp"]) if event.get("lastTimestamp") else _first_seen(event)


def _subject(event: Object) -> str:
    subject = event["involvedObject"]
    return str(subject.get("kind", "").lower()) + (
        f"/{subject['name']}" if "name" in subject else ""
    )


def _component(event: Object) -> str:
    return str(event["source"].get("component") or event["reportingComponent"])


def _source(event: Object) -> str:
    instance = event["source"].get("host") or event["reportingInstance"]
    return f"{_component(event)}, {instance}" if instance else _component(event)


def _count(event: Object) -> int:
    return int(event["series"].get("count", 0) if "series" in event else event.get("count", 1))


class EventStrategy(Strategy):
    create_on_update = True
    name_rule: names.NameRule = staticmethod(names.path_segment)
    standard_finalizers = False
    default_propagation = None
    selectable = dict.fromkeys(
        [
            *(f"involvedObject.{name}" for name in SUBJECT_FIELDS),
            *("reason", "reportingComponent", "source", "type"),
        ],
        "",
    )
    columns: tuple[Column, ...] = (
        Column("Last Seen", _last_seen),
        Column("Type", cell("type")),
        Column("Reason", cell("reason")),
        Column("Object", _subject),
        Column("Subobject", cell("involvedObject.fieldPath"), wide=True),
        Column("Source", _source, wide=True),
        Column("Message", lambda event: event.get("message", "").strip()),
        Column("First Seen", _first_seen, wide=True),
        Column("Count", _count, wide=True),
        Column("Name", cell("metadata.name"), wide=True, format="name"),
    )

    def __init__(self, resource: Resource) -> None:
        super().__init__(resource)
        self.ttl = self.registry.settings.event_ttl or None

    def fields_of(self, event: Object) -> dict[str, str]:
        return super().fields_of(event | {"source": _component(event)})

    def validate(self, event: Object, old: Object | None) -> Errors:
        return validate_event(event, "reportingComponent")


def validate_event(event: Object, controller_path: str) -> Iterator[FieldError]:
    """Only an event with an eventTime, which old clients never set, must say who reports what."""
    root, own = Field(event), event["metadata"].get("namespace")
    subject = dig(event, "involvedObject", "namespace")
    if event.get("eventTime"):
        misplaced = not subject and own not in ("default", "kube-system")
    else:
        misplaced = own != (subject or "default")
    if misplaced:
        yield root["involvedObject"]["namespace"].invalid(
            "does not match event.namespace", subject or ""
        )
    if not event.get("eventTime"):
        return
    controller = Field(event["reportingComponent"], controller_path)
    yield from required(controller)
    yield from named(controller, names.qualified_name)
    for name in ("reportingInstance", "action", "reason"):
        yield from required(root[name]) or _at_most(root[name], 128)
    yield from _at_most(root["message"], 1024)


def _at_most(text: Field, limit: int) -> Errors:
    if byte_length(text.text) <= limit:
        return ()
    return (text.invalid(f"can have at most {limit} characters", ""),)
