"""What a kind does beyond its own object, and rules that no change of one field reaches."""

from base64 import b64decode

from tests.cases._objects import (
    APPS,
    AUTHENTICATION,
    BATCH,
    CLAIMS,
    CONFIGMAPS,
    CONTAINER,
    CORE,
    CSRS,
    DRY_RUN,
    NODES,
    PODS,
    ROLE_BINDINGS,
    ROLES,
    SERVICES,
    TIME,
    await_dry_run,
    b64,
    binding,
    claim,
    code_only,
    condition,
    field,
    job,
    named,
    pod,
    service,
    set_quota,
    set_status,
    signing_request,
    sized_pod,
    table,
    template,
    temporary,
    workload,
)
from tests.cases._wording import creates, updates, worded

ENDPOINTS = f"{CORE}/endpoints"
USED = field("status.used")


def case_endpoints_go_with_their_service(api):
    def note_endpoints():
        api.note("endpoints", api.get(f"{ENDPOINTS}/web", record=False).code)

    held = service() | {"metadata": {"name": "web", "finalizers": ["example.com/hold"]}}
    for body in (service(), held, service(type="ExternalName", externalName="a.example")):
        api.post(SERVICES, body, keep=code_only)
        api.post(ENDPOINTS, named("web"), keep=code_only)
        for step in (DRY_RUN, ""):
            api.delete(f"{SERVICES}/web{step}", keep=code_only)
            note_endpoints()
        api.patch(f"{SERVICES}/web", "merge", {"metadata": {"finalizers": None}}, keep=code_only)
        note_endpoints()


def case_the_largest_node_port_in_a_dry_run(api):
    ports = [{"name": "a", "port": 80, "nodePort": 2**31 - 1}, {"name": "b", "port": 81}]
    creates(api, SERVICES, service(type="NodePort", ports=ports), {})


def case_binding_a_nominated_pod(api):
    api.post(PODS, pod(), record=False)
    unschedulable = condition("PodScheduled", "False", "Unschedulable")
    status = {"nominatedNodeName": "one", "conditions": [unschedulable]}
    set_status(api, f"{PODS}/web", status, record=False)
    meta = {"name": "web", "labels": {"a": "b"}, "annotations": {"c": "d"}}
    api.post(f"{PODS}/web/binding", {"metadata": meta, "target": {"name": "two"}})
    api.get(f"{PODS}/web", keep=field("metadata", "spec.nodeName", "status"))


def case_a_resumed_job_starts_its_clock_again(api):
    path, later = f"{BATCH}/jobs/work", "2025-01-01T00:00:00Z"
    api.post(f"{BATCH}/jobs", job(), keep=field("metadata.labels"))
    for suspended, start in (("True", TIME), ("True", later), ("False", later), ("False", TIME)):
        status = {"conditions": [condition("Suspended", suspended)], "startTime": start}
        worded(api, set_status(api, path, status, keep=field("status")))


def case_a_limit_range_needs_no_name(api):
    made = api.post(f"{CORE}/limitranges", {"spec": {"limits": [{"type": "Pod"}]}}).json
    api.get(f"{CORE}/limitranges/{made['metadata']['name']}")


def case_a_dot_as_a_prefix(api):
    for path, body in ((ROLES, named("a")), (ROLE_BINDINGS, binding("a", "a", "alice"))):
        creates(api, path, body, {"metadata.generateName": "."})
        api.post(path, body, record=False)
        updates(api, f"{path}/a", {"metadata.generateName": ".."})


def case_pem_with_headers(api):
    body = signing_request(api.ns)
    pem = b64decode(body["spec"]["request"]).replace(b"-\n", b"-\nMade-By: hand\n\n", 1)
    body["spec"]["request"] = b64(pem)
    with temporary(api, CSRS, body) as path:
        certificate = b64(pem.replace(b"CERTIFICATE REQUEST", b"CERTIFICATE"))
        updates(api, f"{path}/status", {"status.certificate": certificate})


def case_zero_shares_annotation(api):
    spec = {"type": "Limited", "limited": {"limitResponse": {"type": "Reject"}}}
    note = {"flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares": ""}
    path = "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations"
    creates(api, path, named(api.ns, spec=spec), {"metadata.annotations": note})


def case_a_token_review_decides_for_itself(api):
    sent = {"authenticated": True, "audiences": ["a"], "user": {"username": "root"}}
    for token in ("unknown", "alice"):
        api.post(f"{AUTHENTICATION}/tokenreviews", {"spec": {"token": token}, "status": sent})


def case_node_rows_and_selection(api):
    roles = {"node-role.kubernetes.io/b": "", "node-role.kubernetes.io/a": "x"}
    meta = {"name": api.ns, "labels": roles | {"kubernetes.io/role": "c"}}
    addresses = [{"type": kind, "address": "127.3.0.2"} for kind in ("Hostname", "ExternalIP")]
    with temporary(api, NODES, {"metadata": meta, "spec": {"unschedulable": True}}) as path:
        for ready in ("True", "False", "Unknown"):
            status = {"conditions": [condition("Ready", ready)], "addresses": addresses}
            set_status(api, path, status, record=False)
            table(api, path)
        worded(api, api.get(f"{NODES}?fieldSelector=metadata.namespace=", keep=code_only))


def case_a_node_with_no_swap(api):
    body = named(api.ns, status={"nodeInfo": {"swap": {"capacity": 1}}})
    creates(api, NODES, body, {}, {"status.nodeInfo.swap.capacity": 0})


def case_a_daemon_set_warns_again_only_of_a_new_template(api):
    body = workload(template=template(nodeSelector={"beta.kubernetes.io/os": "linux"}))
    worded(api, api.post(f"{APPS}/daemonsets", body, keep=code_only))
    changes = {"minReadySeconds": 5}, {"template.metadata.labels.a": "b"}
    updates(api, f"{APPS}/daemonsets/web", *changes, under="spec")


def case_autoscaler_readings_that_lack_an_amount(api):
    path = "/apis/autoscaling/v2/namespaces/{ns}/horizontalpodautoscalers"
    memory, queue = {"name": "memory"}, {"metric": {"name": "queue"}}

    def metrics(side, of_memory, of_queue):
        return [
            {"type": "Resource", "resource": memory | {side: of_memory}},
            {"type": "External", "external": queue | {side: of_queue}},
        ]

    targets = {"type": "AverageValue", "averageValue": "1Gi"}, {"type": "Value", "value": "3"}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "maxReplicas": 2,
        "metrics": metrics("target", *targets),
    }
    api.post(path, named("web", spec=spec), keep=code_only)
    set_status(api, f"{path}/web", {"currentMetrics": metrics("current", {}, {})}, keep=code_only)
    table(api, path)


def case_what_a_quota_charges_for(api):
    quota = set_quota(api, {"configmaps": "3", "count/configmaps": "2"})
    for query, name in ((DRY_RUN, "a"), ("", "Bad!"), ("", "a"), ("", "a"), ("", "b")):
        worded(api, api.post(CONFIGMAPS + query, named(name), keep=code_only))
        api.get(quota, keep=USED)
    api.delete(f"{CONFIGMAPS}/a", keep=code_only)
    api.get(quota, keep=USED)


def case_quota_of_a_pod_that_has_ended_or_shrunk(api):
    quota = set_quota(api, {"cpu": "4", "pods": "2"})
    for name in ("web", "done"):
        api.post(PODS, sized_pod(name, requests={"cpu": "2"}), keep=code_only)
    set_status(api, f"{PODS}/done", {"phase": "Succeeded", "startTime": TIME}, keep=code_only)
    for name, cpu in (("done", "9"), ("web", "1"), ("web", "2")):
        updates(api, f"{PODS}/{name}/resize", {f"{CONTAINER}.resources.requests.cpu": cpu})
        api.get(quota, keep=USED)


def case_quota_by_volume_attributes_class(api):
    gold = {"scopeName": "VolumeAttributesClass", "operator": "In", "values": ["gold"]}
    quota = set_quota(api, {"requests.storage": "2Gi"}, scopeSelector={"matchExpressions": [gold]})
    for body in (claim("plain", "5Gi"), claim("gold", volumeAttributesClassName="gold")):
        api.post(CLAIMS, body, keep=code_only)
        api.get(quota, keep=USED)
    updates(api, f"{CLAIMS}/plain", {"spec.volumeName": "disk"})
    set_status(api, f"{CLAIMS}/plain", {"phase": "Bound"}, keep=code_only)
    updates(api, f"{CLAIMS}/plain", {"spec.volumeAttributesClassName": "gold"})
    for name, status in (
        ("plain", {"currentVolumeAttributesClassName": "gold"}),
        ("gold", {"allocatedResources": {"storage": "9Gi"}}),
    ):
        worded(api, set_status(api, f"{CLAIMS}/{name}", status, keep=code_only))
        api.get(quota, keep=USED)


def case_two_limit_ranges(api):
    for name, limit in (("a", {"default": {"cpu": "1"}}), ("b", {"max": {"memory": "1Gi"}})):
        body = named(name, spec={"limits": [{"type": "Container", **limit}]})
        api.post(f"{CORE}/limitranges", body, record=False)
    await_dry_run(api, PODS, sized_pod(limits={"memory": "2Gi"}), 403)
    creates(
        api,
        PODS,
        pod(),
        {},
        {f"{CONTAINER}.resources.requests.cpu": "2"},
        {"spec.resources.limits.memory": "512Mi"},
        keep=field(f"{CONTAINER}.resources", "spec.resources", "status.qosClass"),
    )
