"""pinnace backup, restore and migrate, as people run them."""

import asyncio
import json
import re
import shutil
import stat
import subprocess
from types import SimpleNamespace

from pinnace.storage.sqlite import database
from tests.storage.etcd_cluster import running_etcd
from tests.storage.every_kind import ask, create, create_every_kind, eventually, read, status_of
from tests.storage.keyfile import provider, write_keys
from tests.storage.test_sqlite import opened
from tests.storage.things import save
from tests.support import cluster
from tests.support.places import needs_reference

SECRETS = "/api/v1/namespaces/default/secrets"


def pinnace(*words, fails=""):
    done = subprocess.run([*cluster.PINNACE, *map(str, words)], capture_output=True, text=True)
    assert (done.returncode, fails in done.stderr) == (1 if fails else 0, True), done.stderr
    assert done.stderr.count("\n") == bool(fails), done.stderr
    return done.stdout


def parted(obj):
    """Its revision, and the rest."""
    return int(obj["metadata"].pop("resourceVersion")), obj


def test_a_restore_brings_a_running_servers_backup_back_at_later_revisions(tmp_path):
    keys = write_keys(tmp_path / "keys.json", {"secrets": [provider("aesgcm", "one")]})
    backup = tmp_path / "backup.db"
    with cluster.start("pinnace", [keys]) as server:
        data = f"--data-dir={server.folder}/data"
        paths = [
            create(server, SECRETS, {"metadata": {"name": "kept"}}),
            "/api/v1/namespaces/default",
        ]
        before = [parted(read(server, path))[1] for path in paths]
        assert "Backed up" in pinnace("backup", data, backup)
        assert stat.S_IMODE(backup.stat().st_mode) == 0o600
        pinnace("backup", data, backup, fails="exists")
        ask(server, "DELETE", paths[0])
        seen = parted(read(server, create(server, SECRETS, {"metadata": {"name": "later"}})))[0]
        pinnace("restore", data, "--force", backup, fails="in use")
        server.processes["server"].kill()
        server.processes["server"].wait()
        pinnace("restore", data, backup, fails="pass --force")
        aside = pinnace("restore", data, "--force", backup).split()[-1]
        server.restart()
        for path, original in zip(paths, before, strict=True):
            revision, obj = parted(read(server, path))
            assert (revision > seen, obj) == (True, original)
        assert status_of(server, f"{SECRETS}/later") == 404
        assert read(server, f"{SECRETS}?watch=1&resourceVersion={seen}")["object"]["code"] == 410
        pinnace("restore", f"--data-dir={tmp_path}/undone", aside)
        assert b"default/later" in (tmp_path / "undone" / "store.db").read_bytes()


async def test_a_backup_under_load_is_one_moment_and_a_lost_store_still_moves_forward(tmp_path):
    async def write_in_turn(things):
        for turn in range(10**9):
            for key in "ab":
                await save(things, key, turn)

    async with opened(tmp_path / "data") as things:
        writer = asyncio.create_task(write_in_turn(things))
        await asyncio.to_thread(pinnace, "backup", "--data-dir", tmp_path / "data", tmp_path / "b")
        writer.cancel()
    for folder in ("once", "again"):
        seen = things.store.revision
        pinnace("restore", "--data-dir", tmp_path / folder, tmp_path / "b")
        async with opened(tmp_path / folder) as things:
            a, b = (things.get(key).load()["spec"]["value"] for key in "ab")
            assert a - b in (0, 1)
            assert min(things.get(key).revision for key in "ab") > seen


async def test_a_damaged_backup_displaces_nothing(tmp_path):
    async with opened(tmp_path / "data") as things:
        await save(things, "x", "precious")
    store = tmp_path / "data" / "store.db"
    (tmp_path / "bad").write_bytes((good := store.read_bytes()).replace(b"precious", b"preciouz"))
    pinnace(
        "restore", "--data-dir", store.parent, "--force", tmp_path / "bad", fails="bad is damaged"
    )
    pinnace("backup", "--data-dir", store.parent, "--force", store, fails="part of the store")
    pinnace("backup", "--data-dir", tmp_path, tmp_path / "new", fails="there is no store")
    assert store.read_bytes() == good


def contents(server, paths):
    eventually(lambda: status_of(server, paths[-1]) == 200)
    return [parted(read(server, path)) for path in paths]


def assert_moved(before, after):
    assert [obj for _, obj in after] == [obj for _, obj in before]
    assert min(revision for revision, _ in after) > max(revision for revision, _ in before)


@needs_reference
def test_migrating_to_etcd_and_back_keeps_every_kind(tmp_path):
    keys = write_keys(tmp_path / "keys.json", {"secrets": [provider("aesgcm", "one")]})
    with cluster.start("pinnace", [keys]) as embedded, running_etcd(tmp_path) as etcd:
        paths = create_every_kind(embedded, "moved")
        original = contents(embedded, paths)
        data = embedded.folder / "data"
        migrate = "migrate", etcd.flag, keys, f"--data-dir={data}", "--to"
        pinnace(*migrate, "etcd", fails="in use")
        embedded.processes["server"].terminate()
        embedded.processes["server"].wait()
        said = pinnace(*migrate, "etcd")
        assert re.search(r"Copying objects: (\d+) of \1\nChecked \1 objects", said), said
        pinnace(*migrate, "etcd", fails="etcd is not empty")
        beside = SimpleNamespace(etcd_url=etcd.urls[0])
        with cluster.start("pinnace-etcd", [keys], beside=beside) as replica:
            assert_moved(original, on_etcd := contents(replica, paths))
        pinnace(*migrate, "embedded", fails="is not empty")
        shutil.rmtree(data)
        assert "Checked" in pinnace(*migrate, "embedded")
        embedded.restart()
        assert_moved(on_etcd, contents(embedded, paths))
        assert len(read(embedded, "/api/v1/pods?fieldSelector=spec.nodeName=node-1")["items"]) == 1


def test_a_store_too_far_ahead_of_etcd_says_how_to_move_etcd(tmp_path, etcd_flags):
    database.create(tmp_path / "store.db", (), 10**9)
    pinnace("migrate", "--to=etcd", f"--data-dir={tmp_path}", *etcd_flags, fails="--bump-revision")


def test_migrating_drops_no_field_of_a_newer_release(tmp_path, etcd, etcd_flags, prefix):
    newer = {"kind": "Namespace", "apiVersion": "v1", "metadata": {"name": "x"}, "novelty": 1}
    etcd.ctl("put", f"{prefix}/namespaces/x", json.dumps(newer))
    pinnace("migrate", "--to=embedded", f"--data-dir={tmp_path}", *etcd_flags, fails="novelty")
    assert not (tmp_path / "store.db").exists()
