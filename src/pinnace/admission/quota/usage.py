"""What an object uses of a quota, and which scopes it falls in."""

from collections.abc import Collection, Iterable

from pinnace.kinds.core import resources
from pinnace.kinds.core.claims import storage_class_of
from pinnace.kinds.core.pods import sizing
from pinnace.kinds.core.pods.affinity import pod_terms
from pinnace.kinds.core.pods.gates import STATUS_LISTS
from pinnace.kinds.core.pods.rules import is_sidecar, lasting_containers
from pinnace.kinds.core.pods.status import is_finished
from pinnace.kinds.core.resources import COMPUTE, Amounts, add_to, amounts, raise_to
from pinnace.meta import clock
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object, condition, dig
from pinnace.meta.quantity import NANO, Quantity, parse_quantity

_STORAGE_CLASS = ".storageclass.storage.k8s.io/"
_DEVICE_CLASS = ".deviceclass.resource.k8s.io/devices"
_ALL_DEVICES = 32  # the most that one claim can be given


def _count(number: int) -> Quantity:
    return Quantity(number * NANO)


class Meter:
    """For one resource, named as "pods" or "deployments.apps". This one only counts."""

    def __init__(self, resource: str) -> None:
        self._counts = [f"count/{resource}"] + ([resource] if resource in resources.COUNTED else [])

    def measures(self, name: str) -> bool:
        """Whether such objects can use any of what a quota calls by this name."""
        return name in self._counts

    def usage(self, obj: Object) -> Amounts:
        return dict.fromkeys(self._counts, _count(1))

    def in_scope(self, obj: Object, scope: Object) -> bool:
        return False

    def unstated(self, obj: Object, bounded: Collection[str]) -> str:
        """What the object must state, and does not, for its use of these to be known."""
        return ""


def _selected(scope: Object, names: Iterable[str | None]) -> bool:
    """By a scope that takes values: whether any of the object's names is selected."""
    given, operator = {name for name in names if name}, str(scope["operator"])
    if operator in ("Exists", "DoesNotExist"):
        return bool(given) == (operator == "Exists")
    values = set(scope.get("values", ()))
    return bool(given & values) if operator == "In" else not given or bool(given - values)


class _PodMeter(Meter):
    def measures(self, name: str) -> bool:
        side, _, rest = name.partition(".")
        return (
            name in (*self._counts, *COMPUTE)
            or (side in sizing.SIDES and rest in COMPUTE)
            or resources.is_huge_pages(name.removeprefix("requests."))
            or (side == "requests" and not resources.is_native(name))
        )

    def usage(self, pod: Object) -> Amounts:
        used = super().usage(pod)
        if is_finished(pod) or _is_overdue(pod["metadata"]):
            del used["pods"]
            return used
        overhead = amounts(pod["spec"].get("overhead"))
        requests = sizing.of_pod(pod["spec"], "requests", _held(pod, "requests"))
        limits = sizing.of_pod(pod["spec"], "limits", _held(pod, "limits"))
        add_to(requests, overhead)
        add_to(limits, {name: extra for name, extra in overhead.items() if limits.get(name)})
        for name, amount in requests.items():
            if name in COMPUTE or resources.is_huge_pages(name):
                used[name] = used[f"requests.{name}"] = amount
            elif resources.is_extended(name):
                used[f"requests.{name}"] = amount
        return used | {f"limits.{name}": limits[name] for name in COMPUTE if name in limits}

    def in_scope(self, pod: Object, scope: Object) -> bool:
        spec, name = pod["spec"], str(scope["scopeName"])
        if name in ("Terminating", "NotTerminating"):
            return ("activeDeadlineSeconds" in spec) == (name == "Terminating")
        if name in ("BestEffort", "NotBestEffort"):
            qos: str = pod["status"].get("qosClass") or sizing.qos_class(spec)
            return (qos == "BestEffort") == (name == "BestEffort")
        if name == "CrossNamespacePodAffinity":
            terms = pod_terms(Field(spec.get("affinity")))
            return any("namespaces" in term or "namespaceSelector" in term for term in terms)
        return name == "PriorityClass" and _selected(scope, [spec.get("priorityClassName")])

    def unstated(self, pod: Object, bounded: Collection[str]) -> str:
        if sizing.has_pod_level_resources(pod["spec"]):
            return ""
        missing = []
        for name in sorted(bounded):
            side, _, resource = name.rpartition(".")
            if resource not in sizing.RESIZABLE or side not in ("", *sizing.SIDES):
                continue
            silent = [
                container["name"]
                for container in lasting_containers(pod["spec"])
                if resource not in container["resources"].get(side or "requests", ())
            ]
            if silent:
                missing.append(f"{name} for: {','.join(sorted(silent))}")
        return f"must specify {'; '.join(missing)}" if missing else ""


def _is_overdue(meta: Object) -> bool:
    """A pod that a lost node cannot confirm as gone must not hold its quota for ever."""
    if "deletionTimestamp" not in meta or "deletionGracePeriodSeconds" not in meta:
        return False
    deadline = clock.parse_time(meta["deletionTimestamp"]) + meta["deletionGracePeriodSeconds"]
    return bool(clock.now() > deadline)


def _held(pod: Object, side: str) -> dict[str, Amounts]:
    """While it is being resized, a container counts as the larger of its two sizes."""
    statuses = {s["name"]: s for kind in STATUS_LISTS[:2] for s in pod["status"].get(kind, ())}
    infeasible = dig(condition(pod, "PodResizePending"), "reason") == "Infeasible"
    spec, held = pod["spec"], {}
    for container in (*spec["containers"], *filter(is_sidecar, spec.get("initContainers", ()))):
        status = statuses.get(container["name"], {})
        if "resources" in status:
            size = {} if infeasible else amounts(container["resources"].get(side))
            raise_to(size, amounts(status["resources"].get(side)))
            if side == "requests":
                raise_to(size, amounts(status.get("allocatedResources")))
            held[container["name"]] = size
    return held


class _ServiceMeter(Meter):
    def measures(self, name: str) -> bool:
        return name in (*self._counts, "services.nodeports", "services.loadbalancers")

    def usage(self, service: Object) -> Amounts:
        spec = service["spec"]
        ports = spec.get("ports", ()) if spec["type"] in ("NodePort", "LoadBalancer") else ()
        if spec.get("allocateLoadBalancerNodePorts") is False:
            ports = [port for port in ports if "nodePort" in port]
        return super().usage(service) | {
            "services.nodeports": _count(len(ports)),
            "services.loadbalancers": _count(spec["type"] == "LoadBalancer"),
        }


class _VolumeClaimMeter(Meter):
    def measures(self, name: str) -> bool:
        plain = name.rpartition(_STORAGE_CLASS)[2]
        return name in self._counts or plain in ("persistentvolumeclaims", "requests.storage")

    def usage(self, claim: Object) -> Amounts:
        sizes = (
            dig(claim, "spec", "resources", "requests"),
            claim["status"].get("allocatedResources"),
        )
        size = max(parse_quantity((each or {}).get("storage", "0")) for each in sizes)
        used = {
            "persistentvolumeclaims": _count(1),
            "requests.storage": Quantity(size.value * NANO, size.style),
        }
        if storage_class := storage_class_of(claim):
            used |= {storage_class + _STORAGE_CLASS + name: n for name, n in used.items()}
        return super().usage(claim) | used

    def in_scope(self, claim: Object, scope: Object) -> bool:
        names = (
            claim["spec"].get("volumeAttributesClassName"),
            claim["status"].get("currentVolumeAttributesClassName"),
            dig(claim, "status", "modifyVolumeStatus", "targetVolumeAttributesClassName"),
        )
        return scope["scopeName"] == "VolumeAttributesClass" and _selected(scope, names)


class _DeviceClaimMeter(Meter):
    def measures(self, name: str) -> bool:
        return name in self._counts or name.endswith(_DEVICE_CLASS)

    def usage(self, claim: Object) -> Amounts:
        used = super().usage(claim)
        for request in dig(claim, "spec", "devices", "requests") or ():
            worst: Amounts = {}  # of alternatives, any may be the one that is granted
            for option in request.get("firstAvailable") or [request["exactly"]]:
                count = _ALL_DEVICES if option["allocationMode"] == "All" else option["count"]
                raise_to(worst, {option["deviceClassName"] + _DEVICE_CLASS: _count(count)})
            add_to(used, worst)
        return used


_METERS: dict[str, type[Meter]] = {
    "pods": _PodMeter,
    "services": _ServiceMeter,
    "persistentvolumeclaims": _VolumeClaimMeter,
    "resourceclaims.resource.k8s.io": _DeviceClaimMeter,
}


def meter_for(resource: str) -> Meter:
    return _METERS.get(resource, Meter)(resource)
