"""What the rules for names remember, as clients choose the names."""

import tracemalloc

from pinnace.meta import names


def test_a_name_gets_the_same_verdict_each_time_and_from_its_own_rule():
    for _ in range(2):
        assert not names.dns_subdomain("a.b")
        assert names.dns_label("a.b") == ("must not contain dots",)


def test_neither_many_names_nor_huge_ones_are_kept():
    tracemalloc.start()
    try:
        for number in range(10_000):
            assert not names.dns_subdomain(f"{number:0250}")
        for number in range(3):
            assert names.port_name(f"{number:01000000}")
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 1_000_000
