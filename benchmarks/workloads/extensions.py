"""Custom resources, webhooks, discovery and OpenAPI."""
# ruff: noqa: E501

import base64

import orjson

from benchmarks import objects
from benchmarks.bench import eventually, in_parallel
from benchmarks.client import JSON
from benchmarks.measure import Plan, workload
from benchmarks.objects import SLOT
from benchmarks.workloads.single import leases
from pinnace.codec import yaml
from pinnace.transport.http import Response
from pinnace.transport.listener import Listener
from pinnace.transport.tls import ServerTls
from tests.support.places import SHARED_DATA

_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_HOOKS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
_AGGREGATED = f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_GNOSTIC = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf"
_ADDONS = SHARED_DATA / "addons"


async def document(bench, path, accepts, expect, workers):
    yield Plan(lambda n: bench.users[n].call("GET", path, accepts=accepts, expect=expect), workers)


async def custom_create(bench):
    await bench.admin.call("POST", _DEFINITIONS, objects.route_definition())
    path = await bench.collection("routes", "/apis/shop.example/v1")
    create = bench.writer("POST", path, objects.route(f"route-{SLOT}"))
    await eventually(lambda: create(0))
    yield Plan(create)


async def _inject(request):
    review = orjson.loads(await request.read(1 << 20))
    patch = b'[{"op": "add", "path": "/metadata/labels/injected", "value": "by-the-hook"}]'
    review["response"] = {
        "uid": review.pop("request")["uid"],
        "allowed": True,
        "patchType": "JSONPatch",
        "patch": base64.b64encode(patch).decode(),
    }
    return Response(200, [("Content-Type", JSON)], orjson.dumps(review))


async def webhook_create(bench):
    """The webhook runs in the load generator, so its time is neither server's."""
    folder, namespace = bench.cluster.folder, await bench.namespace()
    listener = Listener(_inject, ServerTls(folder / "server.crt", folder / "server.key"))
    await listener.start("127.0.0.1", 0)
    ca = base64.b64encode((folder / "ca.crt").read_bytes()).decode()
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
    hook = {
        "name": "inject.shop.example",
        "clientConfig": {"url": f"https://127.0.0.1:{listener.port}", "caBundle": ca},
        "rules": [rule | {"operations": ["CREATE"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    await bench.admin.call("POST", _HOOKS, {"metadata": {"name": "inject"}, "webhooks": [hook]})
    path, body = f"/api/v1/namespaces/{namespace}/configmaps", objects.config_map(f"map-{SLOT}")
    create = bench.writer("POST", path, body, expect=b"by-the-hook")
    try:
        await eventually(lambda: create(0))
        yield Plan(create)
    finally:
        await bench.admin.call("DELETE", f"{_HOOKS}/inject")
        await listener.stop(0)


async def install_definitions(bench):
    """One operation installs them all, one after another, until each serves. Its p99 is that of
    a Lease get meanwhile."""
    found = {
        each["metadata"]["name"]: each
        for file in sorted(_ADDONS.glob("*/crds/*.yaml"))
        for each in yaml.parse_all(file.read_bytes())
        if each
    }
    chosen = list(found.values())[: bench.sized(len(found))]
    bodies = [orjson.dumps(each) for each in chosen]
    (lease,), bystander, user = await leases(bench, 1), await bench.connect("bob"), bench.users[0]

    async def served(number):
        spec = chosen[number]["spec"]
        version = next(each["name"] for each in spec["versions"] if each["storage"])
        path = f"/apis/{spec['group']}/{version}/{spec['names']['plural']}"
        await eventually(lambda: bench.admin.call("GET", path))

    async def install(_):
        for body in bodies:
            await user.call("POST", _DEFINITIONS, body)
        await in_parallel(len(chosen), served, workers=8)

    yield Plan(install, workers=1, operations=1, bystander=lambda: bystander.call("GET", lease))


DOCUMENTS = [
    workload("discovery", "Aggregated discovery", document, "/apis", _AGGREGATED, b"deployments", 32),
    workload("discovery-legacy", "Discovery of /api/v1", document, "/api/v1", JSON, b"pods/exec", 32),
    workload("openapi-v3", "OpenAPI v3 of apps/v1", document, "/openapi/v3/apis/apps/v1", JSON, b"DeploymentSpec", 4),
    workload("openapi-v2", "OpenAPI v2, protobuf", document, "/openapi/v2", _GNOSTIC, b"DeploymentSpec", 4),
]  # fmt: skip
CREATES = [
    workload("custom-create", "Custom resource create, with CEL", custom_create),
    workload("webhook-create", "ConfigMap create through a webhook", webhook_create),
]
DEFINITIONS = [workload("definitions", "Installing the add-ons' CRDs", install_definitions)]
if not _ADDONS.is_dir():
    DEFINITIONS = []
