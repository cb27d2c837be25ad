"""Deletes objects whose owners are gone, and carries out orphaning and foreground deletion."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pinnace.controllers.builtin.controller import Controller
from pinnace.meta.errors import unavailable
from pinnace.meta.metadata import FOREGROUND_DELETION, ORPHAN
from pinnace.meta.objects import Object
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource
from pinnace.storage.record import Record

_AT_ONCE = 128


class Place(NamedTuple):
    collection: str
    namespace: str
    name: str


class GarbageCollector(Controller[Place]):
    account = "generic-garbage-collector"

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._owners: dict[Place, list[Object]] = {}  # each dependent's references
        self._dependents: dict[str, dict[Place, bool]] = {}  # by uid, and whether each blocks
        self._deleting: dict[str, Place] = {}  # owners that wait for their dependents, by uid
        self._gone: set[str] = set()  # owners seen deleted, whose kind may have gone with them
        self._unresolved: set[Place] = set()  # dependents of a kind that is not served
        self._kinds: dict[tuple[str, str], Resource] = {}

    def start(self) -> None:
        self.observe_all(self._changed)

    def resources_changed(self) -> None:
        self._kinds = {(r.api_version, r.kind): r for r in self.registry.resources}
        while self._unresolved:
            self.add(self._unresolved.pop())

    def _changed(self, collection: str, record: Record, gone: bool) -> None:
        place = Place(collection, record.namespace, record.name)
        # Most objects have no part in this, and are not worth parsing.
        if not (
            place in self._owners
            or (gone and self._dependents)
            or b'"ownerReferences":' in record.data
            or b'"deletionTimestamp":' in record.data
        ):
            return
        meta = record.load()["metadata"]
        uid, owners = meta["uid"], [] if gone else meta.get("ownerReferences", [])
        if owners != self._owners.get(place, []):
            self._link(place, owners)
        if not gone and _awaited(meta):
            self._deleting[uid] = place
            self.add(place)
        else:
            self._deleting.pop(uid, None)
        if uid in self._dependents and (gone or _awaited(meta) == FOREGROUND_DELETION):
            if gone:
                self._gone.add(uid)
            for dependent in self._dependents[uid]:
                self.add(dependent)

    def _link(self, place: Place, owners: list[Object]) -> None:
        for uid in {owner["uid"] for owner in self._owners.pop(place, ())}:
            del self._dependents[uid][place]
            if not self._dependents[uid] and all(owner["uid"] != uid for owner in owners):
                del self._dependents[uid]
                self._gone.discard(uid)
            if uid in self._deleting:
                self.add(self._deleting[uid])
        if owners:
            self._owners[place] = owners
            self.add(place)
        for owner in owners:
            blocks = owner.get("blockOwnerDeletion", False)
            self._dependents.setdefault(owner["uid"], {})[place] = blocks

    async def sync(self, place: Place) -> None:
        await self.registry.store.catch_up()  # an owner may have been made on another replica
        meta = self._metadata(place)
        if meta is None or place.collection not in self.stored:
            return
        if "deletionTimestamp" not in meta:
            await self._judge(place, meta)
        elif finalizer := _awaited(meta):
            if finalizer == ORPHAN:
                await self._orphan(meta["uid"])
            if not any(self._dependents.get(meta["uid"], {}).values()):
                await self._edit(place, partial(_drop_finalizer, meta["uid"], finalizer))

    async def _judge(self, place: Place, meta: Object) -> None:
        states = {
            owner["uid"]: self._state_of(owner, place) for owner in meta.get("ownerReferences", ())
        }
        if "unknown" in states.values():
            self._unresolved.add(place)
        elif "present" in states.values():
            if lost := {uid for uid, state in states.items() if state != "present"}:
                await self._edit(place, partial(_drop_owners, lost))
        elif states:
            await self._delete(place, meta, "waiting" in states.values())

    def _state_of(self, owner: Object, dependent: Place) -> str:
        """present, waiting (for its dependents to go), absent or unknown."""
        resource = self._kinds.get((owner["apiVersion"], owner["kind"]))
        if resource is None or "watch" not in resource.verbs:
            return "absent" if owner["uid"] in self._gone else "unknown"
        if resource.namespaced and not dependent.namespace:
            return "unknown"
        namespace = dependent.namespace if resource.namespaced else ""
        meta = self._metadata(Place(resource.strategy.stored_as, namespace, owner["name"]))
        if meta is None or meta["uid"] != owner["uid"]:
            return "absent"
        return "waiting" if _awaited(meta) == FOREGROUND_DELETION else "present"

    async def _delete(self, place: Place, meta: Object, awaited: bool) -> None:
        dependents, finalizers = self._dependents.get(meta["uid"], {}), meta.get("finalizers", ())
        preconditions = {"uid": meta["uid"], "resourceVersion": meta["resourceVersion"]}
        if awaited and dependents:
            policy = "Foreground"
            # Its own dependent may be an owner that waits for it, and then neither would go.
            if not set(self._deleting.values()).isdisjoint(dependents):
                await self._edit(place, _unblock)
                del preconditions["resourceVersion"]
        elif ORPHAN in finalizers:
            policy = "Orphan"
        else:
            policy = "Foreground" if FOREGROUND_DELETION in finalizers else "Background"
        options = {"propagationPolicy": policy, "preconditions": preconditions}
        await self.client(self.stored[place.collection]).delete(
            place.name, place.namespace, options
        )

    async def _orphan(self, uid: str) -> None:
        while places := [p for p in self._dependents.get(uid, ()) if p.collection in self.stored]:
            edits = (self._edit(p, partial(_drop_owners, {uid})) for p in places[:_AT_ONCE])
            await asyncio.gather(*edits)
            if places[0] in self._dependents.get(uid, ()):
                raise unavailable(f"admission keeps the owner of {places[0]}")

    async def _edit(self, place: Place, edit: Callable[[Object], None]) -> None:
        client = self.client(self.stored[place.collection])
        await client.modify(place.name, place.namespace, lambda obj: edit(obj["metadata"]))

    def _metadata(self, place: Place) -> Object | None:
        obj = self.registry.peek(place.collection, place.name, place.namespace)
        return obj and obj["metadata"]


def _awaited(meta: Object) -> str | None:
    """The finalizer by which a deleted object waits for this controller."""
    finalizers = meta.get("finalizers", ()) if "deletionTimestamp" in meta else ()
    return next((name for name in finalizers if name in (ORPHAN, FOREGROUND_DELETION)), None)


def _drop_finalizer(uid: str, finalizer: str, meta: Object) -> None:
    if meta["uid"] == uid:
        meta["finalizers"] = [name for name in meta.get("finalizers", ()) if name != finalizer]


def _drop_owners(uids: set[str], meta: Object) -> None:
    meta["ownerReferences"] = [o for o in meta.get("ownerReferences", ()) if o["uid"] not in uids]


def _unblock(meta: Object) -> None:
    for owner in meta.get("ownerReferences", ()):
        if owner.get("blockOwnerDeletion"):
            owner["blockOwnerDeletion"] = False
