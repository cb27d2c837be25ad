"""Validation of what every kind shares: metadata, label selectors and conditions."""

from collections.abc import Iterator

from pinnace.meta import names
from pinnace.meta.checks import at_most_bytes, immutable, named, not_negative, one_of, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import byte_length, quote

ANNOTATION_BYTES = 256 * 1024
MANAGER_BYTES = 128
ORPHAN = "orphan"
FOREGROUND_DELETION = "foregroundDeletion"

_IMMUTABLE = (
    "name", "namespace", "uid", "creationTimestamp", "deletionTimestamp",
    "deletionGracePeriodSeconds",
)  # fmt: skip
_condition_reason = names.pattern_rule(
    None,
    "a condition reason must start with alphabetic character, optionally followed by a string of "
    "alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'",
    "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?",
    "my_name",
    "MY_NAME",
    "MyName",
    "ReasonA,ReasonB",
    "ReasonA:ReasonB",
)


def validate_identity(meta: Field, namespaced: bool, rule: names.NameRule) -> Iterator[FieldError]:
    """The name and namespace of a new object."""
    values = meta.value
    if "generateName" in values:
        yield from validate_prefix(meta["generateName"], rule)
    if "name" not in values:
        yield meta["name"].required("name or generateName is required")
    elif problems := rule(values["name"]):
        yield from map(meta["name"].invalid, problems)
    if not namespaced:
        if "namespace" in values:
            yield meta["namespace"].forbidden("not allowed on this type")
    elif "namespace" not in values:
        yield meta["namespace"].required()
    elif problems := names.dns_label(values["namespace"]):
        yield from map(meta["namespace"].invalid, problems)


def validate_prefix(field: Field, rule: names.NameRule) -> Iterator[FieldError]:
    """A generateName. A suffix follows, so it may end in a dash."""
    prefix = field.text
    whole = prefix[:-2] + "a" if len(prefix) > 1 and prefix.endswith("-") else prefix
    return map(field.invalid, rule(prefix + "a" if rule is names.path_segment else whole))


def validate_metadata(meta: Field) -> Iterator[FieldError]:
    """The parts that a client may change."""
    values = meta.value
    if values.get("generation", 0) < 0:
        yield from not_negative(meta["generation"])
    if "labels" in values:
        yield from validate_labels(meta["labels"])
    if "annotations" in values:
        yield from validate_annotations(meta["annotations"])
    if "ownerReferences" in values:
        yield from _validate_owners(meta["ownerReferences"])
    if "finalizers" in values:
        yield from _validate_finalizers(meta["finalizers"])


def validate_metadata_change(meta: Field, old: Object) -> Iterator[FieldError]:
    values = meta.value
    if "deletionTimestamp" in old and (
        added := set(values.get("finalizers", ())) - set(old.get("finalizers", ()))
    ):
        yield meta["finalizers"].forbidden(
            "no new finalizers can be added if the object is being deleted, found new finalizers "
            f"[]string{{{', '.join(map(quote, sorted(added)))}}}"
        )
    if values.get("generation", 0) < old.get("generation", 0):
        yield meta["generation"].invalid("must not be decremented")
    for name in _IMMUTABLE:
        if values.get(name) != old.get(name):
            yield from immutable(meta[name], old.get(name))


def validate_labels(labels: Field) -> Iterator[FieldError]:
    for key, value in (labels.value or {}).items():
        for problem in names.qualified_name(key):
            yield labels.invalid(problem, key)
        for problem in names.label_value(value):
            yield labels.invalid(problem, value)


def validate_annotations(annotations: Field) -> Iterator[FieldError]:
    size = 0
    for key, value in (annotations.value or {}).items():
        size += byte_length(key) + byte_length(value)
        for problem in names.qualified_name(key.lower()):
            yield annotations.invalid(problem, key)
    if size > ANNOTATION_BYTES:
        yield annotations.too_long(ANNOTATION_BYTES)


def _validate_owners(owners: Field) -> Iterator[FieldError]:
    controller = ""
    for owner in owners.value:
        api_version, kind = owner["apiVersion"], owner["kind"]
        if api_version.count("/") > 1 or not api_version.rpartition("/")[2]:
            yield owners.child("apiVersion", api_version).invalid("version must not be empty")
        for name in ("kind", "name", "uid"):
            if not owner[name]:
                yield owners.child(name, "").invalid("must not be empty")
        if (api_version, kind) == ("v1", "Event"):
            yield owners.invalid("/v1, Kind=Event is disallowed from being an owner", owner)
        if owner.get("controller"):
            this = f"{kind}/{owner['name']}"
            if controller:
                yield owners.invalid(
                    'Only one reference can have Controller set to true. Found "true" in '
                    f"references for {controller} and {this}"
                )
            controller = controller or this


def _validate_finalizers(finalizers: Field) -> Iterator[FieldError]:
    for finalizer in finalizers.value:
        for problem in names.qualified_name(finalizer):
            yield finalizers.invalid(problem, finalizer)
    if ORPHAN in finalizers and FOREGROUND_DELETION in finalizers:
        yield finalizers.invalid(f"finalizer {ORPHAN} and {FOREGROUND_DELETION} cannot be both set")


def validate_manager(manager: Field) -> Iterator[FieldError]:
    yield from at_most_bytes(manager, MANAGER_BYTES)
    if not manager.text.isprintable():
        position, bad = next((i, c) for i, c in enumerate(manager.text) if not c.isprintable())
        yield manager.invalid(f"invalid character U+{ord(bad):04X} (at position {position})")


def validate_selector(selector: Field, lenient_values: bool = False) -> Iterator[FieldError]:
    """A LabelSelector. Objects stored before values were checked may keep theirs."""
    yield from validate_labels(selector["matchLabels"])
    for requirement in selector["matchExpressions"]:
        operator, values = requirement["operator"], requirement["values"]
        if operator.value in ("In", "NotIn"):
            yield from required(values, "must be specified when `operator` is 'In' or 'NotIn'")
        elif operator.value not in ("Exists", "DoesNotExist"):
            yield operator.invalid("not a valid selector operator")
        elif values:
            yield values.forbidden(
                "may not be specified when `operator` is 'Exists' or 'DoesNotExist'"
            )
        yield from named(requirement["key"], names.qualified_name)
        if not lenient_values:
            for value in values:
                yield from named(value, names.label_value)


def validate_conditions(conditions: Field) -> Iterator[FieldError]:
    """A list of the standard metav1.Condition."""
    seen = set()
    for condition in conditions:
        if condition["type"].value in seen:
            yield condition["type"].duplicate()
        seen.add(condition["type"].value)
        yield from named(condition["type"], names.qualified_name)
        yield from one_of(condition["status"], ("False", "True", "Unknown"))
        if condition["observedGeneration"].number < 0:
            yield condition["observedGeneration"].invalid("must be greater than or equal to zero")
        yield from required(condition["lastTransitionTime"])
        if reason := condition["reason"]:
            yield from named(reason, _condition_reason)
            yield from at_most_bytes(reason, 1024)
        else:
            yield reason.required()
        yield from at_most_bytes(condition["message"], 32 * 1024)
