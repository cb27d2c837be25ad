"""What the Node authorizer and NodeRestriction let a kubelet do."""

import itertools

from tests.cases._identities import keeping_open
from tests.cases._objects import (
    ACCOUNTS,
    AUTHORIZATION,
    CLAIMS,
    CONTAINER,
    CSRS,
    DRY_RUN,
    NODES,
    PODS,
    STORAGE,
    VOLUMES,
    await_access,
    claim,
    cluster_grant,
    container,
    edit,
    named,
    pod,
    rule,
    signing_request,
    temporary,
    volume,
)

NODE = "system:node:node-1"


def note(api, label, answer):
    """A refusal's wording, up to where the real server prints a diff."""
    message = answer.json["message"] if answer.code >= 400 else ""
    api.note(str(label), [answer.code, message.partition("status.conditions:")[0]])


def ask(api, verb, resource, name="", node=NODE, **more):
    plural, _, subresource = resource.partition("/")
    plural, _, group = plural.partition(".")
    asked = {"verb": verb, "group": group, "resource": plural, "subresource": subresource,
             "name": name, "namespace": api.ns, **more}  # fmt: skip
    spec = {"user": node, "groups": ["system:nodes"], "resourceAttributes": asked}
    status = api.post(f"{AUTHORIZATION}/subjectaccessreviews", {"spec": spec}, record=False).json
    api.note(f"{node} {verb} {resource} {name} {more}", str(status["status"]))


def case_every_verb_on_unrelated_objects(api):
    with keeping_open(api) as kept:
        ask_about_unrelated_objects(kept)


def ask_about_unrelated_objects(api):
    resources = (
        "secrets secrets/x configmaps persistentvolumeclaims persistentvolumeclaims/status "
        "serviceaccounts serviceaccounts/token pods pods/status pods/eviction pods/exec services "
        "events endpoints leases.coordination.k8s.io resourceclaims.resource.k8s.io"
    )
    verbs = ("get", "list", "create", "patch", "deletecollection")
    for resource, verb, name in itertools.product(resources.split(), verbs, ("", "thing")):
        ask(api, verb, resource, name)
    resources = (
        "nodes nodes/status csinodes.storage.k8s.io resourceslices.resource.k8s.io "
        "persistentvolumes volumeattachments.storage.k8s.io"
    )
    for resource, verb, name in itertools.product(resources.split(), verbs, ("", "node-1", "x")):
        ask(api, verb, resource, name, namespace="")
    for name in ("node-1", "node-2"):
        ask(api, "update", "leases.coordination.k8s.io", name, namespace="kube-node-lease")
        for resource in ("pods", "resourceslices.resource.k8s.io"):
            ask(api, "watch", resource, fieldSelector={"rawSelector": f"spec.nodeName={name}"})
    ask(api, "get", "services", node="system:node:")


def case_needs_follow_pods_claims_and_volumes(api):
    csi = {"driver": "example.com", "volumeHandle": "1"} | {
        f"{use}SecretRef": {"name": use.lower(), "namespace": api.ns}
        for use in ("nodeStage", "controllerPublish")
    }
    bound = edit(volume(api.ns, csi=csi), {"spec.hostPath": None})
    bound["spec"]["claimRef"] = {"namespace": api.ns, "name": "data"}
    sources = [{"secret": {"name": "projected"}}, {"configMap": {"name": "projected"}}]
    scratch = {"volumeClaimTemplate": {"spec": claim()["spec"]}}
    body = pod(
        nodeName="node-1",
        imagePullSecrets=[{"name": "pull"}],
        initContainers=[container("first", envFrom=[{"configMapRef": {"name": "settings"}}])],
        containers=[
            container(
                env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": "env", "key": "a"}}}]
            )
        ],
        volumes=[
            {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
            {"name": "scratch", "ephemeral": scratch},
            {"name": "both", "projected": {"sources": sources}},
        ],
        resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}],
    )

    def ask_all(api):
        for node in (NODE, "system:node:node-2"):
            for resource, names in {
                "secrets": "pull env projected settings nodestage controllerpublish",
                "configmaps": "settings projected env kube-root-ca.crt",
                "persistentvolumeclaims": "data web-scratch scratch",
                "resourceclaims.resource.k8s.io": "gpu",
                "serviceaccounts": "default other",
                "pods": "web",
            }.items():
                for name in names.split():
                    ask(api, "get", resource, name, node)
            ask(api, "get", "persistentvolumes", api.ns, node, namespace="")
            ask(api, "get", "secrets", "pull", node, namespace="default")

    with temporary(api, VOLUMES, bound), keeping_open(api) as kept:
        api.post(PODS, body, record=False)
        await_access(api, NODE, rule("get", "secrets", names="nodestage"))
        ask_all(kept)
        api.delete(f"{PODS}/web?gracePeriodSeconds=0", record=False)
        await_access(api, NODE, rule("get", "secrets", names="pull"), allowed=False)
        ask_all(kept)


def case_mirror_pods(api):
    with temporary(api, NODES, named("node-1")) as item:
        uid = api.get(item, record=False).json["metadata"]["uid"]
        owner = {
            "apiVersion": "v1",
            "kind": "Node",
            "name": "node-1",
            "uid": uid,
            "controller": True,
        }
        mirror = edit(pod(nodeName="node-1"), {
            "metadata.annotations": {"kubernetes.io/config.mirror": "1"},
            "metadata.ownerReferences": [owner],
        })  # fmt: skip
        api.until(
            "the node is known",
            lambda: api.post(PODS + DRY_RUN, mirror, user="node-1", record=False).code == 201,
        )
        sources = [
            {"secret": {"secretName": "a"}},
            {"configMap": {"name": "a"}},
            {"persistentVolumeClaim": {"claimName": "a"}},
            {"ephemeral": {"volumeClaimTemplate": {"spec": claim()["spec"]}}},
            {"csi": {"driver": "example.com"}},
            {"glusterfs": {"endpoints": "a", "path": "a"}},
            {"projected": {"sources": [{"serviceAccountToken": {"path": "a"}}]}},
            {"projected": {"sources": [{"configMap": {"name": "a"}}]}},
            {"projected": {"sources": [{"clusterTrustBundle": {"name": "a", "path": "a"}}]}},
            {"hostPath": {"path": "/"}},
        ]
        for changes in (
            {"metadata.annotations": None},
            {"spec.nodeName": "node-2"},
            {"metadata.ownerReferences": None},
            {"metadata.ownerReferences": [owner, owner | {"uid": "2"}]},
            {"metadata.ownerReferences.0.name": "node-2"},
            {"metadata.ownerReferences.0.controller": False},
            {"metadata.ownerReferences.0.blockOwnerDeletion": True},
            {"metadata.ownerReferences.0.uid": "other"},
            {"spec.serviceAccountName": "default"},
            {"spec.imagePullSecrets": [{"name": "pull"}]},
            {f"{CONTAINER}.envFrom": [{"configMapRef": {"name": "a"}}]},
            {"spec.resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]},
            *({"spec.volumes": [{"name": "data", **source}]} for source in sources),
        ):
            body = edit(mirror, changes)
            note(api, changes, api.post(PODS + DRY_RUN, body, user="node-1", record=False))


def case_own_node(api):
    labels = (
        "kubernetes.io/os kubernetes.io/role node-role.kubernetes.io/control-plane a.k8s.io/b "
        "node.kubernetes.io/size a.kubelet.kubernetes.io/b node-restriction.kubernetes.io/b "
        "topology.kubernetes.io/zone notkubernetes.io/a kubernetes.io"
    )
    source = {"configMap": {"namespace": "a", "name": "b", "kubeletConfigKey": "c"}}
    variants = [
        *({"metadata": {"labels": {label: "x"}}} for label in labels.split()),
        {"spec": {"configSource": source}},
        {"spec": {"taints": [{"key": "a", "effect": "NoSchedule"}]}},
        {
            "metadata": {
                "ownerReferences": [{"apiVersion": "v1", "kind": "A", "name": "a", "uid": "1"}]
            }
        },
    ]
    for changes in variants:
        body = edit(changes, {"metadata.name": "node-1"})
        note(api, changes, api.post(NODES + DRY_RUN, body, user="node-1", record=False))
    with temporary(api, NODES, named("node-1")) as item:
        for changes, part in itertools.product(variants, ("", "/status")):
            path = item + part + DRY_RUN
            note(api, changes, api.patch(path, "merge", changes, user="node-1", record=False))
        note(api, "delete", api.delete(item + DRY_RUN, user="node-1", record=False))


def case_objects_in_another_nodes_name(api):
    for name in ("node-1", "node-2"):
        pool = {"name": name, "resourceSliceCount": 1, "generation": 1}
        for path, body in (
            ("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases", named(name)),
            (f"{STORAGE}/csinodes", named(name, spec={"drivers": []})),
            (
                "/apis/resource.k8s.io/v1/resourceslices",
                named("slice", spec={"nodeName": name, "driver": "example.com", "pool": pool}),
            ),
            (
                CSRS,
                signing_request("a", f"/CN=system:node:{name}", "kubernetes.io/kubelet-serving"),
            ),
        ):
            note(api, path, api.post(path + DRY_RUN, body, user="node-1", record=False))


def case_pods_and_claims_of_a_node(api):
    mounted = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    api.post(CLAIMS, claim(), record=False)
    api.post(PODS, pod(nodeName="node-1", volumes=mounted), record=False)
    await_access(api, NODE, rule("get", "persistentvolumeclaims", names="data"))
    for path, changes in (
        (f"{PODS}/web", {"metadata": {"labels": {"a": "b"}}}),
        (f"{PODS}/web", {"status": {"resourceClaimStatuses": [{"name": "a"}]}}),
        (f"{CLAIMS}/data", {"status": {"capacity": {"storage": "1Gi"}}}),
        (f"{CLAIMS}/data", {"status": {"phase": "Lost"}}),
        (f"{CLAIMS}/data", {"metadata": {"finalizers": []}}),
    ):
        note(
            api, changes, api.patch(f"{path}/status", "merge", changes, user="node-1", record=False)
        )
    for user, name in (("node-2", "web"), ("node-1", "web"), ("node-1", "absent")):
        eviction = named(name, apiVersion="policy/v1", kind="Eviction")
        path = f"{PODS}/{name}"
        note(api, user, api.post(f"{path}/eviction{DRY_RUN}", eviction, user=user, record=False))
        note(api, user, api.delete(path + DRY_RUN, user=user, record=False))


def case_tokens_for_its_own_pods(api):
    projected = {"sources": [{"serviceAccountToken": {"path": "a", "audience": "vault"}}]}
    volumes = [{"name": "a", "projected": projected}, {"name": "b", "csi": {"driver": api.ns}}]
    driver = named(api.ns, spec={"tokenRequests": [{"audience": "disks"}]})
    bound = {}
    with temporary(api, f"{STORAGE}/csidrivers", driver):
        for node in ("node-1", "node-2"):
            made = api.post(PODS, pod(node, nodeName=node, volumes=volumes), record=False).json
            uid = made["metadata"]["uid"]
            bound[node] = {"apiVersion": "v1", "kind": "Pod", "name": node, "uid": uid}
        await_access(api, NODE, rule("create", "serviceaccounts/token", names="default"))
        own = {"boundObjectRef": bound["node-1"]}

        def request(spec):
            path = f"{ACCOUNTS}/default/token"
            note(api, spec, api.post(path, {"spec": spec}, user="node-1", record=False))

        for changes in (
            {},
            {"boundObjectRef": None},
            {"boundObjectRef": bound["node-2"]},
            {"boundObjectRef.uid": None},
            {"boundObjectRef.uid": "other"},
            {"boundObjectRef.name": "absent"},
            *(
                {"audiences": listed}
                for listed in (["vault"], ["disks"], ["x"], ["vault", "disks"])
            ),
        ):
            request(edit(own, changes))
        with cluster_grant(api, NODE, rule("request-serviceaccounts-token-audience", "x")):
            request(own | {"audiences": ["x"]})
