"""The objects that workloads send. `SLOT` in one is replaced by a serial number as wide."""

import orjson

from benchmarks.client import PROTOBUF
from pinnace.codec import envelope, protobuf
from pinnace.codec.canonical import canonical
from pinnace.schema import facts

SLOT = "xxxxxxxxx"
STRATEGIC = "application/strategic-merge-patch+json"
APPLY = "application/apply-patch+yaml"
ONCE_IN_EACH_POD = b"shop/web:1.27.3"


def encode(obj, media):
    if media != PROTOBUF:
        return orjson.dumps(obj)
    of = facts.type_of(obj["apiVersion"], obj["kind"])
    return envelope.wrap(obj["apiVersion"], obj["kind"], protobuf.encode(of, canonical(of, obj)))


def named(api_version, kind, name, **rest):
    metadata = {"name": name} | rest.pop("metadata", {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def lease(name):
    spec = {
        "holderIdentity": "holder-000000000",
        "leaseDurationSeconds": 15,
        "acquireTime": "2025-01-01T00:00:00.000000Z",
        "renewTime": "2025-01-01T00:00:10.000000Z",
        "leaseTransitions": 1,
    }
    return named("coordination.k8s.io/v1", "Lease", name, spec=spec)


def config_map(name, size=500, labels=None):
    line = "listen = 0.0.0.0:8080\n"
    data = {"mode": "production", "app.conf": line * (size // len(line))}
    return named("v1", "ConfigMap", name, metadata={"labels": labels or {"app": "web"}}, data=data)


def _pod_spec():
    def probe(path):
        return {"httpGet": {"path": path, "port": "http"}, "periodSeconds": 5}

    def field(name, path):
        return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}

    web = {
        "name": "web",
        "image": "registry.example/" + ONCE_IN_EACH_POD.decode(),
        "args": ["--config=/etc/web/app.conf", "--log-level=info"],
        "ports": [
            {"name": "http", "containerPort": 8080},
            {"name": "admin", "containerPort": 9090},
        ],
        "env": [
            *({"name": f"SETTING_{n}", "value": f"value-{n}"} for n in range(6)),
            field("POD_NAME", "metadata.name"),
            field("POD_IP", "status.podIP"),
        ],
        "resources": {
            "requests": {"cpu": "100m", "memory": "128Mi"},
            "limits": {"cpu": "1", "memory": "512Mi"},
        },
        "readinessProbe": probe("/ready"),
        "livenessProbe": probe("/live"),
        "volumeMounts": [
            {"name": "config", "mountPath": "/etc/web", "readOnly": True},
            {"name": "logs", "mountPath": "/var/log/web"},
        ],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    shipper = {
        "name": "shipper",
        "image": "registry.example/shop/shipper:3.1",
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}},
        "volumeMounts": [{"name": "logs", "mountPath": "/logs"}],
    }
    return {
        "containers": [web, shipper],
        "volumes": [
            {"name": "config", "configMap": {"name": "web"}},
            {"name": "logs", "emptyDir": {}},
        ],
        "securityContext": {"runAsNonRoot": True, "runAsUser": 1000},
    }


def pod(name, node="", shard=0):
    metadata = {
        "labels": {"app": "web", "tier": "front", "shard": str(shard)},
        "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
    }
    spec = _pod_spec() | ({"nodeName": node} if node else {})
    return named("v1", "Pod", name, metadata=metadata, spec=spec)


def odd_pod(name):
    """One that repeats no earlier Pod's containers, variables, mounts, probes or volumes."""
    odd = pod(name)
    for container in odd["spec"]["containers"]:
        container["image"] += f"-{SLOT}"
        container["volumeMounts"][0]["subPath"] = SLOT
    web = odd["spec"]["containers"][0]
    web["args"].append(f"--job={SLOT}")
    web["env"][0]["value"] = SLOT
    web["readinessProbe"]["httpGet"]["path"] += f"/{SLOT}"
    web["livenessProbe"]["httpGet"]["path"] += f"/{SLOT}"
    odd["spec"]["volumes"][0]["configMap"]["name"] += f"-{SLOT}"
    return odd


def pod_status():
    """What a kubelet patches in."""
    since = "2025-01-01T00:00:00Z"
    conditions = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    statuses = [
        {
            "name": name,
            "ready": True,
            "started": True,
            "restartCount": 0,
            "image": f"registry.example/shop/{name}",
            "imageID": "sha256:" + "5a" * 32,
            "containerID": f"containerd://{SLOT}",
            "state": {"running": {"startedAt": since}},
        }
        for name in ("shipper", "web")
    ]
    status = {
        "phase": "Running",
        "startTime": since,
        "podIP": "127.64.0.5",
        "conditions": [
            {"type": t, "status": "True", "lastTransitionTime": since} for t in conditions
        ],
        "containerStatuses": statuses,
    }
    return {"status": status}


def deployment(name, release=SLOT):
    labels = {"app": name}
    template = {
        "metadata": {"labels": labels, "annotations": {"release": f"r{release}"}},
        "spec": _pod_spec(),
    }
    spec = {"replicas": 3, "selector": {"matchLabels": labels}, "template": template}
    return named("apps/v1", "Deployment", name, spec=spec)


def node(name):
    room = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    status = {"capacity": room, "allocatable": room}
    return named("v1", "Node", name, metadata={"labels": labels}, status=status)


def role(name, rules, kind="ClusterRole"):
    return named("rbac.authorization.k8s.io/v1", kind, name, rules=rules)


def binding(name, group, kind="ClusterRole"):
    subjects = [{"kind": "Group", "name": group, "apiGroup": "rbac.authorization.k8s.io"}]
    reference = {"kind": kind, "name": name, "apiGroup": "rbac.authorization.k8s.io"}
    return named(
        "rbac.authorization.k8s.io/v1", f"{kind}Binding", name, subjects=subjects, roleRef=reference
    )


def route_definition():
    """A definition with defaults, patterns, a keyed list and five CEL rules."""

    def record(required, *rules, **properties):
        schema = {"type": "object", "required": required, "properties": properties}
        return schema | {"x-kubernetes-validations": [{"rule": rule} for rule in rules]}

    def array(items):
        return {"type": "array", "maxItems": 16, "items": items}

    word = {"type": "string", "maxLength": 63, "pattern": "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"}
    backend = record(
        ["service", "port"],
        "self.port != 22",
        service=word,
        port={"type": "integer", "minimum": 1, "maximum": 65535},
        weight={"type": "integer", "default": 1},
    )
    rule = record(
        ["name", "path", "backends"],
        "self.path.startsWith('/') && !self.path.contains('//')",
        "self.backends.map(b, b.weight).sum() > 0",
        name=word,
        path={"type": "string", "maxLength": 1024},
        match={"type": "string", "enum": ["Exact", "Prefix"], "default": "Prefix"},
        backends=array(backend),
    )
    spec = record(
        ["hosts", "rules"],
        "self.hosts.all(h, !h.endsWith('.local'))",
        "self.rules.all(a, self.rules.exists_one(b, a.path == b.path))",
        hosts=array(word),
        rules=array(rule)
        | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    )
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    definition = {
        "group": "shop.example",
        "scope": "Namespaced",
        "names": {"plural": "routes", "kind": "Route"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return named(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "routes.shop.example",
        spec=definition,
    )


def route(name):
    backends = [{"service": "web", "port": 8080, "weight": 9}, {"service": "canary", "port": 8080}]
    rules = [{"name": n, "path": f"/{n}", "backends": backends} for n in ("cart", "pay", "search")]
    spec = {"hosts": ["shop.example", "www.shop.example"], "rules": rules}
    return named("shop.example/v1", "Route", name, spec=spec)
