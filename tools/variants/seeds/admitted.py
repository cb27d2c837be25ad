"""Objects in namespaces where the admission plugins have something to enforce."""

from pinnace.meta.objects import Object
from tools.variants.seed import Seed
from tools.variants.seeds.pods import CONTAINER, DEBUG, MAIN, SIDECAR, SIZE, pod
from tools.variants.seeds.workloads import CLAIM


def secured(level: str, version: str) -> Seed:
    """Warned of rather than enforced, so that the rest of the answer is compared too."""
    confined = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    spec = {
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [MAIN | {"securityContext": confined, "ports": [{"containerPort": 80}]}],
    }
    labels = {"warn": level, "warn-version": version}
    return pod(
        f"{level} {version}", spec, "spec.securityContext", f"{CONTAINER}.securityContext",
        f"{CONTAINER}.ports", "spec.hostPID", "spec.hostIPC", "spec.hostNetwork", "spec.hostUsers",
        "spec.os",
        namespace_labels={f"pod-security.kubernetes.io/{k}": v for k, v in labels.items()},
    )  # fmt: skip


def quota(hard: Object, **spec: object) -> Seed:
    """Barely enough for the seed, so that the refusals say what a variant would use."""
    status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
    return Seed("v1", "ResourceQuota", {"spec": {"hard": hard, **spec}}, status=status)


def limits(*each: Object) -> Seed:
    return Seed("v1", "LimitRange", {"spec": {"limits": list(each)}})


# fmt: off
SIZED = {"containers": [MAIN | {"resources": SIZE}],
         "initContainers": [SIDECAR, DEBUG | {"resources": SIZE}]}
SIZES = ("spec.*.*.resources", "spec.resources", "spec.initContainers.*.restartPolicy")
COMPUTE = {"cpu": "200m", "requests.memory": "128Mi", "limits.cpu": "2", "limits.memory": "2Gi",
           "ephemeral-storage": "0", "limits.ephemeral-storage": "0", "hugepages-1Gi": "0",
           "requests.example.com/other": "0"}
STORAGE = {"requests.storage": "1Gi", "other.storageclass.storage.k8s.io/requests.storage": "0"}

SEEDS = [
    secured("baseline", "latest"),
    secured("restricted", "latest"),
    secured("restricted", "v1.21"),
    pod("within limits", SIZED, *SIZES, facets={"resize": "spec"}, needs=[limits(
        {"type": "Container", "min": {"cpu": "50m"}, "max": {"cpu": "3", "memory": "2Gi"},
         "defaultRequest": {"cpu": "200m"}, "maxLimitRequestRatio": {"cpu": "20"}},
        {"type": "Pod", "min": {"memory": "100Mi"}, "max": {"cpu": "3500m"}})]),
    pod("within a quota", SIZED, *SIZES, facets={"resize": "spec"}, needs=[quota(COMPUTE)]),
    pod("in no scope", {}, "spec.activeDeadlineSeconds", f"{CONTAINER}.resources",
        needs=[quota({"pods": "0"}, scopes=["Terminating", "BestEffort"])]),
    Seed("v1", "PersistentVolumeClaim", {"spec": CLAIM["spec"]}, "within bounds",
         only=["spec.resources", "spec.storageClassName", "status.allocatedResources"],
         needs=[quota(STORAGE),
                limits({"type": "PersistentVolumeClaim", "min": {"storage": "2"}})]),
    Seed("v1", "Service", {"spec": {
        "clusterIP": "127.96.0.105", "ports": [{"name": "web", "port": 80}],
    }}, "within a quota", only=["spec.type", "spec.ports", "spec.allocateLoadBalancerNodePorts"],
         needs=[quota({"services.nodeports": "0", "services.loadbalancers": "0"})]),
    pod("with listed secrets", {"serviceAccountName": "strict"}, "spec.imagePullSecrets",
        "spec.automountServiceAccountToken", f"{CONTAINER}.envFrom", "spec.serviceAccount",
        "spec.serviceAccountName", needs=[Seed("v1", "ServiceAccount", {
            "metadata": {"name": "strict",
                         "annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}},
            "secrets": [{"name": "other"}], "imagePullSecrets": [{"name": "other"}]})]),
]
