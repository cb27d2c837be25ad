"""Real servers keep every guarantee through faults, and the checker would notice if not."""

import copy
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.histories.checker import violations
from tests.histories.clients import Crowd
from tests.histories.record import Event, Listing, Operation
from tests.histories.rounds import FAULTS, trial
from tests.support import cluster
from tests.support.places import needs_reference


@pytest.mark.parametrize("backend", ["sqlite", pytest.param("etcd", marks=needs_reference)])
def test_histories_hold_through_faults(backend):
    with trial(backend, seed=1) as running:
        for fault in FAULTS[backend]:
            if fault != "flood_history":
                running.round(fault)
        running.check_earlier_rounds()


def test_the_clients_and_the_checker_catch_a_faulty_server(monkeypatch):
    faulty = Path(__file__).with_name("faulty_server.py")
    monkeypatch.setattr(cluster, "PINNACE", [sys.executable, "-P", faulty])
    with (
        cluster.start("pinnace", ["--in-memory"]) as server,
        Crowd([server], "default", 1) as crowd,
    ):
        crowd.advance(300)
    assert violations(crowd.history).keys() >= {"linearizable", "no_gaps"}


@pytest.fixture(scope="module")
def sound_history():
    with trial("memory", seed=1) as running:
        history = running.round("flood_history")
        running.check_earlier_rounds()
        assert running.counts["expired watches"]
    return history


def last_write(history):
    return history.operations[-1]


def overwritten(history):
    """An acknowledged patch, whose result some later write replaced."""
    replaced = {op.answer.before for op in history.operations if op.answer}
    return next(op for op in history.operations if op.answer and op.token in replaced)


def events(history):
    """Those of the longest watch, less its bookmarks."""
    stream = max(history.streams, key=lambda stream: len(stream.events))
    stream.events = [event for event in stream.events if event.type != "BOOKMARK"]
    return stream.events


def later(history, verb, key, **outcome):
    end = max(listing.end for listing in history.listings) + 100
    history.operations.append(Operation(verb, key, end, end + 1, **outcome))


def lose_an_acknowledged_write(history):
    later(history, "get", last_write(history).key, code=404)


def serve_a_stale_read(history):
    old = overwritten(history).answer
    later(history, "get", old.key, code=200, answer=old)


def let_a_stale_swap_through(history):
    old = overwritten(history).answer
    answer = old._replace(revision=10**9, token="new", before=old.token)
    later(history, "swap", old.key, token="new", expects=old.token, code=200, answer=answer)


def refuse_for_no_reason(history):
    later(history, "create", "never-made", token="new", code=409)


def show_a_watcher_what_never_committed(history):
    _, version, time = events(history)[-1]
    phantom = version._replace(revision=10**9, token="phantom", before=version.token)
    events(history).append(Event("MODIFIED", phantom, time))


def reuse_a_revision(history):
    answer = last_write(history).answer._replace(key="other", token="new")
    later(history, "create", "other", token="new", code=201, answer=answer)


def list_from_a_lagging_cache(history):
    end = history.listings[-1].end
    history.listings.append(replace(history.listings[0], start=end + 1, end=end + 2))


def tear_a_list_between_pages(history):
    old = overwritten(history).answer
    early = old.revision - 1
    history.listings.append(Listing(0, history.listings[-1].end, [early, early], [old]))


def swap_two_events(history):
    events(history)[2:4] = events(history)[3:1:-1]


def repeat_an_event(history):
    events(history)[2:3] = events(history)[2:3] * 2


def drop_an_event(history):
    answered = {op.answer for op in history.operations}
    sent = events(history)
    sent.remove(next(event for event in sent[1:-1] if event.version in answered))


def resume_too_late(history):
    del events(history)[:5]


def send_a_bookmark_early(history):
    sent = events(history)
    sent.insert(2, sent[2]._replace(type="BOOKMARK"))


def call_an_update_an_addition(history):
    sent = events(history)
    index = next(index for index, event in enumerate(sent) if event.type == "MODIFIED")
    sent[index] = sent[index]._replace(type="ADDED")


@pytest.mark.parametrize(
    ("bug", "validator"),
    [
        (lose_an_acknowledged_write, "linearizable"),
        (serve_a_stale_read, "linearizable"),
        (let_a_stale_swap_through, "linearizable"),
        (refuse_for_no_reason, "linearizable"),
        (show_a_watcher_what_never_committed, "linearizable"),
        (reuse_a_revision, "one_revision_each"),
        (list_from_a_lagging_cache, "revisions_follow_time"),
        (tear_a_list_between_pages, "lists_are_snapshots"),
        (swap_two_events, "ordered"),
        (repeat_an_event, "unique"),
        (drop_an_event, "no_gaps"),
        (resume_too_late, "resumable"),
        (send_a_bookmark_early, "no_bookmark_ahead"),
        (call_an_update_an_addition, "true_to_type"),
    ],
)
def test_the_checker_catches_a_planted_bug(sound_history, bug, validator):
    history = copy.deepcopy(sound_history)
    bug(history)
    assert validator in violations(history)
