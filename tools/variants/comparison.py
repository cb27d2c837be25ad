"""Puts the two servers' answers side by side."""

import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from tests.support.cluster import Cluster
from tools.variants import answers
from tools.variants.edits import UNCHANGED
from tools.variants.plan import Variant, variants_of
from tools.variants.seed import Seed
from tools.variants.trial import Trial

# Cached answers are masked ones, so they go stale when the masking changes.
_MASKS = f"{zlib.crc32(Path(answers.__file__).read_bytes()):08x}"


class Disagreement(NamedTuple):
    variant: str
    reference: list[str]  # the lines that only it gave
    pinnace: list[str]


def choose(seed: Seed, text: str = "", count: int = 0, draw: int = 0) -> list[Variant]:
    """The variants that mention `text`, or a sample of `count` of them, after the unchanged."""
    found = [variant for variant in variants_of(seed) if text in str(variant)]
    if count and count < len(found):
        drawn = set(random.Random(f"{draw} {seed.title}").sample(range(len(found)), count))
        found = [v for index, v in enumerate(found) if index in drawn or v.edit is UNCHANGED]
    return found


def reference_answers(
    reference: Callable[[], Cluster], seed: Seed, variants: Sequence[Variant], cache: Path | None
) -> dict[str, list[str]]:
    """The reference is started, and asked, only for what the cache lacks."""
    file = cache and cache / f"{seed.kind}-{seed.fingerprint}-{_MASKS}.json"
    known: dict[str, list[str]] = orjson.loads(file.read_bytes()) if file and file.exists() else {}
    if missing := [variant for variant in variants if str(variant) not in known]:
        known |= Trial(reference(), seed).answers(missing)
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(f".{random.getrandbits(32)}")
            draft.write_bytes(orjson.dumps(known))
            draft.replace(file)
    return {str(variant): known[str(variant)] for variant in variants}


def disagreements(
    expected: dict[str, list[str]], actual: dict[str, list[str]]
) -> Iterator[Disagreement]:
    for variant, lines in expected.items():
        if lines != actual[variant]:
            want, got = set(lines), set(actual[variant])
            yield Disagreement(variant, sorted(want - got), sorted(got - want))
