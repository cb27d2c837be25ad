"""A pod's status: its defaults, and what a kubelet or scheduler may write there."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.defaults import round_requirements
from pinnace.kinds.core.pods.gates import STATUS_LISTS
from pinnace.kinds.core.pods.rules import INT32, is_sidecar
from pinnace.kinds.core.resources import round_resources
from pinnace.meta import clock, names
from pinnace.meta.addresses import ip_warnings, is_dual_stack, legacy_ip, parse_ip
from pinnace.meta.checks import between, immutable, named
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, condition, dig

_KNOWN_CONDITIONS = frozenset((
    "PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready",
))  # fmt: skip
_NOT_NEGATIVE = "must be a non-negative integer"


def is_finished(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def is_true(pod: Object, kind: str) -> bool:
    return bool(dig(condition(pod, kind), "status") == "True")


def set_condition(pod: Object, kind: str, **details: str) -> None:
    """Makes a condition true, keeping its time if it already was."""
    old = condition(pod, kind)
    since = old["lastTransitionTime"] if old and old["status"] == "True" else clock.timestamp()
    new = {"type": kind, "status": "True", "lastTransitionTime": since, **details}
    conditions = pod["status"].setdefault("conditions", [])
    if old:
        conditions[conditions.index(old)] = new
    else:
        conditions.append(new)


def default_status(status: Object) -> None:
    # podIP is the first of podIPs. Old clients know only podIP, so it wins.
    if "podIP" in status:
        if "podIPs" not in status or status["podIPs"][0]["ip"] != status["podIP"]:
            status["podIPs"] = [{"ip": status["podIP"]}]
    elif "podIPs" in status:
        status["podIP"] = status["podIPs"][0]["ip"]
    for kind in STATUS_LISTS:
        for container in status.get(kind, ()):
            round_resources(container.get("allocatedResources"))
            if "resources" in container:
                round_requirements(container["resources"])


def keep_what_old_clients_drop(status: Object, old: Object) -> None:
    for name in ("qosClass", "observedGeneration"):
        if name in old:
            status.setdefault(name, old[name])
    observed: dict[str, list[int]] = {}
    for was in reversed(old.get("conditions", ())):
        observed.setdefault(was["type"], []).append(was.get("observedGeneration", 0))
    for given in status.get("conditions", ()):
        if (earlier := observed.get(given["type"])) and (generation := earlier.pop()):
            given.setdefault("observedGeneration", generation)


def validate_status(status: Field, old: Object, spec: Object) -> Iterator[FieldError]:
    values = status.value
    for index, given in enumerate(values.get("conditions", ())):
        if given.get("observedGeneration", 0) < 0:
            yield (
                status["conditions"]
                .child(index, given)["observedGeneration"]
                .invalid(_NOT_NEGATIVE)
            )
        if given["type"] not in _KNOWN_CONDITIONS:
            custom = status["conditions"].child(index).child("Type", given["type"])
            yield from named(custom, names.qualified_name)
    if values.get("nominatedNodeName") not in (None, old.get("nominatedNodeName")):
        yield from named(status["nominatedNodeName"], names.dns_subdomain)
    if values.get("observedGeneration", 0) < 0:
        yield status["observedGeneration"].invalid(_NOT_NEGATIVE)
    yield from immutable(status["qosClass"], old.get("qosClass"))
    for kind in STATUS_LISTS:
        if kind in old:
            yield from _revivals(status[kind], old[kind], kind, spec)
    if "resourceClaimStatuses" in values:
        yield from _claims(status["resourceClaimStatuses"], spec)
    yield from _addresses(status["podIPs"], old.get("podIPs", []))
    if "hostIPs" in values and values["hostIPs"][0]["ip"] != values.get("hostIP", ""):
        yield next(iter(status["hostIPs"]))["ip"].invalid("must be equal to `hostIP`")
    yield from _addresses(status["hostIPs"], old.get("hostIPs", []))
    for kind in STATUS_LISTS:
        if kind in values:
            for container in status[kind]:
                if "linux" in container.value.get("user", ()):
                    yield from _user(container["user"]["linux"], spec)


def _revivals(given: Field, old: list[Object], kind: str, spec: Object) -> Iterator[FieldError]:
    """A container that has ended for good must stay so."""
    policy = "Never" if kind == "ephemeralContainerStatuses" else spec["restartPolicy"]
    if policy == "Always":
        return
    alive = {c["name"] for c in given.value or () if "terminated" not in c["state"]}
    if kind == "initContainerStatuses":
        alive -= {c["name"] for c in spec.get("initContainers", ()) if is_sidecar(c)}
    for index, was in enumerate(old):
        ended = was["state"].get("terminated")
        if ended and was["name"] in alive and not (ended["exitCode"] and policy == "OnFailure"):
            state = given.child(index)["state"]
            yield state.forbidden("may not be transitioned to non-terminated state")


def _claims(claims: Field, spec: Object) -> Iterator[FieldError]:
    declared = {claim["name"] for claim in spec.get("resourceClaims", ())}
    seen = set()
    for claim in claims:
        name = claim["name"]
        if name.value not in declared:
            yield name.invalid("must match the name of an entry in `spec.resourceClaims`")
        if name.value in seen:
            yield name.duplicate()
        seen.add(name.value)
        if "resourceClaimName" in claim:
            yield from named(name.holding(claim.value["resourceClaimName"]), names.dns_subdomain)


def _addresses(addresses: Field, old: list[Object]) -> Iterator[FieldError]:
    if not addresses.value or addresses.value == old:
        return
    for address in addresses:
        yield from legacy_ip(address.holding(address.value["ip"]))
    if len(addresses) > 1:
        texts = [address["ip"] for address in addresses.value]
        parsed = [parse_ip(text) for text in texts]
        if None in parsed:
            bad = parsed.index(None)
            yield addresses.internal(
                f"failed to check for dual stack with error:invalid IP[{bad}]: {texts[bad]}"
            )
        if None in parsed or len(texts) > 2 or not is_dual_stack(parsed):
            yield addresses.invalid(
                "may specify no more than one IP for each IP family", [{"IP": t} for t in texts]
            )


def _user(user: Field, spec: Object) -> Iterator[FieldError]:
    if dig(spec, "os", "name") == "windows":
        yield user.forbidden("cannot be set for a windows pod")
        return
    for number in (user["uid"], user["gid"], *user["supplementalGroups"]):
        yield from between(number, 0, INT32)


def status_warnings(status: Field) -> Iterator[str]:
    for kind in ("podIPs", "hostIPs"):
        if kind in status.value:
            for address in status[kind]:
                yield from ip_warnings(address["ip"])
