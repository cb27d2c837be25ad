"""ExtendedResourceToleration: a pod that asks for a device tolerates the taint of that name."""

from pinnace.admission.pods import PodPlugin
from pinnace.kinds.core.resources import is_extended
from pinnace.meta.objects import dig
from pinnace.registry.attempt import Attempt


class ExtendedResourceToleration(PodPlugin):
    async def mutate(self, attempt: Attempt) -> None:
        spec = attempt.obj["spec"]
        containers = [*(spec.get("containers") or ()), *spec.get("initContainers", ())]
        asked = {name for each in containers for name in dig(each, "resources", "requests") or ()}
        for name in sorted(filter(is_extended, asked)):
            toleration = {"key": name, "operator": "Exists", "effect": "NoSchedule"}
            if toleration not in spec.setdefault("tolerations", []):
                spec["tolerations"].append(toleration)
