"""A server made ready for workloads, and the set-up that they share."""

import asyncio
import itertools
import time

from benchmarks import objects
from benchmarks.client import JSON, WrongAnswer, connect

WORKERS = 32
CONNECTIONS = 4
RBAC = "/apis/rbac.authorization.k8s.io/v1"
_GROUPS = ["", "apps", "coordination.k8s.io", "shop.example", "apiextensions.k8s.io"]
_VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]
_SLOT = objects.SLOT.encode()


async def in_parallel(count, do, workers=WORKERS):
    """Awaits `do(number)` for each number below `count`."""
    numbers = iter(range(count))

    async def work():
        for number in numbers:
            await do(number)

    await asyncio.gather(*(work() for _ in range(workers)))


async def eventually(attempt, seconds=120):
    """Repeats `attempt()` while it raises WrongAnswer or returns False."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if await attempt() is not False:
                return
            raise WrongAnswer(f"what was awaited did not happen in {seconds} s")
        except WrongAnswer:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.02)


class Bench:
    """`users` are connections of alice, who has her rights through RBAC and is not an admin."""

    def __init__(self, cluster, scale=1.0):
        self.cluster = cluster
        self.scale = scale
        self.opened = []
        self.pod_count = self.sized(5000)
        self.node_count = self.sized(1000)
        self._serials = itertools.count(1)
        self._pods = None

    async def reconnect(self):
        """The reference closes a connection that has been idle for 90 s."""
        self.close()
        self.admin = await self.connect("admin")
        self.users = await self.pool("alice")

    async def open(self):
        await self.reconnect()
        rules = [{"apiGroups": _GROUPS, "resources": ["*"], "verbs": _VERBS}]
        for group in ("developers", "testers", "system:serviceaccounts"):
            await self.grant(group, group, rules)

        async def allowed():
            for token in ("alice", "bob"):
                await (await self.connect(token)).call("GET", "/api/v1/namespaces")

        await eventually(allowed)

    def close(self):
        while self.opened:
            self.opened.pop().close()

    def sized(self, count):
        return max(1, round(count * self.scale))

    async def connect(self, token=None, **options):
        self.opened.append(connection := await connect(self.cluster, token, **options))
        return connection

    async def pool(self, token=None, count=CONNECTIONS, **options):
        """A connection for each worker, of `count` in all."""
        connections = [await self.connect(token, **options) for _ in range(count)]
        return [connections[worker % count] for worker in range(max(count, WORKERS))]

    async def grant(self, name, group, rules, namespace=""):
        kind, base = (
            ("Role", f"{RBAC}/namespaces/{namespace}") if namespace else ("ClusterRole", RBAC)
        )
        plural = f"{base}/{kind.lower()}"
        await self.admin.call("POST", f"{plural}s", objects.role(name, rules, kind))
        await self.admin.call("POST", f"{plural}bindings", objects.binding(name, group, kind))

    def serial(self):
        return b"%09d" % next(self._serials)

    async def namespace(self):
        name = f"bench-{self.serial().decode()}"
        await self.admin.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        account = {"metadata": {"name": "default"}}
        await self.admin.call("POST", f"/api/v1/namespaces/{name}/serviceaccounts", account)
        return name

    async def collection(self, plural, prefix="/api/v1"):
        """The path of an empty collection."""
        return f"{prefix}/namespaces/{await self.namespace()}/{plural}"

    async def fill(self, path, count, make):
        await in_parallel(count, lambda n: self.users[n % WORKERS].call("POST", path, make(n)))

    async def pods(self):
        """The path of the 5,000 Pods that lists and watches share, made on first use."""
        if self._pods is None:
            self._pods = await self.collection("pods")
            await self.fill(self._pods, self.pod_count, self.placed_pod)
        return self._pods

    def placed_pod(self, number):
        return objects.pod(f"web-{number}", f"node-{number % self.node_count}", number % 100)

    def writer(self, method, path, obj, sends=JSON, accepts=JSON, expect=None):
        """Sends `obj` with a new serial each time, which the answer must hold (or `expect`).

        `{}` in the path is the number given: the worker's, unless the caller has another.
        """
        template = objects.encode(obj, sends)

        async def write(worker, number=None):
            serial = self.serial()
            body = template.replace(_SLOT, serial)
            target = path.format(worker if number is None else number)
            await self.users[worker].call(
                method, target, body, sends=sends, accepts=accepts, expect=expect or serial
            )

        return write
