"""The resize subresource: a running pod's CPU and memory."""

from collections.abc import Iterator

from pinnace.kinds.core.pods import sizing
from pinnace.kinds.core.pods.rules import is_sidecar
from pinnace.kinds.core.references import is_mirror
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, carry

LISTS = ("containers", "initContainers")


def _names(spec: Object, kind: str) -> list[str]:
    return [container["name"] for container in spec.get(kind) or ()]


def only_resized(spec: Object, old: Object) -> Object:
    """The old spec with the new sizes. Lists that do not line up are left for validation."""
    resized = dict(old)
    for kind in LISTS:
        if _names(spec, kind) != _names(old, kind):
            carry(resized, spec, kind)
        elif kind in old:
            resized[kind] = [dict(container) for container in old[kind]]
            for container, given in zip(resized[kind], spec[kind], strict=True):
                carry(container, given, "resources", "resizePolicy")
    return resized


def refusal(old: Object) -> str:
    """Why this pod cannot be resized at all, if it cannot."""
    if is_mirror(old):
        return "static pods cannot be resized"
    if old["spec"].get("os", {}).get("name") == "windows":
        return "windows pods cannot be resized"
    if any(old["spec"].get("resources", {}).get(side) for side in sizing.SIDES):
        return "pods with pod-level resources cannot be resized"
    return ""


def validate_resize(spec: Field, old_pod: Object) -> Iterator[FieldError]:
    old, status = old_pod["spec"], old_pod["status"]
    if status.get("qosClass") != sizing.qos_class(spec.value):
        yield spec.invalid(
            "Pod QOS Class may not change as a result of resizing", status.get("qosClass", "")
        )
    running = [c for c in status.get("containerStatuses", ()) if "running" in c["state"]]
    if running and "resources" not in running[0]:
        yield spec.forbidden("Pod running on node without support for resize")
    if misaligned := [error for kind in LISTS for error in _alignment(spec[kind], kind, old)]:
        yield from misaligned
        return
    pairs = {kind: list(zip(spec[kind], old.get(kind, ()), strict=True)) for kind in LISTS}
    sidecars = [pair for pair in pairs["initContainers"] if is_sidecar(pair[1])]
    for container, was in (*sidecars, *pairs["containers"]):
        for side in sizing.SIDES:
            given = container["resources"][side]
            if any(name not in given for name in was["resources"].get(side, ())):
                yield given.forbidden(f"resource {side} cannot be removed")
    for container, was in pairs["containers"]:
        if not _is_resize(container.value, was):
            yield spec.forbidden("only cpu and memory resources are mutable")
    for container, was in pairs["initContainers"]:
        if not is_sidecar(was) and container.value != was:
            yield spec.forbidden("resources for non-sidecar init containers are immutable")
        elif not _is_resize(container.value, was):
            yield spec.forbidden("only cpu and memory resources for sidecar containers are mutable")


def _alignment(containers: Field, kind: str, old: Object) -> Iterator[FieldError]:
    names = _names(old, kind)
    if len(containers) != len(names):
        yield containers.forbidden(f"{kind} may not be added or removed on resize")
        return
    for container, name in zip(containers, names, strict=True):
        if container.value["name"] != name:
            yield container["name"].forbidden(f"{kind} may not be renamed or reordered on resize")


def _is_resize(container: Object, was: Object) -> bool:
    """Whether no more than CPU and memory differ. A container with claims cannot be resized."""

    def rest(of: Object) -> object:
        sides = (of["resources"].get(side, {}).items() for side in sizing.SIDES)
        others = [[item for item in side if item[0] not in sizing.RESIZABLE] for side in sides]
        return others, of.get("resizePolicy")

    return "claims" not in was["resources"] and rest(container) == rest(was)
