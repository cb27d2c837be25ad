"""The metrics in Prometheus' text format.

A scrape of 22,000 lines holds the loop for 260 ms through prometheus_client, which builds and
escapes the labels of every bucket anew. Here that is done once for each series.
"""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from pinnace.meta.metrics import FAMILIES, Distribution, Family, Number

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def render(prefix: str = "") -> bytes:
    """Of the metrics whose names begin so."""
    lines: list[str] = []
    for name, family in sorted(FAMILIES.items()):
        if name.startswith(prefix) and (samples := list(_samples(name, family))):
            lines += f"# HELP {name} {family.about}\n# TYPE {name} {family.kind}\n", *samples
    return "".join(lines).encode()


def _samples(name: str, family: Family[Number] | Family[Distribution]) -> Iterator[str]:
    for values, series in family.read() if family.read else family.items():
        pairs = sorted(zip(family.labels, values, strict=True))
        each = "".join([f'{label}="{value.translate(_ESCAPES)}",' for label, value in pairs])
        labels = each and f"{{{each[:-1]}}}"
        if isinstance(series, Distribution):
            buckets = zip(_spelt(tuple(series.bounds)), accumulate(series.counts), strict=True)
            yield "".join([f'{name}_bucket{{{each}le="{le}"}} {n}\n' for le, n in buckets])
            yield f"{name}_sum{labels} {series.sum}\n{name}_count{labels} {sum(series.counts)}\n"
        else:
            yield f"{name}{labels} {series.value if isinstance(series, Number) else series}\n"


@cache
def _spelt(bounds: tuple[float, ...]) -> list[str]:
    """As Go spells them, since queries match on the text."""
    return [*(f"{bound:g}" for bound in bounds), "+Inf"]
