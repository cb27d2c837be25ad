"""The steps that lie between a decoded object and the store, for a create or an update."""

import asyncio
from collections.abc import Awaitable, Coroutine, Iterator
from typing import Any, TypeVar

from pinnace.codec import json
from pinnace.meta import clock, errors
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import (
    FOREGROUND_DELETION,
    ORPHAN,
    validate_identity,
    validate_metadata,
    validate_metadata_change,
    validate_prefix,
)
from pinnace.meta.names import path_segment
from pinnace.meta.objects import Object, carry, new_uid, split_api_version
from pinnace.patch.ownership import keep_times_if_unchanged, undo_invalid_ownership
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.changes import settle_namespace
from pinnace.registry.parts import Facet
from pinnace.registry.resource import Resource
from pinnace.storage.errors import OutcomeUnknown, Stale, TooLarge
from pinnace.storage.record import Record

T = TypeVar("T")

_STANDARD_FINALIZERS = ("kubernetes", ORPHAN, FOREGROUND_DELETION)
_unfinished: set[asyncio.Task[Any]] = set()


def to_its_end(resource: Resource, write: Coroutine[Any, Any, T]) -> Awaitable[T]:
    """A client that leaves must not strand what the write has reserved."""
    if not resource.strategy.reserves:
        return write
    task = asyncio.create_task(write)
    _unfinished.add(task)
    task.add_done_callback(_unfinished.discard)
    return asyncio.shield(task)


async def mutate(attempt: Attempt) -> None:
    call, meta = attempt.call, attempt.obj["metadata"]
    if "ownerReferences" in meta:
        _drop_repeated_owners(call, meta, "")
    owners = meta.get("managedFields")
    await attempt.resource.registry.admission.mutate(attempt)
    meta = attempt.obj["metadata"]
    if warning := undo_invalid_ownership(attempt.obj, owners):
        call.warnings.append(warning)
    if "ownerReferences" in meta:
        _drop_repeated_owners(call, meta, " after mutating admission happens")
    settle_namespace(call, attempt.resource, meta)
    call.step("Mutating admission done")


def _drop_repeated_owners(call: Call, meta: Object, when: str) -> None:
    distinct: dict[bytes, Object] = {}
    repeated = []
    for owner in meta["ownerReferences"]:
        if distinct.setdefault(json.dump(owner), owner) is not owner:
            repeated.append(owner["uid"])
    if repeated:
        meta["ownerReferences"] = list(distinct.values())
        call.warnings.append(
            f".metadata.ownerReferences contains duplicate entries{when}; API server dedups owner "
            "references in 1.20+, and may reject such requests as early as 1.24; please fix your "
            f"requests; duplicate UID(s) observed: {', '.join(repeated)}"
        )


async def check(attempt: Attempt, facet: Facet, admit: bool = True) -> None:
    """Leaves `attempt.obj` canonical, valid and admitted."""
    resource, old = attempt.resource, attempt.old
    strategy = resource.strategy
    if old is None:
        attempt.obj["metadata"] |= {"uid": new_uid(), "creationTimestamp": clock.timestamp()}
    await strategy.begin(attempt)
    obj = attempt.obj = _prepared(attempt, facet)
    found = [*_validate_metadata(attempt), *facet.validate(obj, old), *attempt.errors]
    for finish in attempt.slow_checks:
        found += await finish()
    if found:
        group = split_api_version(strategy.stored_version)[0]  # an Event is always the core one
        raise errors.invalid(group, resource.kind, obj["metadata"].get("name", ""), found)
    attempt.call.warnings += facet.warnings(obj, old)
    if old is not None:
        keep_times_if_unchanged(old, obj)
    if admit:
        await resource.registry.admission.validate(attempt)
    attempt.call.step("Validation and validating admission done")


def _prepared(attempt: Attempt, facet: Facet) -> Object:
    obj, old, strategy = attempt.obj, attempt.old, attempt.resource.strategy
    if old is None:
        strategy.prepare(obj, None)
        if strategy.generation_follows:
            obj["metadata"]["generation"] = 1
        return strategy.settle(obj)
    was = old["metadata"]
    carry(obj["metadata"], was, "generation")
    facet.prepare(obj, old)
    meta = obj["metadata"]
    meta.pop("selfLink", None)
    meta.setdefault("uid", was["uid"])
    meta["creationTimestamp"] = was.get("creationTimestamp")
    if "deletionTimestamp" in was:
        meta["deletionTimestamp"] = was["deletionTimestamp"]
    if "deletionGracePeriodSeconds" in was:
        meta.setdefault("deletionGracePeriodSeconds", was["deletionGracePeriodSeconds"])
    obj = strategy.settle(obj)
    if meta.get("generation") == was.get("generation") and any(
        obj.get(name) != old.get(name) for name in strategy.generation_follows
    ):
        obj["metadata"]["generation"] = was.get("generation", 0) + 1
    return obj


def _validate_metadata(attempt: Attempt) -> Iterator[FieldError]:
    resource, meta = attempt.resource, Field(attempt.obj["metadata"], "metadata")
    if attempt.old is None:
        yield from validate_identity(meta, resource.namespaced, resource.strategy.name_rule)
    else:
        yield from validate_metadata_change(meta, attempt.old["metadata"])
        if "generateName" in meta.value:
            yield from validate_prefix(meta["generateName"], path_segment)
            if resource.strategy.rechecks_prefix and not attempt.call.subresource:
                yield from validate_prefix(meta["generateName"], resource.strategy.name_rule)
    yield from validate_metadata(meta)
    strict = resource.strategy.standard_finalizers and not attempt.call.subresource
    if strict and "finalizers" in meta.value:
        for finalizer in meta["finalizers"]:
            if "/" not in finalizer.value and finalizer.value not in _STANDARD_FINALIZERS:
                yield finalizer.invalid(
                    "name is neither a standard finalizer name nor is it fully qualified"
                )


async def store(call: Call, resource: Resource, obj: Object, expected: Record | None) -> Record:
    """Returns the object as it is then served. Raises Stale."""
    strategy, collection = resource.strategy, resource.collection
    stored = await strategy.store_form(obj)
    fields = strategy.fields_of(stored)
    # Whoever had it in protobuf will want it so again, and it is cheaper to encode while parsed.
    in_protobuf = expected and stored is obj and strategy.has_message(expected)
    if call.dry_run:
        await resource.registry.store.catch_up()
        if collection.get(call.key(resource.namespaced)) is not expected:
            raise Stale
        record = Record.of(stored, fields)
    else:
        try:
            record = await collection.put(stored, fields, expected, strategy.ttl)
        except TooLarge as error:
            # Better an object with no record of its owners than none, unless owners are the point.
            if "fieldManager" in call.options and call.verb == "patch":
                raise errors.unexplained(str(error)) from None
            if not obj["metadata"].pop("managedFields", None):
                raise errors.unexplained(str(error)) from None
            return await store(call, resource, obj, expected)
        call.step("Object stored in database")
        if in_protobuf:
            strategy.message(record, obj)
    call.written = record, stored
    return (await strategy.present((record,)))[0]


async def settled(attempt: Attempt, work: Coroutine[Any, Any, T]) -> T:
    """Keeps or releases what the attempt has reserved, by how its work ends."""
    try:
        result = await work
    except OutcomeUnknown:  # it may yet land; if it does not, a repair loop frees what it took
        raise
    except (errors.ApiError, Stale):
        for release in reversed(attempt.on_failure):
            await release()
        raise
    for finish in attempt.on_success:
        await finish()
    return result
