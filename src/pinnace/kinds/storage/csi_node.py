"""CSINode."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.sources import validate_csi_driver_name
from pinnace.kinds.empty_lists import EmptyListStrategy
from pinnace.meta import names
from pinnace.meta.checks import named, not_negative, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import byte_length
from pinnace.registry.columns import AGE, NAME, Column

_NODE_ID_BYTES = 256


class CSINodeStrategy(EmptyListStrategy):
    empty_lists = ("spec.drivers",)
    unconditional_update = False
    returns_deleted = True
    columns = (
        NAME,
        Column("Drivers", lambda node: len(node["spec"]["drivers"] or ()), "integer"),
        AGE,
    )

    def validate(self, node: Object, old: Object | None) -> Iterator[FieldError]:
        before = {each["name"].text: each.value for each in Field(old)["spec"]["drivers"]}
        seen = set()
        for driver in Field(node)["spec"]["drivers"]:
            name = driver["name"]
            yield from _validate_driver(driver)
            if name.value in seen:
                yield name.duplicate()
            seen.add(name.value)
            if _essence(before.get(name.text, driver.value)) != _essence(driver.value):
                yield Field(driver.value, "spec.drivers").invalid("field is immutable")


def _essence(driver: Object) -> Object:
    return driver | {"topologyKeys": driver["topologyKeys"] or None}


def _validate_driver(driver: Field) -> Iterator[FieldError]:
    yield from validate_csi_driver_name(driver["name"])
    yield from required(driver["nodeID"])
    if byte_length(driver["nodeID"].text) > _NODE_ID_BYTES:
        yield driver["nodeID"].invalid(f"must be {_NODE_ID_BYTES} characters or less")
    yield from not_negative(driver["allocatable"]["count"])
    seen = set()
    for key in driver["topologyKeys"].value or ():
        if not key:
            yield driver.required()
        if key in seen:
            yield driver.duplicate(key)
        seen.add(key)
        yield from named(driver.holding(key), names.qualified_name)
