"""Admission plugins that are turned on, turned off or configured do as the reference's do."""

import json

import pytest

from tests.cases._objects import (
    CLAIMS,
    CONFIGMAPS,
    CONTAINER,
    CORE,
    DEPLOYMENTS,
    NAMESPACES,
    PODS,
    RUNTIME_CLASSES,
    await_dry_run,
    claim,
    code_only,
    container,
    field,
    grant,
    named,
    pod,
    rule,
    set_quota,
    workload,
)
from tests.cases._wording import creates, updates, worded
from tests.support import cluster
from tests.support.compare import assert_same_answers
from tests.support.places import needs_reference

pytestmark = needs_reference

CRITICAL = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-node-critical"]}
CONFIGURATIONS = {
    "PodSecurity": {
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": {"enforce": "baseline", "warn": "restricted", "warn-version": "v1.21"},
        "exemptions": {"usernames": ["alice"], "namespaces": ["free"], "runtimeClasses": ["vm"]},
    },
    "ResourceQuota": {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "ResourceQuotaConfiguration",
        "limitedResources": [
            {"resource": "pods", "matchScopes": [CRITICAL]},
            {"resource": "persistentvolumeclaims", "matchContains": ["gold.storageclass"]},
        ],
    },
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    file = tmp_path_factory.mktemp("admission") / "admission.json"
    plugins = [{"name": name, "configuration": each} for name, each in CONFIGURATIONS.items()]
    head = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration"}
    file.write_text(json.dumps(head | {"plugins": plugins}))
    flags = [
        f"--admission-control-config-file={file}",
        "--enable-admission-plugins=AlwaysPullImages,OwnerReferencesPermissionEnforcement",
        "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
        "--default-unreachable-toleration-seconds=20",
        "--event-ttl=2s",
    ]
    with cluster.start("reference", flags) as reference, cluster.start("pinnace", flags) as pinnace:
        yield reference, pinnace


def plugins_on_and_off(api):
    api.post(PODS, pod(initContainers=[container("init", imagePullPolicy="Never")]))
    debug = container("debug", image="other")
    for part, change in (
        ("", {f"{CONTAINER}.image": "new"}),
        ("", {f"{CONTAINER}.imagePullPolicy": "Never"}),
        ("/ephemeralcontainers", {"spec.ephemeralContainers": [debug]}),
        ("", {f"{CONTAINER}.image": "newer"}),
    ):
        updates(api, f"{PODS}/web{part}", change, keep=field("spec"))
    api.post(CLAIMS, claim())


def owner_references(api):
    grant(api, "alice", rule("create update get", "configmaps"))
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1"}
    blocking = owner | {"blockOwnerDeletion": True}

    def try_owners():
        for each in (owner, blocking, blocking | {"kind": "Unknown"}):
            body = {"metadata": {"name": "new", "ownerReferences": [each]}}
            worded(api, api.post(f"{CONFIGMAPS}?dryRun=All", body, user="alice", keep=code_only))
            body["metadata"]["name"] = "old"
            worded(api, api.put(f"{CONFIGMAPS}/old?dryRun=All", body, user="alice", keep=code_only))

    api.post(CONFIGMAPS, named("old"), record=False)
    try_owners()
    grant(api, "alice", rule("delete", "configmaps"), name="deleter")
    try_owners()
    grant(api, "alice", rule("update", "deployments/finalizers", "apps"), name="finalizer")
    try_owners()


def pod_security_defaults_and_exemptions(api):
    api.post(RUNTIME_CLASSES, named("vm", handler="vm"), record=False)
    grant(api, "alice", rule("create", "pods"))
    exposed = pod(hostPID=True)
    creates(api, PODS, pod(), {}, exposed, {"spec.hostPID": True, "spec.runtimeClassName": "vm"})
    creates(api, DEPLOYMENTS, workload(), {})
    worded(api, api.post(PODS, exposed, user="alice", keep=code_only))
    strict = {"pod-security.kubernetes.io/enforce": "restricted"}
    worded(api, api.post(NAMESPACES, {"metadata": {"name": "free", "labels": strict}}))
    creates(api, f"{NAMESPACES}/free/pods", exposed, {})
    worded(api, api.patch(CORE, "merge", {"metadata": {"labels": strict}}, keep=code_only))


def limited_resources(api):
    def try_both():
        creates(api, PODS, pod(), {}, {"spec.priorityClassName": "system-node-critical"})
        creates(api, CLAIMS, claim(), {}, {"spec.storageClassName": "gold"})

    await_dry_run(api, PODS, pod(), 201)
    try_both()
    set_quota(api, {"pods": "1"}, scopeSelector={"matchExpressions": [CRITICAL]})
    try_both()


def events_expire(api):
    event = named("brief", involvedObject={"namespace": api.ns})
    api.post(f"{CORE}/events", event, keep=code_only)
    newer = "/apis/events.k8s.io/v1/namespaces/{ns}/events/brief"
    api.until("it has expired", lambda: api.get(newer, record=False).code == 404, 60)


@pytest.mark.parametrize(
    "case",
    [
        plugins_on_and_off,
        owner_references,
        pod_security_defaults_and_exemptions,
        limited_resources,
        events_expire,
    ],
)
def test_as_the_reference(servers, case):
    assert_same_answers(*servers, case.__name__, case)
