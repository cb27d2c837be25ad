"""Adds the finalizers that keep storage from going while something uses it."""

from pinnace.admission.plugin import Plugin
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.resource import Resource

_FINALIZERS = {
    ("", "persistentvolumes"): "kubernetes.io/pv-protection",
    ("", "persistentvolumeclaims"): "kubernetes.io/pvc-protection",
    ("storage.k8s.io", "volumeattributesclasses"): "kubernetes.io/vac-protection",
}


class StorageObjectInUseProtection(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        protected = (resource.group, resource.plural) in _FINALIZERS
        return protected and not subresource and operation == "CREATE"

    async def mutate(self, attempt: Attempt) -> None:
        finalizer = _FINALIZERS[attempt.resource.group, attempt.resource.plural]
        finalizers = attempt.obj["metadata"].setdefault("finalizers", [])
        if finalizer not in finalizers:
            finalizers.append(finalizer)
