"""Opens the store that the options name."""

from collections.abc import Callable
from pathlib import Path

from pinnace.server.options.flag import OptionError
from pinnace.server.options.storage import Storage
from pinnace.storage.backend import Backend
from pinnace.storage.errors import StorageError
from pinnace.storage.memory import MemoryBackend
from pinnace.storage.store import Store


async def open_store(options: Storage, folder: Callable[[], Path]) -> Store:
    """`folder` makes and returns the data folder. Raises OptionError."""
    store = Store(_backend(options, folder))
    try:
        await store.open()
    except StorageError as error:
        raise OptionError(error.message) from None
    return store


def _backend(options: Storage, folder: Callable[[], Path]) -> Backend:
    if options.in_memory:
        return MemoryBackend()
    from pinnace.storage.sqlite.backend import SqliteBackend

    return SqliteBackend(folder())
