"""How soon a test server is ready and how soon it is reset, beside the reference's start.

    python -m benchmarks.workloads.fixture [ROUNDS]

It is a command of its own because the reference has no reset to compare: only another start.
"""

import statistics
import sys
import time

from benchmarks.report import duration, hardware, table
from pinnace.testing import Server
from tests.support import cluster
from tests.support.places import SHARED_DATA

_RESETS_A_ROUND = 10


def reference_start():
    with cluster.start("reference") as server:
        return server.ready_seconds


def start():
    began = time.perf_counter()
    with Server() as kube:
        kube.get("serviceaccounts", "default")
        return time.perf_counter() - began


def reset(kube):
    """After a test that made a namespace with 10 Services and 10 ConfigMaps."""
    made = [{"kind": "Namespace", "metadata": {"name": "shop"}}]
    for number in range(10):
        named = {"metadata": {"name": f"web-{number}"}}
        made += [named | {"kind": "Service", "spec": {"ports": [{"port": 80}]}}]
        made += [named | {"kind": "ConfigMap", "data": {"page": "x" * 1000}}]
    kube.apply([each | {"apiVersion": "v1"} for each in made], namespace="shop")
    began = time.perf_counter()
    kube.reset()
    seconds = time.perf_counter() - began
    assert kube.list("configmaps", namespace="shop") == []
    return seconds


def main(rounds=5):
    def median(measure, count):
        return statistics.median(measure() for _ in range(count))

    theirs = median(reference_start, rounds)
    figures = {"Start of the reference, with etcd": theirs, "Start": median(start, rounds)}
    with Server() as kube:
        figures["Reset"] = median(lambda: reset(kube), rounds * _RESETS_A_ROUND)
        if folders := sorted(SHARED_DATA.glob("addons/*/crds")):
            began = time.perf_counter()
            count = len(kube.apply(folders))
            figures[f"Installing {count} CRDs, once"] = time.perf_counter() - began
            kube.start_state = kube.snapshot()
            figures[f"Reset with {count} CRDs"] = median(
                lambda: reset(kube), rounds * _RESETS_A_ROUND
            )
            assert len(kube.list("crds")) == count
    rows = [[name, duration(s), f"1/{theirs / s:.1f}"] for name, s in figures.items()]
    print(table(["", "Median", "Of the reference's start"], rows), f"\n\nOn {hardware()}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
