"""Counters and histograms that cost a request next to nothing. Label values must be bounded.

Index a family by its label values: `REQUESTS["GET", "200"].value += 1`.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

Labels = tuple[str, ...]


class Number:
    __slots__ = ("value",)

    def __init__(self) -> None:
        self.value: float = 0


class Distribution:
    __slots__ = ("bounds", "counts", "sum")

    def __init__(self, bounds: Sequence[float]) -> None:
        self.bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.sum: float = 0

    def observe(self, value: float) -> None:
        self.counts[bisect_left(self.bounds, value)] += 1
        self.sum += value


Series = TypeVar("Series", Number, Distribution)


class Family(dict[Labels, Series], Generic[Series]):
    def __init__(self, kind: str, name: str, about: str, labels: str, make: Callable[[], Series]):
        self.kind = kind
        self.about = about
        self.labels = labels.split()
        self._make: Callable[[], Series] = make
        # Where set, it is asked for the values at each scrape.
        self.read: Callable[[], Iterable[tuple[Labels, float]]] | None = None
        FAMILIES[name] = self

    def __missing__(self, labels: Labels) -> Series:
        return self.setdefault(labels, self._make())


FAMILIES: dict[str, Family[Number] | Family[Distribution]] = {}


def counter(name: str, about: str, labels: str = "") -> Family[Number]:
    """`labels` are their names, with spaces between."""
    return Family("counter", name, about, labels, Number)


def gauge(name: str, about: str, labels: str = "") -> Family[Number]:
    return Family("gauge", name, about, labels, Number)


def histogram(name: str, about: str, labels: str, bounds: Sequence[float]) -> Family[Distribution]:
    return Family("histogram", name, about, labels, lambda: Distribution(bounds))
