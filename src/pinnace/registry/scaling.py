"""The scale subresource: a Scale made from an object, and an object changed through its Scale."""

from collections.abc import Iterator
from dataclasses import replace

from pinnace.codec import json
from pinnace.meta import errors
from pinnace.meta.checks import not_negative
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_metadata
from pinnace.meta.objects import Object, carry, dig
from pinnace.patch.scale import ownership_of_scale, return_ownership
from pinnace.registry import pipeline
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.changes import Change
from pinnace.registry.parts import Scaling
from pinnace.registry.resource import Resource

_SHARED_METADATA = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")
_UNSET = -(2**31)  # the count of a custom object that has none


def scale_of(scaling: Scaling, obj: Object) -> Object:
    meta = obj["metadata"]
    return scaling.form.accept({
        "metadata": {name: meta.get(name) for name in _SHARED_METADATA},
        "spec": {"replicas": dig(obj, *scaling.replicas_path.split("."))},
        "status": {
            "replicas": dig(obj, *scaling.status_replicas_path.split(".")),
            "selector": scaling.selector(obj),
        },
    })  # fmt: skip


def read_scale(resource: Resource, scaling: Scaling, obj: Object) -> Object:
    if resource.custom and dig(obj, *scaling.replicas_path.split(".")) is None:
        raise errors.internal(f'the spec replicas field ".{scaling.replicas_path}" does not exist')
    return scale_of(scaling, obj)


async def rescaled(
    call: Call, resource: Resource, scaling: Scaling, change: Change, live: Object
) -> Object:
    """A copy of the live object with the count that its Scale has after the change."""
    old = scale_of(scaling, live)
    if resource.custom and dig(live, *scaling.replicas_path.split(".")) is None:
        old["spec"]["replicas"] = _UNSET
    if owners := ownership_of_scale(live, scaling.replicas_path):
        old["metadata"]["managedFields"] = owners
    attempt = Attempt(call, resource, scaling.form, "UPDATE", change.produce(old), old)
    await pipeline.mutate(attempt)
    scale = attempt.obj
    if resource.custom and scale["spec"].get("replicas") == _UNSET:
        path = scaling.replicas_path
        raise errors.bad_request(f'the spec replicas field ".{path}" cannot be empty')
    if not resource.custom and (found := list(_validate(Field(scale)))):
        raise errors.invalid("autoscaling", "Scale", call.name, found)
    await resource.registry.admission.validate(attempt)
    uid = live["metadata"]["uid"]
    if not resource.custom and (asked := scale["metadata"].get("uid", uid)) != uid:
        raise errors.conflict(
            replace(call, plural=f"{call.plural}/scale"),
            call.name,
            f"Precondition failed: UID in precondition: {asked}, UID in object meta: {uid}",
        )

    obj: Object = json.copy(live)
    *above, name = scaling.replicas_path.split(".")
    holder = obj
    for step in above:
        holder[step] = holder = holder.get(step) or {}
    holder[name] = scale["spec"].get("replicas", 0)
    if resource.strategy.unconditional_update or "resourceVersion" in scale["metadata"]:
        carry(obj["metadata"], scale["metadata"], "resourceVersion")
    return_ownership(obj, scale, scaling.replicas_path)
    return obj


def _validate(scale: Field) -> Iterator[FieldError]:
    yield from validate_metadata(scale["metadata"])
    yield from not_negative(scale["spec"]["replicas"])
