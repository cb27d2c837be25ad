"""Cases for the admission plugins that are off by default, and the settings that they expect."""

import json
import re

from tests.cases._objects import (
    CONFIGMAPS,
    PODS,
    SERVICES,
    container,
    edit,
    field,
    named,
    note_message,
    pod,
    service,
    sized_pod,
)

NAMES = (
    "DenyServiceExternalIPs", "ExtendedResourceToleration", "LimitPodHardAntiAffinityTopology",
    "NamespaceAutoProvision", "NamespaceExists", "PodNodeSelector", "PodTolerationRestriction",
)  # fmt: skip
SELECTORS = {"clusterDefaultNodeSelector": "pool=common", "fenced": "pool=common, disk=ssd"}
TOLERATIONS = {
    "apiVersion": "podtolerationrestriction.admission.k8s.io/v1alpha1",
    "kind": "Configuration",
    "default": [{"key": "shared", "operator": "Exists"}],
    "whitelist": [
        {"operator": "Exists", "effect": "NoSchedule"},
        {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 600},
        {"key": "shared", "operator": "Exists"},
    ],
}
CONFIGURATIONS = [
    {"name": "PodNodeSelector", "configuration": {"podNodeSelectorPluginConfig": SELECTORS}},
    {"name": "PodTolerationRestriction", "configuration": TOLERATIONS},
]
PLACEMENT = field("spec.nodeSelector", "spec.tolerations")


def attempt(api, body, path=PODS, message=True):
    answer = api.post(f"{path}?dryRun=All", body, keep=PLACEMENT)
    if message:
        note_message(api, answer)


def pods_of(api, name, **annotations):
    """In a new namespace: the reference might judge by its old copy of a changed one."""
    annotated = {f"scheduler.alpha.kubernetes.io/{k}": v for k, v in annotations.items()}
    metadata = {"name": name, "annotations": annotated}
    assert api.post("/api/v1/namespaces", {"metadata": metadata}, record=False).code == 201
    return f"/api/v1/namespaces/{name}/pods"


def order_of_plugins(api):
    chains = re.findall(r"Loaded .* following order: (.*)\.", api.server.log())
    idle = ("MutatingAdmissionPolicy", "PodTopologyLabels")
    api.note("chains", [[n for n in chain.split(",") if n not in idle] for chain in chains[:2]])


def external_ips(api):
    note_message(api, api.post(SERVICES, service(externalIPs=["192.0.2.7"])))
    api.post(SERVICES, service(), record=False)
    for addresses in (["192.0.2.7"], []):
        change = {"spec": {"externalIPs": addresses}}
        api.patch(f"{SERVICES}/web", "merge", change, keep=field("spec.externalIPs"))


def extended_resources(api):
    devices = {"example.com/gpu": "1", "example.com/fpga": "1", "cpu": "1"}
    attempt(api, sized_pod(limits=devices))
    attempt(api, pod(initContainers=[container("first", resources={"limits": devices})]))
    own = {"key": "example.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
    attempt(api, edit(sized_pod(limits=devices), {"spec.tolerations": [own]}))


def anti_affinity(api):
    for key in ("kubernetes.io/hostname", "topology.kubernetes.io/zone"):
        terms = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": key}]}
        for kind in ("podAffinity", "podAntiAffinity"):
            attempt(api, pod(affinity={kind: terms}))


def missing_namespaces(api):
    for name in ("provisioned", "not.a.label"):
        maps = CONFIGMAPS.format(ns=name)
        note_message(api, api.post(f"{maps}?dryRun=All", named("a")))
        api.get(f"/api/v1/namespaces/{name}")
        note_message(api, api.post(maps, named("a")))
        api.get(f"/api/v1/namespaces/{name}", keep=field("metadata.labels", "spec", "status"))


def node_selectors(api):
    paths = [PODS, pods_of(api, "fenced")]
    for n, text in enumerate(("", "pool=own, zone = a", "pool", "a=b=c", "a=b c")):
        paths.append(pods_of(api, f"selecting-{n}", **{"node-selector": text}))
    for n, path in enumerate(paths):
        for selector in ({}, {"disk": "ssd"}, {"disk": "hdd"}, {"pool": "own"}):
            attempt(api, pod(nodeSelector=selector), path, message=n < 4)


def tolerations(api):
    evicting = {"operator": "Exists", "effect": "NoExecute"}
    team = {"key": "team", "operator": "Equal", "value": "a", "effect": "PreferNoSchedule"}
    paths = [
        PODS,
        pods_of(api, "tolerating-0", defaultTolerations="", tolerationsWhitelist=""),
        pods_of(api, "tolerating-1", defaultTolerations=json.dumps([team])),
        pods_of(
            api,
            "tolerating-2",
            defaultTolerations=json.dumps([team]),
            tolerationsWhitelist=json.dumps([evicting, team]),
        ),
    ]
    for path in paths:
        attempt(api, sized_pod(requests={"cpu": "1"}), path)
        for own in ([], [team], [team | {"value": "b"}], [evicting], [{"operator": "Exists"}]):
            attempt(api, pod(tolerations=own), path)
    attempt(api, pod(), pods_of(api, "unreadable", tolerationsWhitelist="{"), message=False)
    api.post(PODS, pod(), record=False)
    added = [{"op": "add", "path": "/spec/tolerations/-", "value": team}]
    note_message(api, api.patch(f"{PODS}/web", "json", added))


CASES = [
    order_of_plugins, external_ips, extended_resources, anti_affinity, missing_namespaces,
    node_selectors, tolerations,
]  # fmt: skip
