"""Pods, each seed rich in one part of the spec, and what is posted to them."""

from pinnace.meta.objects import Object
from tools.variants.seed import Seed
from tools.variants.seeds.core import TIME

IMAGE = "registry.example/web:1.0"
MAIN = {"name": "main", "image": IMAGE}
SELECTOR = {"matchLabels": {"app": "web"}}
SIZE = {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
CONTAINER = "spec.containers.0"


def pod(label: str, spec: Object, *only: str, meta: Object | None = None, **rest: object) -> Seed:
    body = {
        "metadata": meta or {},
        "spec": {"containers": [MAIN], "automountServiceAccountToken": False, **spec},
    }
    return Seed("v1", "Pod", body, label, only=only or [f"spec.{name}" for name in spec], **rest)


def container(label: str, fields: Object, **spec: object) -> Seed:
    only = (f"{CONTAINER}.{name}" for name in fields)
    return pod(label, {"containers": [MAIN | fields], **spec}, *only)


def volume(kind: str, source: Object, label: str = "") -> Seed:
    spec = {"volumes": [{"name": "data", kind: source}]}
    return pod(f"volume {kind} {label}".strip(), spec, f"spec.volumes.0.{kind}")


def requirement(key: str, operator: str, *values: str) -> Object:
    return {"key": key, "operator": operator, "values": list(values)}


# fmt: off
SECRET = {"secretRef": {"name": "keys"}}
ITEMS = [{"key": "a", "path": "a", "mode": 256}, {"key": "b", "path": "other/b"}]
DOWNWARD = [
    {"path": "labels", "fieldRef": {"fieldPath": "metadata.labels['app']"}, "mode": 256},
    {"path": "other", "resourceFieldRef": {
        "containerName": "main", "resource": "limits.memory", "divisor": "1Mi"}},
]
SOURCES = {
    "emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"},
    "hostPath": {"path": "/var/log", "type": "Directory"},
    "gitRepo": {"repository": "repository", "directory": "here"},
    "gcePersistentDisk": {"pdName": "disk", "partition": 2},
    "awsElasticBlockStore": {"volumeID": "disk", "partition": 2},
    "secret": {"secretName": "keys", "items": ITEMS},
    "configMap": {"name": "settings", "items": ITEMS},
    "downwardAPI": {"items": DOWNWARD},
    "nfs": {"server": "files", "path": "/data"},
    "iscsi": {"targetPortal": "portal:3260", "iqn": "iqn.2015-02.example.com:disk", "lun": 2,
              "initiatorName": "eui.0123456789ABCDEF", "chapAuthSession": True, **SECRET},
    "glusterfs": {"endpoints": "cluster", "path": "data"},
    "flocker": {"datasetName": "data"},
    "persistentVolumeClaim": {"claimName": "data"},
    "rbd": {"monitors": ["monitor"], "image": "disk", **SECRET},
    "cinder": {"volumeID": "disk", **SECRET},
    "cephfs": {"monitors": ["monitor"], **SECRET},
    "quobyte": {"registry": "one:7861,two:7861", "volume": "data"},
    "fc": {"targetWWNs": ["target"], "lun": 2},
    "flexVolume": {"driver": "example.com/disk", "options": {"size": "large"}, **SECRET},
    "azureFile": {"secretName": "keys", "shareName": "data"},
    "vsphereVolume": {"volumePath": "disk"},
    "photonPersistentDisk": {"pdID": "disk"},
    "portworxVolume": {"volumeID": "disk"},
    "azureDisk": {"diskName": "disk", "diskURI": "https://disks.example/disk.vhd"},
    "storageos": {"volumeName": "data", **SECRET},
    "scaleIO": {"gateway": "gateway", "system": "system", "volumeName": "data", **SECRET},
    "csi": {"driver": "disk.example.com", "nodePublishSecretRef": {"name": "keys"}},
    "ephemeral": {"volumeClaimTemplate": {"metadata": {"labels": {"app": "web"}}, "spec": {
        "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}},
        "dataSourceRef": {"kind": "PersistentVolumeClaim", "name": "origin"}}}},
    "projected": {"sources": [
        {"secret": {"name": "keys", "items": ITEMS[:1]}},
        {"configMap": {"name": "settings", "items": [{"key": "c", "path": "c"}]}},
        {"downwardAPI": {"items": DOWNWARD}},
        {"serviceAccountToken": {"path": "token"}}]},
}
PROFILES = {
    "seccompProfile": {"type": "Localhost", "localhostProfile": "profile"},
    "appArmorProfile": {"type": "Localhost", "localhostProfile": "profile"},
}
WINDOWS = {"windowsOptions": {"gmsaCredentialSpecName": "account", "gmsaCredentialSpec": "{}",
                              "runAsUserName": "domain\\user", "hostProcess": True}}
NODE_TERM = {"matchExpressions": [requirement("zone", "In", "a"), requirement("cores", "Gt", "4")],
             "matchFields": [requirement("metadata.name", "NotIn", "one")]}
NODE_AFFINITY = {REQUIRED: {"nodeSelectorTerms": [NODE_TERM]},
                 PREFERRED: [{"weight": 5, "preference": NODE_TERM}]}
POD_TERM = {"labelSelector": SELECTOR | {"matchExpressions": [requirement("other", "Exists")]},
            "namespaces": ["near"], "namespaceSelector": SELECTOR, "topologyKey": "zone",
            "matchLabelKeys": ["revision"], "mismatchLabelKeys": ["tenant"]}
LABELS = {"labels": {"revision": "one", "tenant": "two", "other": "three"}}
SIDECAR = {"name": "sidecar", "image": IMAGE, "restartPolicy": "Always", "resources": SIZE}
DEBUG = {"name": "debug", "image": IMAGE}
ENDED = {"terminated": {"exitCode": 1, "reason": "Error", "finishedAt": TIME}}
STATE = {"image": IMAGE, "imageID": "id", "ready": False, "restartCount": 2, "state": ENDED}
PLAIN = Seed("v1", "Pod", {"spec": {"containers": [MAIN]}})

SEEDS = [
    pod("plain", {}, "metadata", "spec"),
    *(volume(kind, source) for kind, source in SOURCES.items()),
    pod("two volumes", {"volumes": [
        {"name": "data", "ephemeral": SOURCES["ephemeral"]},
        {"name": "more", "persistentVolumeClaim": {"claimName": "seed-other"}}]},
        "spec.volumes.0.name", "spec.volumes.1"),
    container("ports", {"ports": [
        {"name": "other", "containerPort": 7, "hostPort": 7, "hostIP": "192.0.2.1"},
        {"name": "web", "containerPort": 80}]}),
    pod("host network", {
        "hostNetwork": True, "containers": [MAIN | {"ports": [{"containerPort": 80}]}],
        "initContainers": [DEBUG | {"ports": [{"containerPort": 80}]}],
    }, "spec.hostNetwork", "spec.*.0.ports"),
    container("environment", {
        "env": [
            {"name": "other", "value": "text"},
            {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            {"name": "C", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
            {"name": "D", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "a"}}}],
        "envFrom": [{"prefix": "X_", "configMapRef": {"name": "settings"}}]}),
    container("mounts", {
        "volumeMounts": [
            {"name": "data", "mountPath": "other", "subPath": "part",
             "mountPropagation": "HostToContainer"},
            {"name": "data", "mountPath": "/b", "readOnly": True, "recursiveReadOnly": "Enabled"}],
        "volumeDevices": [{"name": "other", "devicePath": "/dev/disk"}],
    }, volumes=[{"name": "data"}, {"name": "other", "persistentVolumeClaim": {"claimName": "a"}}]),
    container("probes", {
        "livenessProbe": {"httpGet": {"port": "web", "httpHeaders": [{"name": "A", "value": "b"}]}},
        "readinessProbe": {"grpc": {"port": 80}}, "startupProbe": {"exec": {"command": ["true"]}},
        "lifecycle": {"postStart": {"tcpSocket": {"port": 80}},
                      "preStop": {"sleep": {"seconds": 5}}}}),
    container("resources", {
        "resources": {
            "requests": {"cpu": "100m", "hugepages-2Mi": "4Mi", "example.com/gpu": "1"},
            "limits": {"memory": "1Gi", "hugepages-2Mi": "4Mi", "example.com/gpu": "1",
                       "ephemeral-storage": "1Gi"},
            "claims": [{"name": "gpu", "request": "first"}, {"name": "other"}]},
        "resizePolicy": [{"resourceName": "cpu", "restartPolicy": "NotRequired"}],
    }, restartPolicy="Never", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"},
                                              {"name": "other", "resourceClaimName": "other"}]),
    pod("claims", {"resourceClaims": [{"name": "other", "resourceClaimName": "gpu"},
                                      {"name": "more", "resourceClaimTemplateName": "gpus"}]}),
    pod("pod-level resources", {
        "resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "4", "memory": "4Gi"}},
        "containers": [
            MAIN | {"resources": SIZE | {"limits": {"cpu": "1", "hugepages-2Mi": "4Mi"}}}],
        "initContainers": [SIDECAR],
    }, "spec.resources", "spec.*.0.resources", "spec.os", facets={"resize": "spec"}),
    container("security", {"securityContext": {
        "runAsUser": 1000, "allowPrivilegeEscalation": False,
        "capabilities": {"add": ["CHOWN"], "drop": ["ALL"]}, **PROFILES}}),
    pod("pod security", {"hostIPC": True, "hostPID": True, "securityContext": {
        "supplementalGroups": [5], "sysctls": [{"name": "net.core.somaxconn", "value": "1"}],
        **PROFILES}}, "spec.securityContext", "spec.hostNetwork", "spec.shareProcessNamespace"),
    pod("own users", {"hostUsers": False, "containers": [
        MAIN | {"securityContext": {"procMount": "Unmasked"}}]},
        "spec.hostUsers", "spec.hostPID", "spec.hostIPC", "spec.hostNetwork",
        f"{CONTAINER}.volumeDevices"),
    pod("windows", {"os": {"name": "windows"}, "hostNetwork": True, "securityContext": WINDOWS,
                    "containers": [MAIN | {"securityContext": WINDOWS}]},
        "spec.os", "spec.securityContext", f"{CONTAINER}.securityContext", "spec.hostNetwork",
        "spec.hostPID", "spec.hostIPC", "spec.hostUsers", "spec.shareProcessNamespace"),
    pod("init containers", {"initContainers": [
        {"name": "other", "image": IMAGE},
        SIDECAR | {"startupProbe": {"tcpSocket": {"port": 80}}}]}),
    pod("node affinity", {"affinity": {"nodeAffinity": NODE_AFFINITY}}),
    pod("pod affinity", {"affinity": {
        "podAffinity": {REQUIRED: [POD_TERM]},
        "podAntiAffinity": {PREFERRED: [{"weight": 5, "podAffinityTerm": POD_TERM}]}}},
        meta=LABELS),
    pod("spread", {"topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "minDomains": 2,
         "labelSelector": {"matchLabels": {"other": "a"}}, "matchLabelKeys": ["revision"]},
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]},
        meta=LABELS),
    pod("gated", {"schedulingGates": [{"name": "other"}, {"name": "more"}],
                  "nodeSelector": {"zone": "a", "rack": "b"},
                  "affinity": {"nodeAffinity": NODE_AFFINITY}},
        "spec.schedulingGates", "spec.nodeSelector", "spec.affinity", "spec.nodeName"),
    pod("names", {
        "dnsPolicy": "None", "activeDeadlineSeconds": 60,
        "dnsConfig": {"nameservers": ["192.0.2.53"], "searches": ["example.com."],
                      "options": [{"name": "ndots", "value": "2"}]},
        "hostAliases": [{"ip": "192.0.2.1", "hostnames": ["one"]}],
        "imagePullSecrets": [{"name": "pull"}], "readinessGates": [{"conditionType": "Open"}],
        "tolerations": [{"key": "a", "value": "b", "effect": "NoExecute", "tolerationSeconds": 5},
                        {"operator": "Exists"}]}),
    pod("annotations", {"nodeName": "one"}, "metadata.annotations", "spec.nodeName",
        "spec.securityContext.seccompProfile", "spec.securityContext.appArmorProfile",
        f"{CONTAINER}.securityContext.seccompProfile",
        f"{CONTAINER}.securityContext.appArmorProfile", meta={"annotations": {
            "container.apparmor.security.beta.kubernetes.io/main": "localhost/other",
            "container.seccomp.security.alpha.kubernetes.io/main": "localhost/other",
            "seccomp.security.alpha.kubernetes.io/pod": "docker/default",
            "controller.kubernetes.io/pod-deletion-cost": "-5",
            "scheduler.alpha.kubernetes.io/tolerations": '[{"operator": "Exists"}]',
            "scheduler.alpha.kubernetes.io/critical-pod": "",
            "pod.beta.kubernetes.io/init-containers": "[]"}}),
    pod("mirror", {"nodeName": "one"}, "metadata.annotations", "spec.nodeName", "spec.volumes",
        "spec.serviceAccountName", "spec.imagePullSecrets", "spec.resourceClaims",
        f"{CONTAINER}.envFrom", meta={"annotations": {"kubernetes.io/config.mirror": "hash"}},
        facets={"resize": "spec.nodeName", "ephemeralcontainers": "spec.nodeName"}),
    pod("resize", {"containers": [MAIN | {"resources": SIZE}],
                   "initContainers": [DEBUG | {"resources": SIZE}, SIDECAR]},
        "spec.*.*.resources", "spec.*.*.resizePolicy", "spec.*.*.name", "spec.*.*.image",
        facets={"resize": "spec"}),
    pod("ephemeral", {}, "spec.ephemeralContainers",
        facets={"ephemeralcontainers": "spec.ephemeralContainers"}),
    pod("status", {
        "restartPolicy": "Never", "initContainers": [DEBUG, SIDECAR],
        "resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpus"}],
    }, "status", status={
        "phase": "Running", "observedGeneration": 1, "qosClass": "Burstable",
        "conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}],
        "hostIP": "192.0.2.1", "hostIPs": [{"ip": "192.0.2.1"}, {"ip": "2001:db8::1"}],
        "podIP": "192.0.2.2", "podIPs": [{"ip": "192.0.2.2"}, {"ip": "2001:db8::2"}],
        "resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "gpu-1"}],
        "containerStatuses": [STATE | {
            "name": "main", "resources": SIZE, "allocatedResources": {"cpu": "1"},
            "user": {"linux": {"uid": 1, "gid": 1, "supplementalGroups": [1]}}}],
        "initContainerStatuses": [STATE | {"name": "debug"}, STATE | {"name": "sidecar"}],
        "ephemeralContainerStatuses": [STATE | {"name": "late"}]}),

    Seed("v1", "Binding", {"target": {"kind": "Node", "name": "one"}}, needs=[PLAIN]),
    Seed("v1", "Binding", {"target": {"kind": "Node", "name": "one"}}, "of a pod", needs=[PLAIN],
         post_to="pods/seed/binding"),
    Seed("policy/v1", "Eviction", {"deleteOptions": {"gracePeriodSeconds": 5}}, needs=[PLAIN],
         post_to="pods/seed/eviction",
         skip=["deleteOptions.preconditions.resourceVersion"]),  # the answer quotes a revision
]
