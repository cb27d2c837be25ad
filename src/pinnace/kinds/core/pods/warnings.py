"""What is allowed in a pod's spec, but is probably a mistake."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from pinnace.kinds.core.claims import claim_spec_warnings
from pinnace.kinds.core.pods import affinity
from pinnace.kinds.core.pods.annotations import (
    APP_ARMOR,
    CONTAINER_SECCOMP,
    POD_SECCOMP,
    names_profiles,
)
from pinnace.kinds.core.pods.rules import container_fields
from pinnace.meta import names
from pinnace.meta.addresses import ip_warnings
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object
from pinnace.meta.quantity import NANO, parse_quantity
from pinnace.meta.text import quote

MOST_WARNINGS = 1000  # some are about pairs, whose number grows as the square
MOST_COMPARED = 1000

DEPRECATED_NODE_LABELS = {
    "beta.kubernetes.io/arch": 'deprecated since v1.14; use "kubernetes.io/arch" instead',
    "beta.kubernetes.io/os": 'deprecated since v1.14; use "kubernetes.io/os" instead',
    "failure-domain.beta.kubernetes.io/region": (
        'deprecated since v1.17; use "topology.kubernetes.io/region" instead'
    ),
    "failure-domain.beta.kubernetes.io/zone": (
        'deprecated since v1.17; use "topology.kubernetes.io/zone" instead'
    ),
    "beta.kubernetes.io/instance-type": (
        'deprecated since v1.17; use "node.kubernetes.io/instance-type" instead'
    ),
    "node-role.kubernetes.io/master": 'use "node-role.kubernetes.io/control-plane" instead',
    "app.kubernetes.io/created-by": "deprecated since v1.9",
    "scheduler.alpha.kubernetes.io/preferAvoidPods": (
        "deprecated since v1.22; use Taints and Tolerations instead"
    ),
}
_USE_SYSCTLS = 'non-functional in v1.11+; use the "sysctls" field instead'
_USE_SECCOMP = 'non-functional in v1.27+; use the "seccompProfile" field instead'
USE_APP_ARMOR = 'deprecated since v1.30; use the "appArmorProfile" field instead'
_DEAD_ANNOTATIONS = {
    "scheduler.alpha.kubernetes.io/critical-pod": (
        'non-functional in v1.16+; use the "priorityClassName" field instead'
    ),
    "security.alpha.kubernetes.io/sysctls": _USE_SYSCTLS,
    "security.alpha.kubernetes.io/unsafe-sysctls": _USE_SYSCTLS,
}
DEPRECATED_SOURCES = {
    "photonPersistentDisk": "deprecated in v1.11, non-functional in v1.16+",
    "gitRepo": "deprecated in v1.11, and disabled by default in v1.33+",
    "scaleIO": "deprecated in v1.16, non-functional in v1.22+",
    "flocker": "deprecated in v1.22, non-functional in v1.25+",
    "storageos": "deprecated in v1.22, non-functional in v1.25+",
    "quobyte": "deprecated in v1.22, non-functional in v1.25+",
    "glusterfs": "deprecated in v1.25, non-functional in v1.26+",
    "cephfs": "deprecated in v1.28, non-functional in v1.31+",
    "rbd": "deprecated in v1.28, non-functional in v1.31+",
}
_MATCHES_NONE = "a null labelSelector results in matching no pod"


def pod_name_warnings(obj: Object, use: str) -> list[str]:
    """`use` says how the object's name comes to be a hostname."""
    if problems := names.dns_label(obj["metadata"]["name"]):
        return [
            f"metadata.name: this is used in {use}, which can result in surprising behavior; a DNS "
            f"label is recommended: [{' '.join(problems)}]"
        ]
    return []


def pod_warnings(pod: Field, is_template: bool = True) -> list[str]:
    return list(islice(_warnings(pod, is_template), MOST_WARNINGS))


def _warnings(pod: Field, is_template: bool) -> Iterator[str]:
    spec, annotations = pod["spec"], pod["metadata"]["annotations"]
    values = spec.value
    if "nodeSelector" in values:
        yield from node_label_warnings(spec["nodeSelector"])
    if "nodeAffinity" in values.get("affinity", ()):
        yield from _node_affinity(spec["affinity"]["nodeAffinity"])
    if "topologySpreadConstraints" in values:
        yield from _spread(spec["topologySpreadConstraints"])
    if annotations.value:
        for key, advice in _DEAD_ANNOTATIONS.items():
            if key in annotations.value:
                yield f"{annotations.key(key).path}: {advice}"
    if "volumes" in values:
        yield from _volumes(spec["volumes"])
    if "hostAliases" in values:
        yield from _repeats(spec["hostAliases"], "ip")
    if "imagePullSecrets" in values:
        yield from _repeats(spec["imagePullSecrets"], "name")
        for secret in spec["imagePullSecrets"]:
            if not secret.value:
                yield f'{secret["name"].path}: invalid empty name ""'
    if "overhead" in values:
        for name in ("memory", "ephemeral-storage"):
            if name in values["overhead"] and _is_fractional(values["overhead"][name]):
                yield _fraction(spec["overhead"].key(name))
    profiled = annotations.value and names_profiles(annotations.value)
    if (
        profiled
        and POD_SECCOMP in annotations
        and "seccompProfile" not in values["securityContext"]
    ):
        yield f"{annotations.key(POD_SECCOMP).path}: {_USE_SECCOMP}"
    containers = container_fields(spec)
    for container in containers:
        if profiled:
            yield from _profile_annotations(annotations, container.value, values, is_template)
        yield from _container(container)
    yield from _ports(containers)
    if values["terminationGracePeriodSeconds"] < 0:
        yield (
            f"{spec['terminationGracePeriodSeconds'].path}: must be >= 0; negative values are "
            "invalid and will be treated as 1"
        )
    if "affinity" in values:
        for term in affinity.pod_terms(spec["affinity"]):
            if "labelSelector" not in term.value:
                yield f"{term['labelSelector'].path}: {_MATCHES_NONE}"
    if "dnsConfig" in values:
        for server in spec["dnsConfig"]["nameservers"]:
            yield from ip_warnings(server)
    if "hostAliases" in values:
        for alias in spec["hostAliases"]:
            yield from ip_warnings(alias["ip"])


def node_label_warnings(labels: Field) -> Iterator[str]:
    for key in labels.value or ():
        if key in DEPRECATED_NODE_LABELS:
            yield f"{labels.key(key).path}: {DEPRECATED_NODE_LABELS[key]}"


def _deprecated_key(key: Field) -> Iterable[str]:
    advice = DEPRECATED_NODE_LABELS.get(key.text)
    return (f"{key.path}: {key.text} is {advice}",) if advice else ()


def node_term_warnings(term: Field, check_values: bool = False) -> Iterator[str]:
    for requirement in term["matchExpressions"]:
        yield from _deprecated_key(requirement["key"])
        for value in requirement["values"] if check_values else ():
            for problem in names.label_value(value.text):
                yield f"{value.path}: {value.text} is invalid, {problem}"


def _node_affinity(nodes: Field) -> Iterator[str]:
    for term in nodes[affinity.REQUIRED]["nodeSelectorTerms"]:
        yield from node_term_warnings(term)
    for term in nodes[affinity.PREFERRED]:
        yield from node_term_warnings(term["preference"], check_values=True)


def _spread(constraints: Field) -> Iterator[str]:
    for constraint in constraints:
        yield from _deprecated_key(constraint["topologyKey"])
        if "labelSelector" not in constraint.value:
            yield f"{constraint['labelSelector'].path}: {_MATCHES_NONE}"


def _repeats(items: Field, member: str) -> Iterator[str]:
    seen = set()
    for item in items:
        if (text := item[member].text) in seen:
            yield f"{item[member].path}: duplicate {member} {quote(text)}"
        seen.add(text)


def _is_fractional(size: str) -> bool:
    return parse_quantity(size).nanos % NANO != 0


def _fraction(size: Field) -> str:
    return f"{size.path}: fractional byte value {quote(size.text)} is invalid, must be an integer"


def _profile_annotations(
    annotations: Field, container: Object, spec: Object, is_template: bool
) -> Iterator[str]:
    context = container.get("securityContext", ())
    key = CONTAINER_SECCOMP + container["name"]
    if key in annotations.value and "seccompProfile" not in context:
        yield f"{annotations.key(key).path}: {_USE_SECCOMP}"
    # A Pod is warned as its annotation is turned into a field.
    key = APP_ARMOR + container["name"]
    has_field = "appArmorProfile" in context or "appArmorProfile" in spec["securityContext"]
    if is_template and key in annotations.value and not has_field:
        yield f"{annotations.key(key).path}: {USE_APP_ARMOR}"


def _container(container: Field) -> Iterator[str]:
    if resources := container.value["resources"]:
        for name in ("memory", "ephemeral-storage"):
            for side in ("limits", "requests"):
                if name in resources.get(side, ()) and _is_fractional(resources[side][name]):
                    yield _fraction(container["resources"][side].key(name))
    seen = set()
    for index, variable in enumerate(container.value.get("env", ())):
        name = variable["name"]
        # X="$(X):more" extends the earlier X, and is meant.
        if name in seen and (
            (text := variable.get("value", "")) == f"$({name})" or f"$({name})" not in text
        ):
            yield (
                f"{container['env'].child(index).path}: hides previous definition of {quote(name)}"
                ", which may be dropped when using apply"
            )
        seen.add(name)


def _ports(containers: list[Field]) -> Iterator[str]:
    ports: list[Field] = []
    for container in containers:
        if "ports" in container.value:
            ports += container["ports"]
    by_number: dict[tuple[int, str], list[Field]] = {}
    for port in ports[:MOST_COMPARED]:
        values = port.value
        if "hostIP" in values and "hostPort" not in values:
            yield (
                f"{port.path}: hostIP set without hostPort: {{Name:{values.get('name', '')} "
                f"HostPort:0 ContainerPort:{values['containerPort']} "
                f"Protocol:{values['protocol']} HostIP:{values['hostIP']}}}"
            )
        others = by_number.setdefault((values["containerPort"], values["protocol"]), [])
        for other in others:
            if clash := _port_clash(values, other.value):
                yield f"{port.path}: {clash} port definition with {other.path}"
        others.append(port)
    by_name: dict[str, Field] = {}
    for port in ports:
        name = port.value.get("name")
        if name and (first := by_name.setdefault(name, port)) is not port:
            yield (
                f"{port.path}: duplicate port name {quote(name)} with {first.path}, services and "
                f"probes that select ports by name will use {first.path}"
            )


def _port_clash(port: Object, other: Object) -> str:
    same_port = port.get("hostPort") == other.get("hostPort")
    if same_port and port.get("hostIP") == other.get("hostIP"):
        return "duplicate"
    if "hostPort" not in port or "hostPort" not in other:
        return "overlapping"
    return (
        "dangerously ambiguous" if same_port and ("hostIP" in port) != ("hostIP" in other) else ""
    )


def _volumes(volumes: Field) -> Iterator[str]:
    for index, volume in enumerate(volumes.value):
        for kind in volume:
            if kind in DEPRECATED_SOURCES:
                source = volumes.child(index)["storageOS" if kind == "storageos" else kind]
                yield f"{source.path}: {DEPRECATED_SOURCES[kind]}"
            elif kind == "ephemeral":
                template = volumes.child(index, volume)[kind]["volumeClaimTemplate"]
                yield from claim_spec_warnings(template["spec"])
    for volume in volumes.value:
        for kind, source in volume.items():
            if kind == "projected":
                yield from _projected_overlaps(volume)
            elif kind in ("configMap", "secret", "downwardAPI") and "items" in source:
                files = [(item["path"], None) for item in source["items"]]
                yield from _overlaps(volume, _origin(kind, source), files)


def _origin(kind: str, source: Object) -> str:
    name = source.get("name") or source.get("secretName")
    return kind[0].upper() + kind[1:] + (f" {quote(name)}" if name else "")


def _projected_overlaps(volume: Object) -> Iterator[str]:
    files = []
    for source in volume["projected"].get("sources") or ():
        if not source:
            yield f"volume {quote(volume['name'])} (Projected) has no sources provided"
        for kind, given in source.items():
            for item in (given,) if "path" in given else given.get("items", ()):
                files.append((item["path"], (kind, given)))
    yield from _overlaps(volume, "Projected", files)


File = tuple[str, tuple[str, Object] | None]  # its path; in a projection, its source too


def _shown(folder: str, source: tuple[str, Object] | None) -> str:
    return quote(folder[:-1]) + (f" ({_origin(*source)})" if source else "")


def _overlaps(volume: Object, what: str, files: Sequence[File]) -> Iterator[str]:
    earlier: list[File] = []
    for path, source in files[:MOST_COMPARED]:
        folder = path.rstrip("/") + "/"
        for other, other_source in earlier:
            if folder.startswith(other) or other.startswith(folder):
                yield (
                    f"volume {quote(volume['name'])} ({what}): overlapping paths: "
                    f"{_shown(folder, source)} with {_shown(other, other_source)}"
                )
        earlier.append((folder, source))
