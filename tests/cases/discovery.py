"""What a fresh server says about itself, and the objects it creates on its own."""

import json
import re

from tests.cases._objects import (
    API_SERVICES,
    NAMESPACES,
    NETWORKING,
    PRIORITY_CLASSES,
    code_only,
    field,
)

AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"
GROUPS = ["apps", "autoscaling", "batch", "policy"] + [
    f"{name}.k8s.io"
    for name in (
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "authentication",
        "authorization",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "networking",
        "node",
        "rbac.authorization",
        "resource",
        "scheduling",
        "storage",
    )
]


def without_hashes(body):
    resources = [
        {key: value for key, value in entry.items() if key != "storageVersionHash"}
        for entry in body["resources"]
    ]
    return body | {"resources": resources}


def case_core_versions(api):
    api.get("/api", keep=field("kind", "versions", "serverAddressByClientCIDRs.0.clientCIDR"))


def case_group_list(api):
    api.get(
        "/apis",
        keep=lambda body: (
            body | {"groups": [group for group in body["groups"] if group["name"] in GROUPS]}
        ),
    )
    api.get("/apis/autoscaling")


def case_core_resources(api):
    api.get("/api/v1", keep=without_hashes)


def case_group_resources(api):
    for group in GROUPS:
        api.get(f"/apis/{group}/v1", keep=without_hashes)


def case_aggregated_discovery(api):
    answer = api.get("/api", headers={"Accept": AGGREGATED})
    api.note("content type", answer.headers["Content-Type"])
    api.get(
        "/apis",
        headers={"Accept": AGGREGATED},
        keep=lambda body: (
            body | {"items": [item for item in body["items"] if item["metadata"]["name"] in GROUPS]}
        ),
    )


def case_version_shape(api):
    version = api.get("/version", keep=field("major", "minor")).json
    api.note("fields", {key: type(value).__name__ for key, value in version.items()})
    api.note("release", version["gitVersion"].startswith("v1.34."))


def case_health_endpoints(api):
    for path in ("/healthz", "/livez", "/readyz", "/livez/ping"):
        api.get(path, keep=bytes.decode)
    api.get(
        "/readyz?verbose",
        keep=lambda raw: [
            line for line in raw.decode().splitlines() if line.startswith(("[+]ping", "readyz"))
        ],
    )


def case_openapi_index(api):
    index = api.get("/openapi/v3", keep=code_only).json["paths"]
    for name in ["api/v1"] + [f"apis/{group}/v1" for group in GROUPS]:
        api.note(name, re.sub(r"hash=\w+$", "hash=", index[name]["serverRelativeURL"]))
    api.get(index["apis/batch/v1"]["serverRelativeURL"], keep=field("openapi", "info.title"))


def case_system_namespaces_and_priority_classes(api):
    for name in ("default", "kube-system", "kube-public", "kube-node-lease"):
        api.get(f"{NAMESPACES}/{name}", keep=field("metadata.labels", "spec", "status"))
    for name in ("system-cluster-critical", "system-node-critical"):
        api.get(f"{PRIORITY_CLASSES}/{name}", keep=field("value", "preemptionPolicy"))


def case_kubernetes_service(api):
    def with_port_named(*paths):
        return lambda body: json.loads(
            re.sub(rf"\b{api.server.port}\b", '"<secure-port>"', json.dumps(field(*paths)(body)))
        )

    slices = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
    api.until("the slice exists", lambda: api.get(f"{slices}/kubernetes", record=False).code == 200)
    answer = api.get(
        f"{NAMESPACES}/default/services/kubernetes", keep=with_port_named("metadata.labels", "spec")
    )
    api.note("has the first address", answer.json["spec"]["clusterIP"] == "127.96.0.1")
    api.get(
        f"{NAMESPACES}/default/endpoints/kubernetes",
        keep=with_port_named("metadata.labels", "subsets"),
    )
    api.get(
        f"{slices}/kubernetes",
        keep=with_port_named("metadata.labels", "addressType", "endpoints", "ports"),
    )
    api.get(f"{NETWORKING}/servicecidrs/kubernetes", keep=field("spec"))


def case_flow_schemas(api):
    api.get(
        f"{FLOW_CONTROL}/flowschemas",
        keep=lambda body: {
            item["metadata"]["name"]: [
                item["spec"]["matchingPrecedence"],
                item["spec"]["priorityLevelConfiguration"]["name"],
            ]
            for item in body["items"]
            if "apf.kubernetes.io/autoupdate-spec" in item["metadata"].get("annotations", {})
        },
    )
    api.get(f"{FLOW_CONTROL}/flowschemas/catch-all", keep=field("spec"))


def case_extension_authentication_and_local_api_services(api):
    path = f"{NAMESPACES}/kube-system/configmaps/extension-apiserver-authentication"
    api.until("it is published", lambda: api.get(path, record=False).code == 200)
    api.get(path, keep=lambda body: sorted(body["data"]))
    api.get(f"{API_SERVICES}/v1.", keep=field("metadata.labels", "spec", "status"))
    api.get(f"{API_SERVICES}/v1.batch", keep=code_only)
