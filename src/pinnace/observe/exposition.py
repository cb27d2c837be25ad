"""The metrics in Prometheus' text format. Slow to import."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from pinnace.meta.metrics import FAMILIES, Distribution, Family, Number


class _Families(Collector):
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def collect(self) -> Iterator[Metric]:
        for name, family in sorted(FAMILIES.items()):
            if name.startswith(self._prefix) and (metric := _metric(name, family)).samples:
                yield metric
        if not self._prefix:
            yield from ProcessCollector(registry=None).collect()


def render(prefix: str = "") -> bytes:
    """Of the metrics whose names begin so."""
    return generate_latest(_Families(prefix))


def _metric(name: str, family: Family[Number] | Family[Distribution]) -> Metric:
    if family.kind != "counter":
        metric = Metric(name, family.about, family.kind)
    else:  # the library would add _total to a counter's name that lacks it
        kind = "counter" if name.endswith("_total") else "unknown"
        metric = Metric(name.removesuffix("_total"), family.about, kind)
    for values, series in family.read() if family.read else family.items():
        labels = dict(zip(family.labels, values, strict=True))
        if isinstance(series, Distribution):
            bounds = [f"{bound:g}" for bound in series.bounds] + ["+Inf"]
            for bound, count in zip(bounds, accumulate(series.counts), strict=True):
                metric.add_sample(f"{name}_bucket", labels | {"le": bound}, count)
            metric.add_sample(f"{name}_sum", labels, series.sum)
            metric.add_sample(f"{name}_count", labels, sum(series.counts))
        else:
            metric.add_sample(name, labels, series.value if isinstance(series, Number) else series)
    return metric
