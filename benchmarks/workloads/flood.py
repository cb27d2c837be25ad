"""One user's Lease updates, while another floods the server with lists."""

import asyncio
import itertools
import multiprocessing

import uvloop

from benchmarks.bench import Bench
from benchmarks.client import WrongAnswer
from benchmarks.measure import Plan, meanwhile, workload
from benchmarks.workloads.lists import list_all
from benchmarks.workloads.single import lease_renewer
from tests.support.cluster import Cluster

_LISTERS = 16


async def _list_until_told(folder, port, path, count, line):
    users = itertools.cycle(await Bench(Cluster(folder, port)).pool("alice"))
    async with meanwhile(lambda: list_all(next(users), path, count), _LISTERS):
        line.send("begun")
        await asyncio.to_thread(line.recv)


def _flood(*arguments):
    uvloop.run(_list_until_told(*arguments))


async def under_flood(bench):
    """The lists have a process of their own, or the updates would wait behind them in ours."""
    path = await bench.pods()
    renew = await lease_renewer(bench, [await bench.connect("bob")], count=1)
    ours, theirs = multiprocessing.Pipe()
    arguments = bench.cluster.folder, bench.cluster.port, path, bench.pod_count, theirs
    flood = multiprocessing.get_context("spawn").Process(target=_flood, args=arguments)
    flood.start()
    theirs.close()
    try:
        await asyncio.to_thread(ours.recv)
        yield Plan(renew, workers=1, own_cpu=False)
        ours.send("enough")
    finally:
        ours.close()
        await asyncio.to_thread(flood.join)
    if flood.exitcode:
        raise WrongAnswer("a list of the flood failed")


FLOOD = [workload("flood", "Lease update during 16 lists at once", under_flood)]
