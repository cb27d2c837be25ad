"""Reads and writes of one built-in object."""
# ruff: noqa: E501

import json

from benchmarks import objects
from benchmarks.bench import WORKERS, eventually, in_parallel
from benchmarks.client import JSON, PROTOBUF, Http1, WrongAnswer
from benchmarks.measure import Plan, workload
from benchmarks.objects import APPLY, SLOT, STRATEGIC
from pinnace.transport.certificates import KeyPair, make_client

_LEASES = "/apis/coordination.k8s.io/v1"
_MEGABYTE = 1_000_000


async def leases(bench, count=WORKERS, namespace=None):
    path = f"{_LEASES}/namespaces/{namespace or await bench.namespace()}/leases"
    await bench.fill(path, count, lambda n: objects.lease(f"lease-{n}"))
    return [f"{path}/lease-{n}" for n in range(count)]


async def lease_renewer(bench, users, media=JSON, count=WORKERS):
    """As an elector does, it sends back the last answer changed, so a lost write is a conflict."""
    paths = await leases(bench, count)
    latest = [await users[0].call("GET", path, accepts=media) for path in paths]

    async def renew(number):
        holder = b"holder-" + bench.serial()
        before, _, after = latest[number].partition(b"holder-")
        body = before + holder + after[len(SLOT) :]
        latest[number] = await users[number % len(users)].call(
            "PUT", paths[number], body, sends=media, accepts=media, expect=holder
        )

    return renew


async def by_token(bench):
    return bench.users


async def over_http1(bench):
    return await bench.pool("alice", WORKERS, version=Http1)


async def by_certificate(bench, group="developers"):
    folder = bench.cluster.folder
    ca = KeyPair((folder / "ca.crt").read_bytes(), (folder / "ca.key").read_bytes())
    (folder / "carol.pem").write_bytes(b"".join(make_client(ca, "carol", [group])))
    return await bench.pool(identity=folder / "carol.pem")


async def by_service_account(bench):
    path = await bench.collection("serviceaccounts")
    issued = await bench.admin.call("POST", f"{path}/default/token", {"spec": {}})
    return await bench.pool(json.loads(issued)["status"]["token"])


async def lease_get(bench, media=JSON, connect=by_token, namespace=None):
    paths, users = await leases(bench, namespace=namespace), await connect(bench)
    yield Plan(lambda n: users[n].call("GET", paths[n], accepts=media, expect=b"holder-"))


async def lease_update(bench, media=JSON, connect=by_token):
    yield Plan(await lease_renewer(bench, await connect(bench), media))


async def among_many_roles(bench):
    """The user's one right comes from one of 1,000 RoleBindings, beside 1,000 cluster-wide."""
    namespace, count = await bench.namespace(), bench.sized(1000)

    async def grant(number):
        other = [{"apiGroups": [f"team{number}.example"], "resources": ["*"], "verbs": ["get"]}]
        await bench.grant(f"team-{number}", f"team-{number}", other)
        await bench.grant(f"team-{number}", f"team-{number}", other, namespace)

    await in_parallel(count, grant)
    rules = [{"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get"]}]
    await bench.grant("readers", "readers", rules, namespace)

    async def as_reader(bench):
        users = await by_certificate(bench, "readers")
        probe = f"{_LEASES}/namespaces/{namespace}/leases/lease-0"
        await eventually(lambda: users[0].call("GET", probe))
        return users

    async for plan in lease_get(bench, JSON, as_reader, namespace):
        yield plan


async def create(bench, plural, obj, media=JSON, workers=WORKERS):
    yield Plan(bench.writer("POST", await bench.collection(plural), obj, media, media), workers)


async def pod_get(bench):
    path = await bench.collection("pods")
    await bench.fill(path, WORKERS, bench.placed_pod)
    yield Plan(
        lambda n: bench.users[n].call("GET", f"{path}/web-{n}", expect=objects.ONCE_IN_EACH_POD)
    )


async def pod_status_patch(bench):
    path = await bench.collection("pods")
    await bench.fill(path, WORKERS, bench.placed_pod)
    yield Plan(bench.writer("PATCH", path + "/web-{}/status", objects.pod_status(), STRATEGIC))


async def deployment_apply(bench):
    path = await bench.collection("deployments", "/apis/apps/v1")
    writers = [
        bench.writer("PATCH", f"{path}/{name}?fieldManager=ci", objects.deployment(name), APPLY)
        for name in (f"web-{n}" for n in range(WORKERS))
    ]
    yield Plan(lambda n: writers[n](n))


async def _nothing_left(bench, path):
    if (await bench.admin.get(f"{path}?limit=1"))["items"]:
        raise WrongAnswer(f"{path} is not empty")


async def delete(bench):
    path, count = await bench.collection("configmaps"), bench.sized(3000)
    await bench.fill(path, count, lambda n: objects.config_map(f"map-{n}"))
    numbers = iter(range(count))
    yield Plan(
        lambda n: bench.users[n].call("DELETE", f"{path}/map-{next(numbers)}"), operations=count
    )
    await _nothing_left(bench, path)


async def delete_collection(bench):
    paths = [await bench.collection("configmaps") for _ in range(bench.sized(20))]
    for path in paths:
        await bench.fill(path, 100, lambda n: objects.config_map(f"map-{n}"))
    remaining = iter(paths)
    yield Plan(lambda n: bench.users[n].call("DELETE", next(remaining)), 4, len(paths))
    for path in paths:
        await _nothing_left(bench, path)


async def large_get(bench):
    path = await bench.collection("configmaps")
    await bench.fill(path, 4, lambda n: objects.config_map(f"large-{n}", _MEGABYTE))

    async def get(worker):
        if len(await bench.users[worker].call("GET", f"{path}/large-{worker}")) < _MEGABYTE:
            raise WrongAnswer("the object came back short")

    yield Plan(get, 4)


async def large_update(bench):
    path = await bench.collection("configmaps")
    maps = [objects.config_map(f"large-{n}", _MEGABYTE, {"serial": SLOT}) for n in range(4)]
    await bench.fill(path, 4, maps.__getitem__)
    writers = [bench.writer("PUT", path + "/large-{}", each) for each in maps]
    yield Plan(lambda n: writers[n](n), 4, bench.sized(160))


def audit_flags(folder):
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}
    (folder / "policy.json").write_text(json.dumps(policy))
    return [f"--audit-policy-file={folder}/policy.json", f"--audit-log-path={folder}/audit.log"]


_MAP, _POD = objects.config_map(f"map-{SLOT}"), objects.pod(f"web-{SLOT}")
_ODD = objects.odd_pod(f"web-{SLOT}")

READS = [
    workload("lease-get", "Lease get", lease_get),
    workload("lease-get-protobuf", "Lease get, protobuf", lease_get, PROTOBUF),
    workload("lease-get-http1", "Lease get, HTTP/1.1", lease_get, JSON, over_http1),
    workload("lease-get-certificate", "Lease get, client certificate", lease_get, JSON, by_certificate),
    workload("lease-get-account", "Lease get, service account", lease_get, JSON, by_service_account),
    workload("lease-get-audit", "Lease get, audit on", lease_get, flags=audit_flags),
    workload("pod-get", "Pod get", pod_get),
    workload("large-get", "1 MB ConfigMap get", large_get),
]  # fmt: skip
WRITES = [
    workload("lease-update", "Lease update", lease_update),
    workload("lease-update-protobuf", "Lease update, protobuf", lease_update, PROTOBUF),
    workload("lease-update-http1", "Lease update, HTTP/1.1", lease_update, JSON, over_http1),
    workload("lease-update-audit", "Lease update, audit on", lease_update, flags=audit_flags),
    workload("configmap-create", "ConfigMap create", create, "configmaps", _MAP),
    workload("configmap-create-one", "ConfigMap create, one client", create, "configmaps", _MAP, JSON, 1),
    workload("configmap-delete", "ConfigMap delete", delete),
    workload("deletecollection", "deletecollection of 100", delete_collection),
    workload("large-update", "1 MB ConfigMap update", large_update),
    workload("pod-status-patch", "Pod status patch", pod_status_patch),
    workload("deployment-apply", "Deployment apply", deployment_apply),
    workload("pod-create", "Pod create", create, "pods", _POD),
    workload("pod-create-protobuf", "Pod create, protobuf", create, "pods", _POD, PROTOBUF),
    workload("pod-create-odd", "Pod create, each unlike the rest", create, "pods", _ODD),
    workload("pod-create-odd-protobuf", "Each unlike the rest, protobuf", create, "pods", _ODD, PROTOBUF),
]  # fmt: skip
ROLES = [workload("lease-get-roles", "Lease get, among 2,000 bindings", among_many_roles)]
