"""StorageClass."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.warnings import DEPRECATED_NODE_LABELS
from pinnace.kinds.rules import cell
from pinnace.meta import names
from pinnace.meta.checks import distinct, immutable, named, one_of, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import byte_length
from pinnace.registry.columns import AGE, Column
from pinnace.registry.strategy import Strategy

_PARAMETERS = 512
_PARAMETER_BYTES = 256 * 1024


def is_default_class(storage_class: Object) -> bool:
    return any(
        dig(storage_class, "metadata", "annotations", f"{prefix}/is-default-class") == "true"
        for prefix in ("storageclass.kubernetes.io", "storageclass.beta.kubernetes.io")
    )


def _name(storage_class: Object) -> str:
    return f"{storage_class['metadata']['name']}{' (default)' * is_default_class(storage_class)}"


class StorageClassStrategy(Strategy):
    returns_deleted = True
    columns = (
        Column("Name", _name, format="name"),
        Column("Provisioner", cell("provisioner")),
        Column("ReclaimPolicy", cell("reclaimPolicy")),
        Column("VolumeBindingMode", cell("volumeBindingMode")),
        Column("AllowVolumeExpansion", cell("allowVolumeExpansion", False)),
        AGE,
    )

    def default(self, storage_class: Object) -> None:
        storage_class.setdefault("reclaimPolicy", "Delete")
        storage_class.setdefault("volumeBindingMode", "Immediate")

    def validate(self, storage_class: Object, old: Object | None) -> Iterator[FieldError]:
        root = Field(storage_class)
        yield from validate_provisioner(root["provisioner"])
        yield from validate_parameters(root["parameters"], empty_values=True)
        if root["reclaimPolicy"]:
            yield from one_of(root["reclaimPolicy"], ("Delete", "Retain"))
        yield from one_of(root["volumeBindingMode"], ("Immediate", "WaitForFirstConsumer"))
        yield from _validate_topologies(root["allowedTopologies"])
        if old:
            yield from validate_unchanged(root, old, "parameters", "provisioner", "reclaimPolicy")
            yield from immutable(root["volumeBindingMode"], old["volumeBindingMode"])

    def warnings(self, storage_class: Object, old: Object | None) -> Iterator[str]:
        for term in Field(storage_class)["allowedTopologies"]:
            for requirement in term["matchLabelExpressions"]:
                if advice := DEPRECATED_NODE_LABELS.get(requirement["key"].text):
                    yield f"{requirement['key'].path}: {advice}"


def validate_provisioner(name: Field) -> Iterator[FieldError]:
    yield from required(name)
    if name:
        yield from named(name.holding(name.text.lower()), names.qualified_name)


def validate_parameters(parameters: Field, empty_values: bool) -> Iterator[FieldError]:
    if len(parameters) > _PARAMETERS:
        yield parameters.too_long(_PARAMETERS)
        return
    size = 0
    for key, value in parameters.entries():
        if not key:
            yield parameters.invalid("field can not be empty.", key)
        if not value and not empty_values:
            yield value.invalid("field can not be empty.")
        size += byte_length(key) + byte_length(value.text)
    if size > _PARAMETER_BYTES:
        yield parameters.too_long(_PARAMETER_BYTES)


def validate_unchanged(root: Field, old: Object, *members: str) -> Iterator[FieldError]:
    for name in members:
        if root[name].value != old.get(name):
            yield root[name].forbidden(f"updates to {name} are forbidden.")


def _validate_topologies(terms: Field) -> Iterator[FieldError]:
    seen: set[object] = {frozenset()}  # an empty term is refused, as a duplicate
    for term in terms:
        requirements = term["matchLabelExpressions"]
        for requirement in requirements:
            yield from required(requirement["values"])
            yield from distinct(requirement["values"])
            yield from named(requirement["key"], names.qualified_name)
        yield from distinct(requirement["key"] for requirement in requirements)
        values = {each["key"].text: frozenset(each["values"].value or ()) for each in requirements}
        if (meaning := frozenset(values.items())) in seen:
            yield requirements.duplicate("")
        seen.add(meaning)
