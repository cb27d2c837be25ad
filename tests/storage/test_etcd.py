"""What only etcd does: several replicas, values that others wrote, and trouble."""

import asyncio
import contextlib
import json
import shutil
import time

import pytest

from pinnace.codec import envelope, wire
from pinnace.storage.errors import Expired, OutcomeUnknown, Stale, StorageError, Unavailable
from pinnace.storage.etcd import backend
from pinnace.storage.etcd.versions import LIKE_V1
from tests.storage.etcd_cluster import replica, running_etcd, value_at
from tests.storage.things import drain, keys, save, thing, told, until, where
from tests.support.cluster import free_port
from tests.support.credentials import write_credentials
from tests.support.places import REFERENCE_BIN, needs_reference
from tools.facts.golang import Kind, Program

pytestmark = needs_reference
THINGS = "things.example.com"


def config_map(name, **data):
    metadata = {"name": name, "namespace": "a", "uid": "u"}
    return {"kind": "ConfigMap", "apiVersion": "v1", "metadata": metadata, "data": data}


async def test_a_replica_that_lags_neither_reads_nor_skips_a_write_on_old_state(etcd_flags):
    async with replica(*etcd_flags) as one, replica(*etcd_flags) as other:
        mine, theirs = one.collection(THINGS), other.collection(THINGS)
        for turn in range(20):
            await save(mine, "x", turn)
            await other.catch_up()
            seen = theirs.get("x")
            assert seen.data == mine.get("x").data
            await save(mine, "x", "changed")
            with pytest.raises(Stale):
                await theirs.put(thing("x", turn), {}, seen)


async def test_a_replica_that_lags_does_not_take_a_deleted_name_for_used(etcd, etcd_flags, prefix):
    async with replica(*etcd_flags) as store:
        maps = store.collection("configmaps")
        first = await maps.put(config_map("x"), {}, None)
        etcd.ctl("del", f"{prefix}/configmaps/a/x")  # which blocks the loop, and so the view
        assert (await maps.put(config_map("x"), {}, None)).revision > first.revision


async def test_a_new_replica_pages_on_from_etcd_until_that_compacts(etcd, etcd_flags):
    async with replica(*etcd_flags) as one:
        things = one.collection(THINGS)
        for key in ("a/1", "a/2", "a/3", "a/4", "b/1"):
            await save(things, key, labels={"odd": str(int(key[-1]) % 2)})
        revision = one.revision
        await things.delete(things.get("a/3"))
    async with replica(*etcd_flags) as other:
        things = other.collection(THINGS)
        page = await things.read(where("a"), revision=revision, after="a/1", limit=2)
        assert (keys(page), *page[1:]) == (["a/2", "a/3"], revision, 1, True)
        page = await things.read(where(labels="odd=1"), revision=revision, after="a/1", limit=3)
        assert (keys(page), page.more) == (["a/3", "b/1"], False)
        etcd.compact()
        with pytest.raises(Expired):
            await things.read(revision=revision)


async def test_one_revision_may_delete_many_objects(etcd, etcd_flags, prefix):
    async with replica(*etcd_flags) as store:
        things = store.collection(THINGS)
        await asyncio.gather(*(save(things, str(number)) for number in range(150)))
        before = store.revision
        etcd.ctl("del", "--prefix", prefix)
        assert await store.reach(before + 1, 30)
        assert len(things) == 0
        assert len(await drain(things.watch(where(), before))) == 150


async def test_a_value_that_cannot_be_decoded_is_an_error_and_never_absent(
    etcd, etcd_flags, prefix
):
    path = f"{prefix}/configmaps/a/bad"
    for junk in (
        b"junk",
        b"[]",
        b"k8s\0\xff",
        envelope.wrap("v9", "Pod", b""),
        b"k8s:enc:kms:v2:x:",
    ):
        async with replica(*etcd_flags) as running:
            maps = running.collection("configmaps")
            start = running.revision
            etcd.ctl("put", path, stdin=junk)
            await running.catch_up()
            with pytest.raises(Expired):
                await drain(maps.watch(where(), start))
            async with replica(*etcd_flags) as started_later:
                for each in (maps, started_later.collection("configmaps")):
                    with pytest.raises(StorageError, match=path):
                        each.get("a/bad")
                    with pytest.raises(StorageError, match=path):
                        each.select(where("a"))
                    with pytest.raises(StorageError, match=path):
                        await each.put(config_map("bad"), {}, None)
                    assert keys(each.select(where("b"))) == []
                assert (running.backend.synced, started_later.backend.synced) == (True, False)
            etcd.ctl("del", path)
            await running.catch_up()
            assert maps.get("a/bad") is None


async def test_fields_of_a_newer_release_are_never_dropped(etcd, etcd_flags, prefix):
    async with replica(*etcd_flags) as store:
        maps = store.collection("configmaps")
        await maps.put(config_map("binary", a="1"), {}, None)
        raw = envelope.unwrap(value_at(etcd.urls[0], f"{prefix}/configmaps/a/binary"))[2]
        values = {
            "binary": envelope.wrap("v1", "ConfigMap", raw + wire.delimited(15, b"new")),
            "text": json.dumps(config_map("text", a="1") | {"novelty": 1}).encode(),
        }
        for name, value in values.items():
            etcd.ctl("put", f"{prefix}/configmaps/a/{name}", stdin=value)
            await store.catch_up()
            record = maps.get(f"a/{name}")
            assert record.load()["data"] == {"a": "1"}
            with pytest.raises(StorageError, match=r"newer release \((ConfigMap.15|novelty)\)"):
                await maps.put(config_map(name, a="2"), {}, record)
            assert value_at(etcd.urls[0], f"{prefix}/configmaps/a/{name}") == value
            await maps.delete(record)
            await maps.put(config_map(name), {}, None)


async def test_what_an_older_release_wrote_gets_todays_version_and_defaults(
    etcd, etcd_flags, prefix
):
    metadata = {"name": "x", "namespace": "a"}
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "x"}, "maxReplicas": 3}
    old = {"kind": "HorizontalPodAutoscaler", "apiVersion": "autoscaling/v1", "spec": spec}
    pod = {"kind": "Pod", "apiVersion": "v1", "spec": {"nodeName": "n", "containers": []}}
    lease = {"kind": "Lease", "apiVersion": "coordination.k8s.io/v1beta1"}
    for folder, obj in (("horizontalpodautoscalers", old), ("pods", pod), ("leases", lease)):
        etcd.ctl("put", f"{prefix}/{folder}/a/x", json.dumps(obj | {"metadata": metadata}))
    async with replica(*etcd_flags) as store:
        obj = store.collection("horizontalpodautoscalers.autoscaling").get("a/x").load()
        assert (obj["apiVersion"], obj["spec"]["minReplicas"]) == ("autoscaling/v2", 1)
        [record] = store.collection("pods").select(where(fields="spec.nodeName=n")).records
        assert record.load()["spec"]["restartPolicy"] == "Always"
        leases = store.collection("leases.coordination.k8s.io")
        record = await leases.put(leases.get("a/x").load(), {}, leases.get("a/x"))
        assert await leases.put(record.load(), {}, record) is record
        rewritten = envelope.unwrap(value_at(etcd.urls[0], f"{prefix}/leases/a/x"))
        assert rewritten[:2] == ("coordination.k8s.io/v1", "Lease")


async def test_json_may_be_the_storage_encoding(etcd, etcd_flags, prefix):
    flags = *etcd_flags, "--storage-media-type=application/json"
    async with replica(*flags) as one, replica(*flags) as other:
        await one.collection("configmaps").put(config_map("x", a="<"), {}, None)
        stored = value_at(etcd.urls[0], f"{prefix}/configmaps/a/x")
        assert (json.loads(stored), b"\\u003c" in stored) == (config_map("x", a="<"), True)
        await other.catch_up()
        maps = other.collection("configmaps")
        record = maps.get("a/x")
        assert await maps.put(record.load(), {}, record) is record


def test_the_betas_that_are_read_as_v1_have_its_fields():
    structs = Program(REFERENCE_BIN / "kube-apiserver").structs()

    def shape(of):
        if of.kind in (Kind.POINTER, Kind.SLICE, Kind.MAP):
            return shape(of.element) if of.kind == Kind.POINTER else (of.kind, shape(of.element))
        if of.kind != Kind.STRUCT or "apimachinery" in of.package:
            return of.path if of.kind == Kind.STRUCT else of.kind
        return {
            (f.tags["json"].split(",")[0], f.tags.get("protobuf", ",").split(",")[1]): shape(f.type)
            for f in of.fields()
        }

    for api_version, kinds in LIKE_V1.items():
        group, version = api_version.split("/")
        home = "kube-aggregator/pkg/apis" if group.startswith("apiregistration") else "api"
        package = f"k8s.io/{home}/{group.partition('.')[0]}"
        for kind in kinds:
            beta, stable = (structs[f"{package}/{each}.{kind}"] for each in (version, "v1"))
            assert shape(beta) == shape(stable), (api_version, kind)


async def test_a_newer_object_deleted_while_we_were_away_leaves_its_name_free(
    etcd, etcd_flags, prefix
):
    path = f"{prefix}/configmaps/a/x"
    etcd.ctl("put", path, json.dumps(config_map("x") | {"novelty": 1}))
    async with replica(*etcd_flags) as store:  # whose watch does not begin until we next wait
        etcd.ctl("del", path)
        etcd.ctl("put", f"{prefix}/unrelated", "1")
        etcd.compact()
        await store.catch_up()
        await store.collection("configmaps").put(config_map("x"), {}, None)


async def test_a_view_that_is_far_behind_catches_up(etcd_flags):
    """More than a stream may buffer, in messages that are themselves larger than that."""
    async with replica(*etcd_flags) as one, replica(*etcd_flags) as other:
        things = one.collection(THINGS)
        await asyncio.gather(*(save(things, str(n), "x" * 1_000_000) for n in range(20)))
        await other.catch_up()
        assert len(other.collection(THINGS)) == 20


async def test_an_etcd_over_its_quota_refuses_writes_and_serves_reads(tmp_path):
    with running_etcd(tmp_path, flags=["--quota-backend-bytes=1000000"]) as etcd:
        async with replica(etcd.flag) as store:
            things = store.collection(THINGS)
            await save(things, "kept")
            with pytest.raises(OutcomeUnknown, match="database space exceeded") as refusal:
                await save(things, "large", "x" * 1_200_000)
            await store.catch_up()
            assert (refusal.value.code, keys(things.select())) == (500, ["kept"])


async def test_replicas_take_turns_to_compact(tmp_path):
    with running_etcd(tmp_path) as etcd:
        flags = etcd.flag, "--etcd-compaction-interval=100ms"
        async with replica(*flags) as one:
            first = await save(one.collection(THINGS), "x")
            async with replica(*flags) as other:
                await other.reach(first.revision + 4, 60)
                assert int(value_at(etcd.urls[0], "compact_rev_key")) > first.revision
                async with replica(etcd.flag) as late:
                    with pytest.raises(Expired):
                        await late.collection(THINGS).read(revision=first.revision)


async def test_without_a_quorum_errors_are_prompt_and_health_tells(tmp_path):
    with running_etcd(tmp_path, 3) as etcd:
        async with replica(etcd.flag) as store:
            things = store.collection(THINGS)
            await save(things, "x")
            watch = things.watch(where(), store.revision)
            etcd.kill(0)
            etcd.kill(1)
            await until(lambda: not store.healthy)
            began = time.monotonic()
            for attempt in (store.catch_up(), save(things, "y")):
                with pytest.raises(Unavailable) as refusal:
                    await attempt
                assert refusal.value.status()["details"] == {"retryAfterSeconds": 1}
            assert time.monotonic() - began < 5
            etcd.launch(1)
            await until(lambda: store.healthy)
            await save(things, "z")
            assert told(await drain(watch)) == [("ADDED", "z")]


async def test_an_etcd_that_went_back_in_time_is_read_anew(tmp_path):
    with running_etcd(tmp_path) as etcd:
        async with replica(etcd.flag) as store:
            things, heard = store.collection(THINGS), []
            await save(things, "kept", "old")
            shutil.copytree(tmp_path / "m0", tmp_path / "copy")
            for key in ("kept", "lost", "gone"):
                await save(things, key, "new")
            things.observe(lambda old, new: old and heard.append((old.key, new is not None)))
            watching = asyncio.create_task(anext(aiter(things.watch(where(), store.revision))))
            etcd.kill(0)
            shutil.rmtree(tmp_path / "m0")
            (tmp_path / "copy").rename(tmp_path / "m0")
            etcd.launch(0)
            with pytest.raises(Expired):
                await watching
            assert sorted(heard) == [("gone", False), ("kept", True), ("lost", False)]
            assert things.get("kept").load()["spec"]["value"] == "old"


async def test_another_etcd_that_is_further_on_is_read_anew(tmp_path, etcd, etcd_flags):
    async with replica(*etcd_flags) as elsewhere:
        for turn in range(5):
            await save(elsewhere.collection(THINGS), "theirs", turn)
    with running_etcd(tmp_path) as first:
        first.leader()
        async with replica(f"{first.flag},{etcd.urls[0]}", etcd_flags[1]) as store:
            things = store.collection(THINGS)
            await save(things, "ours")
            first.kill(0)
            with contextlib.suppress(Unavailable):
                await store.catch_up()
                assert keys(things.select()) == ["theirs"]
            await until(lambda: keys(things.select()) == ["theirs"])


async def test_mutual_tls_and_a_member_that_is_down(tmp_path, monkeypatch):
    write_credentials(tmp_path)
    flags = [f"--cert-file={tmp_path}/server.crt", f"--key-file={tmp_path}/server.key"]
    flags += ["--client-cert-auth", f"--trusted-ca-file={tmp_path}/ca.crt"]

    def connect(ca, client):
        return replica(
            f"--etcd-servers=https://127.0.0.1:{free_port()},{etcd.urls[0]}",
            f"--etcd-cafile={tmp_path}/{ca}.crt",
            f"--etcd-certfile={tmp_path}/{client}.crt",
            f"--etcd-keyfile={tmp_path}/{client}.key",
        )

    with running_etcd(tmp_path, 1, flags, "https") as etcd:
        async with connect("ca", "admin") as store:
            await save(store.collection(THINGS), "x")
        monkeypatch.setattr(backend, "_START_SECONDS", 0.5)
        for ca, client in (("front-proxy-ca", "admin"), ("ca", "front-proxy")):
            with pytest.raises(Unavailable):
                async with connect(ca, client):
                    pass
