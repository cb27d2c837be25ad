"""Lets a claim grow only if it is bound and its StorageClass allows it."""

from pinnace.admission.plugin import Plugin
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.resource import Resource


class PersistentVolumeClaimResize(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return (resource.group, resource.plural, subresource, operation) == (
            "", "persistentvolumeclaims", "", "UPDATE",
        )  # fmt: skip

    async def validate(self, attempt: Attempt) -> None:
        from pinnace.kinds.core.claims import requested_size, storage_class_of

        claim, old = attempt.obj, attempt.old
        if old is None or requested_size(claim) <= requested_size(old):
            return
        if old["status"]["phase"] != "Bound":
            raise attempt.forbidden("Only bound persistent volume claims can be expanded")
        name = storage_class_of(claim)
        storage_class = self.registry.peek("storageclasses.storage.k8s.io", name) or {}
        if name != storage_class_of(old) or not storage_class.get("allowVolumeExpansion"):
            raise attempt.forbidden(
                "only dynamically provisioned pvc can be resized and the storageclass that "
                "provisions the pvc must support resize"
            )
