"""What every back end must do: watches."""

import asyncio

import pytest

from pinnace.storage.errors import Expired
from pinnace.storage.store import Limits
from pinnace.storage.watch import BATCH_BYTES
from tests.storage.things import drain, save, told, until, where


async def follow(things, watch):
    """Starts reading a watch, and returns the task that gives all its events."""

    async def collect():
        return [event async for batch in watch for event in batch]

    count = len(things.watchers)
    task = asyncio.create_task(collect())
    await until(lambda: len(things.watchers) > count)
    return task


async def test_each_watcher_gets_what_it_selects(store, things):
    selections = {
        "all": where(),
        "namespace": where("b"),
        "name": where("a", fields="metadata.name=x"),
        "node": where(fields="spec.nodeName=n1"),
        "label": where("a", labels="app=web"),
    }
    tasks = {
        n: await follow(things, things.watch(s, store.revision)) for n, s in selections.items()
    }
    await save(things, "a/x", labels={"app": "web"})
    await save(things, "a/x", labels={"app": "db"}, node="n1")
    await save(things, "b/x", labels={"app": "web"}, node="n2")
    await things.delete(things.get("a/x"))
    things.end_watches()
    events = {name: await task for name, task in tasks.items()}
    assert {name: told(seen) for name, seen in events.items()} == {
        "all": [("ADDED", "a/x"), ("MODIFIED", "a/x"), ("ADDED", "b/x"), ("DELETED", "a/x")],
        "namespace": [("ADDED", "b/x")],
        "name": [("ADDED", "a/x"), ("MODIFIED", "a/x"), ("DELETED", "a/x")],
        "node": [("ADDED", "a/x"), ("DELETED", "a/x")],
        "label": [("ADDED", "a/x"), ("DELETED", "a/x")],
    }
    departure = events["label"][1].record.load()["metadata"]
    assert departure["labels"] == {"app": "web"}
    assert departure["resourceVersion"] == str(events["all"][1].record.revision)
    assert not things.watchers.filed


async def test_a_watch_from_the_future_skips_what_comes_before(store, things):
    task = await follow(things, things.watch(where(), store.revision + 2))
    for key in "abc":
        await save(things, key)
    store.end_watches()
    assert told(await task) == [("ADDED", "c")]


async def test_churn_expires_a_stuck_watcher_but_no_quiet_one(open_store):
    store = await open_store(Limits(history_bytes=100_000))
    things, others = store.collection("things.example.com"), store.collection("others.example.com")
    start = store.revision
    await save(others, "quiet")
    idle = await follow(things, things.watch(where(fields="spec.nodeName=n1"), start))
    stuck = aiter(things.watch(where(), start))
    await save(things, "busy")
    await anext(stuck)
    for number in range(30):
        await save(things, "busy", str(number) * 10_000)
    assert store.history_size <= 100_000
    with pytest.raises(Expired, match="too old resource version"):
        await anext(stuck)
    await save(things, "mine", node="n1")
    things.end_watches()
    assert told(await idle) == [("ADDED", "mine")]
    assert told(await drain(others.watch(where(), start))) == [("ADDED", "quiet")]


async def test_history_expires_with_age(open_store):
    store = await open_store(Limits(history_seconds=0.02, tidy_seconds=0.01))
    things, start = store.collection("things.example.com"), store.revision
    record = await save(things, "x")
    await until(lambda: store.history_size == 0)
    with pytest.raises(Expired):
        await drain(things.watch(where(), start))
    assert await drain(things.watch(where(), record.revision)) == []


async def test_a_backlog_comes_in_bounded_batches(store, things):
    watch = things.watch(where(), store.revision, timeout=0)
    for number in range(8):
        await save(things, str(number), "x" * (BATCH_BYTES // 2))
    assert [len(batch) async for batch in watch] == [2, 2, 2, 2]


async def test_bookmarks_follow_the_store_and_never_pass_an_event(open_store):
    store = await open_store(Limits(bookmark_seconds=0.01))
    things = store.collection("things.example.com")
    batches = aiter(things.watch(where(), store.revision, bookmarks=True))
    await save(things, "x")
    elsewhere = await save(store.collection("others.example.com"), "y")
    assert told(await anext(batches)) == [("ADDED", "x")]
    [(kind, record)] = await anext(batches)
    assert (kind, record.revision) == ("BOOKMARK", elsewhere.revision)
    await batches.aclose()
    assert len(things.watchers) == 0


async def test_watches_can_be_ended_with_expired(store, things):
    task = await follow(things, things.watch(where(), store.revision))
    store.end_watches(expired=True)
    with pytest.raises(Expired):
        await task


async def test_dropping_a_collection_reports_each_deletion_and_ends_its_watches(store, things):
    await asyncio.gather(*(save(things, key) for key in "abc"))
    task = await follow(things, things.watch(where(), store.revision))
    await things.drop()
    assert sorted(told(await task)) == [("DELETED", key) for key in "abc"]
    assert len(things) == store.size == 0
