"""pinnace at Kubernetes' own limit: 150,000 Pods on 5,000 Nodes, whose leases are renewing.

python -m benchmarks.scale [--pods N]
"""

import argparse
import asyncio
import itertools
import random
import signal
import sys
import time

import uvloop

from benchmarks import objects
from benchmarks.bench import WORKERS, Bench, in_parallel
from benchmarks.client import JSON, PROTOBUF
from benchmarks.measure import Plan, cpu_seconds, meanwhile, measure, memory, p99
from benchmarks.report import MIB, duration, hardware, number, table
from benchmarks.workloads.lists import list_all
from benchmarks.workloads.single import lease_renewer
from tests.support import cluster

_PODS_PER_NODE = 30
_RENEWAL_SECONDS = 10
_WRITES = 2000
_ALL_PODS = "/api/v1/pods"


class Growth:
    def __init__(self, bench, pods):
        self.bench = bench
        self.nodes = bench.node_count = max(1, pods // _PODS_PER_NODE)
        self.count = 0

    async def begin(self):
        bench = self.bench
        await bench.open()
        self.paths = [await bench.collection("pods") for _ in range(50)]
        await in_parallel(
            self.nodes,
            lambda n: bench.admin.call("POST", "/api/v1/nodes", objects.node(f"node-{n}")),
        )
        self.kubelets = await bench.pool("bob")
        self.renew = await lease_renewer(bench, self.kubelets, count=self.nodes)

    def _path(self, number):
        return self.paths[number % len(self.paths)]

    async def _create(self, worker):
        number = self.count
        self.count += 1
        pod = self.bench.placed_pod(number)
        await self.bench.users[worker % WORKERS].call("POST", self._path(number), pod)

    async def at(self, pods):
        """Grows to so many Pods, and returns the figures there."""
        bench, server = self.bench, self.bench.cluster.processes["server"]
        timed_writes = min(_WRITES, pods // 2)
        await in_parallel(pods - timed_writes - self.count, self._create)
        writes = await measure(bench.cluster, Plan(self._create, operations=timed_writes), 0)

        before = cpu_seconds(server)
        size = await list_all(bench.users[0], _ALL_PODS, pods)
        list_cpu = cpu_seconds(server) - before

        leases, chance = itertools.cycle(range(self.nodes)), random.Random(0)
        reader, renewers = await bench.connect("bob"), min(self.nodes, 50)

        def get():
            number = chance.randrange(pods)
            return reader.call("GET", f"{self._path(number)}/web-{number}")

        pause = _RENEWAL_SECONDS * renewers / self.nodes
        self.kubelets[:] = await bench.pool("bob")  # the earlier ones have been idle too long
        figures = {
            "CPU for a Pod create": duration(writes.cpu),
            "Stored JSON of the Pods": f"{number(size / MIB)} MiB",
            "CPU for each MiB of a full list": duration(list_cpu / (size / MIB)),
        }
        for name, media in (("JSON", JSON), ("protobuf", PROTOBUF)):
            async with (
                meanwhile(lambda: self.renew(next(leases)), renewers, pause) as renewals,
                meanwhile(get, pause=0.005) as gets,
            ):
                began = time.perf_counter()
                await list_all(bench.users[0], _ALL_PODS, pods, media)
                listing = time.perf_counter() - began
            figures |= {
                f"A full list in {name}, while leases renew": duration(listing),
                f"p99 of a Pod get during the {name} list": duration(p99(gets)),
                f"p99 of a Lease update during the {name} list": duration(p99(renewals)),
            }
        return figures | {
            "Memory at its highest": f"{number(memory(server, 'VmHWM') / MIB)} MiB",
            "The same, over the stored JSON": f"{memory(server, 'VmHWM') / size:.2f}x",
        }


async def grow(server, sizes):
    bench = Bench(server)
    growth = Growth(bench, sizes[-1])
    await growth.begin()
    columns = []
    for pods in sizes:
        print(f"growing to {pods:,} Pods", file=sys.stderr)
        columns.append(await growth.at(pods))
    bench.close()

    began = time.perf_counter()
    await asyncio.to_thread(server.restart, signal.SIGKILL)
    restart = time.perf_counter() - began
    await list_all(await bench.connect("alice"), _ALL_PODS, sizes[-1])
    bench.close()
    rows = [[title, *(column[title] for column in columns)] for title in columns[0]]
    return [*rows, ["Ready after `kill -9`, with every Pod", "", duration(restart)]]


def main(words):
    parser = argparse.ArgumentParser(
        "python -m benchmarks.scale", description=__doc__.split("\n")[0]
    )
    parser.add_argument("--pods", type=int, default=150_000)
    pods = parser.parse_args(words).pods
    sizes = pods // 10, pods
    with cluster.start("pinnace") as server:
        rows = uvloop.run(grow(server, sizes))
    print(table(["", *(f"{size:,} Pods" for size in sizes)], rows))
    print(f"\nWith {pods // _PODS_PER_NODE:,} Nodes, on {hardware()}.")


if __name__ == "__main__":
    main(sys.argv[1:])
