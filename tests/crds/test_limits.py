"""A small object cannot make its schema cost the server without limit."""

from random import Random

from tests.cases._machinery import (
    INTEGER,
    STRING,
    array_of,
    crd_version,
    given,
    install,
    merge,
    object_of,
    redefine,
    ruled,
    widget,
)
from tests.cel.test_admission import reads_served_during

SLOW_PATTERN = STRING | {"pattern": "a[ab]{999}c"}  # too many states for a DFA


def test_a_slow_pattern_holds_up_nobody(api):
    path = install(api, crd_version(SLOW_PATTERN))
    body = widget(api, "a", "".join(Random(1).choices("ab", k=50_000)))
    assert reads_served_during(api, lambda: api.post(path, body), "should match") > 5


def test_patterns_have_a_budget(api):
    path = install(api, crd_version(STRING | {"pattern": "[ab]{999}" * 20}))
    answer = api.post(path, widget(api, "a", "a" * 300_000), record=False)
    assert "patterns to match within the cost budget" in answer.json["message"]


def test_errors_are_cut_short_but_never_hide_a_changed_value(api):
    path = install(api, crd_version(object_of(ns=array_of(INTEGER), other=INTEGER)))
    given(api, path, widget(api, "old", {"ns": [1] * 11_000}))
    redefine(api, crd_version(object_of(ns=array_of(INTEGER | {"maximum": 0}), other=INTEGER)))
    refused = api.post(path, widget(api, "new", {"ns": [1] * 11_000}), record=False).json
    assert len(refused["details"]["causes"]) == 501
    assert "no further values will be checked" in refused["message"]
    assert merge(api, f"{path}/old", {"spec": {"other": 1}}).code == 200
    assert merge(api, f"{path}/old", {"spec": {"other": "text"}}).code == 422
    assert merge(api, f"{path}/old", {"spec": {"ns": [1] * 10_999 + ["text"]}}).code == 422


def test_the_messages_of_rules_count_against_their_budget(api):
    item = ruled(INTEGER, {"rule": "false", "message": "x" * 5000})
    path = install(api, crd_version(array_of(item, maxItems=5000)))
    causes = api.post(path, widget(api, "a", [1] * 5000), record=False).json["details"]["causes"]
    assert len(causes) < 2010
    assert "running out of cost budget" in causes[-1]["message"]


def test_defaults_cannot_multiply_without_limit(api):
    schema = STRING | {"default": "x" * 1000}
    for _ in range(6):
        schema = array_of(object_of(inner=schema)) | {"default": [{}] * 100}
    path = install(api, crd_version(object_of(inner=schema)))
    assert api.post(path, widget(api, "a", {})).code == 413


def test_the_deepest_object_that_is_stored_can_be_sent_back(api):
    path, spec, codes = install(api), 1, []
    for depth in range(1, 201):
        spec = {"a": spec}
        if depth > 190:
            answer = api.post(path, widget(api, f"deep-{depth}", spec), record=False)
            codes.append(answer.code)
            if answer.code == 201:
                assert api.put(f"{path}/deep-{depth}", answer.raw, record=False).code == 200
    assert (codes[0], codes[-1]) == (201, 400)
