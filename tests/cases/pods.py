"""Pods: values, subresources and Table rows that a change of one field does not reach."""

from tests.cases._objects import (
    CONTAINER,
    CORE,
    DRY_RUN,
    PODS,
    SELECTOR,
    TIME,
    code_only,
    condition,
    container,
    edit,
    field,
    labelled,
    named,
    pod,
    requirement,
    set_status,
    sized_pod,
    table,
)
from tests.cases._wording import creates, updates, worded

BUDGETS = "/apis/policy/v1/namespaces/{ns}/poddisruptionbudgets"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
DIGEST = "@sha256:" + "ab" * 32


def case_pull_policy_follows_the_image(api):
    images = [
        "web",
        "web:latest",
        "web:1",
        "Web",
        "host:5000/web",
        "host:5000/web:latest",
        "Host/web",
        "web" + DIGEST,
        "web:latest" + DIGEST,
        "web:latest@sha256:ab",
        "a/b/c",
        "a//b",
        "a__b",
        "a___b",
        "[::1]:5000/web",
        "localhost/web",
        "ab" * 32,
        "web:",
        "w" * 247,
        "w" * 248,
        "example.com/" + "w" * 255,
        "example.com/" + "w" * 256,
        "a_b.c/web",
        "web:LATEST",
    ]
    containers = [container(f"c{index}", image=image) for index, image in enumerate(images)]
    api.post(
        PODS + DRY_RUN,
        pod(containers=containers),
        keep=lambda made: {
            each["image"]: each["imagePullPolicy"] for each in made["spec"]["containers"]
        },
    )


def case_downward_api_paths(api):
    paths = [
        "metadata.labels",
        "metadata.labels['a b']",
        "metadata.annotations['A.b/C']",
        "spec.host",
        "metadata.name['a']",
        "status.phase",
        "status.podIPs",
        "['a']",
        "metadata.labels['']",
        "spec.restartPolicy",
        "metadata.labels['a'",
        "status.hostIPs",
    ]
    refs = [{"fieldRef": {"fieldPath": path}} for path in paths] + [
        {"resourceFieldRef": {"containerName": "main", "resource": name, "divisor": divisor}}
        for name in ("limits.cpu", "requests.ephemeral-storage", "limits.hugepages-2Mi", "cpu")
        for divisor in ("1m", "1024", "1Ki")
    ]
    env = [{"name": f"V{index}", "valueFrom": ref} for index, ref in enumerate(refs)]
    items = [{"path": f"p{index}", **ref} for index, ref in enumerate(refs)]
    creates(
        api,
        PODS,
        pod(),
        {f"{CONTAINER}.env": env},
        {"spec.volumes": [{"name": "facts", "downwardAPI": {"items": items}}]},
    )


def case_environment_names_and_repeats(api):
    def env(*pairs):
        return {"env": [{"name": name, "value": value} for name, value in pairs]}

    creates(
        api,
        PODS,
        pod(),
        env(("1 a.b", ""), ("é", ""), ("a\tb", "")),
        env(("A", "1"), ("A", "$(A):2"), ("A", "$(A)"), ("A", "3")),
        {"envFrom": [{"secretRef": {"name": "keys-"}}, {"prefix": "=", "secretRef": {}}]},
        {"image": " web "},
        under=CONTAINER,
    )


def case_volume_oddities(api):
    def files(*paths):
        return {"name": "a", "items": [{"key": "k", "path": path} for path in paths]}

    sources = [
        {"configMap": files("a", "a/b", "a/", "ab", "c/d", "c")},
        {"configMap": files("/a", "..a", "a/../b", "a..b", "..")},
        {
            "projected": {
                "sources": [
                    {"secret": files("a/b")},
                    {"configMap": files("a")},
                    {"serviceAccountToken": {"path": "a/c"}},
                ]
            }
        },
        {"projected": {"sources": [{"secret": files("a", "a")}, {"configMap": files("a")}]}},
        {"projected": {"sources": [{"clusterTrustBundle": {"name": "a", "path": "a"}}]}},
        *(
            {"iscsi": {"targetPortal": "p", "iqn": name, "lun": 0}}
            for name in ("iqn.2015-02.a", "iqn.2015-02.a:b c", "eui.12", "naa." + "a" * 32)
        ),
        *({"quobyte": {"registry": text, "volume": "a"}} for text in ("[::1]:1", "a:b:c", ":")),
        {"flexVolume": {"driver": "a", "options": {"K8s.io/a": "", "ak8s.io/a": ""}}},
        {"azureDisk": {"diskName": "a", "diskURI": "/subscriptions/a", "kind": "Managed"}},
        {"flocker": {"datasetName": "a/b"}},
        {"csi": {"driver": "Disk.Example"}},
        {"emptyDir": {}, "cephfs": {}, "downwardAPI": {}, "gcePersistentDisk": {}},
    ]
    creates(api, PODS, pod(), *({"spec.volumes": [{"name": "data", **s}]} for s in sources))


def case_fields_of_features_that_are_off(api):
    rules = [{"action": "Restart", "exitCodes": {"operator": "In", "values": [1]}}]
    extras = {
        "restartPolicy": "Never",
        "restartPolicyRules": rules,
        "lifecycle": {"stopSignal": "SIGINT"},
        "volumeMounts": [{"name": "image", "mountPath": "/a"}],
    }
    body = pod(
        containers=[container(**extras)],
        initContainers=[container("init", **extras)],
        volumes=[{"name": "image", "image": {"reference": "web"}}],
        hostnameOverride="a",
        automountServiceAccountToken=False,
    )
    creates(api, PODS, body, {}, keep=field("spec"))
    creates(
        api,
        f"{CORE}/podtemplates",
        named("a", template={"spec": body["spec"]}),
        {},
        keep=field("template"),
    )


def case_sysctls_and_windows_users(api):
    names = [
        "net/ipv4/conf/eth0.100/a",
        "kernel.shmmax",
        "kernel.shmx",
        "kernel/sem",
        "net",
        "fs.mqueue.a",
        "kernel.msg",
        "vm.swappiness",
    ]
    sysctls = {"sysctls": [{"name": name, "value": "1"} for name in names]}
    creates(
        api, PODS, pod(securityContext=sysctls), {"spec.hostNetwork": True}, {"spec.hostIPC": True}
    )
    users = ["a\\b\\c", "a\tb", "\\b", "a\\", ". .", ".a\\b", "a.b.example\\c", "d" * 256 + "\\a"]
    creates(
        api,
        PODS,
        pod(),
        *({"runAsUserName": user} for user in users),
        under="spec.securityContext.windowsOptions",
    )
    creates(
        api,
        PODS,
        pod(),
        {
            "allowPrivilegeEscalation": False,
            "privileged": True,
            "capabilities.add": ["CAP_SYS_ADMIN"],
        },
        under=f"{CONTAINER}.securityContext",
    )


def case_annotations_that_mean_something(api):
    cost = "controller.kubernetes.io/pod-deletion-cost"
    tolerations = "scheduler.alpha.kubernetes.io/tolerations"
    notes = [
        *({cost: text} for text in ("+1", "01", "-01", "-2147483648", "2147483648", "-0")),
        {tolerations: '[{"key": "a b"}]'},
        {APP_ARMOR + "absent": "unconfined"},
        *({APP_ARMOR + "main": text} for text in ("unconfined", "localhost/", "localhost/ a", "")),
        {"security.alpha.kubernetes.io/sysctls": "a"},
    ]
    creates(
        api,
        PODS,
        pod(),
        *({"metadata.annotations": each} for each in notes),
        keep=field(f"{CONTAINER}.securityContext"),
    )


def case_deprecated_node_labels(api):
    keys = [
        "beta.kubernetes.io/arch",
        "beta.kubernetes.io/os",
        "beta.kubernetes.io/instance-type",
        "failure-domain.beta.kubernetes.io/region",
        "failure-domain.beta.kubernetes.io/zone",
        "node-role.kubernetes.io/master",
        "app.kubernetes.io/created-by",
        "scheduler.alpha.kubernetes.io/preferAvoidPods",
        "volume.beta.kubernetes.io/storage-class",
    ]
    term = {"matchExpressions": [requirement(key, "Exists") for key in keys]}
    spread = {"maxSkew": 1, "topologyKey": keys[4], "whenUnsatisfiable": "DoNotSchedule"}
    creates(
        api,
        PODS,
        pod(),
        {f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms": [term]},
        {"nodeSelector": {keys[1]: "linux"}, "topologySpreadConstraints": [spread]},
        under="spec",
    )
    creates(api, PODS, pod("a.b"), {})


def case_clashing_ports(api):
    ports = [
        {"containerPort": 80, "name": "web"},
        {"containerPort": 80, "hostPort": 80},
        {"containerPort": 80, "hostPort": 80, "hostIP": "192.0.2.1"},
    ]
    creates(
        api,
        PODS,
        pod(containers=[container(ports=ports)]),
        {},
        {"spec.initContainers": [container("init", ports=ports[:2])]},
    )


def case_pod_level_resources(api):
    pages = {"hugepages-2Mi": "4Mi"}
    both = {"cpu": "1", "memory": "1Gi"}
    body = pod(
        containers=[container(resources={"requests": {"cpu": "100m"}})],
        initContainers=[container("init", resources={"limits": both | pages})],
    )
    sizes = [
        {},
        {"limits": both},
        {"requests": both},
        {"limits": {"memory": "2Gi"}},
        {"requests": both | pages},
        {"limits": both | {"hugepages-2Mi": "2Mi"}},
        {"limits": {"ephemeral-storage": "1Gi"}},
    ]
    creates(
        api,
        PODS,
        body,
        *({"spec.resources": size} for size in sizes),
        keep=field("spec.resources", "status"),
    )
    creates(api, PODS, sized_pod(requests=both), {"spec.resources": {}}, keep=field("status"))


def state(name="main", ready=False, restarts=0, **current):
    return container(name, imageID="id", ready=ready, restartCount=restarts, state=current)


def ended(code, **more):
    return {"exitCode": code, **more}


def case_table_rows(api):
    sidecar = container("side", restartPolicy="Always")
    body = pod(
        containers=[container(), container("other")],
        nodeName=api.ns,
        initContainers=[sidecar, container("init")],
        readinessGates=[{"conditionType": "Open"}, {"conditionType": "Shut"}],
    )
    api.post(PODS, body, record=False)
    up = state("side", True, 1, running={}) | {"started": True}
    done = [up, state("init", restarts=4, terminated=ended(0))]
    finished = state("main", terminated=ended(0, reason="Completed"))
    running = state("other", True, running={})
    crashed = running | {"restartCount": 2, "lastState": {"terminated": ended(1, finishedAt=TIME)}}
    for init, main, conditions, rest in [
        ([state("side", waiting={"reason": "PodInitializing"})], [], [], {}),
        ([up, state("init", restarts=2, waiting={"reason": "ErrImagePull"})], [], [], {}),
        ([up, state("init", terminated=ended(2))], [], [], {"nominatedNodeName": "one"}),
        ([up, state("init", terminated=ended(2, signal=9))], [running], ["Initialized"], {}),
        (done, [finished, running], [], {}),
        (done, [finished, crashed], ["Ready", "Open"], {}),
        (done, [finished, state("other", terminated=ended(3, reason="Error"))], [], {}),
        (done, [state("main", terminated=ended(137, signal=9))], [], {"phase": "Failed"}),
        ([], [], [], {"phase": "Succeeded", "reason": "Evicted"}),
        ([], [], [], {"phase": "Running", "reason": "NodeLost"}),
    ]:
        set_status(
            api,
            f"{PODS}/web",
            {
                "initContainerStatuses": init,
                "containerStatuses": main,
                "conditions": [condition(kind) for kind in conditions],
                **rest,
            },
            keep=code_only,
        )
        table(api, PODS)
    api.delete(f"{PODS}/web", record=False)
    api.post(PODS, pod("gated", schedulingGates=[{"name": "a"}]), record=False)
    table(api, PODS)


def case_field_selectors(api):
    api.post(PODS, pod("one", nodeName=api.ns, hostNetwork=True), record=False)
    api.post(PODS, pod("two", restartPolicy="Never", schedulerName="own"), record=False)
    set_status(api, f"{PODS}/one", {"phase": "Running", "podIP": "127.1.0.1"}, record=False)
    set_status(api, f"{PODS}/two", {"nominatedNodeName": "a"}, record=False)
    for selector in (
        "spec.host={ns}",
        "spec.nodeName=",
        "spec.hostNetwork=false",
        "spec.restartPolicy=Never",
        "spec.schedulerName=own",
        "spec.serviceAccountName=default",
        "status.phase!=Running",
        "status.podIP=127.1.0.1",
        "status.podIPs=127.1.0.1",
        "status.nominatedNodeName=a",
        "spec.priority=0",
    ):
        worded(
            api,
            api.get(
                f"{PODS}?fieldSelector={selector}",
                keep=lambda found: [p["metadata"]["name"] for p in found["items"]],
            ),
        )


def case_binding_obstacles(api):
    def bind(name, path="{name}/binding", **meta):
        body = {"metadata": {"name": name, **meta}, "target": {"name": "node"}}
        worded(api, api.post(f"{PODS}/{path.replace('{name}', name)}", body))

    api.post(PODS, pod("gated", schedulingGates=[{"name": "a"}]), record=False)
    api.post(PODS, edit(pod("going"), {"metadata.finalizers": ["a.b/c"]}), record=False)
    api.delete(f"{PODS}/going", record=False)
    api.post(PODS, pod(), record=False)
    bind("gated")
    bind("going")
    bind("other", "web/binding")
    for stale in ({"uid": "other"}, {"resourceVersion": "1"}):
        api.post(
            f"{PODS}/web/binding",
            {"metadata": {"name": "web", **stale}, "target": {"name": "node"}},
        )
    bind("web", "web/binding" + DRY_RUN)
    meta = {"name": "web", "annotations": {"a": "b"}, "labels": {"c": "d"}}
    api.post(f"{CORE}/bindings", {"metadata": meta, "target": {"name": "node"}})
    api.get(f"{PODS}/web", keep=field("metadata", "spec.nodeName", "status"))


def case_eviction_by_health_and_budget(api):
    def start(name, ready=True, phase="Running"):
        api.post(PODS, labelled(pod(name, nodeName=api.ns), app="web"), record=False)
        conditions = [condition("Ready", str(ready))]
        set_status(api, f"{PODS}/{name}", {"phase": phase, "conditions": conditions}, record=False)

    def evict(name, query="", **options):
        body = named(name, apiVersion="policy/v1", kind="Eviction", deleteOptions=options)
        answer = worded(api, api.post(f"{PODS}/{name}/eviction{query}", body))
        api.note("details", [answer.json.get("details"), answer.headers.get("Retry-After")])
        api.get(f"{PODS}/{name}", keep=field("metadata.deletionGracePeriodSeconds", "status"))
        api.get(f"{BUDGETS}/web", keep=field("status"))

    def budget(**status):
        set_status(api, f"{BUDGETS}/web", status, record=False)

    api.post(BUDGETS, named("web", spec={"selector": SELECTOR, "minAvailable": 2}), record=False)
    for name, ready, phase in (
        ("well", True, "Running"),
        ("ill", False, "Running"),
        ("new", False, "Pending"),
        ("done", False, "Succeeded"),
    ):
        start(name, ready, phase)
    for name in ("well", "new", "new", "done", "absent"):
        evict(name)
    budget(observedGeneration=1, currentHealthy=1, desiredHealthy=2)
    evict("ill")
    budget(currentHealthy=3, conditions=[condition("DisruptionAllowed", "False", "SyncFailed")])
    evict("well")
    evict("ill", preconditions={"uid": "other"})
    evict("ill", gracePeriodSeconds=0)
    budget(disruptionsAllowed=2, conditions=[condition("DisruptionAllowed")])
    evict("well", DRY_RUN)
    evict("well", dryRun=["All"])
    api.post(BUDGETS, named("all", spec={"selector": {}}), record=False)
    evict("well")
    api.delete(f"{BUDGETS}/all", record=False)
    evict("well", gracePeriodSeconds=7)


def case_eviction_in_the_older_version(api):
    api.post(PODS, pod(), record=False)
    api.post(f"{PODS}/web/eviction", named("web", apiVersion="policy/v1beta1", kind="Eviction"))
    api.get(f"{PODS}/web")


def case_ephemeral_containers_are_only_added(api):
    item = f"{PODS}/web/ephemeralcontainers"
    api.post(PODS, pod(), record=False)
    api.patch(
        item,
        "strategic",
        {"metadata": {"labels": {"a": "b"}}, "spec": {"ephemeralContainers": [container("debug")]}},
    )
    more = pod(ephemeralContainers=[container("more")]) | {"apiVersion": "v1", "kind": "Pod"}
    api.patch(f"{item}?fieldManager=own", "apply", labelled(more, c="d"))
    mount = {"name": "a", "mountPath": "/a", "subPath": "b"}
    updates(
        api,
        item,
        {"0.image": "other"},
        {"0.volumeMounts": [mount]},
        {"0.name": "main"},
        under="spec.ephemeralContainers",
    )
    updates(api, f"{PODS}/web", {"spec.ephemeralContainers.0.image": "other"})


def case_resize_needs_a_node_that_can(api):
    item = f"{PODS}/web/resize"
    api.post(PODS, sized_pod(requests={"cpu": "100m"}), record=False)
    more = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}}
    running = state(running={})
    for status in (running, running | {"resources": {}}):
        set_status(api, f"{PODS}/web", {"containerStatuses": [status]}, record=False)
        worded(api, api.patch(item, "strategic", more))
    applied = sized_pod(requests={"cpu": "2"}) | {"apiVersion": "v1", "kind": "Pod"}
    api.patch(f"{item}?fieldManager=own&force=true", "apply", labelled(applied, c="d"))
    api.get(item, keep=field("kind", "metadata.generation"))


def case_resize_of_a_pod_with_claims(api):
    body = sized_pod(requests={"cpu": "100m"}, claims=[{"name": "a"}])
    claims = [{"name": name, "resourceClaimName": name} for name in "ab"]
    api.post(PODS, edit(body, {"spec.resourceClaims": claims}), record=False)
    changes = ({"requests.cpu": "1"}, {"claims": [{"name": "b"}]}, {"claims": None})
    updates(api, f"{PODS}/web/resize", *changes, under=f"{CONTAINER}.resources")


def case_gated_pod_may_be_narrowed(api):
    api.post(PODS, pod(schedulingGates=[{"name": "a"}]), record=False)
    zone, rack = requirement("zone", "Exists"), requirement("rack", "Exists")
    terms = f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms"
    updates(
        api,
        f"{PODS}/web",
        {terms: [{"matchExpressions": [zone]}]},
        {terms: [{"matchExpressions": [zone, rack]}]},
        {terms: [{"matchExpressions": [rack]}]},
        {"nodeSelector.a": "b", "schedulingGates": None},
        {"nodeSelector.c": "d"},
        under="spec",
        keep=field("metadata.generation", "status"),
    )
