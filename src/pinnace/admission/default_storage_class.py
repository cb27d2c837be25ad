"""Gives a claim that names no StorageClass the default one."""

from collections.abc import Callable

from pinnace.admission.plugin import Plugin
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.resource import Resource
from pinnace.storage.collection import Collection
from pinnace.storage.selection import EVERYTHING


class DefaultStorageClass(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return (resource.group, resource.plural, subresource, operation) == (
            "", "persistentvolumeclaims", "", "CREATE",
        )  # fmt: skip

    async def mutate(self, attempt: Attempt) -> None:
        from pinnace.kinds.core.claims import CLASS_ANNOTATION
        from pinnace.kinds.storage.storage_class import is_default_class

        spec, annotations = attempt.obj["spec"], attempt.obj["metadata"].get("annotations", ())
        if "storageClassName" not in spec and CLASS_ANNOTATION not in annotations:
            classes = self.registry.store.collection("storageclasses.storage.k8s.io")
            if name := newest_default(classes, is_default_class):
                spec["storageClassName"] = name


def newest_default(classes: Collection, is_default: Callable[[Object], bool]) -> str:
    """The name of the class last made of those marked as the default; empty if there is none."""
    found = (record.load() for record in classes.select(EVERYTHING).records)
    marked = [each["metadata"] for each in found if is_default(each)]
    return max(marked, key=lambda meta: meta["creationTimestamp"])["name"] if marked else ""
