"""Figures as a Markdown table and as an SVG chart."""

import math
import os
import platform
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from statistics import geometric_mean

MIB = 1024 * 1024
_BUSY = 0.85  # of a core: past this the load generator, not the server, may be the limit


@dataclass
class Results:
    """Of one server."""

    figures: dict = field(default_factory=dict)  # by workload
    failures: dict = field(default_factory=dict)
    ready_seconds: float = 0.0
    memory: dict = field(default_factory=dict)  # by occasion: the server's and etcd's


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{number(seconds / size)} {unit}"
    return f"{number(seconds * 1e6)} µs"


def table(header, rows):
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def hardware():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    model = models[0] if models else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {model}, Python {platform.python_version()}"


class Report:
    """With `shared_etcd` both servers ran on etcd, and its share is counted for neither."""

    def __init__(self, workloads, ours, theirs, shared_etcd):
        self.workloads, self.ours, self.theirs = workloads, ours, theirs
        self.shared_etcd = shared_etcd

    def _cpu(self, figures):
        return figures.cpu and figures.cpu + (0 if self.shared_etcd else figures.etcd_cpu)

    def ratios(self):
        """For each workload that both ran: times the throughput, and times less CPU."""
        for each in self.workloads:
            ours, theirs = self.ours.figures.get(each.name), self.theirs.figures.get(each.name)
            if ours and theirs:
                saved = ours.cpu and self._cpu(theirs) / self._cpu(ours)
                yield each, ours.per_second / theirs.per_second, saved

    def _comparable(self):
        """Less the flood: that measures fairness, and its ratio can be in the hundreds."""
        return [row for row in self.ratios() if row[2]]

    def _rows(self):
        ratios = {each.name: (faster, saved) for each, faster, saved in self.ratios()}
        for each in self.workloads:
            both = [results.figures.get(each.name) for results in (self.ours, self.theirs)]

            def pair(read, show, both=both):
                return [show(read(side)) if side and read(side) else "" for side in both]

            faster, saved = (f"**{r:.1f}x**" if r else "" for r in ratios.get(each.name, (0, 0)))
            limited = any(side and side.client_busy > _BUSY for side in both)
            yield [
                each.title + " †" * limited,
                *pair(lambda side: side.per_second, number),
                faster,
                *pair(lambda side: side.p99, duration),
                *pair(self._cpu, duration),
                saved,
                *(pair(lambda side: side.etcd_cpu, duration) if self.shared_etcd else ()),
            ]

    def _footprint(self):
        def row(title, ours, theirs, show):
            cells = [show(each) if each else "" for each in (ours, theirs)]
            return [title, *cells, f"**{theirs / ours:.1f}x**" if ours and theirs else ""]

        def held(results, occasion):
            server, etcd = results.memory.get(occasion, (0, 0))
            return (server + (0 if self.shared_etcd else etcd)) / MIB

        yield row("Ready after", self.ours.ready_seconds, self.theirs.ready_seconds, duration)
        for occasion in self.ours.memory | self.theirs.memory:
            sizes = held(self.ours, occasion), held(self.theirs, occasion)
            yield row(f"Memory, {occasion}", *sizes, lambda size: f"{size:.0f} MiB")

    def markdown(self):
        header = ["Workload", "Per second", "reference", "ratio", "p99", "reference"]
        header += ["CPU each", "reference", "ratio"]
        header += ["etcd's CPU", "reference"] if self.shared_etcd else []
        parts = [table(header, self._rows())]
        if ratios := self._comparable():
            faster = geometric_mean(each for _, each, _ in ratios)
            saved = geometric_mean(each for *_, each in ratios)
            parts.append(
                f"Geometric mean of {len(ratios)} workloads: **{faster:.1f}x** the throughput, "
                f"on **{saved:.1f}x** less CPU for each request."
            )
        parts.append(table(["", "pinnace", "reference", "ratio"], self._footprint()))
        etcd = "leave out etcd's" if self.shared_etcd else "of the reference include its etcd's"
        parts.append(
            f"CPU and memory {etcd}. † The client used a whole core, so it may be the limit: "
            f"go by CPU. On {hardware()}."
        )
        for name, results in (("pinnace", self.ours), ("the reference", self.theirs)):
            parts += (f"FAILED on {name}: {w}: {why}" for w, why in results.failures.items())
        return "\n\n".join(parts) + "\n"

    def svg(self):
        """Two bars for each workload, on a logarithmic scale that starts from parity."""
        rows = self._comparable()
        values = [1, 2, *(value for _, *pair in rows for value in pair)]
        low, high = math.floor(math.log2(min(values))), math.ceil(math.log2(max(values)))
        height = 70 + 24 * len(rows)
        colours = "#1f6feb", "#d98e04"

        def x(ratio):
            return round(290 + 460 * (math.log2(ratio) - low) / (high - low), 1)

        def text(x, y, words, anchor="start", fill="#24292f"):
            return (
                f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{fill}">{escape(words)}</text>'
            )

        shapes = [
            f'<rect width="800" height="{height}" fill="#fff"/>',
            text(290, 18, "■ throughput, times the reference's", fill=colours[0]),
            text(530, 18, "■ CPU per request, times less", fill=colours[1]),
        ]
        for ratio in (2.0**power for power in range(low, high + 1)):
            shapes.append(f'<path d="M{x(ratio)} 48V{height - 16}" stroke="#d0d7de"/>')
            shapes.append(text(x(ratio), 42, f"{ratio:g}x", "middle"))
        for index, (each, *pair) in enumerate(rows):
            top = 54 + 24 * index
            shapes.append(text(280, top + 13, each.title.replace("`", ""), "end"))
            for y, ratio, colour in zip((top + 4, top + 13), pair, colours, strict=True):
                shapes.append(
                    f'<path d="M{x(1)} {y}H{x(ratio)}" stroke="{colour}" stroke-width="8"/>'
                )
        frame = f'viewBox="0 0 800 {height}" font-family="sans-serif" font-size="12"'
        return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])
