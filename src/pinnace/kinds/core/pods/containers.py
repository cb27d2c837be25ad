"""A pod's three lists of containers."""

from collections.abc import Iterator

from pinnace.kinds.core.pods import environment, network, requirements, volumes
from pinnace.kinds.core.pods.probes import PROBES, validate_probes
from pinnace.kinds.core.pods.rules import (
    Surroundings,
    is_sidecar,
    lasting_containers,
    member_chosen,
    member_named,
)
from pinnace.kinds.core.pods.security import validate_container_security
from pinnace.meta import names
from pinnace.meta.fields import Errors, Field, FieldError

_NOT_EPHEMERAL = (
    "ports", "resources", "resizePolicy", "restartPolicy", "restartPolicyRules", *PROBES,
    "lifecycle",
)  # fmt: skip


def _common(container: Field, around: Surroundings) -> list[FieldError]:
    values = container.value
    errors = [*member_named(container, "name", names.dns_label)]
    if "image" not in values:
        errors.append(container["image"].required())
    errors += member_chosen(
        container, "terminationMessagePolicy", ("File", "FallbackToLogsOnError")
    )
    if "ports" in values:
        errors += network.validate_ports(container["ports"])
    if "env" in values:
        errors += environment.validate_env(container["env"])
    if "envFrom" in values:
        errors += environment.validate_env_from(container["envFrom"])
    if "volumeMounts" in values:
        errors += volumes.validate_mounts(container, around)
    if "volumeDevices" in values:
        errors += volumes.validate_devices(container, around)
    errors += member_chosen(container, "imagePullPolicy", ("Always", "IfNotPresent", "Never"))
    if values["resources"]:
        errors += requirements.validate_requirements(container["resources"], around.spec)
    if "resizePolicy" in values:
        errors += requirements.validate_resize_policy(container["resizePolicy"], around.spec)
    if "securityContext" in values:
        errors += validate_container_security(container["securityContext"], around)
    return errors


def validate_containers(spec: Field, around: Surroundings) -> list[FieldError]:
    errors: list[FieldError] = []
    containers = list(spec["containers"])
    if not containers:
        errors.append(spec["containers"].required())
    taken: set[str] = set()
    for container in containers:
        errors += _common(container, around)
        errors += _claim_name(container, taken)
        errors += validate_probes(container, around.spec)
    errors += network.host_port_conflicts(containers)
    taken.discard("")
    if "initContainers" in spec.value:
        for container in spec["initContainers"]:
            errors += _init_container(container, around, taken)
    if "ephemeralContainers" in spec.value:
        errors += _ephemeral_containers(spec["ephemeralContainers"], around)
    return errors


def _claim_name(container: Field, taken: set[str]) -> Errors:
    if container.value["name"] in taken:
        return (container["name"].duplicate(),)
    taken.add(container.value["name"])
    return ()


def _init_container(container: Field, around: Surroundings, taken: set[str]) -> list[FieldError]:
    errors = _common(container, around)
    if container.value["name"]:
        errors += _claim_name(container, taken)
    errors += network.host_port_conflicts([container])
    if is_sidecar(container.value):
        errors += validate_probes(container, around.spec)
        return errors
    for name in ("lifecycle", *PROBES):
        if name in container.value:
            refusal = "may not be set for init containers without restartPolicy=Always"
            errors.append(container[name].forbidden(refusal))
    return errors


def _ephemeral_containers(containers: Field, around: Surroundings) -> Iterator[FieldError]:
    targets = {container["name"] for container in lasting_containers(around.spec)}
    taken = set(targets)
    for index, container in enumerate(containers):
        yield from _common(container, around)
        yield from validate_image_spelling(containers, index)
        yield from _claim_name(container, taken)
        if (target := container["targetContainerName"]) and target.value not in targets:
            yield target.not_found()
        for name in _NOT_EPHEMERAL:
            if container[name] if name == "resources" else name in container:
                yield container[name].forbidden("cannot be set for an Ephemeral Container")
        for mount in container["volumeMounts"]:
            for name in ("subPath", "subPathExpr"):
                if name in mount:
                    yield mount[name].forbidden("cannot be set for an Ephemeral Container")


def validate_image_spelling(containers: Field, index: int) -> Errors:
    """Asked of pods only: some tools leave a blank image in a template, to fill in later."""
    image = containers.value[index].get("image", "")
    if image == image.strip():
        return ()
    return (containers.at(index, "image").invalid("must not have leading or trailing whitespace"),)
