"""Empties a namespace that is being deleted, and then lets it go."""

from collections import Counter
from functools import partial

from pinnace.controllers.builtin.controller import Controller
from pinnace.meta import clock
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object, condition
from pinnace.registry.registry import Registry
from pinnace.storage.record import Record
from pinnace.storage.selection import Selection

_FINALIZER = "kubernetes"
_PAUSE = 0.02  # so that a burst of changes in a namespace costs one sweep
# Each condition's reason and message while all is well, and its reason when not.
_CONDITIONS = {
    "NamespaceDeletionDiscoveryFailure": (
        "ResourcesDiscovered",
        "All resources successfully discovered",
        "",
    ),
    "NamespaceDeletionGroupVersionParsingFailure": (
        "ParsedGroupVersions",
        "All legacy kube types successfully parsed",
        "",
    ),
    "NamespaceDeletionContentFailure": (
        "ContentDeleted",
        "All content successfully deleted, may be waiting on finalization",
        "ContentDeletionFailed",
    ),
    "NamespaceContentRemaining": (
        "ContentRemoved",
        "All content successfully removed",
        "SomeResourcesRemain",
    ),
    "NamespaceFinalizersRemaining": (
        "ContentHasNoFinalizers",
        "All content-preserving finalizers finished",
        "SomeFinalizersRemain",
    ),
}


class NamespaceDeleter(Controller[str]):
    account = "namespace-controller"

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._terminating: set[str] = set()

    def start(self) -> None:
        self.observe_all(self._changed)

    def _changed(self, collection: str, record: Record, gone: bool) -> None:
        if collection == "namespaces":
            if not gone and "deletionTimestamp" in record.load()["metadata"]:
                self._terminating.add(record.name)
                self.add(record.name)
            else:
                self._terminating.discard(record.name)
        elif self._terminating and record.namespace in self._terminating:
            self.add_after(record.namespace, _PAUSE)

    async def sync(self, name: str) -> None:
        await self.registry.store.catch_up()
        namespace = self.registry.peek("namespaces", name)
        if not namespace or "deletionTimestamp" not in namespace["metadata"]:
            return
        if _FINALIZER not in namespace["spec"].get("finalizers", ()):
            return
        failures = await self._sweep(name)
        left = {collection: self._left(collection, name) for collection in self.stored}
        troubles = self._troubles(failures, {c: records for c, records in left.items() if records})
        namespaces, uid = self.client(("v1", "namespaces")), namespace["metadata"]["uid"]
        await namespaces.modify(name, "", partial(_report, uid, troubles), "status")
        if failures:
            raise failures[0]
        if not troubles:
            await namespaces.modify(name, "", partial(_release, uid), "finalize")

    async def _sweep(self, name: str) -> list[ApiError]:
        """Pods go first, so that none outlives the policies and secrets that it ran under."""
        failures = []
        for collection, resource in sorted(self.stored.items(), key=lambda item: item[0] != "pods"):
            if self._left(collection, name):
                try:
                    await self.client(resource).delete_all(
                        name, {"propagationPolicy": "Background"}
                    )
                except ApiError as error:
                    failures.append(error)
            if collection == "pods" and self._left(collection, name):
                break
        return failures

    def _left(self, collection: str, namespace: str) -> list[Record]:
        return self.registry.store.collection(collection).select(Selection(namespace)).records

    def _troubles(self, failures: list[ApiError], left: dict[str, list[Record]]) -> dict[str, str]:
        """The message of each condition that holds."""
        left = {"pods": left["pods"]} if "pods" in left else left
        finalizers = Counter(
            name
            for records in left.values()
            for record in records
            for name in record.load()["metadata"].get("finalizers", ())
        )
        resources = {f"{self.stored[c].plural}.{self.stored[c].group}": len(left[c]) for c in left}
        parts = {
            "NamespaceDeletionContentFailure": (
                f"Failed to delete all resource types, {len(failures)} remaining",
                [failure.message for failure in failures],
            ),
            "NamespaceContentRemaining": (
                "Some resources are remaining",
                [f"{name} has {count} resource instances" for name, count in resources.items()],
            ),
            "NamespaceFinalizersRemaining": (
                "Some content in the namespace has finalizers remaining",
                [f"{name} in {count} resource instances" for name, count in finalizers.items()],
            ),
        }
        return {
            kind: f"{opening}: {', '.join(sorted(items))}"
            for kind, (opening, items) in parts.items()
            if items
        }


def _report(uid: str, troubles: dict[str, str], namespace: Object) -> None:
    if namespace["metadata"]["uid"] != uid:
        return
    for kind, (good_reason, good_message, bad_reason) in _CONDITIONS.items():
        wanted = {
            "type": kind,
            "status": str(kind in troubles),
            "reason": bad_reason if kind in troubles else good_reason,
            "message": troubles.get(kind, good_message),
        }
        if (current := condition(namespace, kind)) is None:
            namespace["status"].setdefault("conditions", []).append(current := {})
        if current.get("status") != wanted["status"]:
            current["lastTransitionTime"] = clock.timestamp()
        current |= wanted


def _release(uid: str, namespace: Object) -> None:
    if namespace["metadata"]["uid"] == uid:
        held = namespace["spec"].get("finalizers", ())
        namespace["spec"]["finalizers"] = [name for name in held if name != _FINALIZER]
