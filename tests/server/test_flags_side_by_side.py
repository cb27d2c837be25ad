"""With the same gates, APIs and admission settings, pinnace answers as the reference does."""

import json

import pytest

from pinnace.schema import facts
from pinnace.server.features import HONOURED
from pinnace.server.runtime_config import is_empty
from tests.auth.outside import started
from tests.cases._objects import (
    CONFIGMAPS,
    PODS,
    SERVICES,
    grant,
    hook,
    named,
    note_message,
    note_warnings,
    rule,
    service,
    webhooks,
)
from tests.server import optional_plugins
from tests.server.test_releases import served
from tests.support.compare import assert_same_answers
from tests.support.places import needs_reference

pytestmark = [needs_reference, pytest.mark.xdist_group("server-flags")]
CONTAINER = {"name": "a", "image": "a:1"}
# Turned on, each of these still serves nothing.
EMPTY_VERSIONS = [
    name
    for known in facts.shared_table("routes")["knownVersions"]
    if is_empty(name := "{group}/{version}".format(**known))
]
# As saved on Windows, and in a file of its own.
POD_SECURITY = """\
\ufeffapiVersion: pod-security.admission.config.k8s.io/v1\r
kind: PodSecurityConfiguration\r
\r
defaults: {enforce: baseline, enforce-version: v1.30, warn: restricted}\r
exemptions: {usernames: [bob], runtimeClasses: [trusted], namespaces: [kube-system]}\r
"""
QUOTA = {
    "apiVersion": "apiserver.config.k8s.io/v1",
    "kind": "ResourceQuotaConfiguration",
    "limitedResources": [{"resource": "services", "matchContains": ["nodeports"]}],
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("admission")
    (folder / "pod-security.yaml").write_text(POD_SECURITY)
    (folder / "admission.json").write_text(json.dumps({
        "apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
        "plugins": [
            {"name": "PodSecurity", "path": "pod-security.yaml"},
            {"name": "ResourceQuota", "configuration": QUOTA},
            *optional_plugins.CONFIGURATIONS,
        ],
    }))  # fmt: skip
    flags = [
        *(f"--feature-gates={gate}=true" for gate in HONOURED),
        "--runtime-config=batch/v1/cronjobs=false,apps/v1/daemonsets=false,policy/v1=false",
        f"--admission-control-config-file={folder}/admission.json",
        "--runtime-config=" + ",".join(f"{each}=true" for each in EMPTY_VERSIONS),
        f"--enable-admission-plugins={','.join(optional_plugins.NAMES)}",
        "--disable-admission-plugins=ServiceAccount,NamespaceLifecycle",
        "--enable-aggregator-routing",
        "--default-not-ready-toleration-seconds=7",
        "--strict-transport-security-directives=max-age=31536000,preload",
    ]
    with started(["reference", "pinnace"], flags) as both:
        yield both


def create(api, path, spec, **options):
    body = {"metadata": {"name": "a"}, "spec": spec}
    return api.post(f"{path}?dryRun=All", body, keep=lambda obj: obj["spec"], **options)


def image_volumes(api):
    mounting = CONTAINER | {"volumeMounts": [{"name": "v", "mountPath": "/v", "subPath": "d"}]}
    for image in (
        {"reference": "b"},
        {"reference": "b:1"},
        {},
        {"reference": "b", "pullPolicy": "x"},
    ):
        pod = {"containers": [mounting], "volumes": [{"name": "v", "image": image}]}
        create(api, PODS, pod)
        template = {"metadata": {"labels": {"a": "b"}}, "spec": pod}
        spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
        create(api, "/apis/apps/v1/namespaces/{ns}/deployments", spec)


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


def apis_turned_off(api):
    api.note("served", served(api))
    for path in ("apps/v1/daemonsets", "batch/v1/cronjobs", "policy/v1/poddisruptionbudgets"):
        api.note(path, api.get(f"/apis/{path}", record=False).code)


def pod_security_defaults_and_exemptions(api):
    runtime = {"metadata": {"name": "trusted"}, "handler": "a"}
    api.post("/apis/node.k8s.io/v1/runtimeclasses", runtime, record=False)
    grant(api, "bob", rule("create", "pods"))
    plain = {"containers": [CONTAINER]}
    on_host = plain | {"hostNetwork": True}
    note_warnings(api, create(api, PODS, plain))
    note_message(api, create(api, PODS, on_host))
    create(api, PODS, on_host, user="bob")
    create(api, PODS, on_host | {"runtimeClassName": "trusted"})
    create(api, "/api/v1/namespaces/kube-system/pods", on_host)


def resources_that_need_a_quota(api):
    spec = {"type": "NodePort", "ports": [{"port": 80}]}
    note_message(api, create(api, SERVICES, spec))


def a_webhook_is_sought_at_its_endpoints(api):
    api.post(SERVICES, service(), record=False)
    target = {"service": {"namespace": api.ns, "name": "web", "port": 80}}
    with webhooks(api, "validating", hook("routed", clientConfig=target)):
        api.until("it fails", lambda: "no endpoints" in api.post(
            f"{CONFIGMAPS}?dryRun=All", named("a"), record=False
        ).raw.decode())  # fmt: skip
        note_message(api, api.post(CONFIGMAPS, named("a")))


def strict_transport_security(api):
    api.note("header", api.get("/api", record=False).headers["Strict-Transport-Security"])


@pytest.mark.parametrize(
    "case",
    [
        image_volumes,
        stateful_sets,
        autoscalers,
        apis_turned_off,
        pod_security_defaults_and_exemptions,
        resources_that_need_a_quota,
        a_webhook_is_sought_at_its_endpoints,
        strict_transport_security,
        *optional_plugins.CASES,
    ],
)
def test_same_answers(servers, case):
    assert_same_answers(*servers, case.__name__, case)
