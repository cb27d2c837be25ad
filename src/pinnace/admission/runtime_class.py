"""RuntimeClass: a pod takes on the overhead and the placement of its runtime."""

from pinnace.admission.pods import PodPlugin
from pinnace.kinds.core.pods.tolerations import merged
from pinnace.kinds.core.resources import amounts
from pinnace.meta import errors, names
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt

_CLASSES = "runtimeclasses.node.k8s.io"
_MISMATCH = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead"


class RuntimeClass(PodPlugin):
    operations = ("CREATE",)

    async def mutate(self, attempt: Attempt) -> None:
        spec = attempt.obj["spec"]
        if "runtimeClassName" not in spec:
            return
        runtime = await self._runtime(attempt)
        if fixed := dig(runtime, "overhead", "podFixed"):
            spec.setdefault("overhead", fixed)
        if "overhead" in runtime:
            _check_overhead(attempt, runtime)
        if "scheduling" not in runtime:
            return
        for key, value in runtime["scheduling"].get("nodeSelector", {}).items():
            if (own := spec.setdefault("nodeSelector", {}).setdefault(key, value)) != value:
                raise attempt.forbidden(
                    f"conflict: runtimeClass.scheduling.nodeSelector[{key}] = {value}; "
                    f"pod.spec.nodeSelector[{key}] = {own}"
                )
        both = [*spec.get("tolerations", ()), *runtime["scheduling"].get("tolerations", ())]
        if both:
            spec["tolerations"] = merged(both)

    async def validate(self, attempt: Attempt) -> None:
        spec = attempt.obj["spec"]
        runtime = await self._runtime(attempt) if "runtimeClassName" in spec else {}
        if "overhead" in runtime:
            _check_overhead(attempt, runtime)
        elif "overhead" in spec:
            raise attempt.forbidden(
                "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead"
            )

    async def _runtime(self, attempt: Attempt) -> Object:
        name = attempt.obj["spec"]["runtimeClassName"]
        if runtime := self.registry.peek(_CLASSES, name):
            return runtime
        if not name:
            raise errors.unexplained("resource name may not be empty")
        if problems := names.path_segment(name):
            raise errors.unexplained(f"invalid resource name {quote(name)}: [{' '.join(problems)}]")
        await self.registry.store.catch_up()
        if runtime := self.registry.peek(_CLASSES, name):
            return runtime
        raise attempt.forbidden(f"pod rejected: RuntimeClass {quote(name)} not found")


def _check_overhead(attempt: Attempt, runtime: Object) -> None:
    if amounts(attempt.obj["spec"].get("overhead")) != amounts(runtime["overhead"].get("podFixed")):
        raise attempt.forbidden(_MISMATCH)
