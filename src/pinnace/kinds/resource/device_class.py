"""DeviceClass."""

from collections.abc import Iterator

from pinnace.kinds.resource.rules import each, validate_configuration, validate_selectors
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME
from pinnace.registry.strategy import Strategy


class DeviceClassStrategy(Strategy):
    generation_follows = ("spec",)
    returns_deleted = True
    columns = (NAME, AGE)

    def prepare(self, device_class: Object, old: Object | None) -> None:
        device_class["spec"].pop("extendedResourceName", None)  # its feature is off

    def validate(self, device_class: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(device_class)["spec"]
        unchanged = spec["selectors"].value == Field(old)["spec"]["selectors"].value
        yield from validate_selectors(spec["selectors"], stored=unchanged)
        yield from each(spec["config"], 32, validate_configuration)
