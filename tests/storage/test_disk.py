"""The real server on a disk that stalls, fills and fails, and under endless churn."""

import contextlib
import gzip
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.histories.clients import call, send
from tests.storage.every_kind import ask, create, eventually, read, status_of
from tests.support import cluster

HERE = Path(__file__).parent
MAPS = "/api/v1/namespaces/default/configmaps"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("a bad disk needs Linux and a C compiler")
    library = tmp_path_factory.mktemp("shim") / "bad_disk.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", library, HERE / "bad_disk.c", "-ldl"], check=True
    )
    return library


@pytest.fixture
def server(shim, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    monkeypatch.setenv("BAD_DISK", str(tmp_path))
    with cluster.start("pinnace") as running:
        yield running
        assert "Traceback" not in running.log(), running.log()[-5000:]


@contextlib.contextmanager
def disk(folder, fault):
    (folder / fault).touch()
    try:
        yield
    finally:
        (folder / fault).unlink()


def config_map(name, value=""):
    return {"metadata": {"name": name}, "data": {"value": value}}


def values(server):
    items = read(server, MAPS)["items"]
    return {item["metadata"]["name"]: item["data"]["value"] for item in items}


def test_while_a_sync_stalls_nothing_shows_early_and_reads_go_on(server, tmp_path):
    changed, deleted = (create(server, MAPS, config_map(name, "old")) for name in ("a", "b"))
    since = read(server, MAPS)["metadata"]["resourceVersion"]
    with contextlib.closing(server.connect()) as watching, ThreadPoolExecutor(4) as pool:
        send(watching, "GET", f"{MAPS}?watch=1&resourceVersion={since}")
        with disk(tmp_path, "stalled"):
            waits = [
                pool.submit(ask, server, "PUT", changed, config_map("a", "new")),
                pool.submit(ask, server, "POST", MAPS, config_map("c", "new")),
                pool.submit(ask, server, "DELETE", deleted),
                pool.submit(watching.getresponse().readline),
            ]
            # The sync cannot end before these reads do, so they would hang if they waited for it.
            end = time.monotonic() + 2
            while time.monotonic() < end:
                assert values(server) == {"a": "old", "b": "old"}
                assert read(server, changed)["data"] == {"value": "old"}
                assert read(server, MAPS)["metadata"]["resourceVersion"] == since
                time.sleep(0.1)
            assert not any(wait.done() for wait in waits)
        assert [wait.result()[0] for wait in waits[:3]] == [200, 201, 200]
        assert json.loads(waits[3].result())["object"]["kind"] == "ConfigMap"
    assert values(server) == {"a": "new", "c": "new"}


def test_a_full_disk_fails_writes_until_there_is_room(server, tmp_path):
    path = create(server, MAPS, config_map("a", "old"))
    with disk(tmp_path, "full"):
        for request in (("PUT", path, config_map("a", "new")), ("POST", MAPS, config_map("b"))):
            code, answer = ask(server, *request)
            assert (code, "the disk is full" in answer["message"]) == (500, True)
        assert values(server) == {"a": "old"}
    create(server, MAPS, config_map("c", "new"))
    server.restart()
    assert values(server) == {"a": "old", "c": "new"}


def test_another_programs_lock_fails_writes_only_while_it_lasts(server):
    with contextlib.closing(sqlite3.connect(server.folder / "data" / "store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        code, answer = ask(server, "POST", MAPS, config_map("a"))
        assert (code, "has locked the store" in answer["message"]) == (500, True)
    create(server, MAPS, config_map("b", "new"))
    assert values(server) == {"b": "new"}


@pytest.mark.parametrize("fault", ["unwritable", "unsyncable"])
def test_an_io_error_stops_writes_and_readiness_but_loses_nothing(server, tmp_path, fault):
    create(server, MAPS, config_map("a", "old"))
    with disk(tmp_path, fault):
        first = ask(server, "POST", MAPS, config_map("unsure"))
    for code, answer in (first, ask(server, "POST", MAPS, config_map("refused"))):
        assert (code, "disk I/O error" in answer["message"]) == (500, True)
    assert (values(server), status_of(server, "/readyz")) == ({"a": "old"}, 500)
    server.restart()
    assert values(server) in ({"a": "old"}, {"a": "old", "unsure": ""})
    create(server, MAPS, config_map("refused"))


def writer_of(server):
    pid = server.processes["server"].pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def has_ended(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


def test_more_than_the_writer_can_take_holds_up_no_read(server, tmp_path):
    maps = [config_map(f"m{number}", str(number) * 900_000) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        with disk(tmp_path, "stalled"):
            waits = [pool.submit(create, server, MAPS, each) for each in maps]
            for _ in range(10):
                time.sleep(0.1)
                assert values(server) == {}
        assert all(wait.result() for wait in waits)
    server.restart()
    assert values(server) == {each["metadata"]["name"]: each["data"]["value"] for each in maps}


def test_the_writers_death_stops_writes_and_readiness_but_loses_nothing(server, tmp_path):
    create(server, MAPS, config_map("a", "old"))
    with ThreadPoolExecutor(1) as pool, disk(tmp_path, "stalled"):
        wait = pool.submit(ask, server, "POST", MAPS, config_map("unsure"))
        time.sleep(0.3)
        os.kill(writer_of(server), signal.SIGKILL)
    for code, answer in (wait.result(), ask(server, "POST", MAPS, config_map("refused"))):
        assert (code, "writer process has ended" in answer["message"]) == (500, True)
    assert (values(server), status_of(server, "/readyz")) == ({"a": "old"}, 500)
    server.restart(signal.SIGTERM)
    assert values(server) in ({"a": "old"}, {"a": "old", "unsure": ""})


def test_a_signal_to_both_processes_lets_the_last_write_finish(server, tmp_path):
    process, writer = server.processes["server"], writer_of(server)
    with ThreadPoolExecutor(1) as pool:
        with disk(tmp_path, "stalled"):
            wait = pool.submit(create, server, MAPS, config_map("last", "new"))
            time.sleep(0.3)
            for pid in (writer, process.pid):  # as Ctrl-C and systemd send them
                os.kill(pid, signal.SIGTERM)
        wait.result()
    assert (process.wait(), has_ended(writer)) == (0, True)
    assert not (server.folder / "data" / "store.db-wal").exists()
    server.restart()
    assert values(server) == {"last": "new"}


def test_a_new_server_waits_for_a_killed_ones_last_commit(server, tmp_path, monkeypatch):
    old, writer = server.processes["server"], writer_of(server)
    monkeypatch.delenv("LD_PRELOAD")  # only the old writer's disk stalls
    with ThreadPoolExecutor(2) as pool:
        with disk(tmp_path, "stalled"):
            pool.submit(ask, server, "POST", MAPS, config_map("late", "new"))
            time.sleep(1)
            restarted = pool.submit(server.restart)
            time.sleep(2)
            assert (old.poll(), has_ended(writer), restarted.done()) == (-9, False, False)
        restarted.result()
    eventually(lambda: has_ended(writer))
    assert values(server) == {"late": "new"}


@on_linux
def test_under_steady_churn_the_file_and_the_memory_stop_growing():
    def churn(lap):
        """Writes 100 MB, twice what the history keeps. Returns the sizes after, in MB."""
        with contextlib.closing(server.connect()) as connection:
            for number in range(lap * 250, (lap + 1) * 250):
                for method, path, value in (
                    ("POST", MAPS, "a" * 200_000),
                    ("PUT", f"{MAPS}/m{number}", "b" * 200_000),
                ):
                    body = config_map(f"m{number}", value)
                    assert call(connection, method, path, body)[0] < 300
                call(connection, "DELETE", f"{MAPS}/m{number - 10}")
        status = Path(f"/proc/{server.processes['server'].pid}/status").read_text()
        memory = int(status.partition("VmRSS:")[2].split()[0]) / 1e3
        return memory, sum(path.stat().st_size for path in (server.folder / "data").iterdir()) / 1e6

    with cluster.start("pinnace") as server:
        (memory, _), (later_memory, later_files) = churn(0), churn(1)
    assert later_memory < memory + 15
    assert later_files < 15


def test_a_kept_store_of_format_1_opens_with_every_kind(tmp_path):
    """Never make these two files anew: they stand for the stores that people already have."""
    (tmp_path / "store.db").write_bytes(gzip.decompress((HERE / "format-1.db.gz").read_bytes()))
    kept = json.loads((HERE / "format-1.json").read_text())
    with cluster.start("pinnace", [f"--data-dir={tmp_path}"]) as server:
        for path, uid in kept.items():
            eventually(lambda path=path: status_of(server, path) == 200)
            assert read(server, path)["metadata"]["uid"] == uid
        [pod] = read(server, "/api/v1/pods?fieldSelector=spec.nodeName=node-1")["items"]
        assert ask(server, "PUT", "/api/v1/namespaces/default/pods/kept", pod)[0] == 200
