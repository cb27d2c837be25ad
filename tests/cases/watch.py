"""Watching: where a stream starts, what it carries, and when it ends."""

import time

from tests.cases._machinery import (
    CONFIGMAPS,
    SECRETS,
    accept_as,
    ageless,
    config_map,
    creating_soon,
    current_version,
    given,
    merge,
    note_events,
    query,
    secret,
    version,
    watch_to_end,
)

ONE = f"{CONFIGMAPS}/one"


def watching(path=CONFIGMAPS, **parameters):
    return query(path, watch="true", **parameters)


def case_replays_changes_after_a_version(api):
    start = version(given(api, CONFIGMAPS, config_map("before")))
    created = given(api, CONFIGMAPS, config_map("one", {"v": "1"}))
    updated = merge(api, ONE, {"data": {"v": "2"}}, record=False).json
    api.delete(ONE, record=False)
    seen = [version(e["object"]) for e in api.watch(watching(resourceVersion=start), 3)]
    api.note("versions are the writes'", seen[:2] == [version(created), version(updated)])
    api.note("the deletion has a later version", int(seen[2]) > int(seen[1]))
    api.watch(watching(resourceVersion=seen[1]), 1)


def case_starts_with_current_state_when_unset_or_zero(api):
    given(api, CONFIGMAPS, config_map("two"), config_map("one"), config_map("gone"))
    merge(api, ONE, {"data": {"v": "latest"}}, record=False)
    api.delete(f"{CONFIGMAPS}/gone", record=False)
    with creating_soon(api, CONFIGMAPS, config_map("written-later")):
        api.watch(watching(), 3)
    note_events(api, watch_to_end(api, CONFIGMAPS, resourceVersion="0"))


def case_delivers_a_write_made_while_open(api):
    start = current_version(api, CONFIGMAPS)
    with creating_soon(api, CONFIGMAPS, config_map("b"), config_map("a")):
        api.watch(watching(resourceVersion=start), 2)


def case_entering_and_leaving_a_label_selector(api):
    start = version(given(api, CONFIGMAPS, config_map("one", {"step": "0"})))
    for step, label in enumerate(["no", "yes", "yes", "no", "no", "yes"], 1):
        merge(
            api,
            ONE,
            {"metadata": {"labels": {"on": label}}, "data": {"step": str(step)}},
            record=False,
        )
    api.watch(watching(resourceVersion=start, labelSelector="on=yes"), 4)


def case_deletion_held_by_a_finalizer(api):
    start = version(given(api, CONFIGMAPS, config_map("one", finalizers=["example.com/hold"])))
    api.delete(ONE, record=False)
    merge(api, ONE, {"metadata": {"finalizers": None}, "data": {"last": "word"}}, record=False)
    api.watch(watching(resourceVersion=start), 2)


def case_writes_that_change_nothing_are_silent(api):
    created = given(api, CONFIGMAPS, config_map("one", {"v": "1"}))
    api.put(ONE, created, record=False)
    api.post(query(CONFIGMAPS, dryRun="All"), config_map("dry"), record=False)
    given(api, SECRETS, secret("another-kind"))
    given(api, CONFIGMAPS, config_map("marker"))
    api.watch(watching(resourceVersion=version(created)), 1)


def case_initial_events_replace_history(api):
    given(api, CONFIGMAPS, config_map("one", {"v": "old"}), config_map("another"))
    latest = version(merge(api, ONE, {"data": {"v": "new"}}, record=False).json)
    options = {
        "sendInitialEvents": "true",
        "resourceVersionMatch": "NotOlderThan",
        "resourceVersion": latest,
    }
    note_events(api, watch_to_end(api, CONFIGMAPS, **options))
    api.watch(watching(fieldSelector="metadata.name=one", **options), 1)


def case_initial_events_end_with_a_bookmark(api):
    last = given(api, CONFIGMAPS, config_map("a"), config_map("b"))
    options = {
        "sendInitialEvents": "true",
        "resourceVersionMatch": "NotOlderThan",
        "allowWatchBookmarks": "true",
    }
    events = api.watch(watching(**options), 3)
    api.note("bookmark covers the state", int(version(events[2]["object"])) >= int(version(last)))
    api.watch(watching(labelSelector="matches=nothing", **options), 1)


def case_timeout_closes_the_stream(api):
    start = current_version(api, CONFIGMAPS)
    given(api, CONFIGMAPS, config_map("one"))
    began = time.monotonic()
    note_events(api, watch_to_end(api, CONFIGMAPS, resourceVersion=start))
    api.note("closed on time", 0.9 < time.monotonic() - began < 10)


def case_single_object(api):
    start = current_version(api, CONFIGMAPS)
    given(api, CONFIGMAPS, config_map("other"), config_map("one"))
    api.delete(f"{CONFIGMAPS}/other", record=False)
    api.delete(ONE, record=False)
    api.watch(watching(resourceVersion=start, fieldSelector="metadata.name=one"), 2)
    api.watch(query("/api/v1/watch/namespaces/{ns}/configmaps/one", resourceVersion=start), 2)


def case_table_events_define_columns_once(api):
    start = current_version(api, CONFIGMAPS)
    given(api, CONFIGMAPS, config_map("one", {"a": "1"}))
    merge(api, ONE, {"data": {"b": "2"}}, record=False)
    first, second = watch_to_end(api, CONFIGMAPS, accept_as("Table"), resourceVersion=start)
    api.note(first["type"], ageless(first["object"]))
    api.note(
        second["type"],
        {
            "columns": second["object"]["columnDefinitions"],
            "cells": second["object"]["rows"][0]["cells"][:2],
        },
    )


def case_invalid_option_combinations(api):
    start = current_version(api, CONFIGMAPS)
    given(api, CONFIGMAPS, config_map("one"))
    for options in (
        {"sendInitialEvents": "true"},
        {"resourceVersionMatch": "NotOlderThan", "resourceVersion": "0"},
        {"sendInitialEvents": "true", "resourceVersionMatch": "Exact"},
        {"resourceVersion": "abc"},
        {"labelSelector": "a in"},
        {"fieldSelector": "data.a=b"},
        {"limit": 1, "resourceVersion": start},
    ):
        api.watch(watching(**options), 1)
    api.get(query(CONFIGMAPS, sendInitialEvents="true"))
