"""With the gates on that pinnace honours, it answers as the reference does with them on."""

from tests.support import cluster
from tests.support.compare import assert_same_answers
from tests.support.places import needs_reference

GATES = ("HPAConfigurableTolerance", "HPAScaleToZero", "ImageVolume", "MaxUnavailableStatefulSet")
CONTAINER = {"name": "a", "image": "a:1"}


def create(api, path, spec):
    body = {"metadata": {"name": "a"}, "spec": spec}
    api.post(f"{path}?dryRun=All", body, keep=lambda obj: obj["spec"])


def image_volumes(api):
    mounting = CONTAINER | {"volumeMounts": [{"name": "v", "mountPath": "/v", "subPath": "d"}]}
    for image in (
        {"reference": "b"},
        {"reference": "b:1"},
        {},
        {"reference": "b", "pullPolicy": "x"},
    ):
        pod = {"containers": [mounting], "volumes": [{"name": "v", "image": image}]}
        create(api, "/api/v1/namespaces/{ns}/pods", pod)
        job = {"template": {"spec": pod | {"restartPolicy": "Never"}}, "manualSelector": True}
        job["template"]["metadata"] = {"labels": {"a": "b"}}
        create(
            api,
            "/apis/batch/v1/namespaces/{ns}/jobs",
            job | {"selector": {"matchLabels": {"a": "b"}}},
        )


def stateful_sets(api):
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [CONTAINER]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    for unavailable in (None, 2, "50%", 0, "0%", -1, "101%", "x"):
        strategy = {"updateStrategy": {"rollingUpdate": {"maxUnavailable": unavailable}}}
        create(api, "/apis/apps/v1/namespaces/{ns}/statefulsets", spec | strategy)


def autoscalers(api):
    path = "/apis/autoscaling/v2/namespaces/{ns}/horizontalpodautoscalers"
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}
    external = {"metric": {"name": "a"}, "target": {"type": "Value", "value": "1"}}
    for extra in (
        {"minReplicas": 0, "metrics": [{"type": "External", "external": external}]},
        {"minReplicas": 0},
        {"minReplicas": -1},
        {"behavior": {"scaleUp": {"tolerance": 0.05}}},
        {"behavior": {"scaleDown": {"tolerance": -1}}},
    ):
        create(api, path, {"scaleTargetRef": target, "maxReplicas": 3} | extra)


@needs_reference
def test_gated_fields():
    flags = [f"--feature-gates={gate}=true" for gate in GATES]
    with cluster.start("reference", flags) as theirs, cluster.start("pinnace", flags) as ours:
        for case in (image_volumes, stateful_sets, autoscalers):
            assert_same_answers(theirs, ours, case.__name__, case)
