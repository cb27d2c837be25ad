"""ResourceSlice."""

import re
from collections.abc import Iterator

from pinnace.kinds.core.pods.affinity import validate_node_selector
from pinnace.kinds.core.pods.sources import validate_csi_driver_name
from pinnace.kinds.empty_lists import EmptyListStrategy
from pinnace.kinds.resource.rules import each_once, validate_attribute_name, validate_pool_name
from pinnace.kinds.rules import cell, raise_generation
from pinnace.meta import names
from pinnace.meta.checks import at_most_bytes, immutable, named
from pinnace.meta.clock import timestamp
from pinnace.meta.errors import bad_request
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, carry
from pinnace.registry.columns import AGE, NAME, Column

# Of features that are off.
_UNUSED_IN_SPEC = ("perDeviceNodeSelection", "sharedCounters")
_UNUSED_IN_DEVICE = (
    "consumesCounters", "nodeName", "nodeSelector", "allNodes", "taints", "bindsToNode",
    "bindingConditions", "bindingFailureConditions", "allowMultipleAllocations",
)  # fmt: skip
_PLACEMENTS = "`nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection`"
_LONGEST_KEY = 96
_NUMBER = "(?:0|[1-9][0-9]*)"
_PRERELEASE = f"(?:{_NUMBER}|[0-9]*[a-zA-Z-][0-9a-zA-Z-]*)"
_VERSION = re.compile(
    rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PRERELEASE}(?:\.{_PRERELEASE})*)?"
    r"(?:\+[0-9a-zA-Z-]+(?:\.[0-9a-zA-Z-]+)*)?"
).fullmatch


class ResourceSliceStrategy(EmptyListStrategy):
    rechecks_prefix = False
    empty_lists = ("spec.devices",)
    generation_follows = ("spec",)
    returns_deleted = True
    selectable = {"spec.nodeName": "", "spec.driver": ""}
    columns = (
        NAME,
        Column("Node", cell("spec.nodeName")),
        Column("Driver", cell("spec.driver")),
        Column("Pool", cell("spec.pool.name")),
        AGE,
    )

    def stored_field(self, path: str) -> str:
        if path != "metadata.name" and path not in self.selectable:
            where = f"{self.api_version}, Kind={self.kind}"
            raise bad_request(f"field label not supported for {where}: {path}")
        return path

    def default(self, slice_: Object) -> None:
        for device in slice_["spec"]["devices"] or ():
            for taint in device.get("taints", ()):
                taint.setdefault("timeAdded", timestamp())

    def prepare(self, slice_: Object, old: Object | None) -> None:
        if old and self.conform(slice_)["spec"] != old["spec"]:
            raise_generation(slice_, old)  # even for what is dropped next
        carry(slice_["spec"], None, *_UNUSED_IN_SPEC)
        for device in slice_["spec"]["devices"] or ():
            carry(device, None, *_UNUSED_IN_DEVICE)
            for capacity in device.get("capacity", {}).values():
                capacity.pop("requestPolicy", None)

    def validate(self, slice_: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(slice_)["spec"]
        pool = spec["pool"]
        yield from validate_csi_driver_name(spec["driver"])
        yield from validate_pool_name(pool["name"])
        if pool["resourceSliceCount"].value <= 0:
            yield pool["resourceSliceCount"].invalid("must be greater than zero")
        if pool["generation"].value < 0:
            yield pool["generation"].invalid("must be greater than or equal to zero")
        if old:
            yield from immutable(pool["name"], old["spec"]["pool"]["name"])
            for name in ("driver", "nodeName"):
                yield from immutable(spec[name], old["spec"].get(name))
        yield from _validate_placement(spec)
        yield from each_once(spec["devices"], 128, _validate_device, "name")


def _validate_placement(spec: Field) -> Iterator[FieldError]:
    node, selector, everywhere = spec["nodeName"], spec["nodeSelector"], spec["allNodes"]
    if node:
        yield from named(node, names.dns_subdomain)
    elif node.present:
        yield node.invalid("must be either unset or set to a non-empty string")
    if selector:
        yield from validate_node_selector(selector)
        if len(selector["nodeSelectorTerms"]) != 1:
            yield selector["nodeSelectorTerms"].invalid("must have exactly one node selector term")
    if everywhere.value is False:
        yield everywhere.invalid("must be either unset or set to true")
    given = [f"`{name}`" for name in ("nodeName", "nodeSelector", "allNodes") if spec[name]]
    if not given:
        yield spec.required(f"exactly one of {_PLACEMENTS} is required")
    elif len(given) > 1:
        yield spec.invalid(
            f"exactly one of {_PLACEMENTS} is required, but multiple fields are set",
            f"{{{', '.join(given)}}}",
        )


def _validate_device(device: Field) -> Iterator[FieldError]:
    yield from named(device["name"], names.dns_label)
    attributes, capacity = device["attributes"], device["capacity"]
    if (count := len(attributes) + len(capacity)) > 32:
        yield device.invalid(
            "the total number of attributes and capacities must not exceed 32", count
        )
    for key, attribute in attributes.entries():
        attribute = attributes.child((_shortened(key),), attribute.value)
        yield from validate_attribute_name(attribute.holding(key))
        yield from _validate_attribute(attribute)
    for key in capacity.value or ():
        yield from validate_attribute_name(capacity.child((_shortened(key),), key))


def _shortened(key: str) -> str:
    """An overlong key is not repeated whole in an error's path."""
    if len(key) <= _LONGEST_KEY:
        return key
    kept = _LONGEST_KEY - 3
    return f"{key[: (kept + 1) // 2]}...{key[-(kept // 2) :]}"


def _validate_attribute(attribute: Field) -> Iterator[FieldError]:
    yield from at_most_bytes(attribute["string"], 64)
    if (version := attribute["version"]).present:
        if not _VERSION(version.value):
            yield version.invalid("must be a string compatible with semver.org spec 2.0.0")
        yield from at_most_bytes(version, 64)
    if not attribute:
        yield attribute.required("exactly one value must be specified")
    elif len(attribute) > 1:
        yield attribute.invalid("exactly one value must be specified")
