"""HorizontalPodAutoscaler in both versions."""

import json

from pinnace.meta.objects import Object
from tools.variants.seed import Seed
from tools.variants.seeds.core import CONDITION, TIME

# fmt: off
KIND = "HorizontalPodAutoscaler"
SPEC = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "maxReplicas": 5}
METRIC = {"name": "requests"}
SERVICE = {"apiVersion": "v1", "kind": "Service", "name": "web"}
AVERAGE = {"type": "AverageValue", "averageValue": "1k"}
UTILIZATION = {"type": "Utilization", "averageUtilization": 60}
METRICS = [
    {"type": "Resource", "resource": {"name": "cpu", "target": UTILIZATION}},
    {"type": "ContainerResource",
     "containerResource": {"name": "memory", "container": "main", "target": AVERAGE}},
    {"type": "Pods", "pods": {"metric": METRIC, "target": AVERAGE}},
    {"type": "Object", "object": {"describedObject": SERVICE, "metric": METRIC, "target": AVERAGE}},
    {"type": "External", "external": {"metric": METRIC, "target": {"type": "Value", "value": "3"}}},
]
ANNOTATIONS = {
    "metrics": [
        {"type": "Resource", "resource": {"name": "memory", "targetAverageValue": "1Gi"}},
        {"type": "Pods", "pods": {"metricName": "requests", "targetAverageValue": "3"}},
        {"type": "Object", "object": {"target": SERVICE, "metricName": "a", "targetValue": "3"}},
        {"type": "External", "external": {"metricName": "queue", "targetValue": "3"}}],
    "behavior": {"ScaleUp": {"Policies": [{"Type": "Pods", "Value": 1, "PeriodSeconds": 9}]}},
    "conditions": [CONDITION],
    "current-metrics": [{"type": "Pods", "pods": {"metricName": "a", "currentAverageValue": "2"}}],
}


def reading(metric: Object) -> Object:
    (_, kind), (member, source) = metric.items()
    current = {"value": "2", "averageValue": "500m", "averageUtilization": 40}
    return {"type": kind, member: {k: v for k, v in source.items() if k != "target"}
                                  | {"current": current}}


SEEDS = [
    Seed("autoscaling/v2", KIND, {"spec": {**SPEC, "behavior": {"scaleDown": {
        "policies": [{"type": "Pods", "value": 1, "periodSeconds": 60}],
    }}}}, status={
        "currentReplicas": 2, "desiredReplicas": 3, "lastScaleTime": TIME,
        "conditions": [CONDITION], "currentMetrics": [
            {"type": "Resource", "resource": {"name": "cpu", "current": {"averageValue": "1"}}}],
    }, skip=["spec.metrics"]),
    *(Seed("autoscaling/v2", KIND, {"spec": {**SPEC, "metrics": [metric]}}, metric["type"],
           only=["spec.metrics", "spec.minReplicas", "status.currentMetrics"],
           status={"desiredReplicas": 1, "currentMetrics": [reading(metric)]})
      for metric in METRICS),
    Seed("autoscaling/v1", KIND, {"spec": {**SPEC, "targetCPUUtilizationPercentage": 60}}, status={
        "currentReplicas": 2, "desiredReplicas": 3, "currentCPUUtilizationPercentage": 75,
    }),
    Seed("autoscaling/v1", KIND, {"spec": SPEC, "metadata": {"annotations": {
        f"autoscaling.alpha.kubernetes.io/{name}": json.dumps(value)
        for name, value in ANNOTATIONS.items()
    }}}, "annotated", only=["metadata.annotations", "spec", "status"]),
]
