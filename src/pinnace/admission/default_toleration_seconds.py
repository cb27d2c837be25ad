"""DefaultTolerationSeconds: a pod leaves a failed node after a while, unless it says otherwise."""

from pinnace.admission.pods import PodPlugin
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt

_TAINTS = {
    "notReady": "node.kubernetes.io/not-ready",
    "unreachable": "node.kubernetes.io/unreachable",
}


class DefaultTolerationSeconds(PodPlugin):
    _seconds = dict.fromkeys(_TAINTS.values(), 300)

    def configure(self, configuration: Object) -> None:
        self._seconds = {taint: configuration[name] for name, taint in _TAINTS.items()}

    async def mutate(self, attempt: Attempt) -> None:
        tolerations = attempt.obj["spec"].setdefault("tolerations", [])
        covered = [t.get("key") for t in tolerations if t.get("effect") in (None, "NoExecute")]
        if None in covered:
            return
        for taint, seconds in self._seconds.items():
            if taint not in covered:
                tolerations.append(
                    {
                        "key": taint,
                        "operator": "Exists",
                        "effect": "NoExecute",
                        "tolerationSeconds": seconds,
                    }
                )
