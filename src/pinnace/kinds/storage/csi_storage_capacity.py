"""CSIStorageCapacity."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.warnings import DEPRECATED_NODE_LABELS, node_label_warnings
from pinnace.kinds.core.resources import not_negative_quantity
from pinnace.kinds.rules import immutable_text
from pinnace.meta import names
from pinnace.meta.checks import immutable, named
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object
from pinnace.registry.strategy import Strategy


class CSIStorageCapacityStrategy(Strategy):
    unconditional_update = False

    def validate(self, capacity: Object, old: Object | None) -> Iterator[FieldError]:
        root = Field(capacity)
        lenient = any(validate_selector(Field(old)["nodeTopology"]))
        yield from validate_selector(root["nodeTopology"], lenient)
        yield from named(root["storageClassName"], names.dns_subdomain)
        yield from not_negative_quantity(root["capacity"])
        if old:
            yield from immutable(root["nodeTopology"], old.get("nodeTopology"))
            yield from immutable_text(root["storageClassName"], old["storageClassName"])

    def warnings(self, capacity: Object, old: Object | None) -> Iterator[str]:
        topology = Field(capacity)["nodeTopology"]
        for requirement in topology["matchExpressions"]:
            key = requirement["key"]
            if advice := DEPRECATED_NODE_LABELS.get(key.text):
                yield f"{key.path}: {key.text} is {advice}"
        yield from node_label_warnings(topology["matchLabels"])
