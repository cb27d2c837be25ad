"""Measures pinnace and the reference in turn: over TLS, as a user under RBAC, syncing to disk."""

import argparse
import asyncio
import sys
import tempfile
from contextlib import ExitStack
from fnmatch import fnmatch
from pathlib import Path

import uvloop

from benchmarks.bench import Bench
from benchmarks.client import WrongAnswer
from benchmarks.measure import measure, memory
from benchmarks.report import Report, Results, duration, number
from benchmarks.workloads import commands, extensions, flood, lists, nodes, single
from tests.support import cluster

# What leaves much behind comes late, so that it burdens few others.
WORKLOADS = [
    *lists.LISTS,
    *flood.FLOOD,
    *single.READS,
    *extensions.DOCUMENTS,
    *commands.COMMANDS,
    *single.WRITES,
    *extensions.CREATES,
    *single.ROLES,
    *nodes.NODES,
    *extensions.DEFINITIONS,
]
_WORKLOAD_SECONDS = 300


def parse(words):
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="workloads to run, or patterns such as 'list*'")
    add("--list", action="store_true", help="name the workloads and stop")
    add("--short", action="store_true", help="a tenth of the objects, briefly: a check, no figure")
    add("--seconds", type=float, help="how long to time each workload (default: 2)")
    add("--etcd", action="store_true", help="run pinnace on etcd too")
    add("--only", choices=("pinnace", "reference"), help="measure one server alone")
    add("--markdown", type=Path, metavar="FILE", help="write the tables there too")
    add("--svg", type=Path, metavar="FILE", help="write a chart there")
    options = parser.parse_args(words)
    options.seconds = options.seconds or (0.2 if options.short else 2)
    for pattern in options.names:
        if not any(fnmatch(each.name, pattern) for each in WORKLOADS):
            parser.error(f"no workload is named {pattern}: see --list")
    return options


async def prepare(server, workloads, options, results):
    def note_memory(occasion):
        sizes = [memory(server.processes.get(name)) for name in ("server", "etcd")]
        results.memory.setdefault(occasion, sizes)

    bench = Bench(server, 0.1 if options.short else 1)
    await bench.open()
    await asyncio.sleep(options.seconds)  # for what a server still does after it is ready
    note_memory("idle")
    if workloads[0] in lists.LISTS:
        await bench.pods()
        note_memory(f"with {bench.pod_count:,} Pods")
    return bench


async def run_one(bench, each, options, results):
    await bench.reconnect()
    try:
        async with asyncio.timeout(_WORKLOAD_SECONDS), each.plan(bench) as plan:
            figures = await measure(bench.cluster, plan, options.seconds)
    except (WrongAnswer, TimeoutError) as error:
        results.failures[each.name] = repr(error)
        return repr(error)
    finally:
        bench.close()
    results.figures[each.name] = figures
    outcome = f"{number(figures.per_second)} a second, p99 {duration(figures.p99)}"
    return outcome + (f", {duration(figures.cpu)} of CPU each" if figures.cpu else "")


async def run(results, workloads, options):
    """The servers take turns at each workload, as a machine's speed drifts over minutes."""
    flags, benches = workloads[0].flags, {}
    with ExitStack() as running:
        for kind, own in results.items():
            folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
            server = running.enter_context(cluster.start(kind, flags(folder) if flags else ()))
            own.ready_seconds = own.ready_seconds or server.ready_seconds
            benches[kind] = await prepare(server, workloads, options, own)
        for each in workloads:
            for kind, bench in benches.items():
                outcome = await run_one(bench, each, options, results[kind])
                print(f"{each.name} on {kind}: {outcome}", file=sys.stderr)


def main(words):
    options = parse(words)
    patterns = options.names or ["*"]
    chosen = [each for each in WORKLOADS if any(fnmatch(each.name, name) for name in patterns)]
    if options.list:
        print(*(f"{each.name:24}{each.title}" for each in chosen), sep="\n")
        return 0
    ours, theirs = Results(), Results()
    results = {}
    if options.only != "reference":
        results["pinnace-etcd" if options.etcd else "pinnace"] = ours
    if options.only != "pinnace":
        results["reference"] = theirs
    for flags in sorted({each.flags for each in chosen}, key=bool):
        uvloop.run(run(results, [each for each in chosen if each.flags is flags], options))
    report = Report(chosen, ours, theirs, options.etcd)
    print(report.markdown())
    if options.markdown:
        options.markdown.write_text(report.markdown())
    if options.svg:
        options.svg.write_text(report.svg())
    return bool(ours.failures or theirs.failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
