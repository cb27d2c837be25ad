"""delete and deletecollection."""

import asyncio
from dataclasses import replace
from typing import NamedTuple

from pinnace.meta import clock, errors
from pinnace.meta.metadata import FOREGROUND_DELETION, ORPHAN
from pinnace.meta.objects import Object
from pinnace.registry import pipeline, reading
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.options import ListOptions, check_delete_options
from pinnace.registry.resource import Resource
from pinnace.registry.retry import with_latest
from pinnace.storage.errors import Stale
from pinnace.storage.record import Record
from pinnace.storage.selection import Page

_FINALIZER_OF = {"Orphan": ORPHAN, "Foreground": FOREGROUND_DELETION}
_AT_ONCE = 128  # deletes of one collection that share a commit
_LONGEST_GRACE = 1000 * 365 * 86400  # keeps the year at four digits


class Deletion(NamedTuple):
    record: Record  # as served
    gone: bool
    marked: bool = False  # it was updated instead, which is always answered with the object


class _Kind(NamedTuple):
    """A failed precondition names the kind where other errors name the resource."""

    group: str
    plural: str


async def delete(call: Call, resource: Resource, admit: bool = True) -> Deletion:
    if call.options:
        check_delete_options(call.options)
    call.warnings += resource.strategy.delete_warnings(call.options)

    async def once(stored: Record | None, live: Object | None) -> Deletion:
        if stored is None or live is None:
            raise errors.not_found(resource, call.name)
        _check_preconditions(call, resource, live["metadata"])
        if admit:
            attempt = Attempt(call, resource, resource.strategy, "DELETE", {}, live)
            await resource.registry.admission.mutate(attempt)
            await resource.registry.admission.validate(attempt)
        return await _delete(call, resource, stored, live)

    return await pipeline.to_its_end(resource, with_latest(call, resource, once))


def _check_preconditions(call: Call, resource: Resource, meta: Object) -> None:
    for name, label, guess in (
        ("uid", "UID", "deleted and then recreated"),
        ("resourceVersion", "ResourceVersion", "modified"),
    ):
        if (asked := call.options.get("preconditions", {}).get(name, meta[name])) != meta[name]:
            raise errors.conflict(
                _Kind(resource.group, resource.kind),
                call.name,
                f"the {label} in the precondition ({asked}) does not match the {label} in record "
                f"({meta[name]}). The object might have been {guess}",
            )


async def _delete(call: Call, resource: Resource, stored: Record, obj: Object) -> Deletion:
    strategy, meta = resource.strategy, obj["metadata"]

    async def mark() -> Deletion:
        return Deletion(
            await pipeline.store(call, resource, strategy.conform(obj), stored), False, True
        )

    if "deletionTimestamp" not in meta and strategy.begin_termination(obj):
        meta["deletionTimestamp"] = clock.timestamp()
        _set_propagation(call, resource, meta)
        return await mark()
    if strategy.is_held(obj):
        return await mark()
    grace = _begin_grace(call, resource, obj)
    if grace is None and meta.get("deletionGracePeriodSeconds"):
        return await mark()  # it is already going, and no sooner than before
    _set_propagation(call, resource, meta)
    if meta.get("finalizers"):
        if grace is None:
            _set_deadline(meta, min(clock.now(), _deadline(meta)), 0)
        return await mark()
    if grace is None:
        return Deletion(await remove(call, resource, stored), True)
    # Watchers are told that it is going before they are told that it has gone.
    marked = await mark()
    if grace or call.dry_run:
        return marked._replace(gone=not grace)
    try:
        current = resource.collection.get(stored.key)
        if current and current.revision == marked.record.revision:
            return Deletion(await remove(call, resource, current), True)
    except Stale:
        pass
    if resource.collection.get(stored.key) is None:
        return marked._replace(gone=True)  # another delete came between the two steps
    call.options["preconditions"] = {"uid": meta["uid"]}  # our own write has moved the version
    raise Stale


def _begin_grace(call: Call, resource: Resource, obj: Object) -> int | None:
    """Starts or shortens the object's grace period and returns it, or None if it does neither."""
    meta, asked = obj["metadata"], call.options.get("gracePeriodSeconds")
    if asked is not None and asked < 0:
        asked = 1
    if "deletionTimestamp" not in meta:
        grace = resource.strategy.grace_period(obj, asked)
        if grace is not None:
            _set_deadline(meta, clock.now() + min(grace, _LONGEST_GRACE), grace)
        return grace
    had = meta.get("deletionGracePeriodSeconds", 0)
    if asked is None or asked >= had:
        return None
    deadline = _deadline(meta) - min(had, _LONGEST_GRACE) + min(asked, _LONGEST_GRACE)
    if deadline < clock.now():
        deadline, asked = clock.now(), min(asked, 1)
    _set_deadline(meta, deadline, asked)
    return int(asked)


def _deadline(meta: Object) -> float:
    return (
        clock.parse_time(meta["deletionTimestamp"]) if "deletionTimestamp" in meta else clock.now()
    )


def _set_deadline(meta: Object, deadline: float, grace: int) -> None:
    if "deletionTimestamp" not in meta and "generation" in meta:
        meta["generation"] += 1
    meta["deletionTimestamp"] = clock.timestamp(deadline)
    meta["deletionGracePeriodSeconds"] = grace


def _set_propagation(call: Call, resource: Resource, meta: Object) -> None:
    """Leaves the one finalizer, or none, that tells the garbage collector what to do."""
    default, had = resource.strategy.default_propagation, meta.get("finalizers", [])
    standing = next((name for name in had if name in _FINALIZER_OF.values()), None)
    if default is None:
        wanted = None
    elif "orphanDependents" in call.options:
        wanted = ORPHAN if call.options["orphanDependents"] else None
    elif "propagationPolicy" in call.options:
        wanted = _FINALIZER_OF.get(call.options["propagationPolicy"])
    else:
        wanted = standing or _FINALIZER_OF.get(default)
    if wanted != standing:
        meta["finalizers"] = [name for name in had if name != standing] + (
            [wanted] if wanted else []
        )


def is_released(resource: Resource, obj: Object) -> bool:
    """Whether an update has taken away the last thing that kept a deleted object."""
    meta = obj["metadata"]
    return (
        "deletionTimestamp" in meta
        and not (meta.get("finalizers") or meta.get("deletionGracePeriodSeconds"))
        and not resource.strategy.is_held(obj)
    )


async def remove(call: Call, resource: Resource, stored: Record) -> Record:
    """Returns the object's last state, as served. Raises Stale."""
    strategy = resource.strategy
    last = stored if call.dry_run else await resource.collection.delete(stored)
    call.step("Object deleted from database")
    record = (await strategy.present((last,)))[0]
    if strategy.reserves and not call.dry_run:
        await strategy.deleted(call, record.load())
    return record


async def delete_collection(call: Call, resource: Resource, options: ListOptions) -> Page:
    """Returns the objects as they were listed."""
    check_delete_options(call.options)
    call.warnings += resource.strategy.delete_warnings(call.options)

    async def delete_one(record: Record) -> None:
        one = replace(
            call, name=record.name, namespace=record.namespace, options=dict(call.options), steps=[]
        )
        try:
            await delete(one, resource)
        except errors.ApiError as error:
            if error.reason != "NotFound":
                raise

    page = await reading.list_page(resource, options)
    for start in range(0, len(page.records), _AT_ONCE):
        batch = map(delete_one, page.records[start : start + _AT_ONCE])
        for outcome in await asyncio.gather(*batch, return_exceptions=True):
            if outcome is not None:
                raise outcome
    return page
