"""Short seeded runs of `python -m tests.fuzz`."""

import os

import pytest
from hypothesis import HealthCheck, given, settings, strategies

from tests.fuzz import trials
from tests.fuzz.answers import try_answers
from tests.fuzz.parsers import PARSERS, Parser
from tests.fuzz.requests import try_server
from tests.support import cluster


@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_refuses_or_accepts_cleanly(name):
    tally = trials.try_parser(PARSERS[name], seed=1, count=1000)
    assert tally.faults == {}
    assert tally.accepted > 5


@pytest.mark.parametrize("name", PARSERS)
@settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 50)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(strategies.randoms(use_true_random=False))
def test_a_parser_withstands_the_damage_that_hypothesis_chooses(name, random):
    assert trials.try_parser(PARSERS[name], random, count=1).faults == {}


def test_a_crash_and_a_hang_are_both_caught(monkeypatch):
    def planted(number):
        while number == 0:
            pass
        return [][number]

    monkeypatch.setattr(trials, "HANG_SECONDS", 0.05)
    tally = trials.try_parser(Parser(lambda random: random.randrange(2), planted), 1, 6)
    assert sorted(where.split()[0] for where in tally.faults)[-2:] == ["Hang", "IndexError"]


def test_a_server_survives_damaged_requests_and_can_list_what_it_kept():
    with cluster.start("pinnace") as server:
        tally = try_server(server, seed=1, count=1500)
    assert tally.faults == {}
    assert tally.accepted > 200


def test_a_server_survives_damaged_answers_from_webhooks(pinnace):
    tally = try_answers(pinnace, seed=1, count=200)
    assert tally.faults == {}
    assert tally.accepted > 5
