"""Priority: a pod's priority comes from its class, and one class at most is the default."""

from typing import NamedTuple

from pinnace.admission.plugin import Plugin
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource


class _Class(NamedTuple):
    value: int
    name: str
    preemption: str
    is_default: bool


_NO_CLASS = _Class(0, "", "PreemptLowerPriority", False)


def _digest(obj: Object) -> _Class:
    preemption = obj.get("preemptionPolicy", _NO_CLASS.preemption)
    return _Class(obj["value"], obj["metadata"]["name"], preemption, "globalDefault" in obj)


class Priority(Plugin):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._classes = registry.mirror("priorityclasses.scheduling.k8s.io", _digest)

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        named = resource.group, resource.plural, subresource
        known = named in (("", "pods", ""), ("scheduling.k8s.io", "priorityclasses", ""))
        return known and operation in ("CREATE", "UPDATE")

    def _default(self) -> _Class:
        # A race can leave several, and then the lowest is the safest.
        defaults = [each for each in self._classes.within("").values() if each.is_default]
        return min(defaults) if defaults else _NO_CLASS

    async def mutate(self, attempt: Attempt) -> None:
        if attempt.resource.kind != "Pod":
            return
        spec = attempt.obj["spec"]
        if attempt.old is not None:
            for name in ("priority", "preemptionPolicy"):
                if name in attempt.old["spec"]:
                    spec.setdefault(name, attempt.old["spec"][name])
            return
        if "priorityClassName" in spec:
            chosen = await self._named(attempt, spec["priorityClassName"])
        elif (chosen := self._default()).name:
            spec["priorityClassName"] = chosen.name
        for member, value, called in (
            ("priority", chosen.value, "integer value of priority"),
            ("preemptionPolicy", chosen.preemption, "string value of PreemptionPolicy"),
        ):
            if spec.setdefault(member, value) != value:
                raise attempt.forbidden(
                    f"the {called} ({spec[member]}) must not be provided in pod spec; priority "
                    f"admission controller computed {value} from the given PriorityClass name"
                )

    async def _named(self, attempt: Attempt, name: str) -> _Class:
        if self._classes.get(name) is None:
            await self.registry.store.catch_up()
        if found := self._classes.get(name):
            return found
        raise attempt.forbidden(f"no PriorityClass with name {name} was found")

    async def validate(self, attempt: Attempt) -> None:
        if "globalDefault" not in attempt.obj:
            return
        standing = self._default().name
        if standing and (attempt.old is None or standing != attempt.name):
            raise attempt.forbidden(
                f"PriorityClass {standing} is already marked as default. Only one default can exist"
            )
