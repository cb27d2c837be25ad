"""LimitPodHardAntiAffinityTopology: a pod may keep others off its node, but not off a zone."""

from pinnace.admission.pods import PodPlugin
from pinnace.meta.objects import dig
from pinnace.registry.attempt import Attempt

_HOST = "kubernetes.io/hostname"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class LimitPodHardAntiAffinityTopology(PodPlugin):
    async def validate(self, attempt: Attempt) -> None:
        for term in dig(attempt.obj, "spec", "affinity", "podAntiAffinity", _REQUIRED) or ():
            if term["topologyKey"] != _HOST:
                raise attempt.forbidden(
                    "affinity.PodAntiAffinity.RequiredDuringScheduling has TopologyKey "
                    f"{term['topologyKey']} but only key {_HOST} is allowed"
                )
