"""A sample of the one-field variants gets the same answers from both servers."""

import pytest

from pinnace.schema import facts
from tools.variants.comparison import choose, disagreements, reference_answers
from tools.variants.seed import all_seeds
from tools.variants.trial import Trial

SEEDS = all_seeds()


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: seed.title)
def test_sample_agrees(reference, pinnace, seed):
    variants = choose(seed, count=15)
    expected = reference_answers(lambda: reference, seed, variants, cache=None)
    assert list(disagreements(expected, Trial(pinnace, seed).answers(variants))) == []


def test_every_kind_has_a_seed():
    creatable = {(r.group, r.kind) for r in facts.resources() if "create" in r.verbs}
    seeded = {(seed.api_version.rpartition("/")[0], seed.kind) for seed in SEEDS}
    assert creatable - seeded == set()
