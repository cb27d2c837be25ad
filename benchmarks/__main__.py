"""Measures pinnace and then the reference: over TLS, as a user under RBAC, syncing to disk."""

import argparse
import asyncio
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import uvloop

from benchmarks.bench import Bench
from benchmarks.client import WrongAnswer
from benchmarks.measure import measure, memory
from benchmarks.report import Report, Results, duration, number
from benchmarks.workloads import commands, extensions, lists, nodes, single
from tests.support import cluster

# What leaves much behind comes late, so that it burdens few others.
WORKLOADS = [
    *lists.LISTS,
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


async def run_on(server, workloads, options, results):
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
    for each in workloads:
        await bench.reconnect()
        try:
            async with asyncio.timeout(_WORKLOAD_SECONDS), each.plan(bench) as plan:
                figures = await measure(server, plan, options.seconds)
        except (WrongAnswer, TimeoutError) as error:
            outcome = results.failures[each.name] = repr(error)
        else:
            results.figures[each.name] = figures
            outcome = f"{number(figures.per_second)} a second, p99 {duration(figures.p99)}"
            outcome += f", {duration(figures.cpu)} of CPU each" if figures.cpu else ""
        print(f"  {each.name}: {outcome}", file=sys.stderr)
    bench.close()


def run(kind, workloads, options):
    print(kind, file=sys.stderr)
    results = Results()
    for flags in sorted({each.flags for each in workloads}, key=bool):
        with (
            tempfile.TemporaryDirectory() as folder,
            cluster.start(kind, flags(Path(folder)) if flags else ()) as server,
        ):
            results.ready_seconds = results.ready_seconds or server.ready_seconds
            sharing = [each for each in workloads if each.flags is flags]
            uvloop.run(run_on(server, sharing, options, results))
    return results


def main(words):
    options = parse(words)
    patterns = options.names or ["*"]
    chosen = [each for each in WORKLOADS if any(fnmatch(each.name, name) for name in patterns)]
    if options.list:
        print(*(f"{each.name:24}{each.title}" for each in chosen), sep="\n")
        return 0
    ours, theirs = Results(), Results()
    if options.only != "reference":
        ours = run("pinnace-etcd" if options.etcd else "pinnace", chosen, options)
    if options.only != "pinnace":
        theirs = run("reference", chosen, options)
    report = Report(chosen, ours, theirs, options.etcd)
    print(report.markdown())
    if options.markdown:
        options.markdown.write_text(report.markdown())
    if options.svg:
        options.svg.write_text(report.svg())
    return bool(ours.failures or theirs.failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
