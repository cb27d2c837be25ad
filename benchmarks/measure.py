"""Runs one workload on one server, and takes its figures. Linux only."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import WORKERS, in_parallel


@dataclass(frozen=True)
class Plan:
    """What a workload yields, once it has set itself up."""

    once: Callable[[int], Awaitable[object]]  # one checked operation, by the worker so numbered
    workers: int = WORKERS
    # For what uses up its material: so many operations, after each of `rounds` untimed `prepare`s.
    operations: int | None = None
    prepare: Callable[[], Awaitable[object]] | None = None
    rounds: int = 1
    bystander: Callable[[], Awaitable[object]] | None = None  # whose p99 is reported instead
    own_cpu: bool = True  # false where the server's time goes mostly to something else


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    plan: Callable  # given a Bench, an async context manager of a Plan
    flags: Callable[[Path], list[str]] | None = None  # for a server of its own, given a folder


@dataclass(frozen=True)
class Figures:
    per_second: float
    p99: float
    cpu: float | None  # the server's seconds for each operation
    etcd_cpu: float
    client_busy: float  # the cores that the load generator used


def workload(name, title, generator, *arguments, flags=None):
    """`generator` is given the Bench and `arguments`, sets up, yields a Plan, and checks."""
    manager = contextlib.asynccontextmanager(generator)
    return Workload(name, title, lambda bench: manager(bench, *arguments), flags)


def _family(process):
    """The ids of a process and its children: pinnace has one that writes to the disk."""
    if process is None:
        return []
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    return [process.pid, *map(int, children.split())]


def cpu_seconds(process):
    # These are the clocks of clock_getcpuclockid(3), which are finer than /proc.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in _family(process))


def memory(process, field="VmRSS"):
    lines = "".join(Path(f"/proc/{pid}/status").read_text() for pid in _family(process)).split("\n")
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def p99(latencies):
    return sorted(latencies)[int(len(latencies) * 0.99)]


async def timed(latencies, operation):
    began = time.perf_counter()
    await operation
    latencies.append(time.perf_counter() - began)


@contextlib.asynccontextmanager
async def meanwhile(once, workers=1, pause=0.0):
    """Keeps `once()` going beside the block, and yields the list of its latencies."""
    latencies, going = [], True

    async def work():
        while going:
            await timed(latencies, once())
            await asyncio.sleep(pause)

    work_done = asyncio.gather(*(work() for _ in range(workers)))
    try:
        yield latencies
    finally:
        going = False
        await work_done


def _clocks(cluster):
    server, etcd = (cpu_seconds(cluster.processes.get(name)) for name in ("server", "etcd"))
    children = sum(os.times()[2:4])
    return time.perf_counter(), server, etcd, time.process_time() + children


async def _drive(plan, seconds, latencies):
    if plan.operations:
        return await in_parallel(
            plan.operations, lambda n: timed(latencies, plan.once(n % plan.workers)), plan.workers
        )
    deadline = time.perf_counter() + seconds

    async def work(worker):
        while time.perf_counter() < deadline:
            await timed(latencies, plan.once(worker))

    await asyncio.gather(*map(work, range(plan.workers)))


async def measure(cluster, plan, seconds):
    if not plan.operations:
        await _drive(plan, seconds / 5, [])  # to warm up
    latencies, beside, spent = [], [], [0.0] * 4
    for _ in range(plan.rounds):
        if plan.prepare:
            await plan.prepare()
        async with contextlib.AsyncExitStack() as stack:
            if plan.bystander:
                beside = await stack.enter_async_context(meanwhile(plan.bystander, pause=0.01))
            before = _clocks(cluster)
            await _drive(plan, seconds, latencies)
            spent = [s + b - a for s, a, b in zip(spent, before, _clocks(cluster), strict=True)]
    wall, server, etcd, client = spent
    count = len(latencies)
    cpu = server / count if plan.own_cpu else None
    return Figures(count / wall, p99(beside or latencies), cpu, etcd / count, client / wall)
