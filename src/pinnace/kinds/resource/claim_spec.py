"""The spec of a ResourceClaim, which a template holds too."""

from collections.abc import Iterator

from pinnace.kinds.resource.rules import (
    each,
    each_once,
    validate_attribute_name,
    validate_configuration,
    validate_selectors,
)
from pinnace.meta import names
from pinnace.meta.checks import named, one_of, required_name
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, carry, dig
from pinnace.registry.registry import Registry

_ADMIN_LABEL = "resource.kubernetes.io/admin-access"
_ONE_FORM = "exactly one of `exactly` or `firstAvailable` is required"


def _wishes(spec: Object) -> Iterator[Object]:
    """Each request or subrequest that names a class of devices."""
    for request in spec["devices"]["requests"] or ():
        if "exactly" in request:
            yield request["exactly"]
        yield from request.get("firstAvailable", ())


def default_spec(spec: Object) -> None:
    for wish in _wishes(spec):
        if wish.setdefault("allocationMode", "ExactCount") == "ExactCount":
            wish.setdefault("count", 1)
        for toleration in wish.get("tolerations", ()):
            toleration.setdefault("operator", "Equal")


def drop_disabled(spec: Object) -> None:
    for wish in _wishes(spec):
        carry(wish, None, "capacity")


def request_names(spec: Object) -> set[str]:
    found = set()
    for request in spec["devices"]["requests"] or ():
        found.add(request["name"])
        found.update(f"{request['name']}/{s['name']}" for s in request.get("firstAvailable", ()))
    return found


def validate_spec(spec: Field, stored: bool) -> Iterator[FieldError]:
    devices, known = spec["devices"], request_names(spec.value)
    yield from each_once(devices["requests"], 32, lambda r: _validate_request(r, stored), "name")
    yield from each(devices["constraints"], 32, lambda c: _validate_constraint(c, known))
    yield from each(devices["config"], 32, lambda c: validate_request_configuration(c, known))


def _validate_request(request: Field, stored: bool) -> Iterator[FieldError]:
    def validate_subrequest(subrequest: Field) -> Iterator[FieldError]:
        yield from named(subrequest["name"], names.dns_label)
        yield from _validate_wish(subrequest, stored)

    yield from named(request["name"], names.dns_label)
    exact, ranked = request["exactly"], request["firstAvailable"]
    if exact and ranked:
        yield request.invalid(f"{_ONE_FORM}, but multiple fields are set", None)
    elif not exact and not ranked:
        yield request.required(_ONE_FORM)
    if exact:
        yield from _validate_wish(exact, stored)
    yield from each_once(ranked, 8, validate_subrequest, "name")


def _validate_wish(wish: Field, stored: bool) -> Iterator[FieldError]:
    yield from required_name(wish["deviceClassName"], names.dns_subdomain)
    yield from validate_selectors(wish["selectors"], stored)
    mode, count = wish["allocationMode"], wish["count"]
    yield from one_of(mode, ("All", "ExactCount"))
    if mode.value == "All" and count:
        yield count.invalid("must not be specified when allocationMode is 'All'")
    elif mode.value == "ExactCount" and count.value <= 0:
        yield count.invalid("must be greater than zero")
    for toleration in wish["tolerations"]:
        yield from _validate_toleration(toleration)


def _validate_toleration(toleration: Field) -> Iterator[FieldError]:
    if toleration["key"]:
        yield from named(toleration["key"], names.qualified_name)
    operator, value = toleration["operator"], toleration["value"]
    yield from one_of(operator, ("Equal", "Exists"))
    if operator.value == "Equal":
        yield from named(value, names.label_value)
    elif operator.value == "Exists" and value:
        yield value.invalid("must be empty for operator `Exists`")
    if toleration["effect"]:
        yield from one_of(toleration["effect"], ("NoExecute", "NoSchedule"))


def _validate_constraint(constraint: Field, known: set[str]) -> Iterator[FieldError]:
    yield from _validate_references(constraint["requests"], known)
    distinct = "distinctAttribute" in constraint and "matchAttribute" not in constraint
    attribute = constraint["distinctAttribute" if distinct else "matchAttribute"]
    if not attribute.present:
        yield attribute.required()
        return
    yield from validate_attribute_name(attribute)
    if attribute and "/" not in attribute.text:
        yield attribute.invalid("must include a domain")


def validate_request_configuration(configuration: Field, known: set[str]) -> Iterator[FieldError]:
    yield from _validate_references(configuration["requests"], known)
    yield from validate_configuration(configuration)


def _validate_references(references: Field, known: set[str]) -> Errors:
    return each_once(references, 32, lambda reference: validate_reference(reference, known))


def validate_reference(reference: Field, known: set[str]) -> Iterator[FieldError]:
    steps = reference.text.split("/")
    for step in steps if len(steps) <= 2 else ():
        yield from named(reference.holding(step), names.dns_label)
    if reference.value not in known:
        yield reference.invalid(
            "must be the name of a request in the claim or the name of a request and a "
            "subrequest separated by '/'"
        )


def validate_admin_access(registry: Registry, obj: Object, flags: list[Field]) -> Errors:
    """Devices that others are using may be asked for only in a namespace labelled for it."""
    if not (asked := next(filter(None, flags), None)):
        return ()
    namespace = registry.peek("namespaces", obj["metadata"]["namespace"])
    if dig(namespace, "metadata", "labels", _ADMIN_LABEL) == "true":
        return ()
    return (
        asked.forbidden(
            f"admin access to devices requires the `{_ADMIN_LABEL}: true` label on the "
            "containing namespace"
        ),
    )


def admin_requests(spec: Object) -> list[Field]:
    requests = Field(spec, "spec")["devices"]["requests"]
    return [each.child("adminAccess", each["exactly"]["adminAccess"].value) for each in requests]
