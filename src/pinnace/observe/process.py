"""The metrics of the process, read at each scrape."""

import os
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

from pinnace.meta.metrics import Family, Number, counter, gauge


def watch_process() -> None:
    gauge("process_start_time_seconds", "When the server started.")[()].value = time.time()
    _read(counter("process_cpu_seconds_total", "CPU time used."), time.process_time)
    _read(gauge("process_open_fds", "Open descriptors."), lambda: len(os.listdir("/dev/fd")))
    _read(gauge("process_max_fds", "The most descriptors allowed."), _most_descriptors)
    if sys.platform == "linux":
        _read(gauge("process_virtual_memory_bytes", "Memory mapped."), lambda: _memory(0))
        _read(gauge("process_resident_memory_bytes", "Memory in use."), lambda: _memory(1))


def _read(family: Family[Number], value: Callable[[], float]) -> None:
    family.read = lambda: [((), value())]


def _most_descriptors() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def _memory(column: int) -> int:
    return int(Path("/proc/self/statm").read_text().split()[column]) * resource.getpagesize()
