"""APIServices: their validation and availability, and what passes to and from their servers."""

import contextlib
import json

from tests.cases._objects import (
    API_SERVICES,
    CRDS,
    SERVICES,
    Backend,
    api_service,
    code_only,
    extension_server,
    named,
    proxied,
    service,
    table,
    temporary,
    try_creates,
)

AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
SLICES = "/apis/discovery.k8s.io/v1/namespaces/{ns}/endpointslices"


def item(api):
    return f"{API_SERVICES}/v1.{api.ns}.example.com"


def await_reason(api, reason):
    def found():
        conditions = api.get(item(api), record=False).json["status"].get("conditions", [])
        return [each for each in conditions if each["reason"] == reason]

    api.until(reason, found)
    api.note("condition", found())


def await_listing(api, freshness):
    def found():
        groups = api.get("/apis", headers={"Accept": AGGREGATED}, record=False).json["items"]
        return [
            version
            for group in groups
            if group["metadata"]["name"] == f"{api.ns}.example.com"
            for version in group["versions"]
            if version["freshness"] == freshness
        ]

    api.until(freshness, found)
    api.note("listing", found())


@contextlib.contextmanager
def serving(api, documents):
    """An aggregated API that answers each path from `documents`, given its group."""
    answers = documents(f"{api.ns}.example.com")

    def respond(call):
        path = call.path.partition("?")[0]
        return (200, answers[path]) if path in answers else (404, {})

    spec = {"type": "ExternalName", "externalName": "localhost"}
    api.post(SERVICES, named("backend", spec=spec), record=False)
    with (
        Backend(api, respond) as backend,
        api_service(api, "Passed", backend.port, insecureSkipTLSVerify=True),
    ):
        yield


def legacy(group):
    def row(name, kind, **more):
        return {"name": name, "singularName": "", "kind": kind, "namespaced": True, **more}

    resources = [
        row("gadgets", "Gadget", verbs=["get"], shortNames=["g"], categories=["all"]),
        row("gadgets/scale", "Scale", verbs=["get"], group="autoscaling", version="v1"),
        row("orphans/status", "Orphan", verbs=["get"]),
    ]
    listing = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": f"{group}/v1"}
    return {f"/apis/{group}/v1": listing | {"resources": resources}}


def case_built_in_group_versions_are_registered(api):
    def built_in(listed):
        return [
            [each["metadata"]["name"], each["metadata"]["labels"], each["spec"], each["status"]]
            for each in listed["items"]
        ]

    selector = "?labelSelector=kube-aggregator.kubernetes.io/automanaged%3Donstart"
    api.get(API_SERVICES + selector, keep=built_in)
    api.get(f"{API_SERVICES}/v1.apps")
    table(api, f"{API_SERVICES}/v1.")


def case_a_definitions_versions_are_registered_while_it_lasts(api):
    group = f"{api.ns}.example.com"
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"plural": "things", "kind": "Thing"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }

    def registered():
        return api.get(item(api), record=False).code == 200

    with temporary(api, CRDS, named(f"things.{group}", spec=spec)):
        api.until("it is registered", registered)
        api.get(item(api))
        api.delete(item(api))
        api.until("it is registered again", registered)
    api.until("it is gone", lambda: not registered())


def case_validation(api):
    spec = {"group": "a.example", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    base, backend = named("v1.a.example", spec=spec), {"namespace": "a", "name": "b"}
    try_creates(
        api,
        API_SERVICES,
        base,
        {},
        {"group": ""},
        {"group": "A_", "version": "1"},
        {"group": "", "version": "v2"},
        {"groupPriorityMinimum": 0, "versionPriority": 1001},
        {"groupPriorityMinimum": 20001, "versionPriority": -1},
        {"caBundle": "YQ==", "insecureSkipTLSVerify": True},
        {"service": backend},
        {"service": {}},
        {"service": backend | {"port": 0}},
        {"service": backend, "caBundle": "YQ==", "insecureSkipTLSVerify": True},
        under="spec",
    )


def case_availability_follows_the_service(api):
    """The slice's address is never dialled, as it is never ready."""
    with api_service(api, "ServiceNotFound", insecureSkipTLSVerify=True):
        await_reason(api, "ServiceNotFound")
        await_listing(api, "Stale")
        table(api, item(api))
        api.get(f"/apis/{api.ns}.example.com")
        api.post(SERVICES, service("backend"), record=False)
        await_reason(api, "ServicePortError")
        ports = [{"name": "https", "port": 443}]
        api.patch(f"{SERVICES}/backend", "merge", {"spec": {"ports": ports}}, record=False)
        await_reason(api, "EndpointsNotFound")
        labels = {"kubernetes.io/service-name": "backend"}
        endpoints = {"metadata": {"name": "backend", "labels": labels}, "addressType": "IPv4"}
        api.post(SLICES, endpoints | {"ports": ports}, record=False)
        await_reason(api, "MissingEndpoints")
        local = {"spec": {"service": None, "insecureSkipTLSVerify": False}}
        api.patch(item(api), "merge", local, keep=code_only)
        await_reason(api, "Local")


def case_a_back_end_that_fails_its_check(api):
    spec = {"type": "ExternalName", "externalName": "localhost"}
    api.post(SERVICES, named("backend", spec=spec), record=False)
    with (
        Backend(api, lambda _: (403, {})) as backend,
        api_service(api, "FailedDiscoveryCheck", backend.port, insecureSkipTLSVerify=True) as root,
    ):
        message = api.get(item(api), record=False).json["status"]["conditions"][0]["message"]
        api.note("message", message.replace(str(backend.port), "PORT"))
        api.note("probe", proxied(backend.calls[0]))
        api.note("answer", api.get(root).raw.decode())


def case_a_clients_own_identity_headers_never_pass(api):
    forged = {
        "X-Remote-User": "root",
        "X-Remote-Group": "system:nodes",
        "X-Remote-Uid": "0",
        "X-Remote-Extra-Scope": "all",
    }
    acting = {"Impersonate-User": "carol", "Impersonate-Group": "system:masters"}
    acting |= {"Impersonate-Uid": "7", "Impersonate-Extra-Example.com%2fteam": "a b"}
    with extension_server(api, lambda _: (201, {"kind": "Gadget"})) as (root, calls):
        gadgets = f"{root}/namespaces/{{ns}}/gadgets"
        api.post(f"{gadgets}?z=1&a=%20+&a", {"spec": 1}, headers=forged)
        api.get(f"{gadgets}/a%20b%3F", headers=acting)
        api.get(gadgets, headers={"Connection": "X-Remote-User, X-Remote-Group"})
        api.get(gadgets, headers=forged | {"Connection": "Upgrade", "Upgrade": "SPDY/3.1"})
        api.note("calls", [proxied(call) for call in calls])


def case_legacy_discovery_is_merged(api):
    with serving(api, legacy):
        await_listing(api, "Current")
        api.get(f"/apis/{api.ns}.example.com")


def case_openapi_is_merged(api):
    root = f"apis/{api.ns}.example.com/v1"
    gadget = f"com.example.{api.ns}.Gadget"

    def documents(group):
        answer = {"description": "OK", "schema": {"$ref": f"#/definitions/{gadget}"}}
        return legacy(group) | {
            "/openapi/v3": {"paths": {root: {"serverRelativeURL": f"/openapi/v3/{root}?hash=A1"}}},
            f"/openapi/v3/{root}": {"openapi": "3.0.0"},
            "/openapi/v2": {
                "swagger": "2.0",
                "info": {"title": "Gadgets", "version": "1"},
                "paths": {f"/{root}/gadgets": {"get": {"responses": {"200": answer}}}},
                "definitions": {gadget: {"type": "object"}},
            },
        }

    with serving(api, documents):
        for path, mark in (("/openapi/v3", root), ("/openapi/v2", gadget)):
            api.until(path, lambda p=path, m=mark: m.encode() in api.get(p, record=False).raw, 90)
        index = json.loads(api.get("/openapi/v3", record=False).raw)
        api.get(index["paths"][root]["serverRelativeURL"])
        api.get(
            "/openapi/v2",
            keep=lambda v2: [v2["paths"][f"/{root}/gadgets"], v2["definitions"][gadget]],
        )
