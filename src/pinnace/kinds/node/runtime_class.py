"""RuntimeClass."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.requirements import validate_overhead
from pinnace.kinds.core.pods.tolerations import identity, validate_tolerations
from pinnace.kinds.core.pods.warnings import DEPRECATED_NODE_LABELS
from pinnace.meta import names
from pinnace.meta.checks import immutable, named
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_labels
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy


class RuntimeClassStrategy(Strategy):
    create_on_update = True
    unconditional_update = False
    standard_finalizers = False
    columns = (NAME, Column("Handler", lambda obj: obj["handler"]), AGE)

    def validate(self, runtime_class: Object, old: Object | None) -> Iterator[FieldError]:
        whole = Field(runtime_class)
        yield from named(whole["handler"], names.dns_label)
        if fixed := whole["overhead"]["podFixed"]:
            yield from validate_overhead(whole.child("overhead", fixed.value))
        yield from validate_labels(whole["scheduling"]["nodeSelector"])
        tolerations = whole["scheduling"]["tolerations"]
        yield from validate_tolerations(tolerations.child("tolerations", tolerations.value))
        seen = set()
        for toleration in tolerations:
            if identity(toleration.value) in seen:
                yield toleration.duplicate()
            seen.add(identity(toleration.value))
        if old is not None:
            yield from immutable(whole["handler"], old["handler"])

    def warnings(self, runtime_class: Object, old: Object | None) -> Iterator[str]:
        selector = Field(runtime_class)["scheduling"]["nodeSelector"]
        for key in selector.value or ():
            if advice := DEPRECATED_NODE_LABELS.get(key):
                yield f"{selector.path}: {advice}"
