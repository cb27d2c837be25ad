"""create and update, patches included."""

from collections.abc import Callable
from dataclasses import replace

from pinnace.meta import errors
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object
from pinnace.meta.suffix import random_suffix
from pinnace.patch.ownership import track_update
from pinnace.registry import deleting, pipeline, scaling
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.changes import Body, Change, manager_for, settle_namespace
from pinnace.registry.options import revision_of
from pinnace.registry.parts import Action, Facet, Part, Scaling
from pinnace.registry.refusal import refusal
from pinnace.registry.resource import Resource
from pinnace.registry.retry import with_latest
from pinnace.registry.versions import Unconverted
from pinnace.storage.errors import Stale
from pinnace.storage.record import Record

_SET_BY_SERVER = (
    "uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink",
)  # fmt: skip
_NAME_TRIES = 8
MODIFIED = (
    "the object has been modified; please apply your changes to the latest version and try again"
)


async def create(call: Call, resource: Resource, body: Body) -> Record:
    part = resource.parts[call.subresource]
    if isinstance(part, Action):
        return await _act(await _admitted(call, resource, part, body), part)
    given_name, given_namespace = call.name, call.namespace
    for _ in range(_NAME_TRIES):
        call.name, call.namespace = given_name, given_namespace
        attempt = await _admitted(call, resource, part, body)
        meta = attempt.obj["metadata"]
        generated = "name" not in meta and "generateName" in meta
        if generated:
            meta["name"] = meta["generateName"][:58] + random_suffix()
        call.name = meta.get("name", "")
        try:
            return await pipeline.to_its_end(resource, pipeline.settled(attempt, _insert(attempt)))
        except Stale:
            if not generated:
                break
    raise _already_exists(call, resource, generated)


async def _admitted(call: Call, resource: Resource, part: Part, body: Body) -> Attempt:
    """A POST's object, once mutating admission has seen it."""
    obj = body(part.form)
    meta = obj["metadata"]
    if not (isinstance(part, Action) and part.keeps_uid):
        for name in _SET_BY_SERVER:
            if name in meta:
                del meta[name]
    settle_namespace(call, resource, meta)
    if resource.kind == "Namespace" and not resource.group:
        call.namespace = meta.get("name", "")
    track_update(part.form.type, None, obj, manager_for(call, resource, part.form), part.scope)
    attempt = Attempt(call, resource, part.form, "CREATE", obj)
    await pipeline.mutate(attempt)
    return attempt


async def _act(attempt: Attempt, action: Action) -> Record:
    await attempt.resource.registry.admission.validate(attempt)
    answer = await action.run(attempt)
    return Record.of(action.form.conform(answer) if answer["kind"] != "Status" else answer, {})


async def _insert(attempt: Attempt) -> Record:
    await pipeline.check(attempt, attempt.resource.whole)
    if attempt.obj["metadata"].get("resourceVersion", "0") != "0" and not attempt.call.dry_run:
        raise errors.unexplained("resourceVersion should not be set on objects to be created")
    return await pipeline.store(attempt.call, attempt.resource, attempt.obj, None)


def _already_exists(call: Call, resource: Resource, generated: bool) -> errors.ApiError:
    error = errors.already_exists(resource, call.name)
    record = resource.collection.get(call.key(resource.namespaced))
    if generated:
        error.message += ", the server was not able to generate a unique name for the object"
        error.details = {**(error.details or {}), "retryAfterSeconds": 1}
    elif record and "deletionTimestamp" in record.load()["metadata"]:
        error.message = f"object is being deleted: {error.message}"
    return error


async def update(call: Call, resource: Resource, change: Change) -> tuple[Record, bool]:
    """Also says whether the object was created."""

    async def once(stored: Record | None, live: Object | None) -> tuple[Record, bool]:
        may_create = not call.subresource and (change.creates or resource.strategy.create_on_update)
        if live is None and not may_create:
            raise errors.not_found(resource, call.name)
        _check_uid(call, resource, change.uid, live)
        if stored is None or live is None:
            return await _create_by_update(call, resource, change), True
        part = resource.parts[call.subresource]
        if isinstance(part, Scaling):
            obj = await scaling.rescaled(call, resource, part, change, live)
            attempt = Attempt(call, resource, resource.strategy, "UPDATE", obj, live)
            record = await _replace(attempt, resource.whole, stored, admit=False)
            return Record.of(scaling.scale_of(part, record.load()), {}), False
        assert isinstance(part, Facet)
        attempt = Attempt(call, resource, part.form, "UPDATE", await _produced(change, live), live)
        await pipeline.mutate(attempt)
        return await pipeline.settled(attempt, _replace(attempt, part, stored)), False

    return await pipeline.to_its_end(resource, with_latest(call, resource, once))


async def _produced(change: Change, live: Object) -> Object:
    while True:
        try:
            return change.produce(live)
        except Unconverted as needed:
            await needed.fetch()


def _check_uid(call: Call, resource: Resource, uid: str, live: Object | None) -> None:
    found = live["metadata"]["uid"] if live else ""
    if uid and uid != found:
        raise errors.conflict(
            resource,
            call.name,
            f"StorageError: invalid object, Code: 4, Key: /registry/{resource.plural}/"
            f"{call.key(resource.namespaced)}, ResourceVersion: 0, AdditionalErrorMsg: "
            f"Precondition failed: UID in precondition: {uid}, UID in object meta: {found}",
        )


async def _create_by_update(call: Call, resource: Resource, change: Change) -> Record:
    obj = change.produce(None)
    creating = replace(call, verb="create")
    decision = await resource.registry.authorizer.authorize(creating)
    if not decision.allowed:
        raise refusal(creating, decision)
    for name in (*_SET_BY_SERVER, "resourceVersion"):
        obj["metadata"].pop(name, None)
    attempt = Attempt(call, resource, resource.strategy, "CREATE", obj)
    await pipeline.mutate(attempt)
    if attempt.obj["metadata"].get("name") != call.name:
        raise errors.bad_request("admission changed the name of the object")
    return await pipeline.settled(attempt, _insert(attempt))


async def _replace(attempt: Attempt, facet: Facet, stored: Record, admit: bool = True) -> Record:
    call, resource = attempt.call, attempt.resource
    _check_version(call, resource, attempt.obj["metadata"], stored)
    await pipeline.check(attempt, facet, admit)
    if deleting.is_released(resource, attempt.obj):
        attempt.on_success.clear()  # they are for an update that is never stored
        await deleting.remove(call, resource, stored)
        for release in reversed(attempt.on_failure):
            await release()
        return Record.of(attempt.obj, {})
    return await pipeline.store(call, resource, attempt.obj, stored)


def _check_version(call: Call, resource: Resource, meta: Object, stored: Record) -> None:
    current = str(stored.revision)
    if meta.get("resourceVersion") == current:
        return
    try:
        asked = revision_of(meta.get("resourceVersion", ""))
    except ValueError as error:
        raise errors.unexplained(str(error)) from None
    if not asked and not resource.strategy.unconditional_update:
        problem = Field(0, "metadata.resourceVersion").invalid("must be specified for an update")
        raise errors.invalid(resource.group, resource.plural, call.name, [problem])
    if asked and asked != stored.revision:
        raise errors.conflict(resource, call.name, MODIFIED)
    meta["resourceVersion"] = current


async def overwrite(call: Call, resource: Resource, edit: Callable[[Object], object]) -> Record:
    async def once(stored: Record | None, live: Object | None) -> Record:
        if live is None:
            raise errors.not_found(resource, call.name)
        edit(live)
        return await pipeline.store(call, resource, resource.strategy.conform(live), stored)

    return await with_latest(call, resource, once)
