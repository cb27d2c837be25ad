"""Lets a deleted claim or volume go once nothing uses it."""

from abc import abstractmethod

from pinnace.controllers.builtin.controller import Controller
from pinnace.meta.objects import Object, dig
from pinnace.registry.registry import Registry
from pinnace.storage.record import Record
from pinnace.storage.selection import Selection


class _Protection(Controller[tuple[str, str]]):
    plural = ""
    finalizer = ""

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self.deleted: set[tuple[str, str]] = set()

    def start(self) -> None:
        self.observe(self.plural, self._changed)

    def _changed(self, record: Record, gone: bool) -> None:
        key = record.namespace, record.name
        self.deleted.discard(key)
        if not gone and "deletionTimestamp" in record.load()["metadata"]:
            self.deleted.add(key)
            self.add(key)

    async def sync(self, key: tuple[str, str]) -> None:
        await self.registry.store.catch_up()
        obj = self.registry.peek(self.plural, key[1], key[0])
        if obj and key in self.deleted:
            finalizers = obj["metadata"].get("finalizers", [])
            if self.finalizer in finalizers and not self.is_in_use(obj):
                finalizers.remove(self.finalizer)
                await self.client(("v1", self.plural)).update(obj)

    @abstractmethod
    def is_in_use(self, obj: Object) -> bool: ...


class VolumeProtection(_Protection):
    account = "pv-protection-controller"
    plural, finalizer = "persistentvolumes", "kubernetes.io/pv-protection"

    def is_in_use(self, volume: Object) -> bool:
        return bool(volume["status"].get("phase") == "Bound")


class ClaimProtection(_Protection):
    account = "pvc-protection-controller"
    plural, finalizer = "persistentvolumeclaims", "kubernetes.io/pvc-protection"

    def start(self) -> None:
        super().start()
        self.observe("pods", self._pod_changed)

    def _pod_changed(self, record: Record, gone: bool) -> None:
        for key in self.deleted:
            if key[0] == record.namespace:
                self.add(key)

    def is_in_use(self, claim: Object) -> bool:
        meta = claim["metadata"]
        pods = self.registry.store.collection("pods").select(Selection(meta["namespace"])).records
        return any(pod.fields["spec.nodeName"] and _uses(pod.load(), meta) for pod in pods)


def _uses(pod: Object, claim: Object) -> bool:
    """`claim` is its metadata."""
    meta = pod["metadata"]
    owned = any(owner["uid"] == meta["uid"] for owner in claim.get("ownerReferences", ()))
    # A Pod that has stopped may be waiting for its own ephemeral claim to go.
    keeps_own = owned and meta.get("deletionGracePeriodSeconds") != 0
    return any(
        dig(volume, "persistentVolumeClaim", "claimName") == claim["name"]
        or (
            keeps_own
            and "ephemeral" in volume
            and f"{meta['name']}-{volume['name']}" == claim["name"]
        )
        for volume in pod["spec"].get("volumes", ())
    )
