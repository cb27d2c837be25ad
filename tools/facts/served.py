"""What a fresh reference serves: its groups, resources, schemas and first objects."""

import re
from collections.abc import Callable
from typing import Any

Get = Callable[[str], Any]

BOOTSTRAPPED = {
    "rbac.authorization.k8s.io/v1": (
        "clusterroles",
        "clusterrolebindings",
        "roles",
        "rolebindings",
    ),
    "flowcontrol.apiserver.k8s.io/v1": ("flowschemas", "prioritylevelconfigurations"),
    "scheduling.k8s.io/v1": ("priorityclasses",),
}
# Served only in place of an older release, each with the priority that it had there.
OLDER_VERSIONS = {"flowcontrol.apiserver.k8s.io": {"v1beta3": 18, "v1beta2": 15}}
KINDS = "x-kubernetes-group-version-kind"
WRITTEN_METADATA = ("name", "namespace", "labels", "annotations")


def schemas(get: Get) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for path in get("/openapi/v3")["paths"]:
        found |= get(f"/openapi/v3/{path}").get("components", {}).get("schemas", {})
    return found


def routes(get: Get) -> dict[str, Any]:
    """What OpenAPI says of the resources that discovery does not."""
    document = get("/openapi/v2")
    deletes = [each["delete"] for each in document["paths"].values() if "delete" in each]
    kinds = document["definitions"]["io.k8s.apimachinery.pkg.apis.meta.v1.DeleteOptions"][KINDS]
    return {
        "knownVersions": [{"group": each["group"], "version": each["version"]} for each in kinds],
        "deleteReturnsObject": [
            each[KINDS]["kind"]
            for each in deletes
            if each["x-kubernetes-action"] == "delete"
            and not each["responses"]["200"]["schema"]["$ref"].endswith(".Status")
        ],
    }


def discovery(get: Get) -> dict[str, Any]:
    services = get("/apis/apiregistration.k8s.io/v1/apiservices")["items"]
    specs = {each["metadata"]["name"]: each["spec"] for each in services}
    # The aggregator registers no APIService for itself, and is listed first.
    specs["v1.apiregistration.k8s.io"] = {
        "version": "v1",
        "groupPriorityMinimum": 18000,
        "versionPriority": 15,
    }
    groups, resources = [], {}
    core: dict[str, Any] = {"name": "", "versions": [{"version": "v1"}]}
    for group in [core, *get("/apis")["groups"]]:
        name = group["name"]
        own = [specs[f"{each['version']}.{name}"] for each in group["versions"]]
        versions = {spec["version"]: spec["versionPriority"] for spec in own}
        versions |= OLDER_VERSIONS.get(name, {})
        groups.append(
            {"name": name, "priority": own[0]["groupPriorityMinimum"], "versions": versions}
        )
        for version in [spec["version"] for spec in own]:
            listed = get(f"/apis/{name}/{version}" if name else f"/api/{version}")
            resources[listed["groupVersion"]] = listed["resources"]
    return {"groups": groups, "resources": resources}


def gates(metrics: str) -> dict[str, bool]:
    """Whether each feature gate is on by default."""
    found = re.findall(r'^kubernetes_feature_enabled{name="(\w+)".* (\d)$', metrics, re.MULTILINE)
    return {name: on == "1" for name, on in found}


def first_objects(get: Get) -> dict[str, Any]:
    found = {}
    for api_version, plurals in BOOTSTRAPPED.items():
        for plural in plurals:
            listed = get(f"/apis/{api_version}/{plural}")
            head = {"kind": listed["kind"].removesuffix("List"), "apiVersion": api_version}
            found[plural] = [head | as_written(item) for item in listed["items"]]
    return found


def as_written(item: dict[str, Any]) -> dict[str, Any]:
    metadata = {key: value for key, value in item["metadata"].items() if key in WRITTEN_METADATA}
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}
