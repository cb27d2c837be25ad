"""One valid object of every resource that is stored, and a plain way to call a server."""

import contextlib
import json
import time

from pinnace.meta.objects import join_api_version, qualified
from pinnace.schema import facts
from pinnace.storage.encryption import UNSERVED
from pinnace.storage.etcd.keys import EXTENSIONS, built_in
from tests.cases import _objects as make
from tests.histories.clients import call

DRIVER = "disk.example.com"
_SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
_COLUMNS = [{"name": "Size", "type": "integer", "jsonPath": ".spec.size"}]
_SUBJECTS = [{"kind": "User", "name": "carol"}]
_CLAIM = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}
_HOOK = {
    "name": "never.example.com",
    "clientConfig": {"url": "https://127.0.0.1:1/"},
    "sideEffects": "None",
    "admissionReviewVersions": ["v1"],
}
_MEMBERS = {
    "certificatesigningrequests": lambda: make.signing_request(""),
    "clusterrolebindings": {"roleRef": {"kind": "ClusterRole", "name": "x"}, "subjects": _SUBJECTS},
    "configmaps": {"data": {"a": "<\u00e9 & \u2028>"}, "binaryData": {"b": "AP8="}},
    "controllerrevisions": {"revision": 1, "data": {"spec": {"a": 1}}},
    "cronjobs": {"spec": {"schedule": "@daily", "jobTemplate": {"spec": make.job()["spec"]}}},
    "csidrivers": {"spec": {}},
    "csinodes": {"spec": {"drivers": [{"name": DRIVER, "nodeID": "n"}]}},
    "csistoragecapacities": {"storageClassName": "fast", "capacity": "1Gi"},
    "daemonsets": make.workload(),
    "deployments": make.workload(),
    "deviceclasses": {"spec": {}},
    "endpoints": {"subsets": [{"addresses": [{"ip": "10.0.0.1"}], "ports": [{"port": 80}]}]},
    "endpointslices": {"addressType": "IPv4", "endpoints": [{"addresses": ["10.0.0.1"]}]},
    "events": {"involvedObject": {"kind": "Pod", "namespace": "default"}, "message": "hello"},
    "flowschemas": {"spec": {"priorityLevelConfiguration": {"name": "global-default"}}},
    "horizontalpodautoscalers": {
        "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
            "maxReplicas": 3,
        }
    },
    "ingressclasses": {"spec": {"controller": "example.com/ingress"}},
    "ingresses": make.ingress(),
    "ipaddresses": {"spec": {"parentRef": {"resource": "things", "group": "a.b", "name": "x"}}},
    "jobs": make.job(),
    "leases": {"spec": {"holderIdentity": "me", "renewTime": make.MICROTIME}},
    "limitranges": {
        "spec": {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "1Ti"}}]}
    },
    "mutatingwebhookconfigurations": {"webhooks": [_HOOK]},
    "networkpolicies": {"spec": {"podSelector": make.SELECTOR}},
    "persistentvolumeclaims": make.claim(),
    "persistentvolumes": make.volume(""),
    "poddisruptionbudgets": {"spec": {"minAvailable": "50%", "selector": make.SELECTOR}},
    "pods": make.pod(nodeName="node-1", serviceAccountName="kept-runner"),
    "podtemplates": {"template": make.template()},
    "priorityclasses": {"value": 7},
    "prioritylevelconfigurations": {
        "spec": {"type": "Limited", "limited": {"limitResponse": {"type": "Reject"}}}
    },
    "replicasets": make.workload(),
    "replicationcontrollers": {"spec": {"template": make.template()}},
    "resourceclaims": {"spec": _CLAIM},
    "resourceclaimtemplates": {"spec": {"spec": _CLAIM}},
    "resourcequotas": {"spec": {"hard": {"count/nothings.example.com": "1"}}},
    "resourceslices": {
        "spec": {"driver": DRIVER, "allNodes": True, "pool": {"name": "p", "resourceSliceCount": 1}}
    },
    "rolebindings": {"roleRef": {"kind": "Role", "name": "x"}, "subjects": _SUBJECTS},
    "runtimeclasses": {"handler": "runc"},
    "secrets": {"stringData": {"password": "correct horse"}},
    "servicecidrs": {"spec": {"cidrs": ["127.97.0.0/24"]}},
    "services": make.service(type="NodePort"),
    "statefulsets": make.workload(),
    "storageclasses": make.storage_class(""),
    "validatingadmissionpolicies": {
        "spec": {
            "matchConstraints": {"resourceRules": [make.operations("nothings")]},
            "validations": [{"expression": "1 < 2"}],
        }
    },
    "validatingadmissionpolicybindings": {
        "spec": {"policyName": "x", "validationActions": ["Warn"]}
    },
    "validatingwebhookconfigurations": {"webhooks": [_HOOK]},
    "volumeattachments": {
        "spec": {"attacher": DRIVER, "nodeName": "n", "source": {"persistentVolumeName": "v"}}
    },
    "volumeattributesclasses": {"driverName": DRIVER, "parameters": {"iops": "1"}},
}


def ask(server, method, path, body=None):
    with contextlib.closing(server.connect()) as connection:
        return call(connection, method, path, body)


def read(server, path):
    code, answer = ask(server, "GET", path)
    assert code == 200, answer
    return answer


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (held := condition()):
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.05)
    return held


def status_of(server, path):
    with contextlib.closing(server.connect()) as connection:
        connection.request("GET", path, headers={"Authorization": "Bearer admin"})
        return connection.getresponse().status


def create(server, path, body):
    """Returns the object's own path."""
    code, answer = ask(server, "POST", path, body)
    assert code == 201, json.dumps(answer)
    return f"{path}/{answer['metadata']['name']}"


def _definition(group, plural, scope, versions, **spec):
    names = {"plural": plural, "kind": plural[:-1].title()}
    spec |= {"group": group, "names": names, "scope": scope, "versions": versions}
    return make.named(f"{plural}.{group}", spec=spec)


def create_every_kind(server, name, number=1):
    """Returns their paths. Each call on one store needs a name and a number of its own."""
    group = f"{name}.example.com"
    version = {"name": "v1", "served": True, "storage": True, "schema": _SCHEMA}
    shown = version | {"additionalPrinterColumns": _COLUMNS, "subresources": {"status": {}}}
    unserved = version | {"name": "v2", "served": False, "storage": False}
    hook = {"clientConfig": _HOOK["clientConfig"], "conversionReviewVersions": ["v1"]}
    definitions = [
        _definition(group, "widgets", "Namespaced", [shown]),
        _definition(
            group, "gadgets", "Cluster", [shown, unserved],
            conversion={"strategy": "Webhook", "webhook": hook},
        ),
    ]  # fmt: skip
    paths = [create(server, make.CRDS, definition) for definition in definitions]
    local = {
        "group": f"api.{group}",
        "version": "v1",
        "groupPriorityMinimum": 1,
        "versionPriority": 1,
    }
    paths.append(create(server, make.API_SERVICES, make.named(f"v1.api.{group}", spec=local)))
    ask(server, "POST", "/api/v1/namespaces/default/serviceaccounts", make.named("kept-runner"))
    stored = built_in().keys() - {*UNSERVED, *EXTENSIONS}
    for resource in facts.resources():
        if qualified(resource.plural, resource.group) in stored:
            stored -= {qualified(resource.plural, resource.group)}
            members = _MEMBERS.get(resource.plural, {})
            own = f"10.9.8.{number}" if resource.plural == "ipaddresses" else name
            body = (members() if callable(members) else members) | make.named(own)
            api_version = join_api_version(resource.group, resource.version)
            root = f"/apis/{api_version}" if resource.group else "/api/v1"
            where = "/namespaces/default" if resource.namespaced else ""
            paths.append(create(server, f"{root}{where}/{resource.plural}", body))
    for kind, where in (("Widget", "namespaces/default/widgets"), ("Gadget", "gadgets")):
        path = f"/apis/{group}/v1/{where}"
        eventually(lambda path=path: status_of(server, path) == 200)
        spec = {"size": 3, "ratio": 0.5, "note": "<b>", "all": [None, {"z": 1, "a": 2}]}
        body = make.named(name, apiVersion=f"{group}/v1", kind=kind, spec=spec)
        paths.append(create(server, path, body))
    return paths
