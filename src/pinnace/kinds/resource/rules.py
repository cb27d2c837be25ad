"""Rules that the kinds of dynamic resource allocation share."""

from collections.abc import Callable, Hashable, Iterator

from pinnace.codec import json
from pinnace.kinds.core.pods.sources import validate_csi_driver_name
from pinnace.meta import names
from pinnace.meta.checks import at_most_bytes, named
from pinnace.meta.fields import Errors, Field, FieldError

_RAW_BYTES = 10 * 1024
_c_identifier = names.pattern_rule(
    None,
    "a valid C identifier must start with alphabetic character or '_', followed by a string of "
    "alphanumeric characters or '_'",
    "[A-Za-z_][A-Za-z0-9_]*",
    "my_name",
    "MY_NAME",
    "MyName",
)


def each(items: Field, limit: int | None, check: Callable[[Field], Errors]) -> Iterator[FieldError]:
    for item in items:
        yield from check(item)
    if limit is not None and len(items) > limit:
        yield items.too_many(limit)


def each_once(
    items: Field, limit: int | None, check: Callable[[Field], Errors], member: str = ""
) -> Iterator[FieldError]:
    """No two items, or their values of `member`, may be the same."""
    yield from each(items, limit, check)
    seen: set[Hashable] = set()
    for item in items:
        key = item[member] if member else item
        if key.value in seen:
            yield key.duplicate()
        seen.add(key.value)


def validate_pool_name(name: Field) -> Iterator[FieldError]:
    if not name:
        yield name.required()
        return
    yield from at_most_bytes(name, 253)
    for part in name.text.split("/"):
        yield from named(name.holding(part), names.dns_subdomain)


def validate_attribute_name(name: Field) -> Iterator[FieldError]:
    """Of an attribute or a capacity: an identifier, with or without a driver's domain."""
    parts = name.text.split("/")
    if not name:
        yield name.required("name required")
    elif len(parts) == 1:
        yield from _validate_identifier(name)
    elif len(parts) == 2:
        domain, identifier = map(name.holding, parts)
        if domain:
            yield from validate_csi_driver_name(domain)
        else:
            yield name.required("the domain must not be empty")
        if identifier:
            yield from _validate_identifier(identifier)
        else:
            yield name.required("the name must not be empty")


def _validate_identifier(name: Field) -> Iterator[FieldError]:
    yield from at_most_bytes(name, 32)
    yield from named(name, _c_identifier)


def validate_configuration(configuration: Field) -> Iterator[FieldError]:
    opaque = configuration["opaque"]
    if opaque.present:
        yield from validate_csi_driver_name(opaque["driver"])
        yield from validate_raw_object(opaque["parameters"])
    else:
        yield opaque.required()


def validate_raw_object(raw: Field) -> Errors:
    if not raw.present:
        return (raw.required(),)
    if len(json.dump(raw.value)) > _RAW_BYTES:
        return (raw.too_long(_RAW_BYTES),)
    if not isinstance(raw.value, dict):
        return (raw.invalid("must be a valid JSON object", "<value omitted>"),)
    return ()


def validate_selectors(selectors: Field, stored: bool) -> Errors:
    """Expressions that are already stored may use what only the next release lets people write."""

    def check(selector: Field) -> Errors:
        if "cel" not in selector:
            return (selector["cel"].required(),)
        from pinnace.kinds.resource.expressions import validate_expression

        return validate_expression(selector["cel"]["expression"], stored)

    return each(selectors, 32, check)
