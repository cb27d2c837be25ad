import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinnace.meta.selectors import FieldSelector, FieldTerm, LabelSelector

TOKENS = [
    "a",
    "b",
    "x.io/c",
    "1",
    "in",
    "notin",
    "=",
    "==",
    "!=",
    "!",
    "(",
    ")",
    ",",
    " ",
    ">",
    "<",
    "\\",
    "é",
]
texts = st.lists(st.sampled_from(TOKENS), max_size=10).map("".join) | st.text(max_size=20)
seeded = settings(max_examples=1500, derandomize=True, deadline=None, database=None)


@seeded
@given(texts)
def test_a_label_selector_is_refused_or_reads_back_from_its_own_text(text):
    with contextlib.suppress(ValueError):
        selector = LabelSelector.parse(text)
        again = LabelSelector.parse(str(selector))
        assert again == selector


@seeded
@given(st.text(max_size=12), st.booleans())
def test_any_value_survives_a_field_selectors_escaping(value, equal):
    selector = FieldSelector((FieldTerm("spec.a", equal, value),))
    assert FieldSelector.parse(str(selector)) == selector


@seeded
@given(texts)
def test_a_field_selector_is_parsed_or_refused(text):
    with contextlib.suppress(ValueError):
        assert all(term.path in text for term in FieldSelector.parse(text).terms)


@pytest.mark.parametrize(
    ("text", "matching"),
    [("a=1", "x"), ("a!=1", "yz"), ("a", "xy"), ("!a", "z"), ("a>1", "y"), ("a notin (2)", "xz")],
)
def test_matching(text, matching):
    objects = {"x": {"a": "1"}, "y": {"a": "2"}, "z": {}}
    selector = LabelSelector.parse(text)
    assert "".join(name for name, labels in objects.items() if selector.matches(labels)) == matching
