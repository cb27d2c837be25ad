"""The annotations of a pod that mean something, and their agreement with its fields."""

import re
from collections.abc import Iterator

from pinnace.codec.canonical import canonical
from pinnace.codec.errors import DecodeError
from pinnace.codec.json import parse
from pinnace.kinds.core.pods.rules import (
    INT32,
    all_containers,
    container_fields,
    descending_path,
)
from pinnace.kinds.core.pods.security import validate_app_armor
from pinnace.kinds.core.pods.tolerations import validate_tolerations
from pinnace.kinds.core.references import MIRROR_ANNOTATION
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.schema import facts

APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
CONTAINER_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/"
_PROFILE_KEYS = (POD_SECCOMP, CONTAINER_SECCOMP, APP_ARMOR)
_TOLERATIONS = "scheduler.alpha.kubernetes.io/tolerations"
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_LOCAL = "localhost/"
_PROFILES = {"RuntimeDefault": "runtime/default", "Unconfined": "unconfined"}


def validate_pod_annotations(annotations: Field, spec: Object) -> Iterator[FieldError]:
    containers = None
    for key, text in annotations.value.items():
        if "kubernetes.io/" not in key:
            continue
        annotation = annotations.key(key)
        if key == MIRROR_ANNOTATION and "nodeName" not in spec:
            yield annotation.invalid("must set spec.nodeName if mirror pod annotation is set")
        elif key == _TOLERATIONS and text:
            yield from _tolerations(annotations, text)
        elif key == _DELETION_COST and not _is_cost(text):
            yield annotation.invalid("must be a 32bit integer")
        elif key == POD_SECCOMP or key.startswith(CONTAINER_SECCOMP):
            yield from _seccomp(annotations[key])
        elif key.startswith(APP_ARMOR):
            containers = containers or {c["name"] for c in all_containers(spec)}
            if key.removeprefix(APP_ARMOR) not in containers:
                yield annotation.invalid("container not found", key.removeprefix(APP_ARMOR))
            if text and text not in _PROFILES.values() and not text.startswith(_LOCAL):
                yield annotation.invalid(f"invalid AppArmor profile name: {quote(text)}")


def _is_cost(text: str) -> bool:
    match = re.fullmatch("0|[1-9][0-9]{0,9}|-0*([0-9]{1,10})", text)
    return match is not None and (int(match[1]) <= INT32 + 1 if match[1] else int(text) <= INT32)


def _tolerations(annotations: Field, text: str) -> Errors:
    spec_type = facts.type_named("io.k8s.api.core.v1.PodSpec")
    try:
        spec = canonical(spec_type, {"tolerations": parse(text.encode())})
    except DecodeError as error:
        return (annotations.invalid(str(error), _TOLERATIONS),)
    return validate_tolerations(annotations.child(_TOLERATIONS, spec.get("tolerations", [])))


def _seccomp(annotation: Field) -> Errors:
    text = annotation.text
    if text.startswith(_LOCAL):
        return descending_path(annotation.holding(text.removeprefix(_LOCAL)))
    if text in ("docker/default", *_PROFILES.values()):
        return ()
    return (annotation.invalid("must be a valid seccomp profile"),)


def validate_annotation_changes(annotations: Field, old: Object) -> Iterator[FieldError]:
    new = annotations.value or {}
    for changed, other, verb in ((old, new, "remove or update"), (new, old, "add")):
        for key, text in changed.items():
            if other.get(key) == text or (changed is new and key in old):
                continue
            if key.startswith(APP_ARMOR):
                yield annotations.key(key).forbidden(f"may not {verb} AppArmor annotations")
            elif key == MIRROR_ANNOTATION:
                yield annotations.key(key).forbidden(f"may not {verb} mirror pod annotation")


def validate_profile_agreement(annotations: Object, spec: Field) -> Errors:
    """Where a profile is given both as an annotation and as a field."""
    if not names_profiles(annotations):
        return ()
    return (*_seccomp_agreement(annotations, spec), *_app_armor_agreement(annotations, spec))


def names_profiles(annotations: Object) -> bool:
    for key in annotations:  # noqa: SIM110
        if key.startswith(_PROFILE_KEYS):
            return True
    return False


def _seccomp_agreement(annotations: Object, spec: Field) -> Iterator[FieldError]:
    keyed = [(CONTAINER_SECCOMP + c.value["name"], c) for c in container_fields(spec)]
    for key, holder in ((POD_SECCOMP, spec), *keyed):
        if key in annotations:
            text = annotations[key]
            text = "runtime/default" if text == "docker/default" else text
            yield from _agreement(holder["securityContext"]["seccompProfile"], text, "seccomp")


def _app_armor_agreement(annotations: Object, spec: Field) -> Iterator[FieldError]:
    if dig(spec.value, "os", "name") == "windows":
        return
    for container in container_fields(spec):
        if (text := annotations.get(APP_ARMOR + container.value["name"])) is not None:
            profile = container["securityContext"]["appArmorProfile"]
            if not profile.present:
                profile = profile.holding(spec["securityContext"]["appArmorProfile"].value)
            yield from _agreement(profile, text, "apparmor")


def _agreement(profile: Field, text: str, what: str) -> Errors:
    kind = profile["type"].text
    if kind == "Localhost" and text.startswith(_LOCAL):
        if text.removeprefix(_LOCAL) == profile["localhostProfile"].value:
            return ()
        detail = f"{what} profile in annotation and field must match"
        return (profile["localhostProfile"].forbidden(detail),)
    if kind == "Localhost" or _PROFILES.get(kind, text) != text:
        return (profile["type"].forbidden(f"{what} type in annotation and field must match"),)
    return ()


def adopt_app_armor(pod: Object) -> Iterator[str]:
    """Turns a new pod's AppArmor annotations into fields, and yields the keys to warn of."""
    spec, annotations = pod["spec"], pod["metadata"]["annotations"]
    if not names_profiles(annotations) or dig(spec, "os", "name") == "windows":
        return
    of_pod = spec["securityContext"].get("appArmorProfile")
    for container in all_containers(spec):
        key = APP_ARMOR + container["name"]
        if key not in annotations or dig(container, "securityContext", "appArmorProfile"):
            continue
        profile = _as_profile(annotations[key])
        if profile and list(validate_app_armor(Field(profile))):
            profile = None
        if profile and profile != of_pod:
            container.setdefault("securityContext", {})["appArmorProfile"] = profile
        if profile != of_pod or not of_pod:
            yield key


def _as_profile(text: str) -> Object | None:
    if text.startswith(_LOCAL):
        return {"type": "Localhost", "localhostProfile": text.removeprefix(_LOCAL)}
    return next(({"type": kind} for kind, name in _PROFILES.items() if name == text), None)
