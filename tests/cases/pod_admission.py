"""The admission plugins that bound pods: LimitRanger, PodSecurity, ResourceQuota and others."""

from tests.cases._objects import (
    BATCH,
    CLAIMS,
    CONFIGMAPS,
    CONTAINER,
    CORE,
    DEPLOYMENTS,
    PODS,
    RUNTIME_CLASSES,
    SERVICES,
    await_dry_run,
    claim,
    code_only,
    container,
    edit,
    field,
    job,
    named,
    pod,
    service,
    set_pod_security,
    set_quota,
    set_status,
    sized_pod,
    temporary,
    workload,
)
from tests.cases._wording import creates, updates, worded

RANGES, QUOTAS = f"{CORE}/limitranges", f"{CORE}/resourcequotas"
DEVICE_CLAIMS = "/apis/resource.k8s.io/v1/namespaces/{ns}/resourceclaims"
USED = field("status.used")


def sizes(*each):
    return ({f"{CONTAINER}.resources": {"requests": low, "limits": high}} for low, high in each)


def case_limit_range_fills_in_every_container(api):
    limits = {
        "type": "Container",
        "default": {"cpu": "1", "memory": "1Gi"},
        "max": {"cpu": "2"},
        "defaultRequest": {"cpu": "100m"},
    }
    api.post(RANGES, named("limits", spec={"limits": [limits]}), record=False)
    await_dry_run(api, PODS, sized_pod(limits={"cpu": "3"}), 403)
    body = pod(initContainers=[container("init")], automountServiceAccountToken=False)
    creates(
        api,
        PODS,
        body,
        *sizes(({}, {}), ({"cpu": "1500m"}, {}), ({}, {"memory": "1Mi"})),
        keep=field("metadata.annotations", "spec.containers", "spec.initContainers"),
    )
    api.post(PODS, body, record=False)
    updates(api, f"{PODS}/web/resize", {f"{CONTAINER}.resources.limits.cpu": "3"})


def case_limit_range_bounds_pods_and_claims(api):
    bounds = {"min": {"cpu": "200m"}, "max": {"cpu": "2"}, "maxLimitRequestRatio": {"cpu": "2500m"}}
    storage = {
        "type": "PersistentVolumeClaim",
        "min": {"storage": "1Gi"},
        "max": {"storage": "2Gi"},
    }
    api.post(
        RANGES, named("limits", spec={"limits": [{"type": "Pod", **bounds}, storage]}), record=False
    )
    await_dry_run(api, PODS, pod(), 403)
    pairs = [(None, None), ("100m", None), ("0", "1"), ("300m", "1"), ("400m", "1"), ("3", "3")]
    creates(
        api,
        PODS,
        pod(),
        *sizes(
            *(({"cpu": low} if low else {}, {"cpu": high} if high else {}) for low, high in pairs)
        ),
    )
    sidecar = container("side", restartPolicy="Always", resources={"limits": {"cpu": "1500m"}})
    creates(
        api,
        PODS,
        sized_pod(limits={"cpu": "1"}),
        {"spec.initContainers": [sidecar]},
        {"spec.resources.limits.cpu": "2500m"},
    )
    creates(
        api,
        CLAIMS,
        claim(),
        *({"spec.resources.requests.storage": size} for size in ("1Mi", "1Gi", "3Gi")),
    )


def case_runtime_class_places_its_pods(api):
    own = [{"key": "a", "operator": "Equal", "value": "b"}, {"key": "c", "operator": "Exists"}]
    scheduling = {
        "nodeSelector": {"runtime": "kata"},
        "tolerations": [{"key": "a", "operator": "Exists"}, own[1] | {"effect": "NoSchedule"}],
    }
    with temporary(api, RUNTIME_CLASSES, named(api.ns, handler="kata", scheduling=scheduling)):
        await_dry_run(api, PODS, pod(runtimeClassName=api.ns), 201)
        creates(
            api,
            PODS,
            pod(runtimeClassName=api.ns),
            {"tolerations": own},
            {"tolerations": [{"operator": "Exists"}]},
            {"nodeSelector.runtime": "other"},
            {"overhead.cpu": "1"},
            under="spec",
            keep=field("spec.nodeSelector", "spec.tolerations"),
        )


def reckless_pod():
    context = {
        "privileged": True,
        "procMount": "Default",
        "runAsUser": 0,
        "runAsNonRoot": False,
        "capabilities": {"add": ["SYS_TIME", "CHOWN", "NET_RAW"]},
        "seLinuxOptions": {"type": "container_engine_t", "role": "a"},
        "seccompProfile": {"type": "Unconfined"},
        "appArmorProfile": {"type": "Unconfined"},
    }
    probe = {"httpGet": {"port": 80, "host": "localhost"}}
    sysctls = [
        "net.ipv4.tcp_rmem",
        "net.ipv4.ip_local_reserved_ports",
        "vm.swappiness",
        "net.ipv4.tcp_fin_timeout",
        "kernel.shm_rmid_forced",
    ]
    body = pod(
        hostPID=True,
        containers=[
            container(
                securityContext=context,
                livenessProbe=probe,
                ports=[{"containerPort": n, "hostPort": n} for n in (80, 443)],
            ),
            container("plain"),
        ],
        initContainers=[container("init", securityContext=context)],
        securityContext={
            "sysctls": [{"name": name, "value": "1"} for name in sysctls],
            "seLinuxOptions": {"user": "a", "type": "spc_t"},
            "runAsUser": 0,
        },
        volumes=[
            {"name": "host", "hostPath": {"path": "/"}},
            {"name": "share", "nfs": {"server": "a", "path": "/"}},
        ],
    )
    return edit(
        body,
        {
            "metadata.annotations": {
                "container.apparmor.security.beta.kubernetes.io/plain": "unconfined",
                "seccomp.security.alpha.kubernetes.io/pod": "unconfined",
            }
        },
    )


def enforce(api, level, version="latest"):
    set_pod_security(api, **{"enforce": level, "enforce-version": version})
    await_dry_run(
        api, PODS, pod(hostPID=True), lambda answer: f'{level}:{version}\\"'.encode() in answer.raw
    )


def case_pod_security_by_level_and_version(api):
    windows = {"windowsOptions": {"hostProcess": True}}
    for level in ("baseline", "restricted"):
        for version in ("v1.0", "v1.18", "v1.21", "v1.24", "v1.28", "v1.31", "v1.99", "latest"):
            enforce(api, level, version)
            creates(api, PODS, reckless_pod(), {})
            creates(
                api,
                PODS,
                pod(),
                {},
                {"os.name": "windows", "hostNetwork": True, "securityContext": windows},
                {"hostUsers": False, "containers.0.securityContext.procMount": "Unmasked"},
                under="spec",
            )


def case_pod_security_on_what_exists(api):
    for name in ("one", "two", "three"):
        api.post(PODS, pod(name), record=False)
    api.post(PODS, reckless_pod(), record=False)
    for labels in (
        {"enforce": "baseline"},
        {"enforce": "restricted"},
        {"enforce": "baseline"},
        {"enforce-version": "v1.22"},
        {"warn": "none", "audit-version": "1.22"},
    ):
        labels = {f"pod-security.kubernetes.io/{key}": value for key, value in labels.items()}
        worded(api, api.patch(CORE, "merge", {"metadata": {"labels": labels}}, keep=code_only))
    enforce(api, "baseline")
    updates(api, f"{PODS}/web", {"metadata.labels.a": "b"}, {f"{CONTAINER}.image": "other"})
    debug = container("debug", securityContext={"privileged": True})
    updates(api, f"{PODS}/one/ephemeralcontainers", {"spec.ephemeralContainers": [debug]})
    creates(api, DEPLOYMENTS, workload(), {}, {"spec.template.spec.hostIPC": True})
    cron = named("a", spec={"schedule": "@daily", "jobTemplate": {"spec": job()["spec"]}})
    creates(api, f"{BATCH}/cronjobs", cron, {"spec.jobTemplate.spec.template.spec.hostIPC": True})


def case_quota_measures_pods(api):
    names = [
        "cpu",
        "limits.cpu",
        "requests.memory",
        "limits.ephemeral-storage",
        "pods",
        "count/pods",
        "hugepages-2Mi",
        "requests.example.com/gpu",
    ]
    quota = set_quota(
        api,
        dict.fromkeys(names, "8")
        | {"requests.memory": "1Gi", "hugepages-2Mi": "8Mi", "limits.ephemeral-storage": "1Gi"},
    )
    size = {"cpu": "1", "memory": "100Mi"}
    rich = size | {"hugepages-2Mi": "4Mi", "example.com/gpu": "2", "ephemeral-storage": "1Mi"}
    creates(api, PODS, pod(initContainers=[container("init")]), {}, {"spec.resources.limits": size})
    init = [
        container("side", restartPolicy="Always", resources={"limits": size}),
        container("init", resources={"limits": size | {"cpu": "3"}}),
    ]
    api.post(PODS, edit(sized_pod(limits=rich), {"spec.initContainers": init}), keep=code_only)
    api.get(quota, keep=field("status.used", "metadata.managedFields"))
    worded(api, api.post(PODS, sized_pod("large", limits=size | {"cpu": "5", "memory": "1Gi"})))
    for cpu in ("5", "9", "2"):
        change = {"requests.cpu": cpu, "limits.cpu": cpu}
        updates(api, f"{PODS}/web/resize", change, under=f"{CONTAINER}.resources")
        api.get(quota, keep=USED)


def case_quota_scopes(api):
    high = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-node-critical"]}
    specs = {
        name.lower(): {"scopes": [name]}
        for name in (
            "Terminating",
            "NotTerminating",
            "BestEffort",
            "NotBestEffort",
            "PriorityClass",
            "CrossNamespacePodAffinity",
        )
    } | {
        "high": {"scopeSelector": {"matchExpressions": [high]}},
        "low": {"scopeSelector": {"matchExpressions": [high | {"operator": "NotIn"}]}},
    }
    for name, spec in specs.items():
        api.post(QUOTAS, named(name, spec={"hard": {"pods": "9"}, **spec}), record=False)
        set_status(
            api, f"{QUOTAS}/{name}", {"hard": {"pods": "9"}, "used": {"pods": "0"}}, record=False
        )
    set_quota(api, {"configmaps": "1"})
    far = [{"topologyKey": "zone", "labelSelector": {}, "namespaceSelector": {}}]
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": far}}

    def show():
        api.get(
            QUOTAS, keep=lambda found: {q["metadata"]["name"]: q["status"] for q in found["items"]}
        )

    for body in (
        pod(),
        sized_pod("sized", limits={"cpu": "1"}),
        pod("far", affinity=affinity),
        pod("high", priorityClassName="system-node-critical", activeDeadlineSeconds=9),
    ):
        api.post(PODS, body, keep=code_only)
        show()
    updates(api, f"{PODS}/web", {"spec.activeDeadlineSeconds": 9})
    show()


def case_quota_measures_services_and_claims(api):
    fast = "fast.storageclass.storage.k8s.io"
    quota = set_quota(
        api,
        {
            "services": "5",
            "services.nodeports": "2",
            "services.loadbalancers": "0",
            "requests.storage": "3Gi",
            f"{fast}/requests.storage": "1Gi",
            f"{fast}/persistentvolumeclaims": "5",
            "count/deployments.apps": "1",
            "gpu.deviceclass.resource.k8s.io/devices": "6",
            "count/events": "0",
        },
    )
    api.post(SERVICES, service(), keep=code_only)
    updates(api, f"{SERVICES}/web", {"spec.type": "NodePort"}, {"spec.type": "LoadBalancer"})
    gpu = {"deviceClassName": "gpu", "count": 2}
    choices = [gpu | {"name": "a"}, gpu | {"name": "b", "count": 3}]
    requests = [{"name": "one", "exactly": gpu}, {"name": "any", "firstAvailable": choices}]
    every = [{"name": "all", "exactly": {"deviceClassName": "gpu", "allocationMode": "All"}}]
    for path, body in (
        (CLAIMS, claim("one", storageClassName="fast")),
        (CLAIMS, claim("two", "1500m")),
        (CLAIMS, claim("three", storageClassName="fast")),
        (DEPLOYMENTS, workload()),
        (DEPLOYMENTS, workload("more")),
        (DEVICE_CLAIMS, named("some", spec={"devices": {"requests": requests}})),
        (DEVICE_CLAIMS, named("all", spec={"devices": {"requests": every}})),
        (f"{CORE}/events", named("seen", involvedObject={"namespace": api.ns})),
    ):
        worded(api, api.post(path, body, keep=code_only))
    api.get(quota, keep=USED)


def case_quota_with_no_usage_yet(api):
    quota = set_quota(api, {"configmaps": "1", "count/configmaps": "1"})
    set_status(api, quota, {"used": {"configmaps": None}}, record=False)
    await_dry_run(api, CONFIGMAPS, named("a"), 403)
    creates(api, CONFIGMAPS, named("a"), {})
