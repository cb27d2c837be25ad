"""Puts the two servers' answers side by side."""

import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from tests.support.cluster import Cluster
from tools.variants import answers
from tools.variants.edits import ODD_TEXTS, UNCHANGED, Edit, Mix
from tools.variants.plan import Variant, variants_of
from tools.variants.seed import Seed
from tools.variants.trial import NO_ANSWER, Trial

# Cached answers are masked ones, so they go stale when the masking changes.
_MASKS = f"{zlib.crc32(Path(answers.__file__).read_bytes()):08x}"


class Disagreement(NamedTuple):
    variant: str
    reference: list[str]  # the lines that only it gave
    pinnace: list[str]


def choose(
    seed: Seed, text: str = "", count: int = 0, draw: int = 0, fields: int = 1, odd: bool = False
) -> list[Variant]:
    """The variants that mention `text`, or a sample of `count` of them, after the unchanged."""
    chance = random.Random(f"{draw} {seed.title}")
    found = [variant for variant in variants_of(seed) if text in str(variant)]
    if odd:
        found = list(_with_odd_texts(found, chance))
    drawn = set(chance.sample(range(len(found)), min(count or len(found), len(found))))
    chosen = (
        _mixed(found, index, fields, chance)
        for index, variant in enumerate(found)
        if index in drawn or variant.edit is UNCHANGED
    )
    return list({str(variant): variant for variant in chosen}.values())


def _with_odd_texts(found: Sequence[Variant], chance: random.Random) -> Iterator[Variant]:
    """Each field of free text, set to a few of the texts that lie at the edge of some rule."""
    for verb, edit in found:
        if edit is UNCHANGED:
            yield Variant(verb, edit)
        elif isinstance(edit, Edit) and edit.value == "other":
            for text in chance.sample(ODD_TEXTS, 5):
                yield Variant(verb, edit._replace(value=text))


def _mixed(found: Sequence[Variant], index: int, fields: int, chance: random.Random) -> Variant:
    """With more edits, mostly of fields near its own, as those are the likeliest to interact."""
    verb, edit = found[index]
    if fields == 1 or edit is UNCHANGED or verb == "select":
        return found[index]
    edits = [edit]
    for _ in range(fields - 1):
        reach = chance.choice((25, 100, len(found)))
        near = found[max(index - reach, 0) : index + reach]
        edits.append(chance.choice([each.edit for each in near if each.verb == verb]))
    return Variant(verb, Mix(edits))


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
        if lines not in (actual[variant], NO_ANSWER):
            want, got = set(lines), set(actual[variant])
            yield Disagreement(variant, sorted(want - got), sorted(got - want))
