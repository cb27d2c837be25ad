"""What only the embedded file does: restarts and refusals."""

import asyncio
import contextlib
import sqlite3
import stat

import pytest

from pinnace.storage.errors import Expired, StorageError
from pinnace.storage.sqlite.backend import SqliteBackend
from pinnace.storage.store import Limits, Store
from tests.storage.things import keys, save, until, where


@contextlib.asynccontextmanager
async def opened(folder, encryption=None):
    store = Store(SqliteBackend(folder, encryption), Limits(tidy_seconds=0.01))
    await store.open()
    try:
        yield store.collection("things.example.com")
    finally:
        await store.close()


async def test_a_restart_keeps_objects_selectors_and_the_revision(tmp_path):
    folder = tmp_path / "new" / "data"
    async with opened(folder) as things:
        await asyncio.gather(*(save(things, f"a/{n}", "1", {"n": str(n)}) for n in range(300)))
        kept = await save(things, "a/7", "2", {"app": "web"}, "n1")
        last = await things.delete(await save(things, "a/gone"))
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    async with opened(folder) as things:
        assert (len(things), things.store.revision) == (300, last.revision)
        assert things.get("a/7").data == kept.data
        assert keys(things.select(where("a", "app=web", "spec.nodeName=n1"))) == ["a/7"]
        with pytest.raises(Expired):
            things.select(revision=kept.revision)
        assert (await save(things, "a/next")).revision == last.revision + 1


async def test_a_ttl_outlives_a_restart(tmp_path):
    async with opened(tmp_path) as things:
        await save(things, "brief", ttl=0.2)
    async with opened(tmp_path) as things:
        await until(lambda: len(things) == 0)


async def test_closing_finishes_the_writes_under_way(tmp_path):
    async with opened(tmp_path) as things:
        writer = asyncio.create_task(save(things, "x"))
        await asyncio.sleep(0)
    await writer
    with pytest.raises(StorageError, match="closed"):
        await save(things, "y")
    async with opened(tmp_path) as things:
        assert keys(things.select()) == ["x"]


async def test_a_second_server_is_refused(tmp_path):
    async with opened(tmp_path):
        with pytest.raises(StorageError, match="in use by another pinnace"):
            await Store(SqliteBackend(tmp_path)).open()


def run(statement):
    def damage(path):
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute(statement)

    return damage


def rewrite(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (run("PRAGMA user_version = 2"), "has format 2.*upgrade pinnace"),
        (run("PRAGMA application_id = 0"), "not a pinnace store"),
        (run("DELETE FROM state"), "damaged"),
        (run("UPDATE objects SET data = 'text'"), "damaged"),
        (rewrite(lambda data: b""), "damaged"),
        (rewrite(lambda data: b"not a database" * 100), "damaged"),
        (rewrite(lambda data: data[: len(data) // 2]), "damaged"),
        (rewrite(lambda data: data.replace(b"precious", b"preciouz")), "damaged.*checksum"),
        (rewrite(lambda data: data.replace(b"things.ex", b"things.\xff\xff")), "damaged"),
    ],
)
async def test_a_file_that_cannot_be_trusted_is_refused_and_left_alone(tmp_path, damage, message):
    async with opened(tmp_path) as things:
        await asyncio.gather(*(save(things, str(n), "precious" * 100) for n in range(40)))
    path = tmp_path / "store.db"
    damage(path)
    before = path.read_bytes()
    for _ in range(2):  # and the first refusal let go of the lock
        with pytest.raises(StorageError, match=message):
            await Store(SqliteBackend(tmp_path)).open()
    assert path.read_bytes() == before
