"""What every back end must do: writes, lists, TTLs, observers and snapshots."""

import asyncio
import random

import pytest

from pinnace.storage.errors import Expired, Stale, TooLarge
from pinnace.storage.store import Limits
from tests.storage.things import drain, fields_of, keys, save, thing, told, until, where


async def test_a_put_sets_the_version_in_the_record_and_in_the_object(store, things):
    obj = thing("a/x", labels={"app": "web"}, node="n1")
    record = await things.put(obj, fields_of(obj), None)
    assert (record.namespace, record.name, record.revision) == ("a", "x", store.revision)
    assert obj["metadata"]["resourceVersion"] == str(record.revision)
    assert record.load() == obj
    assert things.get("a/x") is record
    obj["metadata"]["labels"]["app"] = "changed later"
    assert (record.labels, record.fields) == ({"app": "web"}, {"spec.nodeName": "n1"})


async def test_a_write_against_another_state_is_stale(things):
    first = await save(things, "x", "1")
    second = await save(things, "x", "2")
    for expected, value in ((None, "3"), (first, "3"), (first, "1")):
        with pytest.raises(Stale):
            await things.put(thing("x", value), {}, expected)
    with pytest.raises(Stale):
        await things.delete(first)
    await things.delete(second)
    with pytest.raises(Stale):
        await things.put(thing("x", "3"), {}, second)
    assert len(things) == 0


async def test_a_write_that_changes_nothing_stores_nothing(store, things):
    record = await save(things, "x", "1")
    assert await save(things, "x", "1") is record
    assert await things.put(record.load(), record.fields, record) is record
    assert store.revision == record.revision


async def test_a_deletion_gives_the_last_state_at_its_own_revision(store, things):
    record = await save(things, "x", {"resourceVersion": str(store.revision + 1)})
    last = await things.delete(record)
    assert last.revision == store.revision > record.revision
    assert last.load()["metadata"]["resourceVersion"] == str(last.revision)
    assert last.load()["spec"] == record.load()["spec"]
    assert things.get("x") is None


async def test_an_object_too_large_for_etcd_is_refused_everywhere(things):
    await save(things, "fits", "x" * 1_500_000)
    for size in (1_600_000, 2_500_000):
        with pytest.raises(TooLarge):
            await save(things, "large", "x" * size)


async def test_racing_increments_lose_nothing(things):
    async def increment():
        while True:
            record = things.get("n")
            try:
                return await things.put(thing("n", record.load()["spec"]["value"] + 1), {}, record)
            except Stale:
                continue

    await save(things, "n", 0)
    records = await asyncio.gather(*(increment() for _ in range(20)))
    assert things.get("n").load()["spec"]["value"] == len({r.revision for r in records}) == 20


async def test_a_cancelled_writer_does_not_cancel_its_write(things):
    writer = asyncio.create_task(save(things, "x", "1"))
    await asyncio.sleep(0)
    writer.cancel()
    assert (await things.latest("x")).load()["spec"]["value"] == "1"


async def test_lists_are_in_byte_order_of_the_whole_key(things):
    for key in ("a/x", "a-b/x", "a0/x", "a/\u00e9", "a/B"):
        await save(things, key)
    assert keys(things.select()) == ["a-b/x", "a/B", "a/x", "a/\u00e9", "a0/x"]
    assert keys(things.select(where("a"))) == ["a/B", "a/x", "a/\u00e9"]
    assert keys(things.select(where(fields="metadata.name=x"))) == ["a-b/x", "a/x", "a0/x"]
    assert things.select(where("a", fields="metadata.name=x"), limit=1)[2:] == (None, False)


SELECTIONS = [
    (where(), lambda key, app, node: True),
    (where("b"), lambda key, app, node: key[0] == "b"),
    (where(labels="app=a1"), lambda key, app, node: app == "a1"),
    (where(labels="app in (a1,a4,b)"), lambda key, app, node: app in ("a1", "a4")),
    (where("a", labels="app!=a1"), lambda key, app, node: key[0] == "a" and app != "a1"),
    (where(fields="spec.nodeName=n2"), lambda key, app, node: node == "n2"),
    (
        where("a", "app=a0", "spec.nodeName=n1"),
        lambda *held: (held[0][0], *held[1:]) == ("a", "a0", "n1"),
    ),
    (where("b", fields="metadata.name=7"), lambda key, app, node: key == "b/7"),
]


async def test_pages_and_watches_agree_with_a_model_at_every_revision(store, things):
    rng = random.Random(1)
    model, states = {}, {}

    async def change():
        key = f"{rng.choice('ab')}/{rng.randrange(100)}"
        if key in model and rng.random() < 0.3:
            await things.delete(things.get(key))
            del model[key]
        else:
            app, node = f"a{rng.randrange(9)}", f"n{rng.randrange(9)}"
            model[key] = (await save(things, key, "", {"app": app}, node)).revision, app, node
        states[store.revision] = dict(model)

    def expected(revision, wanted):
        return sorted((k, held[0]) for k, held in states[revision].items() if wanted(k, *held[1:]))

    for _ in range(250):
        await change()
    for selection, wanted in SELECTIONS * 3:
        revision, limit = rng.choice(list(states)[-15:]), rng.choice([0, 7, 30])
        found, after = [], None
        while True:
            page = await things.read(selection, revision=revision, after=after, limit=limit)
            found += [(record.key, record.revision) for record in page.records]
            if not page.more:
                break
            rest = len(expected(revision, wanted)) - len(found)
            assert page.remaining == (None if selection.filters else rest)
            after = page.records[-1].key
            await change()
        assert found == expected(revision, wanted)
        cache = dict(found)
        for kind, record in await drain(things.watch(selection, revision)):
            assert (kind == "ADDED") == (cache.pop(record.key, None) is None)
            if kind != "DELETED":
                cache[record.key] = record.revision
        assert sorted(cache.items()) == expected(store.revision, wanted)


async def test_objects_expire_and_an_update_renews_them(open_store):
    things = (await open_store(Limits(tidy_seconds=0.01))).collection("things.example.com")
    await save(things, "renewed", "1", ttl=0.5)
    await save(things, "renewed", "2", ttl=3600)
    brief = await save(things, "brief", ttl=0.5)
    await until(lambda: things.get("brief") is None)
    assert told(await drain(things.watch(where(), brief.revision))) == [("DELETED", "brief")]
    assert keys(things.select()) == ["renewed"]


async def test_observers_hear_of_what_exists_and_of_each_change(things):
    heard = []
    first = await save(things, "x", "1")
    things.observe(lambda old, new: old and 1 / 0)
    stop = things.observe(lambda old, new: heard.append((old, new)))
    second = await save(things, "x", "2")
    await things.delete(second)
    stop()
    await save(things, "y")
    assert heard == [(None, first), (first, second), (second, None)]


async def test_fields_can_be_worked_out_anew(store, things):
    await save(things, "x", "old")
    before = store.revision
    await things.delete(things.get("x"))
    await save(things, "y", "old")
    things.set_fields(lambda obj: {"spec.value": obj["spec"]["value"]})
    selection = where(fields="spec.value=old")
    assert keys(things.select(selection)) == ["y"]
    assert keys(things.select(selection, revision=before)) == ["x"]


async def test_reach_waits_for_a_revision(store, things):
    waiting = asyncio.create_task(store.reach(store.revision + 1, 30))
    assert not await store.reach(store.revision + 1, 0.01)
    await save(things, "x")
    assert await waiting


async def test_restore_undoes_only_what_changed_and_revisions_go_up(store, things):
    kept, changed, deleted = [
        await save(things, key, "1") for key in ("kept", "changed", "deleted")
    ]
    snapshot = store.snapshot()
    for _ in range(2):
        await save(things, "changed", "2")
        await things.delete(things.get("deleted"))
        await save(store.collection("others.example.com"), "new")
        before, heard = store.revision, []
        watching = asyncio.create_task(anext(aiter(things.watch(where(), before))))
        stop = things.observe(lambda old, new, heard=heard: new and heard.append(new.key))
        heard.clear()
        await store.restore(snapshot)
        stop()
        await asyncio.gather(watching, return_exceptions=True)
        assert sorted(heard) == ["changed", "deleted"]
        assert things.get("kept") is kept
        for original in (changed, deleted):
            assert things.get(original.key).load()["spec"] == original.load()["spec"]
            assert things.get(original.key).revision > before
        assert len(store.collection("others.example.com")) == 0
        with pytest.raises(Expired):
            things.select(revision=before)
    revision = store.revision
    await store.restore(snapshot)
    assert store.revision == revision


async def test_derived_values_are_kept_within_the_limit(open_store):
    store = await open_store(Limits(cache_bytes=50_000))
    things, made = store.collection("things.example.com"), []

    def make(record):
        made.append(record.key)
        return b"x" * 10_000

    records = [await save(things, str(number)) for number in range(10)]
    for record in (*records, records[-1], records[0]):
        assert len(record.derived("wire", make)) == 10_000
    assert made == [*"0123456789", "0"]
    assert store.cache.size <= 50_000


async def test_what_was_derived_from_a_replaced_record_goes_first(open_store):
    things = (await open_store(Limits(cache_bytes=35_000))).collection("things.example.com")
    for key, value in ("a1", "b1", "c1", "c2", "c3", "b2"):
        (await save(things, key, value)).derived("wire", lambda _: b"x" * 10_000)
    assert all(things.get(key).derived("wire", lambda _: None) for key in "abc")
