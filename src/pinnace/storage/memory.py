"""The back end that keeps nothing: a write is committed as soon as it is submitted."""

from __future__ import annotations

from pinnace.meta import clock
from pinnace.storage.backend import Backend, Write
from pinnace.storage.store import Store


class MemoryBackend(Backend):
    async def open(self, store: Store) -> None:
        store.begin(1, {})

    def submit(self, write: Write) -> None:
        record = write.record_at(write.collection.store.revision + 1)
        if write.ttl is not None:
            record.expires = clock.now() + write.ttl
        write.collection.apply(record, write.draft is None)
        write.finish(record)

    async def close(self) -> None:
        return
