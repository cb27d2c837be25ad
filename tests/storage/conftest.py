import contextlib

import pytest

from pinnace.storage.memory import MemoryBackend
from pinnace.storage.sqlite.backend import SqliteBackend
from pinnace.storage.store import Store


@pytest.fixture(params=["memory", "sqlite"])
async def open_store(request, tmp_path):
    """Opens the one store of a test, on each back end in turn."""
    async with contextlib.AsyncExitStack() as stack:

        async def open_store(limits=None):
            backend = MemoryBackend() if request.param == "memory" else SqliteBackend(tmp_path)
            store = Store(backend, limits)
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
