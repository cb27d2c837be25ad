import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinnace.meta.quantity import Quantity, canonical_quantity, parse_quantity

seeded = settings(max_examples=1500, derandomize=True, deadline=None, database=None)


@seeded
@given(st.text("0123456789.+-eEinumkKMGTP ", max_size=12))
def test_a_quantity_is_refused_or_keeps_its_value_in_canonical_form(text):
    with contextlib.suppress(ValueError):
        quantity = parse_quantity(text)
        assert parse_quantity(canonical_quantity(text)) == quantity


@seeded
@given(st.integers(-(10**27), 10**27), st.sampled_from(["decimal", "binary", "exponent"]))
def test_any_amount_reads_back(nanos, style):
    assert parse_quantity(str(Quantity(nanos, style))).nanos == nanos


def test_sums_keep_the_style_of_the_first():
    assert str(parse_quantity("1Gi") + parse_quantity("512Mi")) == "1536Mi"
    assert str(Quantity() + parse_quantity("1Ki")) == "1Ki"


@pytest.mark.parametrize("text", ["1e1000000000", "1" * 5000])
def test_a_huge_quantity_is_refused(text):
    with pytest.raises(ValueError, match="quantit"):
        parse_quantity(text)
