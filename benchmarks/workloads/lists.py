"""Lists and watches of Pods."""
# ruff: noqa: E501

import asyncio
import itertools
import re

from isal import isal_zlib

from benchmarks.bench import WORKERS, eventually, in_parallel
from benchmarks.client import JSON, PROTOBUF, WrongAnswer
from benchmarks.measure import Plan, workload
from benchmarks.objects import ONCE_IN_EACH_POD, SLOT, STRATEGIC

_LISTERS = 4
_TABLE = f"{JSON};as=Table;v=v1;g=meta.k8s.io"
_METADATA = f"{JSON};as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"
_ONCE_IN_METADATA = b'"tier":"front"'
_CONTINUE = re.compile(rb'"continue":"([^"]+)"')
_TOUCH = {"metadata": {"annotations": {"touched": SLOT}}}
_WATCHES_PER_CONNECTION = 50


class Tally:
    """Counts a marker in a stream without keeping it, which would cost more than serving it."""

    def __init__(self, marker=ONCE_IN_EACH_POD):
        self.marker = marker
        self.count = self.size = 0
        self.start = self.end = b""

    def __call__(self, data):
        seam = len(self.marker) - 1
        self.count += data.count(self.marker) + (self.end[-seam:] + data[:seam]).count(self.marker)
        self.size += len(data)
        self.end = data[-1024:] if len(data) >= 1024 else self.end[-1024:] + data
        if len(self.start) < 1024:
            self.start += data

    def expect(self, count):
        if self.count != count:
            raise WrongAnswer(f"{self.count} Pods came, not {count}: {self.start[:300]!r}")


async def list_all(user, path, count, accepts=JSON, marker=ONCE_IN_EACH_POD):
    tally = Tally(marker)
    if await user.stream(path, tally, accepts) != 200:
        raise WrongAnswer(f"GET {path}: {tally.start[:300]!r}")
    tally.expect(count)
    return tally.size


async def whole(bench, accepts=JSON, marker=ONCE_IN_EACH_POD):
    path = await bench.pods()
    yield Plan(lambda n: list_all(bench.users[n], path, bench.pod_count, accepts, marker), _LISTERS)


async def gzipped(bench):
    path = await bench.pods()
    users = await bench.pool("alice", headers=[(b"accept-encoding", b"gzip")])

    async def once(worker):
        tally, inflater = Tally(), isal_zlib.decompressobj(wbits=31)
        await users[worker].stream(path, lambda data: tally(inflater.decompress(data)))
        tally.expect(bench.pod_count)

    yield Plan(once, _LISTERS)


async def paged(bench):
    path = await bench.pods()

    async def once(worker):
        total, query = Tally(), "?limit=500"
        while query:
            total.start = b""
            await bench.users[worker].stream(path + query, total)
            token = _CONTINUE.search(total.start)
            query = token and f"?limit=500&continue={token[1].decode()}"
        total.expect(bench.pod_count)

    yield Plan(once, _LISTERS)


async def by_label(bench):
    path, count = (
        await bench.pods() + "?labelSelector=shard%3D7",
        len(range(7, bench.pod_count, 100)),
    )
    yield Plan(lambda n: list_all(bench.users[n], path, count), _LISTERS)


async def streaming(bench):
    query = "?watch=1&sendInitialEvents=1&allowWatchBookmarks=1&resourceVersionMatch=NotOlderThan"
    path = await bench.pods() + query

    async def once(worker):
        tally = Tally()

        def receive(data):
            tally(data)
            if b"k8s.io/initial-events-end" in tally.end:
                watch.cancel()

        watch = bench.users[worker].stream(path, receive)
        await asyncio.wait([watch])
        tally.expect(bench.pod_count)

    yield Plan(once, _LISTERS)


async def after_changes(bench, accepts, marker=ONCE_IN_EACH_POD, listers=_LISTERS):
    """Nothing that a server sent in an earlier list can serve this one."""
    path = await bench.pods()
    touch = bench.writer("PATCH", path + "/web-{}", _TOUCH, STRATEGIC)
    numbers = [n for n in range(bench.pod_count) if n % 100 < 10]
    selected = f"{path}?labelSelector=shard+in+({','.join(map(str, range(10)))})"
    yield Plan(
        lambda n: list_all(bench.users[n], selected, len(numbers), accepts, marker),
        workers=listers,
        operations=listers,
        prepare=lambda: in_parallel(len(numbers), lambda n: touch(n % WORKERS, numbers[n])),
        rounds=5,
    )


async def first_in_protobuf(bench):
    """Of Pods that were written in JSON, and that nobody has yet asked for in protobuf."""
    paths, count = [], bench.sized(500)

    async def prepare():
        paths.append(await bench.collection("pods"))
        await bench.fill(paths[-1], count, bench.placed_pod)

    yield Plan(
        lambda n: list_all(bench.users[n], paths[-1], count, PROTOBUF),
        workers=_LISTERS,
        operations=_LISTERS,
        prepare=prepare,
        rounds=5,
    )


async def watched(bench, queries, audience, workers):
    """An operation is a change to a Pod, until as many watchers as should have seen it have."""
    path = await bench.pods()
    revision = (await bench.admin.get(f"{path}?limit=1"))["metadata"]["resourceVersion"]
    seen, changes, delivered, waiting = [0] * len(queries), 0, 0, []

    def receiver(watcher):
        def receive(data):
            nonlocal delivered
            events = data.count(b"\n")
            seen[watcher] += events
            delivered += events
            while waiting and delivered >= waiting[0][0]:
                waiting.pop(0)[1].set_result(None)

        return receive

    connections = []
    for first in range(0, len(queries), _WATCHES_PER_CONNECTION):
        connections.append(connection := await bench.connect("alice"))
        for watcher, query in enumerate(queries[first : first + _WATCHES_PER_CONNECTION], first):
            connection.stream(
                f"{path}?watch=1&resourceVersion={revision}{query}", receiver(watcher)
            )
        await eventually(connection.all_begun)

    touch = bench.writer("PATCH", path + "/web-{}", _TOUCH, STRATEGIC)
    pods = itertools.cycle(range(bench.pod_count))

    async def once(worker):
        nonlocal changes
        await touch(worker, next(pods))
        changes += 1
        if delivered < changes * audience:
            waiting.append((changes * audience, done := asyncio.get_running_loop().create_future()))
            await done

    yield Plan(once, workers)
    for connection in connections:
        connection.close()
    if delivered != changes * audience or max(seen) > changes:
        raise WrongAnswer(f"{changes} changes made {delivered} events, up to {max(seen)} a watcher")


def fan_out(bench):
    watchers = bench.sized(200)
    return watched(bench, [""] * watchers, watchers, workers=8)


def node_watchers(bench):
    queries = [f"&fieldSelector=spec.nodeName%3Dnode-{n}" for n in range(bench.node_count)]
    return watched(bench, queries, 1, WORKERS)


LISTS = [
    workload("list", "List of 5,000 Pods", whole),
    workload("list-protobuf", "List, protobuf", whole, PROTOBUF),
    workload("list-gzip", "List, gzip", gzipped),
    workload("list-paged", "List, in pages of 500", paged),
    workload("list-label", "List, 1% by label", by_label),
    workload("list-table", "List, as a Table", whole, _TABLE, _ONCE_IN_METADATA),
    workload("list-metadata", "List, metadata only", whole, _METADATA, _ONCE_IN_METADATA),
    workload("list-streaming", "List, as a watch", streaming),
    workload("list-changed", "List of 500 Pods just changed", after_changes, JSON),
    workload("list-changed-table", "Just changed, as a Table", after_changes, _TABLE, _ONCE_IN_METADATA),
    workload("list-changed-metadata", "Just changed, metadata only", after_changes, _METADATA, _ONCE_IN_METADATA),
    workload("list-changed-protobuf", "Just changed, protobuf", after_changes, PROTOBUF),
    workload("list-changed-one", "Just changed, protobuf, one client", after_changes, PROTOBUF, ONCE_IN_EACH_POD, 1),
    workload("watch-fan-out", "Pod change to 200 watchers", fan_out),
    workload("watch-nodes", "Pod change to 1 of 1,000 node watchers", node_watchers),
    workload("list-first", "First list in protobuf of 500 new Pods", first_in_protobuf),
]  # fmt: skip
