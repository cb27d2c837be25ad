"""Short seeded runs of `python -m tests.fuzz`."""

import pytest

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
