"""Rules of the smaller kinds that a change to one field does not reach."""

import json

from tests.cases._objects import (
    CONFIGMAPS,
    CORE,
    INGRESSES,
    MICROTIME,
    NAMESPACES,
    NETWORKING,
    NODES,
    SECRETS,
    TIME,
    b64,
    code_only,
    condition,
    create_and_show,
    edit,
    field,
    ingress,
    named,
    set_status,
    table,
    temporary,
)
from tests.cases._rules import names_matching, tell, tell_creates, tell_updates
from tools.variants.seeds import autoscaling, resource

EVENTS = "/apis/events.k8s.io/v1/namespaces/{ns}/events"
AUTOSCALERS = "/apis/autoscaling/v{}/namespaces/{{ns}}/horizontalpodautoscalers"
RESOURCE = "/apis/resource.k8s.io/v1"
DEVICE_CLAIMS = f"{RESOURCE}/namespaces/{{ns}}/resourceclaims"
FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"
SLICES = "/apis/discovery.k8s.io/v1/namespaces/{ns}/endpointslices"


def case_data_is_limited_to_a_mebibyte(api):
    half = 2**19
    for extra in (0, 1):
        body = named(
            "big", data={"a": "\u00e9" * (half // 2)}, binaryData={"b": b64("x" * (half + extra))}
        )
        api.post(f"{CONFIGMAPS}?dryRun=All", body, keep=code_only)
        body = named("big", stringData={"a": "x" * half, "b": "x" * (half + extra)})
        api.post(f"{SECRETS}?dryRun=All", body, keep=code_only)


def case_tls_secret_warnings(api):
    def read(name):
        return (api.server.folder / name).read_text()

    junk = "-----BEGIN {0}-----\nAAAA\n-----END {0}-----\n"
    for chain, key in (
        (read("server.crt"), read("server.key")),
        (read("server.crt"), read("admin.key")),
        (read("server.key"), read("server.crt")),
        (read("server.crt"), read("server.crt")),
        (read("server.crt"), ""),
        (read("server.crt"), junk.format("EC PRIVATE KEY")),
        (read("server.crt"), junk.format("NOTE")),
        (junk.format("NOTE"), read("server.key")),
        (junk.format("CERTIFICATE"), read("server.key")),
    ):
        body = named(
            "keys", type="kubernetes.io/tls", stringData={"tls.crt": chain, "tls.key": key}
        )
        answer = api.post(f"{SECRETS}?dryRun=All", body, keep=code_only)
        api.note("warnings", answer.headers.get_all("Warning", []))


def case_namespace_with_a_generated_name_and_two_kinds_of_finalizer(api):
    meta = {"generateName": "generated-", "finalizers": ["example.com/keep"]}
    name = api.post(NAMESPACES, {"metadata": meta}).json["metadata"]["name"]
    item = f"{NAMESPACES}/{name}"
    api.delete(item)
    tell(api, set_status(api, item, {"phase": "Active"}, record=False))
    names_matching(api, NAMESPACES, f"status.phase=Terminating,metadata.name={name}")
    api.put(f"{item}/finalize", edit(api.get(item).json, {"spec.finalizers": []}))
    api.delete(item)
    api.patch(item, "merge", {"metadata": {"finalizers": None}})
    api.get(item)


def case_node_annotations_and_row(api):
    key = "scheduler.alpha.kubernetes.io/{}".format
    avoided = [{"podSignature": {}}, {"podSignature": {"podController": {"controller": False}}}]
    annotations = (
        {key("taints"): '[{"key": "a b", "effect": "Never"}]'},
        {key("preferAvoidPods"): json.dumps({"preferAvoidPods": avoided})},
    )
    tell_creates(api, NODES, *({"metadata": {"name": "a", "annotations": a}} for a in annotations))
    labels = {"node-role.kubernetes.io/b": "", "kubernetes.io/role": "a"}
    body = edit(named(api.ns, spec={"unschedulable": True}), {"metadata.labels": labels})
    with temporary(api, NODES, body) as item:
        addresses = [{"type": "ExternalIP", "address": f"127.3.0.{n}"} for n in (1, 2)]
        status = {"conditions": [condition("Ready", "Unknown")], "addresses": addresses}
        set_status(api, item, status, keep=field("status"))
        table(api, item)
        names_matching(api, NODES, f"spec.unschedulable=true,metadata.name={api.ns}")


def case_long_lists_are_cut_short_in_tables(api):
    ips = [f"192.0.2.{n}" for n in range(1, 4)] + ["2001:db8::1"]
    ports = [{"name": f"p{n}", "port": n} for n in range(1, 5)]
    for name, subsets in {
        "none": [],
        "unready": [{"notReadyAddresses": [{"ip": ips[0]}], "ports": ports[:1]}],
        "portless": [{"addresses": [{"ip": ip} for ip in ips]}],
        "many": [{"addresses": [{"ip": ip} for ip in ips[2:]], "ports": ports}],
    }.items():
        create_and_show(api, f"{CORE}/endpoints", named(name, subsets=subsets))
    create_and_show(api, SLICES, named("none", addressType="IPv6"))
    many = {"endpoints": [{"addresses": ips[:3] * 2}], "ports": [{}, {"name": "a"}, *ports]}
    create_and_show(api, SLICES, named("many", addressType="IPv4", **many))
    for name, hosts in {"none": [""], "gaps": ["a", "", "b", "c"], "many": "abcde"}.items():
        create_and_show(api, INGRESSES, ingress(name, rules=[{"host": host} for host in hosts]))


def case_ingress_paths(api):
    paths = ("/a//b", "/a/./b/..", "/%2F", "/.", "/a/../")
    tell_creates(
        api, INGRESSES, *(edit(ingress(), {"spec.rules.0.http.paths.0.path": p}) for p in paths)
    )
    tell_creates(
        api, INGRESSES, *(ingress(rules=[{"host": h}]) for h in ("*", "a.*.b", "*.a", "192.0.2.1"))
    )


def case_address_spellings(api):
    addresses = ("2001:db8::1", "2001:DB8::1", "2001:0db8::1", "127.0.0.01", "::ffff:127.0.0.1",
                 "fe80::1%25eth0", "1.2.3", "::ffff:127.0.0.01", "00001::1")  # fmt: skip
    spec = {"parentRef": {"resource": "pods", "name": "a"}}
    tell_creates(api, f"{NETWORKING}/ipaddresses", *(named(a, spec=spec) for a in addresses))
    ranges = ("127.1.0.0/016", "::ffff:127.1.0.0/112", "2001:db8::1/64", "2001:0DB8::/64", "::/129",
              "127.1.0.1/016", "127.1.0.0/", "::ffff:127.1.0.1/112")  # fmt: skip
    for cidr in ranges:
        tell_creates(api, f"{NETWORKING}/servicecidrs", named("a", spec={"cidrs": [cidr]}))
        egress = [{"to": [{"ipBlock": {"cidr": cidr}}]}]
        policies = f"{NETWORKING}/namespaces/{{ns}}/networkpolicies"
        tell_creates(api, policies, named("a", spec={"egress": egress}))
    special = ("::", "::1", "fe80::1", "ff02::1", "ff12::1", "ff05::1", "224.0.1.1")
    tell_creates(
        api,
        f"{CORE}/endpoints",
        named("a", subsets=[{"addresses": [{"ip": ip} for ip in special]}]),
    )


def case_events_are_one_collection(api):
    subject = {"kind": "Pod", "name": "web", "namespace": api.ns}
    old = named("old", involvedObject=subject, source={"component": "kubelet"}, message=" a\n",
                count=3, firstTimestamp=TIME, lastTimestamp=TIME)  # fmt: skip
    new = named("new", regarding=subject | {"name": "db"}, eventTime=MICROTIME, type="Normal",
                reason="Made", action="Make", reportingController="maker",
                reportingInstance="one")  # fmt: skip
    api.post(f"{CORE}/events", old, record=False)
    version = api.post(EVENTS, new, record=False).json["metadata"]["resourceVersion"]
    api.post(f"{CORE}/events", edit(old, {"metadata.name": "new"}))
    api.post(EVENTS, edit(new, {"metadata.name": "old"}))
    api.post(EVENTS, edit(new, {"type": "Loud"}))
    series = {"count": 2, "lastObservedTime": MICROTIME}
    api.patch(f"{EVENTS}/old", "merge", {"series": series})
    api.patch(f"{CORE}/events/new", "strategic", {"message": "changed"})
    api.watch(f"{EVENTS}?watch=1&resourceVersion={version}&fieldSelector=regarding.name=db", 1)
    for path in (EVENTS, f"{CORE}/events"):
        api.get(path)
        table(api, path)
        names_matching(api, path, "source=maker", "source=kubelet", "reportingController=maker")
        names_matching(api, path, "reportingComponent=maker", "regarding.name=db")
    api.delete(f"{EVENTS}/old?propagationPolicy=Foreground")
    api.get(f"{EVENTS}/old")


def case_event_about_a_cluster_wide_object(api):
    for namespace in ("default", "kube-system", api.ns):
        body = named("a", involvedObject={"kind": "Node", "name": "one"})
        timed = body | {"eventTime": MICROTIME, "reportingComponent": "a", "reportingInstance": "a",
                        "action": "a", "reason": "a"}  # fmt: skip
        tell_creates(api, f"{NAMESPACES}/{namespace}/events", body, timed)


def case_autoscaler_metrics_survive_both_versions(api):
    v1, v2 = AUTOSCALERS.format(1), AUTOSCALERS.format(2)
    cpu = autoscaling.METRICS[0]
    for metric in autoscaling.METRICS:
        name, (member, source) = metric["type"].lower(), list(metric.items())[1]
        create_and_show(
            api, v2, named(name, spec={**autoscaling.SPEC, "metrics": [cpu, metric, cpu]})
        )
        current = {"value": "1", "averageValue": "2", "averageUtilization": 3}
        reading = {
            "type": metric["type"],
            member: edit(source, {"target": None, "current": current}),
        }
        set_status(api, f"{v2}/{name}", {"currentMetrics": [reading, reading]}, record=False)
        table(api, f"{v2}/{name}")
        api.get(f"{v1}/{name}")
        set_status(api, f"{v1}/{name}", {"desiredReplicas": 2}, keep=field("status"))
        api.get(f"{v2}/{name}", keep=field("spec"))


def case_autoscaler_owners_across_versions(api):
    v1, v2 = (f"{AUTOSCALERS.format(version)}/web" for version in (1, 2))
    body = named("web", kind=autoscaling.KIND, spec=autoscaling.SPEC)
    cpu = edit(body, {"apiVersion": "autoscaling/v1", "spec.targetCPUUtilizationPercentage": 50})
    api.patch(f"{v1}?fieldManager=old", "apply", cpu)
    memory = edit(body, {"apiVersion": "autoscaling/v2", "spec.metrics": autoscaling.METRICS[1:2]})
    api.patch(f"{v2}?fieldManager=new", "apply", memory)
    api.patch(f"{v2}?fieldManager=new&force=true", "apply", memory)


def case_autoscaler_targets(api):
    targets = (
        {"kind": "ReplicationController", "name": "a", "apiVersion": "v1"},
        {"kind": "Deployment", "name": "a"},
        {"kind": "Deployment", "name": "a", "apiVersion": "a/b/c"},
    )
    bodies = (named("a", spec={"scaleTargetRef": target, "maxReplicas": 1}) for target in targets)
    tell_creates(api, AUTOSCALERS.format(2), *bodies)


def case_mandatory_flow_control_objects_are_fixed(api):
    schemas, levels = f"{FLOW_CONTROL}/flowschemas", f"{FLOW_CONTROL}/prioritylevelconfigurations"
    for path, changes in (
        (f"{schemas}/exempt", {"spec.matchingPrecedence": 2}),
        (f"{schemas}/catch-all", {"spec.rules": None}),
        (f"{schemas}/catch-all", {"metadata.labels": {"a": "b"}}),
        (f"{levels}/catch-all", {"spec.limited.lendablePercent": 1}),
        (f"{levels}/exempt", {"spec.exempt.lendablePercent": 101}),
        (f"{levels}/exempt", {"spec.exempt.nominalConcurrencyShares": 1}),
        (f"{levels}/exempt", {"spec.type": "Limited"}),
    ):
        tell_updates(api, path, changes, dry_run=True)
    queuing = {"type": "Queue", "queuing": {"queues": 1024, "handSize": 7}}
    tell_creates(
        api, levels, named("a", spec={"type": "Limited", "limited": {"limitResponse": queuing}})
    )
    table(api, f"{levels}/exempt")


def case_device_selectors(api):
    attribute = 'device.attributes["example.com"]'
    nested = "device.attributes.all(a, device.attributes[a].all(b, {}))"
    expressions = (
        f"{attribute}.model",
        f'{attribute}.version.isGreaterThan(semver("1.0.0"))',
        f"cel.bind(a, {attribute}, a.cores > 1 && has(a.model))",
        f'{attribute}.?model.orValue("") == "a"',
        'device.capacity["example.com"].memory.compareTo(quantity("1Gi")) >= 0',
        'device.capacity["example.com"].memory > 1',
        "device.driver",
        "device.attributes",
        "device.allowMultipleAllocations",
        "device.name == 'a'",
        nested.format("b.contains(a)"),
        nested.format(nested.format("true")),
        "true" + " " * 10240,
    )
    for expression in expressions:
        body = named("a", spec={"selectors": [{"cel": {"expression": expression}}]})
        tell_creates(api, f"{RESOURCE}/deviceclasses", body)


def case_admin_access_needs_a_labelled_namespace(api):
    spec = edit(resource.SIMPLE, {"devices.requests.0.exactly.adminAccess": True})
    allocation = edit(resource.ALLOCATION, {"devices.results.0.adminAccess": True})
    api.post(DEVICE_CLAIMS, named("plain", spec=resource.SIMPLE), record=False)
    for labels in ({}, {"resource.kubernetes.io/admin-access": "true"}):
        api.patch(CORE, "merge", {"metadata": {"labels": labels}}, record=False)
        tell_creates(api, DEVICE_CLAIMS, named("a", spec=spec))
        tell(
            api, set_status(api, f"{DEVICE_CLAIMS}/plain", {"allocation": allocation}, record=False)
        )


def case_a_deleted_device_claim_takes_no_new_users(api):
    item = f"{DEVICE_CLAIMS}/gpu"
    body = edit(named("gpu", spec=resource.SIMPLE), {"metadata.finalizers": ["example.com/keep"]})
    users = [{"resource": "pods", "name": name, "uid": name} for name in "ab"]
    api.post(DEVICE_CLAIMS, body, record=False)
    status = {
        "allocation": resource.ALLOCATION,
        "reservedFor": users[:1],
        "devices": [resource.DEVICE],
    }
    set_status(api, item, status, record=False)
    api.delete(item, record=False)
    table(api, item)
    tell(api, set_status(api, item, {"reservedFor": users}, record=False))
    tell(api, set_status(api, item, {"reservedFor": None, "allocation": None}, record=False))
    table(api, item)
