"""Every case in tests/cases gets the same answers from pinnace as from the reference."""

import pytest

from tests.support.compare import all_cases, assert_same_answers

CASES = all_cases()


@pytest.mark.parametrize("name", CASES)
def test_case(reference, pinnace, name):
    assert_same_answers(reference, pinnace, name, CASES[name])
