"""Node."""

from collections.abc import Callable, Iterator

from pinnace.codec import json
from pinnace.codec.canonical import canonical
from pinnace.codec.errors import DecodeError
from pinnace.kinds.core.pods.tolerations import validate_taint_effect
from pinnace.kinds.core.resources import round_resources, validate_quantity
from pinnace.kinds.rules import NONE, not_by_namespace
from pinnace.meta import names
from pinnace.meta.addresses import cidr_warnings, is_dual_stack, legacy_cidr, parse_cidr
from pinnace.meta.checks import named
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, condition
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy
from pinnace.schema import facts

_ROLE_PREFIX = "node-role.kubernetes.io/"
_TAINTS = "scheduler.alpha.kubernetes.io/taints"
_AVOIDED_PODS = "scheduler.alpha.kubernetes.io/preferAvoidPods"


def _status(node: Object) -> str:
    ready = condition(node, "Ready")
    state = "Unknown" if not ready else "Ready" if ready["status"] == "True" else "NotReady"
    return f"{state},SchedulingDisabled" if node["spec"].get("unschedulable") else state


def _roles(node: Object) -> str:
    labels = node["metadata"].get("labels", {})
    roles = {key.removeprefix(_ROLE_PREFIX) for key in labels if key.startswith(_ROLE_PREFIX)}
    return ",".join(sorted((roles | {labels.get("kubernetes.io/role", "")}) - {""})) or NONE


def _address(kind: str) -> Callable[[Object], str]:
    return lambda node: next(
        (each["address"] for each in node["status"].get("addresses", ()) if each["type"] == kind),
        NONE,
    )


def _info(name: str, absent: str = "<unknown>") -> Callable[[Object], str]:
    return lambda node: node["status"]["nodeInfo"][name] or absent


class NodeStrategy(Strategy):
    selectable = {"spec.unschedulable": "false"}
    columns = (
        NAME,
        Column("Status", _status),
        Column("Roles", _roles),
        AGE,
        Column("Version", _info("kubeletVersion", "")),
        Column("Internal-IP", _address("InternalIP"), wide=True),
        Column("External-IP", _address("ExternalIP"), wide=True),
        Column("OS-Image", _info("osImage"), wide=True),
        Column("Kernel-Version", _info("kernelVersion"), wide=True),
        Column("Container-Runtime", _info("containerRuntimeVersion"), wide=True),
    )

    def stored_field(self, path: str) -> str:
        return super().stored_field(not_by_namespace(path))

    def default(self, node: Object) -> None:
        spec, status = node["spec"], node["status"]
        if "podCIDR" in spec and spec.get("podCIDRs", ())[:1] != [spec["podCIDR"]]:
            spec["podCIDRs"] = [spec["podCIDR"]]
        elif first := spec.get("podCIDRs", [""])[0]:
            spec["podCIDR"] = first
        round_resources(status.get("capacity"))
        round_resources(status.get("allocatable"))
        if "capacity" in status and "allocatable" not in status:
            status["allocatable"] = dict(status["capacity"])

    def prepare(self, node: Object, old: Object | None) -> None:
        if old:
            node["status"] = old["status"]
        else:  # a kubelet registers with its status
            node["status"].pop("config", None)
        if not old or "configSource" not in old["spec"]:
            node["spec"].pop("configSource", None)

    def prepare_status(self, node: Object, old: Object) -> None:
        super().prepare_status(node, old)
        if "config" not in old["status"]:
            node["status"].pop("config", None)

    def validate(self, node: Object, old: Object | None) -> Iterator[FieldError]:
        root = Field(node)
        spec = root["spec"]
        yield from _validate_taints(root["metadata"].child("taints", spec["taints"].value))
        yield from _validate_pod_ranges(spec["podCIDRs"])
        yield from _validate_report(root)
        if (swap := root["status"]["nodeInfo"]["swap"]["capacity"]).present and swap.number <= 0:
            shown = root["metadata"]["nodeSwapStatus"]["capacity"]
            yield shown.invalid("must be greater than zero", swap.value)
        if old:
            yield from _validate_addresses(root["status"]["addresses"])
            yield from _validate_change(spec, old["spec"])

    def validate_status(self, node: Object, old: Object) -> Iterator[FieldError]:
        root = Field(node)
        yield from _validate_report(root)
        yield from _validate_addresses(root["status"]["addresses"])

    def warnings(self, node: Object, old: Object | None) -> Iterator[str]:
        spec = Field(node)["spec"]
        if "configSource" in spec:
            yield "spec.configSource: the feature is removed"
        if "externalID" in spec:
            yield "spec.externalID: this field is deprecated, and is unused by Kubernetes"
        for cidr in spec["podCIDRs"]:
            yield from cidr_warnings(cidr)


def _validate_taints(taints: Field) -> Iterator[FieldError]:
    seen = set()
    for taint in taints:
        yield from named(taint["key"], names.qualified_name)
        if problems := names.label_value(taint["value"].text):
            yield taint["value"].invalid(";".join(problems))
        yield from validate_taint_effect(taint["effect"])
        if (key := (taint["key"].value, taint["effect"].value)) in seen:
            error = taint.duplicate()
            yield error._replace(
                message=f"{error.message}: taints must be unique by key and effect pair"
            )
        seen.add(key)


def _validate_pod_ranges(cidrs: Field) -> Iterator[FieldError]:
    for cidr in cidrs:
        yield from legacy_cidr(cidr)
    if len(cidrs) > 1:
        malformed = next((cidr for cidr in cidrs.value if parse_cidr(cidr) is None), None)
        if malformed is not None:
            yield cidrs.internal(
                "invalid PodCIDRs. failed to check with dual stack with error:"
                f"invalid CIDR[{cidrs.value.index(malformed)}]: <nil> "
                f"(invalid CIDR address: {malformed})"
            )
        if (
            malformed is not None
            or len(cidrs) > 2
            or not is_dual_stack(map(parse_cidr, cidrs.value))
        ):
            yield cidrs.invalid("may specify no more than one CIDR for each IP family")


def _validate_report(node: Field) -> Iterator[FieldError]:
    """What a write to the status can change too."""
    for member in ("capacity", "allocatable"):
        resources = node["status"][member]
        for name in resources.value or ():
            yield from validate_quantity(name, resources[name])
    annotations = node["metadata"]["annotations"]
    if annotations[_TAINTS]:
        yield from _validate_annotated_taints(annotations)
    if annotations[_AVOIDED_PODS]:
        yield from _validate_avoided_pods(annotations)


def _validate_annotated_taints(annotations: Field) -> Iterator[FieldError]:
    try:
        sent = json.parse(annotations[_TAINTS].text.encode())
        taints = canonical(facts.type_of("v1", "NodeSpec"), {"taints": sent}).get("taints")
    except DecodeError as error:
        yield annotations.invalid(str(error), _TAINTS)
    else:
        yield from _validate_taints(annotations.child(_TAINTS, taints))


def _validate_avoided_pods(annotations: Field) -> Iterator[FieldError]:
    try:
        avoided = Field(json.parse(annotations[_AVOIDED_PODS].text.encode()))["preferAvoidPods"]
        owners = [entry["podSignature"]["podController"] for entry in avoided]
        controlling = [owner["controller"].value for owner in owners]
    except (DecodeError, AttributeError, TypeError) as error:
        problem = str(error) if isinstance(error, DecodeError) else "must hold a list of pods"
        yield annotations["AvoidPods"].invalid(problem, _AVOIDED_PODS)
        return
    for index, owner in enumerate(owners):
        signature = annotations.child(_AVOIDED_PODS).child(index)["PodSignature"]
        if not owner.present:
            yield signature.required()
        elif not controlling[index]:
            yield signature["PodController"]["Controller"].invalid(
                "must point to a controller", False
            )


def _validate_addresses(addresses: Field) -> Iterator[FieldError]:
    seen = set()
    for address in addresses:
        if (key := (address["type"].value, address["address"].value)) in seen:
            yield address.duplicate()
        seen.add(key)


def _validate_change(spec: Field, old: Object) -> Iterator[FieldError]:
    for name, label in (("podCIDRs", "podCIDR"), ("providerID", "providerID")):
        if name in old and spec[name].value != old[name]:
            yield spec[name].forbidden(
                f'node updates may not change {label} except from "" to valid'
            )
    if spec["externalID"].value != old.get("externalID"):
        yield spec["externalID"].forbidden("may not be updated")
