"""PriorityClass."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.rules import validate_preemption_policy
from pinnace.meta import errors
from pinnace.meta.checks import immutable
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_SYSTEM = {"system-node-critical": 2_000_001_000, "system-cluster-critical": 2_000_000_000}
_HIGHEST = 1_000_000_000


class PriorityClassStrategy(Strategy):
    rechecks_prefix = False
    columns = (
        NAME,
        Column("Value", lambda obj: obj["value"], "integer"),
        Column("Global-Default", lambda obj: obj.get("globalDefault", False), "boolean"),
        AGE,
        Column("PreemptionPolicy", lambda obj: obj["preemptionPolicy"]),
    )

    def default(self, priority_class: Object) -> None:
        priority_class.setdefault("preemptionPolicy", "PreemptLowerPriority")

    def prepare(self, priority_class: Object, old: Object | None) -> None:
        if old is None:
            priority_class["metadata"]["generation"] = 1

    def validate(self, priority_class: Object, old: Object | None) -> Iterator[FieldError]:
        whole = Field(priority_class)
        name, value = whole["metadata"]["name"], whole["value"]
        if old is not None:
            if value.value != old["value"]:
                yield value.forbidden("may not be changed in an update.")
            yield from immutable(whole["preemptionPolicy"], old["preemptionPolicy"])
            return
        if name.text.startswith("system-"):
            if problem := _unlike_system_class(name.text, priority_class):
                yield name.forbidden(
                    "priority class names with 'system-' prefix are reserved for system use only. "
                    f"error: {problem}"
                )
        elif value.number > _HIGHEST:
            yield value.forbidden(f"maximum allowed value of a user defined priority is {_HIGHEST}")
        yield from validate_preemption_policy(whole["preemptionPolicy"])

    def begin_termination(self, priority_class: Object) -> bool:
        if (name := priority_class["metadata"]["name"]) in _SYSTEM:
            why = "this is a system priority class and cannot be deleted"
            raise errors.forbidden(self.resource, name, why)
        return False


def _unlike_system_class(name: str, priority_class: Object) -> str:
    if name not in _SYSTEM:
        return f"{name} is not a known system priority class"
    if priority_class["value"] != _SYSTEM[name]:
        return f"value of {name} PriorityClass must be {_SYSTEM[name]}"
    if "globalDefault" in priority_class:
        return f"globalDefault of {name} PriorityClass must be false"
    return ""
