"""Watches: cursors into a collection's history, woken only by changes that may concern them."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from pinnace.storage.errors import Expired
from pinnace.storage.history import BOOKMARK, Change, Event
from pinnace.storage.record import Record
from pinnace.storage.selection import BATCH_BYTES, Attribute, Selection

if TYPE_CHECKING:
    from pinnace.storage.collection import Collection

_LAST_BOOKMARK = 2.0  # seconds before a watch times out, so that its client resumes from there


class Watch:
    """Iterate once, for batches of events. It holds nothing but its place, however slow it is."""

    def __init__(
        self,
        collection: Collection,
        selection: Selection,
        revision: int,
        bookmarks: bool,
        timeout: float | None,
    ) -> None:
        self.selection = selection
        self._collection = collection
        self._start = self._seen = revision
        self._bookmarks = bookmarks
        self._timeout = timeout
        self._epoch = collection.watchers.epoch
        self._behind = True  # the history may hold something for us after `_seen`
        self._bookmark_due = False
        self._expired = False
        self._stop_at: int | None = None
        self._parked: asyncio.Future[None] | None = None
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def stop(self, expired: bool = False) -> None:
        """Ends the watch after the changes made so far, or at once with Expired."""
        self._expired |= expired
        if self._stop_at is None:
            self._stop_at = self._collection.store.revision
        self._wake()

    def notice(self, revision: int) -> None:
        if not self._behind:
            self._behind = True
            if self._seen < revision:
                self._seen = revision - 1  # we were told of nothing in between, so skip it
            self._wake()

    async def __aiter__(self) -> AsyncGenerator[list[Event], None]:
        loop = asyncio.get_running_loop()
        store, watchers = self._collection.store, self._collection.watchers
        if self._epoch != watchers.epoch:
            self.stop()
        watchers.add(self)
        self._set_timers(loop)
        try:
            while not self._expired:
                if self._behind and (batch := self._read()):
                    yield batch
                if self._behind:
                    if self._stop_at is not None and self._seen >= self._stop_at:
                        return
                    await asyncio.sleep(0)  # a long backlog must not keep the loop to itself
                elif self._expired:
                    break
                elif self._bookmark_due:
                    self._bookmark_due = False
                    if store.revision > self._start:
                        yield [Event(BOOKMARK, Record("", store.revision, b""))]
                elif self._stop_at is not None:
                    return
                else:
                    self._parked = loop.create_future()
                    await self._parked
            raise Expired(self._seen, store.revision)
        finally:
            watchers.remove(self)
            for timer in self._timers.values():
                timer.cancel()

    def _read(self) -> list[Event]:
        history, selection = self._collection.history, self.selection
        changes = history.changes
        batch: list[Event] = []
        size = 0
        for position in range(history.position_after(self._seen), len(changes)):
            change = changes[position]
            if size >= BATCH_BYTES and change.revision > self._seen:
                return batch
            self._seen = change.revision
            if event := change.seen_through(selection):
                batch.append(event)
                size += len(event.record.data)
            else:
                size += 64  # skipping takes time too
        self._behind = False
        return batch

    def _wake(self) -> None:
        if self._parked is not None and not self._parked.done():
            self._parked.set_result(None)

    def _set_timers(self, loop: asyncio.AbstractEventLoop) -> None:
        def every_period() -> None:
            self._ask_bookmark()
            self._timers["period"] = loop.call_later(period, every_period)

        period = self._collection.store.limits.bookmark_seconds
        if self._bookmarks:
            self._timers["period"] = loop.call_later(period, every_period)
        if self._timeout is not None:
            self._timers["end"] = loop.call_later(self._timeout, self.stop)
            if self._bookmarks and (delay := self._timeout - _LAST_BOOKMARK) > 0:
                self._timers["last"] = loop.call_later(delay, self._ask_bookmark)

    def _ask_bookmark(self) -> None:
        self._bookmark_due = True
        self._wake()


def _nothing(_: Record) -> str:
    return ""


class Watchers:
    """A collection's open watches, by what they require.

    A kubelet's watch of its Pods is filed under [nodeName]["", "node-1"], and a plain watch of a
    namespace under [nothing]["default", ""]. A change looks up its own values.
    """

    def __init__(self) -> None:
        self.epoch = 0  # so that ending all watches also ends those not yet iterated
        self.filed: dict[Attribute, dict[tuple[str, str | None], set[Watch]]] = {}
        self._places: dict[Watch, tuple[Attribute, tuple[str, str]]] = {}

    def __len__(self) -> int:
        return len(self._places)

    def add(self, watch: Watch) -> None:
        anchor = watch.selection.anchor()
        attribute, (value,) = anchor if anchor and len(anchor[1]) == 1 else (_nothing, ("",))
        place = (watch.selection.namespace, value)
        self._places[watch] = attribute, place
        self.filed.setdefault(attribute, {}).setdefault(place, set()).add(watch)

    def remove(self, watch: Watch) -> None:
        attribute, place = self._places.pop(watch)
        places = self.filed[attribute]
        places[place].remove(watch)
        if not places[place]:
            del places[place]
        if not places:
            del self.filed[attribute]

    def tell(self, change: Change) -> None:
        record, old, revision = change.event.record, change.old, change.revision
        namespace = record.namespace
        for attribute, places in self.filed.items():
            for value in {attribute(record), attribute(old or record)}:
                for watch in places.get(("", value), ()):
                    watch.notice(revision)
                if namespace:
                    for watch in places.get((namespace, value), ()):
                        watch.notice(revision)

    def end(self, expired: bool) -> None:
        self.epoch += 1
        for watch in self._places:
            watch.stop(expired)
