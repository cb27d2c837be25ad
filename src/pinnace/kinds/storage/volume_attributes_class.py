"""VolumeAttributesClass."""

from collections.abc import Iterator

from pinnace.kinds.rules import cell
from pinnace.kinds.storage.storage_class import (
    validate_parameters,
    validate_provisioner,
    validate_unchanged,
)
from pinnace.meta.checks import required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy


class VolumeAttributesClassStrategy(Strategy):
    returns_deleted = True
    columns = (NAME, Column("DriverName", cell("driverName")), AGE)

    def validate(self, attributes: Object, old: Object | None) -> Iterator[FieldError]:
        root = Field(attributes)
        yield from validate_provisioner(root["driverName"])
        yield from required(root["parameters"], "must contain at least one key/value pair")
        yield from validate_parameters(root["parameters"], empty_values=True)
        if old:
            yield from validate_unchanged(root, old, "driverName", "parameters")
