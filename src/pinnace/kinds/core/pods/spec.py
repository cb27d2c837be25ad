"""Validation of a whole pod spec, in a Pod or in a template."""

from collections.abc import Callable, Iterator

from pinnace.kinds.core.pods import affinity, network, requirements, systems
from pinnace.kinds.core.pods.annotations import (
    validate_pod_annotations,
    validate_profile_agreement,
)
from pinnace.kinds.core.pods.containers import validate_containers
from pinnace.kinds.core.pods.rules import (
    INT32,
    WHOLE,
    Rule,
    Surroundings,
    member_chosen,
    name_rule,
    validate_preemption_policy,
    where_set,
)
from pinnace.kinds.core.pods.security import validate_pod_security
from pinnace.kinds.core.pods.tolerations import validate_tolerations
from pinnace.kinds.core.pods.volumes import validate_volumes
from pinnace.kinds.core.references import is_mirror
from pinnace.meta import names
from pinnace.meta.checks import between, named
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.metadata import validate_annotations, validate_labels
from pinnace.meta.objects import Object


def _readiness_gates(gates: Field) -> Iterator[FieldError]:
    for gate in gates:
        yield from named(gate["conditionType"], names.qualified_name)


def _scheduling_gates(gates: Field) -> Iterator[FieldError]:
    seen = set()
    for gate in gates:
        name = gate.holding(gate.value["name"])
        yield from named(name, names.qualified_name)
        if name.value in seen:
            yield name.duplicate()
        seen.add(name.value)


_DNS_POLICIES = ("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None")
_GATES_AND_SPREAD: dict[str, Rule] = {
    "readinessGates": _readiness_gates,
    "schedulingGates": _scheduling_gates,
    "topologySpreadConstraints": affinity.validate_spread,
}
_SETTINGS: dict[str, Rule] = {
    "serviceAccountName": name_rule(names.dns_subdomain),
    "nodeName": name_rule(names.dns_subdomain),
    "activeDeadlineSeconds": lambda seconds: between(seconds, 1, INT32),
    "hostname": name_rule(names.dns_label),
    "subdomain": name_rule(names.dns_label),
    "tolerations": validate_tolerations,
    "hostAliases": network.validate_host_aliases,
    "priorityClassName": name_rule(names.dns_subdomain),
    "runtimeClassName": name_rule(names.dns_subdomain),
    "preemptionPolicy": validate_preemption_policy,
    "overhead": requirements.validate_overhead,
}


def validate_spec(spec: Field, pod_meta: Object | None, allow_privileged: bool) -> list[FieldError]:
    """A template has no `pod_meta`."""
    values = spec.value
    errors: list[FieldError] = []
    volumes: dict[str, Object] = {}
    if "volumes" in values:
        errors += validate_volumes(spec["volumes"], (pod_meta or {}).get("name", ""), volumes)
    if "resourceClaims" in values and pod_meta and is_mirror({"metadata": pod_meta}):
        errors.append(WHOLE.forbidden("static pods do not support resource claims"))
    elif "resourceClaims" in values:
        errors += requirements.validate_claims(spec["resourceClaims"])
    errors += validate_containers(spec, Surroundings(values, volumes, allow_privileged))
    if "resources" in values:
        errors += requirements.validate_pod_level(spec)
    if "hostNetwork" in values:
        errors += network.validate_host_network_ports(spec, is_pod=pod_meta is not None)
    errors += member_chosen(spec, "restartPolicy", ("Always", "OnFailure", "Never"))
    errors += member_chosen(spec, "dnsPolicy", _DNS_POLICIES)
    if "nodeSelector" in values:
        errors += validate_labels(spec["nodeSelector"])
    errors += validate_pod_security(spec)
    if "affinity" in values:
        errors += affinity.validate_affinity(spec["affinity"])
    if "dnsConfig" in values or values["dnsPolicy"] == "None":
        errors += network.validate_dns(spec)
    errors += where_set(spec, _GATES_AND_SPREAD)
    errors += systems.validate_host_process(spec, allow_privileged)
    if values.get("hostUsers") is False:
        errors += systems.validate_own_users(spec)
    errors += where_set(spec, _SETTINGS)
    if "os" in values:
        errors += systems.validate_os(spec)
    return errors


def new_errors(validate: Callable[[Field], Errors], field: Field, old: Object | None) -> Errors:
    """Less the errors that the stored value has too: an older release may have let it in."""
    if field.value == old:
        return ()
    errors = list(validate(field))
    if errors and old is not None:
        known = set(validate(field.holding(old)))
        return [error for error in errors if error not in known]
    return errors


def validate_template(template: Field, old: Object | None, allow_privileged: bool) -> Errors:
    return new_errors(lambda given: _template(given, allow_privileged), template, old)


def _template(template: Field, allow_privileged: bool) -> Iterator[FieldError]:
    # Errors in a template's metadata are reported with no "metadata" in their path.
    meta, spec = template.holding(template.value["metadata"]), template["spec"]
    yield from validate_labels(meta["labels"])
    if annotations := meta["annotations"]:
        yield from validate_annotations(annotations)
        yield from validate_pod_annotations(annotations, spec.value)
    yield from validate_spec(spec, None, allow_privileged)
    if annotations:
        yield from validate_profile_agreement(annotations.value, spec)
    if "ephemeralContainers" in spec.value:
        yield spec["ephemeralContainers"].forbidden(
            "ephemeral containers not allowed in pod template"
        )
