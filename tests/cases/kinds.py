"""Each built-in kind: its defaults, validation, update rules, subresources and Table columns."""

from tests.cases._objects import (
    ACCOUNTS,
    API_SERVICES,
    APPS,
    BATCH,
    CLAIMS,
    CONFIGMAPS,
    CONTAINER,
    CORE,
    CRDS,
    CSRS,
    DEPLOYMENTS,
    INGRESSES,
    LEASES,
    MICROTIME,
    NAMESPACES,
    NETWORKING,
    NODES,
    PODS,
    PRIORITY_CLASSES,
    RBAC,
    REGISTRATION,
    ROLE_BINDINGS,
    ROLES,
    RUNTIME_CLASSES,
    SECRETS,
    SELECTOR,
    SERVICES,
    STORAGE,
    TIME,
    VOLUMES,
    b64,
    binding,
    claim,
    code_only,
    condition,
    container,
    create_and_show,
    edit,
    field,
    hook,
    ingress,
    job,
    labelled,
    named,
    note_message,
    operations,
    own_namespace,
    pod,
    requirement,
    rule,
    service,
    set_status,
    signing_request,
    sized_pod,
    storage_class,
    table,
    template,
    temporary,
    try_creates,
    try_updates,
    volume,
    workload,
)

BUDGETS = "/apis/policy/v1/namespaces/{ns}/poddisruptionbudgets"
EVENTS = "/apis/events.k8s.io/v1/namespaces/{ns}/events"
FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"
HPAS_V1 = "/apis/autoscaling/v1/namespaces/{ns}/horizontalpodautoscalers"
HPAS_V2 = "/apis/autoscaling/v2/namespaces/{ns}/horizontalpodautoscalers"
RESOURCE = "/apis/resource.k8s.io/v1"
SCALE_TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}


# Pods


def case_pod_minimal(api):
    create_and_show(api, PODS, pod())


def case_pod_rich_defaults(api):
    main = container(
        image="web",
        ports=[{"containerPort": 80, "name": "http"}],
        env=[{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
        resources={"limits": {"cpu": "0.5", "memory": "64Mi"}},
        livenessProbe={"httpGet": {"port": "http"}},
        readinessProbe={"tcpSocket": {"port": 80}},
        lifecycle={"preStop": {"httpGet": {"port": 80}}},
        volumeMounts=[{"name": "settings", "mountPath": "/etc/web"}],
    )
    api.post(
        PODS,
        pod(
            containers=[main],
            initContainers=[container("init")],
            volumes=[
                {"name": "settings", "configMap": {"name": "settings"}},
                {"name": "keys", "secret": {"secretName": "keys"}},
                {"name": "host", "hostPath": {"path": "/var/log"}},
                {"name": "scratch"},
            ],
        ),
    )


def case_pod_invalid_containers(api):
    try_creates(
        api,
        PODS,
        pod(),
        {"name": "Main_1"},
        {"image": None},
        {"imagePullPolicy": "Sometimes"},
        {"ports": [{"containerPort": 70000}]},
        {"ports": [{"containerPort": 80, "protocol": "X"}]},
        {"env": [{"name": "A=B"}]},
        {"volumeMounts": [{"name": "absent", "mountPath": "/a"}]},
        {"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}},
        {"livenessProbe": {}},
        {"livenessProbe": {"tcpSocket": {"port": 1}, "successThreshold": 2}},
        under=CONTAINER,
    )


def case_pod_invalid_spec(api):
    try_creates(
        api,
        PODS,
        pod(),
        {"containers": []},
        {"containers": [container(), container()]},
        {"restartPolicy": "Maybe"},
        {"dnsPolicy": "None"},
        {"activeDeadlineSeconds": 0},
        {"nodeSelector": {"bad key": "a"}},
        {"hostname": "a.b"},
        {"volumes": [{"name": "a"}, {"name": "a"}]},
        {"volumes": [{"name": "a", "emptyDir": {}, "secret": {"secretName": "a"}}]},
        {"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]},
        under="spec",
    )


def case_pod_update_rules(api):
    api.post(PODS, pod(), record=False)
    try_updates(
        api,
        f"{PODS}/web",
        {f"{CONTAINER}.image": "web:2"},
        {f"{CONTAINER}.command": ["sh"]},
        {"spec.containers": [container(), container("second")]},
        {"spec.nodeName": "elsewhere"},
        {"spec.activeDeadlineSeconds": 60},
        {"spec.activeDeadlineSeconds": 90},
        {"spec.tolerations": []},
        {"metadata.labels": {"a": "b"}},
        keep=field("metadata.generation", "spec.activeDeadlineSeconds", f"{CONTAINER}.image"),
    )


def case_pod_qos_classes(api):
    both = {"cpu": "1", "memory": "1Gi"}
    for index, resources in enumerate(
        [{}, {"requests": both}, {"limits": both}, {"limits": {"cpu": "1"}}]
    ):
        api.post(PODS, sized_pod(f"pod-{index}", **resources), keep=field("status"))


def case_pod_status_and_table(api):
    api.post(PODS, pod(nodeName=api.ns) | {"status": {"phase": "Running"}}, keep=field("status"))
    state = container(imageID="id", ready=True, restartCount=0, state={"running": {}})
    set_status(
        api,
        f"{PODS}/web",
        {
            "phase": "Running",
            "podIP": "127.1.0.5",
            "conditions": [condition("Ready")],
            "containerStatuses": [state],
        },
    )
    table(api, PODS)
    waiting = {
        "ready": False,
        "restartCount": 3,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    }
    set_status(api, f"{PODS}/web", {"containerStatuses": [state | waiting]}, record=False)
    table(api, PODS)
    try_updates(
        api,
        f"{PODS}/web/status",
        {"status.podIPs": [{"ip": "x"}], "status.podIP": "x"},
        {f"{CONTAINER}.image": "ignored"},
        keep=field(f"{CONTAINER}.image"),
    )


def case_pod_graceful_deletion(api):
    grace = field(
        "metadata.deletionGracePeriodSeconds", "metadata.deletionTimestamp", "metadata.generation"
    )
    api.post(PODS, pod("unscheduled"), record=False)
    api.delete(f"{PODS}/unscheduled", keep=grace)
    api.get(f"{PODS}/unscheduled")
    api.post(PODS, pod(nodeName=api.ns), record=False)
    api.delete(f"{PODS}/web", keep=grace)
    table(api, PODS)
    for seconds in (60, 10, 0):
        api.delete(f"{PODS}/web", {"gracePeriodSeconds": seconds}, keep=grace)
    api.get(f"{PODS}/web")


def case_pod_binding(api):
    target = named("web", target={"kind": "Node", "name": api.ns})
    api.post(f"{PODS}/web/binding", target)
    api.post(PODS, pod(), record=False)
    api.post(f"{PODS}/web/binding", named("web", target={"kind": "Service", "name": "a"}))
    api.post(f"{PODS}/web/binding", target)
    api.get(f"{PODS}/web", keep=field("spec.nodeName", "status", "metadata.generation"))
    api.post(f"{PODS}/web/binding", target)


def case_pod_eviction_respects_the_budget(api):
    eviction = named("web", apiVersion="policy/v1", kind="Eviction")
    api.post(PODS, labelled(pod(nodeName=api.ns), app="web"), record=False)
    set_status(
        api, f"{PODS}/web", {"phase": "Running", "conditions": [condition("Ready")]}, record=False
    )
    api.post(BUDGETS, named("web", spec={"selector": SELECTOR, "minAvailable": 1}), record=False)
    status = {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    set_status(api, f"{BUDGETS}/web", status, record=False)
    note_message(api, api.post(f"{PODS}/web/eviction", eviction))
    set_status(api, f"{BUDGETS}/web", {"currentHealthy": 2, "disruptionsAllowed": 1}, record=False)
    api.post(f"{PODS}/web/eviction", eviction)
    api.get(f"{BUDGETS}/web", keep=field("status"))
    api.get(f"{PODS}/web", keep=field("metadata.deletionGracePeriodSeconds", "status.conditions"))


def case_pod_ephemeral_containers(api):
    debug = container("debug", targetContainerName="main")
    api.post(PODS, pod(ephemeralContainers=[debug]))
    api.post(PODS, pod(), record=False)
    try_updates(api, f"{PODS}/web", {"spec.ephemeralContainers": [debug]})
    try_updates(
        api,
        f"{PODS}/web/ephemeralcontainers",
        {"spec.ephemeralContainers": [debug | {"ports": [{"containerPort": 80}]}]},
        {"spec.ephemeralContainers": [debug]},
        {"spec.ephemeralContainers": []},
        keep=field("spec.ephemeralContainers", "metadata.generation"),
    )


def case_pod_resize(api):
    api.post(PODS, sized_pod(requests={"cpu": "100m", "memory": "64Mi"}), record=False)
    more = {f"{CONTAINER}.resources.requests.cpu": "200m"}
    try_updates(api, f"{PODS}/web", more)
    try_updates(
        api,
        f"{PODS}/web/resize",
        more | {f"{CONTAINER}.image": "ignored"},
        {f"{CONTAINER}.resources.limits": {"cpu": "200m", "memory": "64Mi"}},
        keep=field(f"{CONTAINER}.resources", f"{CONTAINER}.image", "metadata.generation"),
    )


def case_pod_template(api):
    body = named("web", template=template())
    try_creates(api, f"{CORE}/podtemplates", body, {"template.spec.containers": []})
    item = create_and_show(api, f"{CORE}/podtemplates", body)
    try_updates(api, item, {"template.spec.hostname": "a"}, keep=field("metadata.generation"))


def case_quantity_canonical_forms(api):
    values = ["1000m", "0.1", "1.5", "1024Mi", "1.5Gi", "1000M", "1e3", "2000", "100u", "0.0", 5]
    sizes = [
        {"name": f"disk-{index}", "emptyDir": {"sizeLimit": value}}
        for index, value in enumerate(values)
    ]
    api.post(
        PODS, pod(volumes=sizes, automountServiceAccountToken=False), keep=field("spec.volumes")
    )
    for value in ("1GB", "one", ""):
        api.post(PODS, sized_pod("bad", requests={"memory": value}))


# Configuration


def case_configmap(api):
    body = named("settings", data={"a.conf": "text"}, binaryData={"blob": b64(b"\xff\x00")})
    try_creates(
        api,
        CONFIGMAPS,
        body,
        {"data": {"a/b": ""}},
        {"data": {"blob": "twice"}},
        {"metadata.name": "Upper"},
        {"binaryData.blob": "not base64!"},
    )
    item = create_and_show(api, CONFIGMAPS, body)
    try_updates(
        api,
        item,
        {"immutable": True},
        {"data.b": "new"},
        {"immutable": False},
        {"metadata.labels": {"still": "editable"}},
    )


def case_secret_string_data(api):
    body = named("keys", data={"a": b64("old"), "b": b64("kept")}, stringData={"a": "new"})
    item = create_and_show(api, SECRETS, body)
    try_updates(api, item, {"stringData": {"c": "added"}}, {"type": "example.com/other"})


def case_secret_types(api):
    try_creates(
        api,
        SECRETS,
        named("keys"),
        {"type": "kubernetes.io/tls"},
        {"type": "kubernetes.io/basic-auth"},
        {"type": "kubernetes.io/service-account-token"},
        {"type": "kubernetes.io/basic-auth", "stringData": {"username": "carol"}},
        {"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": "{"}},
        {"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": "{}"}},
    )


def case_service_account(api):
    body = named("robot", imagePullSecrets=[{"name": "pull"}], secrets=[{"name": "keys"}])
    try_creates(api, ACCOUNTS, body, {"metadata.name": "a_b"})
    api.delete(create_and_show(api, ACCOUNTS, body))


def case_limit_range(api):
    body = named(
        "limits",
        spec={"limits": [{"type": "Container", "max": {"cpu": "2"}, "min": {"memory": "8Mi"}}]},
    )
    try_creates(
        api,
        f"{CORE}/limitranges",
        body,
        {"min.cpu": "3"},
        {"type": "Galaxy"},
        {"default": {"cpu": "4"}},
        under="spec.limits.0",
    )
    create_and_show(api, f"{CORE}/limitranges", body)


def case_resource_quota(api):
    body = named("quota", spec={"hard": {"pods": "4", "limits.cpu": "2000m"}})
    try_creates(
        api,
        f"{CORE}/resourcequotas",
        body,
        {"hard.pods": "-1"},
        {"hard.bananas": "1"},
        {"scopes": ["BestEffort"]},
        {"scopes": ["Sometimes"]},
        under="spec",
    )
    item = create_and_show(api, f"{CORE}/resourcequotas", body)
    set_status(api, item, {"hard": body["spec"]["hard"], "used": {"pods": "1", "limits.cpu": "0"}})
    table(api, item)
    try_updates(api, item, {"spec.scopes": ["Terminating"]})


# Services and networking


def case_service_cluster_ip(api):
    item = create_and_show(api, SERVICES, service(sessionAffinity="ClientIP"))
    before = api.get(item, record=False).json["spec"]["clusterIP"]
    api.note("address kept", api.put(item, service()).json["spec"]["clusterIP"] == before)
    try_updates(api, item, {"spec.clusterIP": "127.96.0.30", "spec.clusterIPs": ["127.96.0.30"]})


def case_service_invalid(api):
    try_creates(
        api,
        SERVICES,
        service(),
        {"metadata.name": "1st"},
        {"spec.ports": []},
        {"spec.ports": [{"port": 80}, {"port": 81}]},
        {"spec.ports.0.port": 0},
        {"spec.ports.0.targetPort": "Not_A_Name"},
        {"spec.ports.0.nodePort": 30005},
        {"spec.type": "Mesh"},
        {"spec.clusterIP": "nowhere"},
        {"spec.type": "ExternalName"},
        {"spec.externalTrafficPolicy": "Local"},
    )


def case_service_address_is_allocated_and_released(api):
    chosen = api.post(SERVICES, service("first", clusterIP="127.96.0.21"), keep=field("spec"))
    api.note("address granted", chosen.json["spec"]["clusterIP"] == "127.96.0.21")
    api.get(f"{NETWORKING}/ipaddresses/127.96.0.21", keep=field("spec", "metadata.labels"))
    api.post(SERVICES, service("second", clusterIP="127.96.0.21"))
    api.post(SERVICES, service("outside", clusterIP="127.97.0.21"))
    api.delete(f"{SERVICES}/first")
    api.post(SERVICES, service("second", clusterIP="127.96.0.21"), keep=code_only)


def case_service_node_port_is_allocated_and_released(api):
    def exposed(name, port):
        return service(name, type="NodePort", ports=[{"port": 80, "nodePort": port}])

    drawn = api.post(SERVICES, service(type="NodePort")).json["spec"]["ports"][0]["nodePort"]
    api.note("in range", 30000 <= drawn <= 32767)
    api.post(SERVICES, exposed("first", 30021), keep=code_only)
    table(api, f"{SERVICES}/first")
    api.post(SERVICES, exposed("second", 30021))
    api.post(SERVICES, exposed("low", 80))
    api.delete(f"{SERVICES}/first", record=False)
    api.post(SERVICES, exposed("second", 30021), keep=code_only)


def case_service_headless(api):
    create_and_show(api, SERVICES, service(clusterIP="None"))
    api.post(SERVICES, named("bare", spec={"clusterIP": "None"}), keep=field("spec"))
    api.post(SERVICES, service("exposed", clusterIP="None", type="NodePort"))


def case_service_type_changes(api):
    api.post(SERVICES, service(), record=False)
    try_updates(
        api,
        f"{SERVICES}/web",
        {"type": "NodePort"},
        {"type": "LoadBalancer"},
        {"type": "ClusterIP"},
        {"type": "ExternalName", "externalName": "localhost"},
        {"type": "ClusterIP", "externalName": None},
        under="spec",
        keep=field("spec"),
    )


def case_service_load_balancer_status(api):
    ports = [{"port": 443, "nodePort": 30022}]
    item = create_and_show(api, SERVICES, service(type="LoadBalancer", ports=ports))
    set_status(api, item, {"loadBalancer": {"ingress": [{"ip": "bad"}]}})
    set_status(api, item, {"loadBalancer": {"ingress": [{"ip": "127.2.0.1"}]}})
    table(api, item)


def case_endpoints(api):
    body = named("web", subsets=[{"addresses": [{"ip": "192.0.2.10"}], "ports": [{"port": 80}]}])
    try_creates(
        api,
        f"{CORE}/endpoints",
        body,
        {"addresses.0.ip": "127.0.0.1"},
        {"addresses": []},
        {"ports": [{"port": 1}, {"port": 2}]},
        under="subsets.0",
    )
    create_and_show(api, f"{CORE}/endpoints", body)


def case_endpoint_slice(api):
    slices = "/apis/discovery.k8s.io/v1/namespaces/{ns}/endpointslices"
    body = named(
        "web", addressType="IPv4", endpoints=[{"addresses": ["192.0.2.10"]}], ports=[{"port": 80}]
    )
    try_creates(
        api,
        slices,
        body,
        {"addressType": None},
        {"addressType": "IPv6"},
        {"endpoints.0.addresses": []},
        {"ports": [{"port": 1}, {"port": 2}]},
    )
    item = create_and_show(api, slices, body)
    try_updates(api, item, {"addressType": "IPv6", "endpoints": []}, {"ports.0.port": 81})


def case_ingress_and_class(api):
    try_creates(
        api,
        INGRESSES,
        ingress(),
        {"pathType": None},
        {"path": "relative"},
        {"backend.service.port.name": "http"},
        under="spec.rules.0.http.paths.0",
    )
    try_creates(api, INGRESSES, ingress(), {"spec.rules": None}, {"spec.rules.0.host": "127.0.0.1"})
    item = create_and_show(api, INGRESSES, ingress(tls=[{"hosts": ["web.example"]}]))
    set_status(api, item, {"loadBalancer": {"ingress": [{"ip": "127.2.0.1"}]}})
    table(api, item)
    kind = named(api.ns, spec={"controller": "example.com/ingress"})
    try_creates(api, f"{NETWORKING}/ingressclasses", kind, {"spec.controller": "plain"})
    item = create_and_show(api, f"{NETWORKING}/ingressclasses", kind)
    try_updates(api, item, {"spec.controller": "example.com/other"})


def case_network_policy(api):
    policies = f"{NETWORKING}/namespaces/{{ns}}/networkpolicies"
    body = named(
        "web",
        spec={
            "podSelector": SELECTOR,
            "egress": [{"ports": [{"port": 53}], "to": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]}],
        },
    )
    try_creates(
        api,
        policies,
        body,
        {"to.0.ipBlock.cidr": "10.0.0.0"},
        {"to": [{}]},
        {"ports.0.endPort": 52},
        under="spec.egress.0",
    )
    create_and_show(api, policies, body)


def case_service_cidr_and_ip_address(api):
    ranges, addresses = f"{NETWORKING}/servicecidrs", f"{NETWORKING}/ipaddresses"
    body = named(api.ns, spec={"cidrs": ["127.96.200.0/24"]})
    try_creates(api, ranges, body, {"spec.cidrs": []}, {"spec.cidrs": ["127.96.200.0/33"]})
    with temporary(api, ranges, body, record=True) as item:
        table(api, item)
        set_status(api, item, {"conditions": [condition("Ready")]}, keep=field("status"))
        try_updates(api, item, {"spec.cidrs": ["127.96.201.0/24"]})
    body = named("127.98.0.1", spec={"parentRef": {"resource": "pods", "name": api.ns}})
    try_creates(api, addresses, body, {"metadata.name": "word"}, {"spec.parentRef": None})
    with temporary(api, addresses, body, record=True) as item:
        table(api, item)
        try_updates(api, item, {"spec.parentRef.name": "other"})


# Workloads


def case_deployment(api):
    item = create_and_show(api, DEPLOYMENTS, workload())
    try_updates(
        api,
        item,
        {"spec.replicas": 3},
        {"metadata.labels": {"a": "b"}},
        {"metadata.annotations": {"a": "b"}},
        {"status.replicas": 9},
        {"spec.selector.matchExpressions": [requirement("app", "Exists")]},
        keep=field("metadata.generation", "status"),
    )
    set_status(api, item, {"replicas": 3, "readyReplicas": 2, "availableReplicas": 2})
    set_status(api, item, {"readyReplicas": 4})
    table(api, item)


def case_deployment_invalid(api):
    try_creates(
        api,
        DEPLOYMENTS,
        workload(),
        {"selector": None},
        {"selector.matchLabels.app": "other"},
        {"replicas": -1},
        {"template.spec.restartPolicy": "Never"},
        {"strategy": {"type": "Recreate", "rollingUpdate": {}}},
        {"strategy.rollingUpdate": {"maxSurge": 0, "maxUnavailable": 0}},
        {"minReadySeconds": 700},
        {"template.spec.containers.0.name": ""},
        under="spec",
    )


def case_scale_subresource(api):
    for resource in ("deployments", "replicasets", "statefulsets"):
        item = f"{APPS}/{resource}/web"
        api.post(f"{APPS}/{resource}", workload(replicas=2), record=False)
        api.get(f"{item}/scale")
        try_updates(api, f"{item}/scale", {"spec.replicas": 5}, {"spec.replicas": -1})
        api.patch(f"{item}/scale", "merge", {"spec": {"replicas": 0}})
        api.get(item, keep=field("spec.replicas", "metadata.generation"))


def case_replica_set_and_replication_controller(api):
    try_creates(api, f"{APPS}/replicasets", workload(), {"spec.selector": {}})
    item = create_and_show(api, f"{APPS}/replicasets", workload())
    set_status(api, item, {"replicas": 1, "fullyLabeledReplicas": 1}, keep=field("status"))
    body = named("web", spec={"template": template()})
    try_creates(api, f"{CORE}/replicationcontrollers", body, {"spec.template": None})
    item = create_and_show(api, f"{CORE}/replicationcontrollers", body)
    set_status(api, item, {"replicas": 1}, keep=field("status"))
    try_updates(api, f"{item}/scale", {"spec.replicas": 4})


def case_stateful_set(api):
    body = workload(serviceName="web", volumeClaimTemplates=[claim()])
    try_creates(
        api,
        f"{APPS}/statefulsets",
        body,
        {"podManagementPolicy": "Random"},
        {"updateStrategy.rollingUpdate.partition": -1, "updateStrategy.type": "RollingUpdate"},
        under="spec",
    )
    item = create_and_show(api, f"{APPS}/statefulsets", body)
    try_updates(
        api,
        item,
        {"spec.serviceName": "other"},
        {"spec.volumeClaimTemplates": []},
        {"spec.minReadySeconds": 5},
        keep=field("metadata.generation"),
    )
    set_status(api, item, {"replicas": 1, "currentRevision": "web-1"}, keep=field("status"))


def case_daemon_set_and_controller_revision(api):
    try_creates(
        api,
        f"{APPS}/daemonsets",
        workload(),
        {"spec.updateStrategy.type": "Recreate"},
        {"spec.updateStrategy.rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}},
    )
    item = create_and_show(api, f"{APPS}/daemonsets", workload())
    try_updates(
        api,
        item,
        {"spec.template.spec.hostname": "a"},
        keep=field("metadata.annotations", "metadata.generation"),
    )
    set_status(api, item, {"desiredNumberScheduled": 2}, keep=field("status"))
    body = named("web-1", revision=1, data={"any": "thing"})
    try_creates(api, f"{APPS}/controllerrevisions", body, {"data": None}, {"revision": -1})
    item = create_and_show(api, f"{APPS}/controllerrevisions", body)
    try_updates(api, item, {"data.any": "other"}, {"revision": 2})


def case_job_selector_is_generated(api):
    created = api.post(f"{BATCH}/jobs", job()).json
    api.note(
        "selects its own uid",
        list(created["spec"]["selector"]["matchLabels"].values()) == [created["metadata"]["uid"]],
    )
    table(api, f"{BATCH}/jobs")
    api.post(f"{BATCH}/jobs", job("chosen", selector=SELECTOR))
    api.post(f"{BATCH}/jobs", job("manual", selector=SELECTOR, manualSelector=True))


def case_job_validation_and_status(api):
    try_creates(
        api,
        f"{BATCH}/jobs",
        job(),
        {"template.spec.restartPolicy": None},
        {"parallelism": -1},
        {"completionMode": "Indexed", "parallelism": 2},
        {"backoffLimitPerIndex": 1},
        under="spec",
    )
    item = f"{BATCH}/jobs/work"
    api.post(f"{BATCH}/jobs", job(), record=False)
    try_updates(
        api,
        item,
        {"completions": 5},
        {"template.spec.hostname": "a"},
        {"parallelism": 3},
        under="spec",
        keep=field("metadata.generation"),
    )
    set_status(api, item, {"conditions": [condition("Complete")]})
    set_status(
        api,
        item,
        {
            "conditions": [condition("SuccessCriteriaMet"), condition("Complete")],
            "succeeded": 1,
            "startTime": TIME,
            "completionTime": TIME,
        },
        keep=field("status"),
    )
    table(api, item)


def case_cron_job(api):
    body = named("nightly", spec={"schedule": "0 3 * * *", "jobTemplate": {"spec": job()["spec"]}})
    try_creates(
        api,
        f"{BATCH}/cronjobs",
        body,
        {"spec.schedule": "61 * * * *"},
        {"spec.timeZone": "Mars/Olympus"},
        {"spec.concurrencyPolicy": "Queue"},
        {"metadata.name": "n" * 53},
    )
    item = create_and_show(api, f"{BATCH}/cronjobs", body)
    set_status(api, item, {"lastScheduleTime": TIME}, keep=field("status"))


def case_autoscaler_written_as_v1(api):
    body = named(
        "web",
        spec={
            "scaleTargetRef": SCALE_TARGET,
            "maxReplicas": 5,
            "targetCPUUtilizationPercentage": 60,
        },
    )
    try_creates(
        api,
        HPAS_V1,
        body,
        {"spec.maxReplicas": 0},
        {"spec.minReplicas": 6},
        {"spec.scaleTargetRef.name": ""},
    )
    item = create_and_show(api, HPAS_V1, body)
    set_status(
        api,
        item,
        {"currentReplicas": 2, "desiredReplicas": 3, "currentCPUUtilizationPercentage": 75},
        keep=field("status"),
    )
    api.get(f"{HPAS_V2}/web", keep=field("spec", "status"))


def case_autoscaler_written_as_v2(api):
    memory = {"name": "memory", "target": {"type": "AverageValue", "averageValue": "1Gi"}}
    create_and_show(
        api,
        HPAS_V2,
        named(
            "web",
            spec={
                "scaleTargetRef": SCALE_TARGET,
                "maxReplicas": 5,
                "metrics": [{"type": "Resource", "resource": memory}],
                "behavior": {"scaleDown": {"stabilizationWindowSeconds": 60}},
            },
        ),
    )
    api.get(f"{HPAS_V1}/web", keep=field("metadata.annotations", "spec"))
    try_updates(api, f"{HPAS_V1}/web", {"spec.maxReplicas": 7}, keep=code_only)
    api.get(f"{HPAS_V2}/web", keep=field("metadata.annotations", "spec"))


def case_disruption_budget(api):
    body = named("web", spec={"selector": SELECTOR, "minAvailable": "50%"})
    try_creates(api, BUDGETS, body, {"spec.maxUnavailable": 1}, {"spec.minAvailable": "150%"})
    item = create_and_show(api, BUDGETS, body)
    set_status(api, item, {"disruptionsAllowed": -1})


# Storage


def case_persistent_volume(api):
    try_creates(
        api,
        VOLUMES,
        volume(api.ns),
        {"csi": None},
        {"capacity": None},
        {"accessModes": ["Often"]},
        {"hostPath": {"path": "/data"}},
        {"csi": None, "local": {"path": "/data"}},
        under="spec",
    )
    item = create_and_show(api, VOLUMES, volume(api.ns))
    try_updates(api, item, {"spec.csi.volumeHandle": "two"}, {"spec.volumeMode": "Block"})
    set_status(api, item, {"phase": "Available"}, keep=field("status"))


def case_persistent_volume_claim(api):
    try_creates(
        api,
        CLAIMS,
        claim(),
        {"accessModes": []},
        {"resources": {}},
        {"resources.requests.storage": "0"},
        {"volumeMode": "Tape"},
        under="spec",
    )
    item = create_and_show(api, CLAIMS, claim())
    try_updates(
        api,
        item,
        {"accessModes": ["ReadWriteMany"]},
        {"volumeName": "one"},
        {"volumeName": "two"},
        under="spec",
        keep=field("spec"),
    )
    set_status(
        api,
        item,
        {"phase": "Bound", "capacity": {"storage": "2Gi"}, "accessModes": ["ReadWriteOnce"]},
        keep=field("status"),
    )
    table(api, item)


def case_storage_and_attributes_classes(api):
    classes, attributes = f"{STORAGE}/storageclasses", f"{STORAGE}/volumeattributesclasses"
    try_creates(
        api,
        classes,
        storage_class(api.ns),
        {"provisioner": None},
        {"reclaimPolicy": "Recycle"},
        {"volumeBindingMode": "Later"},
    )
    item = create_and_show(api, classes, storage_class(api.ns))
    try_updates(api, item, {"parameters": {"a": "b"}}, {"allowVolumeExpansion": True})
    body = named(api.ns, driverName="disk.example.com", parameters={"iops": "100"})
    try_creates(api, attributes, body, {"parameters": None}, {"driverName": None})
    try_updates(api, create_and_show(api, attributes, body), {"parameters.iops": "200"})


def case_csi_driver_and_node(api):
    body = named(api.ns, spec={})
    try_creates(api, f"{STORAGE}/csidrivers", body, {"spec.fsGroupPolicy": "Always"})
    item = create_and_show(api, f"{STORAGE}/csidrivers", body)
    try_updates(api, item, {"spec.attachRequired": False}, {"spec.podInfoOnMount": True})
    body = named(api.ns, spec={"drivers": [{"name": "disk.example.com", "nodeID": "one"}]})
    try_creates(api, f"{STORAGE}/csinodes", body, {"spec.drivers.0.nodeID": ""})
    item = create_and_show(api, f"{STORAGE}/csinodes", body)
    try_updates(api, item, {"spec.drivers.0.nodeID": "two"})


def case_volume_attachment_and_storage_capacity(api):
    body = named(
        api.ns,
        spec={
            "attacher": "disk.example.com",
            "nodeName": api.ns,
            "source": {"persistentVolumeName": "one"},
        },
    )
    try_creates(api, f"{STORAGE}/volumeattachments", body, {"spec.source": {}})
    item = create_and_show(api, f"{STORAGE}/volumeattachments", body)
    try_updates(api, item, {"spec.nodeName": "other"})
    set_status(api, item, {"attached": True}, keep=field("status"))
    capacities = f"{STORAGE}/namespaces/{{ns}}/csistoragecapacities"
    body = named("fast", storageClassName="fast", capacity="1024Gi")
    try_creates(api, capacities, body, {"storageClassName": None}, {"capacity": "-1"})
    try_updates(api, create_and_show(api, capacities, body), {"storageClassName": "slow"})


# The cluster


def case_namespace_finalize(api):
    name = f"{api.ns}-extra"
    try_creates(
        api, NAMESPACES, named(name), {"metadata.name": "a.b"}, {"spec.finalizers": ["unqualified"]}
    )
    item = create_and_show(api, NAMESPACES, named(name))
    try_updates(api, item, {"spec.finalizers": []}, keep=field("spec"))
    api.delete(item)
    api.delete(item, keep=field("status"))
    try_updates(api, f"{item}/finalize", {"spec.finalizers": []}, keep=field("spec", "status"))
    api.get(item)


def case_node(api):
    body = named(api.ns, spec={"podCIDR": "10.1.0.0/24"}, status={"capacity": {"cpu": "4"}})
    try_creates(
        api,
        NODES,
        body,
        {"spec.podCIDR": "10.1.0.0"},
        {"spec.taints": [{"key": "a", "effect": "Never"}]},
    )
    with temporary(api, NODES, body, record=True) as item:
        table(api, item)
        try_updates(
            api,
            item,
            {"spec.podCIDR": "10.2.0.0/24", "spec.podCIDRs": ["10.2.0.0/24"]},
            {"spec.unschedulable": True, "metadata.labels": {"node-role.kubernetes.io/worker": ""}},
            keep=field("spec"),
        )
        set_status(
            api,
            item,
            {
                "conditions": [condition("Ready")],
                "addresses": [{"type": "InternalIP", "address": "127.3.0.1"}],
                "nodeInfo": {"kubeletVersion": "v1.34.0"},
            },
            keep=field("status"),
        )
        table(api, item)


def case_event_written_in_the_core_group(api):
    body = named(
        "web.1",
        involvedObject={"kind": "Pod", "name": "web", "namespace": api.ns},
        reason="Pulled",
        message="image is here",
        type="Normal",
        count=2,
        source={"component": "kubelet", "host": "one"},
        firstTimestamp=TIME,
    )
    try_creates(api, f"{CORE}/events", body, {"involvedObject.namespace": "default"})
    create_and_show(api, f"{CORE}/events", body)
    api.get(f"{EVENTS}/web.1")


def case_event_written_in_the_events_group(api):
    body = named(
        "web.1",
        regarding={"kind": "Pod", "name": "web", "namespace": api.ns},
        eventTime=MICROTIME,
        type="Warning",
        reason="Failed",
        action="Pull",
        note="no",
        reportingController="example.com/agent",
        reportingInstance="agent-1",
    )
    try_creates(
        api,
        EVENTS,
        body,
        {"eventTime": None},
        {"type": "Loud"},
        {"action": None},
        {"deprecatedCount": 1},
    )
    item = create_and_show(api, EVENTS, body)
    try_updates(
        api,
        item,
        {"note": "changed"},
        {"series": {"count": 2, "lastObservedTime": MICROTIME}},
        keep=field("series"),
    )
    api.get(f"{CORE}/events/web.1")


def case_signing_request_approval(api):
    body = signing_request(api.ns, username="forged", expirationSeconds=3600)
    try_creates(
        api,
        CSRS,
        body,
        {"request": b64("junk")},
        {"signerName": "plain"},
        {"usages": ["juggling"]},
        {"expirationSeconds": 10},
        under="spec",
    )
    item = create_and_show(api, CSRS, body)
    approved = {"type": "Approved", "status": "True", "reason": "ByHand"}
    try_updates(api, f"{item}/status", {"status.conditions": [approved]}, keep=field("status"))
    try_updates(
        api,
        f"{item}/approval",
        {"status.conditions": [approved]},
        {"status.conditions": [approved, approved | {"type": "Denied"}]},
        {"status.conditions": []},
        keep=field("status"),
    )
    set_status(api, item, {"certificate": b64("junk")})
    set_status(
        api,
        item,
        {"certificate": b64((api.server.folder / "admin.crt").read_bytes())},
        keep=code_only,
    )
    table(api, item)


def case_roles_and_bindings(api):
    role = named("reader", rules=[rule("get", "pods")])
    try_creates(
        api,
        ROLES,
        role,
        {"rules.0.verbs": []},
        {"rules.0.apiGroups": []},
        {"rules": [{"verbs": ["get"], "nonResourceURLs": ["/a"]}]},
    )
    create_and_show(api, ROLES, role)
    create_and_show(api, f"{RBAC}/clusterroles", edit(role, {"metadata.name": api.ns}))
    body = binding("reader", "reader", "carol")
    try_creates(api, ROLE_BINDINGS, body, {"roleRef.kind": "Hat"}, {"subjects.0.kind": "Robot"})
    try_updates(api, create_and_show(api, ROLE_BINDINGS, body), {"roleRef.name": "other"})
    create_and_show(
        api, f"{RBAC}/clusterrolebindings", binding(api.ns, api.ns, "carol", "ClusterRole")
    )


def case_lease_priority_class_and_runtime_class(api):
    body = named("leader", spec={"holderIdentity": "one", "renewTime": MICROTIME})
    try_creates(api, LEASES, body, {"spec.leaseDurationSeconds": 0}, {"spec.renewTime": TIME})
    create_and_show(api, LEASES, body)
    body = named(api.ns, value=1000)
    try_creates(
        api, PRIORITY_CLASSES, body, {"value": 1000000001}, {"metadata.name": f"system-{api.ns}"}
    )
    try_updates(api, create_and_show(api, PRIORITY_CLASSES, body), {"value": 2000})
    body = named(api.ns, handler="runc")
    try_creates(api, RUNTIME_CLASSES, body, {"handler": "a.b"})
    try_updates(api, create_and_show(api, RUNTIME_CLASSES, body), {"handler": "crun"})


def case_flow_schema_and_priority_level(api):
    levels, schemas = f"{FLOW_CONTROL}/prioritylevelconfigurations", f"{FLOW_CONTROL}/flowschemas"
    level = named(
        api.ns,
        spec={"type": "Limited", "limited": {"limitResponse": {"type": "Queue", "queuing": {}}}},
    )
    try_creates(api, levels, level, {"spec.type": "Exempt"}, {"spec.limited.lendablePercent": 101})
    schema = named(api.ns, spec={"priorityLevelConfiguration": {"name": api.ns}})
    try_creates(
        api,
        schemas,
        schema,
        {"spec.matchingPrecedence": 10001},
        {"spec.distinguisherMethod.type": "ByMood"},
    )
    with (
        temporary(api, levels, level, record=True) as level_item,
        temporary(api, schemas, schema, record=True) as schema_item,
    ):
        table(api, level_item)
        api.until(
            "the level is found", lambda: b'"Found"' in api.get(schema_item, record=False).raw
        )
        table(api, schema_item)


def case_device_class_and_resource_slice(api):
    body = named(api.ns, spec={"selectors": [{"cel": {"expression": "device.driver == 'a'"}}]})
    try_creates(api, f"{RESOURCE}/deviceclasses", body, {"spec.selectors.0.cel.expression": "1 +"})
    create_and_show(api, f"{RESOURCE}/deviceclasses", body)
    body = named(
        api.ns,
        spec={
            "driver": "gpu.example.com",
            "nodeName": api.ns,
            "pool": {"name": "main", "generation": 1, "resourceSliceCount": 1},
            "devices": [{"name": "gpu-0", "attributes": {"cores": {"int": 8}}}],
        },
    )
    try_creates(
        api,
        f"{RESOURCE}/resourceslices",
        body,
        {"spec.nodeName": None},
        {"spec.pool.resourceSliceCount": 0},
    )
    item = create_and_show(api, f"{RESOURCE}/resourceslices", body)
    try_updates(api, item, {"spec.driver": "other.example.com"})


def case_resource_claim_and_template(api):
    claims = f"{RESOURCE}/namespaces/{{ns}}/resourceclaims"
    spec = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}
    try_creates(
        api,
        claims,
        named("gpu", spec=spec),
        {"exactly": None},
        {"exactly.count": -1},
        under="spec.devices.requests.0",
    )
    item = create_and_show(api, claims, named("gpu", spec=spec))
    try_updates(api, item, {"spec.devices.requests.0.exactly.count": 2})
    result = {"request": "gpu", "driver": "gpu.example.com", "pool": "main", "device": "gpu-0"}
    set_status(api, item, {"allocation": {"devices": {"results": [result]}}}, keep=field("status"))
    table(api, item)
    create_and_show(
        api,
        f"{RESOURCE}/namespaces/{{ns}}/resourceclaimtemplates",
        named("gpu", spec={"spec": spec}),
    )


def case_webhook_configurations(api):
    _, spec = hook(
        "check",
        namespaceSelector=own_namespace(api),
        clientConfig={"service": {"namespace": api.ns, "name": "absent"}},
    )
    for kind in ("mutating", "validating"):
        path, body = f"{REGISTRATION}/{kind}webhookconfigurations", named(api.ns, webhooks=[spec])
        try_creates(
            api,
            path,
            body,
            {"name": "short"},
            {"sideEffects": None},
            {"timeoutSeconds": 31},
            {"clientConfig": {}},
            under="webhooks.0",
        )
        with temporary(api, path, body, record=True) as item:
            table(api, item)


def case_admission_policy_and_binding(api):
    policies = f"{REGISTRATION}/validatingadmissionpolicies"
    bindings = f"{REGISTRATION}/validatingadmissionpolicybindings"
    policy = named(
        api.ns,
        spec={
            "matchConstraints": {"resourceRules": [operations("pods")]},
            "validations": [{"expression": "true"}],
        },
    )
    try_creates(
        api,
        policies,
        policy,
        {"spec.matchConstraints": None},
        {"spec.validations": []},
        {"spec.validations.0.expression": "1 +"},
        {"spec.validations.0.expression": "1"},
    )
    with temporary(api, policies, policy, record=True) as item:
        table(api, item)
        set_status(api, item, {"observedGeneration": 1}, keep=field("status"))
    body = named(api.ns, spec={"policyName": "absent", "validationActions": ["Deny"]})
    try_creates(api, bindings, body, {"spec.validationActions": ["Deny", "Warn"]})
    with temporary(api, bindings, body, record=True) as item:
        table(api, item)


def case_api_service_and_definition(api):
    group = f"{api.ns}.example.com"
    body = named(
        f"v1.{group}",
        spec={"group": group, "version": "v1", "versionPriority": 10, "groupPriorityMinimum": 100},
    )
    try_creates(
        api,
        API_SERVICES,
        body,
        {},
        {"metadata.name": "other"},
        {"spec.versionPriority": 0},
        {"spec.insecureSkipTLSVerify": True},
    )
    table(api, f"{API_SERVICES}/v1.apps")
    body = named(
        f"hats.{group}",
        spec={
            "group": group,
            "scope": "Cluster",
            "names": {"plural": "hats", "kind": "Hat"},
            "versions": [
                {
                    "name": "v1",
                    "served": True,
                    "storage": True,
                    "schema": {"openAPIV3Schema": {"type": "object"}},
                }
            ],
        },
    )
    try_creates(api, CRDS, body, {"spec.scope": "Global"}, {"spec.versions.0.storage": False})
    with temporary(api, CRDS, body, record=True) as item:
        table(api, item)
