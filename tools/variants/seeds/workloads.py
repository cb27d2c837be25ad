"""The kinds that hold a pod template, and those that bound or class pods."""

from pinnace.meta.objects import Object
from tools.variants.seed import Seed
from tools.variants.seeds.core import CONDITION, TIME
from tools.variants.seeds.pods import IMAGE, MAIN, SELECTOR, requirement


def template(**spec: object) -> Object:
    labels = {"app": "web", "tier": "front"}
    return {"metadata": {"labels": labels}, "spec": {"containers": [MAIN], **spec}}


def workload(kind: str, spec: Object, label: str = "", **rest: object) -> Seed:
    """Pod's seeds cover the inside of the template."""
    selector = SELECTOR | {"matchExpressions": [requirement("app", "Exists")]}
    body = {"spec": {"selector": selector, "template": template(), **spec}}
    return Seed("apps/v1", kind, body, label, skip=_inside("spec.template"), **rest)


def job(label: str, spec: Object, *skip: str, **rest: object) -> Seed:
    body = {"spec": {"template": template(restartPolicy="Never"), **spec}}
    return Seed("batch/v1", "Job", body, label, skip=[*_inside("spec.template"), *skip], **rest)


def _inside(path: str) -> list[str]:
    return [f"{path}.spec.*.*"]


# fmt: off
STATE = {"type": "Available", "status": "True", "lastTransitionTime": TIME}
COUNTS = {"replicas": 5, "readyReplicas": 4, "availableReplicas": 3, "observedGeneration": 1,
          "conditions": [STATE]}
CLAIM = {"metadata": {"name": "data"}, "spec": {
    "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}
INDEXED = {"completionMode": "Indexed", "completions": 10, "parallelism": 10}
JOB_STATUS = ["status", "spec.suspend"]
BOUNDS = {"min": {"cpu": "100m"}, "max": {"cpu": "2"}, "maxLimitRequestRatio": {"cpu": "4"}}
HARD = {"pods": "4", "requests.cpu": "1", "limits.cpu": "2"}


def conditions(*kinds: str) -> list[Object]:
    return [STATE | {"type": kind} for kind in kinds]


SEEDS = [
    Seed("v1", "PodTemplate", {"template": template()}, skip=_inside("template")),
    Seed("v1", "PodTemplate", {"template": template(
        hostNetwork=True, containers=[MAIN | {"ports": [{"containerPort": 80}]}],
    ) | {"metadata": {"annotations": {
        "container.apparmor.security.beta.kubernetes.io/main": "runtime/default",
        "seccomp.security.alpha.kubernetes.io/pod": "unconfined"}}}}, "annotated",
        only=["template.metadata.annotations", "template.spec.containers.0.ports",
              "template.spec.containers.0.image", "template.spec.securityContext",
              "template.spec.ephemeralContainers.0.name"]),
    Seed("v1", "ReplicationController", {"spec": {"template": template()}},
         skip=_inside("spec.template"), status=COUNTS),
    workload("ReplicaSet", {}, status=COUNTS),
    workload("Deployment", {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}},
             status=COUNTS | {"collisionCount": 2}),
    workload("Deployment", {"strategy": {"type": "Recreate"}}, "recreated", only=["spec.strategy"]),
    workload("StatefulSet", {
        "serviceName": "web", "volumeClaimTemplates": [CLAIM], "ordinals": {"start": 2},
        "template": template(containers=[
            {"name": "main", "image": IMAGE, "volumeMounts": [{"name": "data", "mountPath": "/a"}]}
        ])}, status=COUNTS | {"collisionCount": 2}),
    workload("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, "on delete",
             only=["spec.updateStrategy"]),
    workload("DaemonSet", {}, status={"desiredNumberScheduled": 2, "collisionCount": 2}),
    workload("DaemonSet", {"updateStrategy": {"type": "OnDelete"}}, "on delete",
             only=["spec.updateStrategy"]),
    Seed("apps/v1", "ControllerRevision", {"revision": 2, "data": {"spec": "kept"}}),

    job("", {}, status={"startTime": TIME, "active": 2, "ready": 1, "succeeded": 2, "failed": 2,
                        "uncountedTerminatedPods": {"succeeded": ["other"], "failed": ["one"]}}),
    job("manual", {"manualSelector": True, "selector": SELECTOR, "suspend": True},
        only=["spec.selector", "spec.manualSelector", "spec.template"]),
    job("indexed", INDEXED | {
        "backoffLimitPerIndex": 2, "maxFailedIndexes": 3, "managedBy": "example.com/queue",
        "successPolicy": {"rules": [{"succeededIndexes": "0,2-5", "succeededCount": 2}]},
        "podFailurePolicy": {"rules": [
            {"action": "FailIndex", "onExitCodes": {
                "operator": "In", "values": [1, 5], "containerName": "main"}},
            {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]},
    }, "metadata", "spec.template",
        status={"startTime": TIME, "completedIndexes": "1,3-5", "failedIndexes": "7",
               "succeeded": 4}),
    job("elastic", INDEXED, only=["spec.completions", "spec.parallelism", "metadata.name"]),
    job("huge", INDEXED | {"completions": 200000, "backoffLimitPerIndex": 1, "maxFailedIndexes": 1},
        only=["spec.parallelism", "spec.maxFailedIndexes", "spec.backoffLimitPerIndex"]),
    job("complete", {}, only=JOB_STATUS, status={
        "startTime": TIME, "completionTime": TIME, "succeeded": 1,
        "conditions": conditions("SuccessCriteriaMet", "Complete")}),
    job("failed", {}, only=JOB_STATUS, status={
        "startTime": TIME, "failed": 1, "conditions": conditions("FailureTarget", "Failed")}),
    Seed("batch/v1", "CronJob", {"spec": {
        "schedule": "0 3 * * *", "timeZone": "Europe/Paris",
        "jobTemplate": {"spec": {"template": template(restartPolicy="Never")}},
    }}, skip=_inside("spec.jobTemplate.spec.template"),
        status={"lastScheduleTime": TIME, "active": [{"name": "seed-1"}]}),

    Seed("policy/v1", "PodDisruptionBudget", {"spec": {"selector": SELECTOR, "minAvailable": 1}},
         status={"disruptionsAllowed": 2, "conditions": [CONDITION],
                 "disruptedPods": {"web": TIME}}),
    Seed("scheduling.k8s.io/v1", "PriorityClass", {"metadata": {"name": "{ns}"}, "value": 5}),
    Seed("node.k8s.io/v1", "RuntimeClass", {
        "metadata": {"name": "{ns}"}, "handler": "kata",
        "overhead": {"podFixed": {"memory": "64Mi"}},
        "scheduling": {"nodeSelector": {"beta.kubernetes.io/os": "linux"},
                       "tolerations": [{"key": "sandbox", "operator": "Exists"}]}}),
    Seed("v1", "LimitRange", {"spec": {"limits": [
        {"type": "Container", **BOUNDS, "default": {"cpu": "1", "example.com/gpu": "1"},
         "defaultRequest": {"cpu": "500m", "example.com/gpu": "1"}},
        {"type": "Pod", **BOUNDS},
        {"type": "PersistentVolumeClaim", "max": {"storage": "1Gi"}}]}}),
    Seed("v1", "ResourceQuota", {"spec": {
        "hard": HARD, "scopes": ["Terminating", "NotBestEffort"],
        "scopeSelector": {"matchExpressions": [
            {"scopeName": "PriorityClass", "operator": "In", "values": ["high"]},
            {"scopeName": "Terminating", "operator": "Exists"}]},
    }}, status={"hard": HARD, "used": HARD}),
]
