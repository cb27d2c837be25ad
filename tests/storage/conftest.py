import contextlib
import uuid

import pytest

from pinnace.storage.memory import MemoryBackend
from pinnace.storage.sqlite.backend import SqliteBackend
from pinnace.storage.store import Store
from tests.storage.etcd_cluster import replica, running_etcd
from tests.support.places import HAVE_REFERENCE, NO_REFERENCE


@pytest.fixture(scope="session")
def etcd(tmp_path_factory):
    """One member for all the tests that do it no harm, each under a prefix of its own."""
    if not HAVE_REFERENCE:
        pytest.skip(NO_REFERENCE)
    with running_etcd(tmp_path_factory.mktemp("etcd")) as running:
        running.leader()
        yield running


@pytest.fixture
def prefix():
    return f"/{uuid.uuid4().hex}"


@pytest.fixture
def etcd_flags(etcd, prefix):
    return [etcd.flag, f"--etcd-prefix={prefix}"]


@pytest.fixture(params=["memory", "sqlite", "etcd"])
def backend_flags(request):
    return request.param, request.param == "etcd" and request.getfixturevalue("etcd_flags")


@pytest.fixture
async def open_store(backend_flags, tmp_path):
    """Opens the one store of a test, on each back end in turn."""
    kind, flags = backend_flags
    async with contextlib.AsyncExitStack() as stack:

        async def open_store(limits=None):
            if kind == "etcd":
                return await stack.enter_async_context(replica(*flags, limits=limits))
            store = Store(MemoryBackend() if kind == "memory" else SqliteBackend(tmp_path), limits)
            await store.open()
            stack.push_async_callback(store.close)
            return store

        yield open_store


@pytest.fixture
async def store(open_store):
    return await open_store()


@pytest.fixture
def things(store):
    return store.collection("things.example.com")
