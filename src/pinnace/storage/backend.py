"""What the view asks of a back end: commit a compare-and-swap, and report commits in order."""

from __future__ import annotations

import asyncio
import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from pinnace.meta.objects import Object
from pinnace.storage.encryption import Encryption
from pinnace.storage.record import NOTHING, Record, Strings
from pinnace.storage.selection import Page, Selection

if TYPE_CHECKING:
    from pinnace.storage.collection import Collection
    from pinnace.storage.store import Store

# Stands for the resourceVersion until a back end has chosen it. No client ever sees it, so none
# can put it anywhere else in an object.
UNDECIDED = os.urandom(16).hex()
_UNDECIDED = UNDECIDED.encode()


def stamp(draft: bytes, revision: int) -> bytes:
    return draft.replace(_UNDECIDED, b"%d" % revision, 1)


class Write:
    """One change on its way to being durable. It holds its key until it is finished."""

    __slots__ = (
        "_waiters", "collection", "draft", "expected", "fields", "key", "labels", "obj", "outcome",
        "ttl",
    )  # fmt: skip

    def __init__(
        self,
        collection: Collection,
        key: str,
        expected: Record | None,
        obj: Object | None = None,
        draft: bytes | None = None,
        labels: Strings = NOTHING,
        fields: Strings = NOTHING,
        ttl: float | None = None,
    ) -> None:
        self.collection = collection
        self.key = key
        self.expected = expected
        self.obj = obj  # None to delete
        self.draft = draft  # its JSON, with an undecided resourceVersion
        self.labels = labels
        self.fields = fields
        self.ttl = ttl
        self.outcome: Record | Exception | None = None
        self._waiters: list[asyncio.Future[None]] = []

    def record_at(self, revision: int) -> Record:
        if self.draft is not None:
            return Record(self.key, revision, stamp(self.draft, revision), self.labels, self.fields)
        assert self.expected is not None
        return self.expected.at(revision)

    def finished(self) -> asyncio.Future[None]:
        """A future of the caller's own, so that cancelling it leaves the write alone."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        return waiter

    def finish(self, outcome: Record | Exception) -> None:
        self.outcome = outcome
        del self.collection.writing[self.key]
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)


class Backend(ABC):
    shared = False  # whether other servers write to it too, so that the view may lag
    problem: str | None = None  # why it is not healthy
    synced = True  # whether the view has ever held every built-in object, such as each webhook
    encryption = Encryption()

    @abstractmethod
    async def open(self, store: Store) -> None:
        """Calls `store.begin` with what is stored."""

    @abstractmethod
    def submit(self, write: Write) -> None:
        """Now or later: makes it durable, calls `Collection.apply`, and finishes the write."""

    @abstractmethod
    async def close(self) -> None:
        """Finishes the writes that were submitted."""

    async def catch_up(self) -> None:
        """Returns once the view holds everything that anyone had committed before the call."""
        return

    def keys_changed(self) -> None:
        """The encryption keys were reloaded."""
        return

    async def recall(
        self, name: str, selection: Selection, revision: int, after: str | None, limit: int
    ) -> Page | None:
        """A page from before the view's history, if the back end still has it."""
        return None
