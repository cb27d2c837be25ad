"""Selects by fields that only the served object has, as a webhook stands between it and the store.

Nothing is worked out in advance, so it does not matter which replica wrote an object, or whether
the webhook was up at the time.
"""

from collections.abc import Callable, Sequence

from pinnace.meta.objects import Object
from pinnace.meta.selectors import FieldSelector
from pinnace.registry.resource import Resource
from pinnace.storage.history import ADDED, DELETED, MODIFIED, Event
from pinnace.storage.record import Record, Strings
from pinnace.storage.selection import Page, Selection

_AT_ONCE = 500
_KEY_FIELDS = ("metadata.name", "metadata.namespace")


class Sieve:
    def __init__(self, resource: Resource, selection: Selection) -> None:
        self._resource = resource
        self._fields_of: Callable[[Object], Strings] | None = resource.strategy.served_fields
        self._terms = FieldSelector()
        self.stored = selection  # what the store can answer by itself
        if self._fields_of:
            terms = selection.fields.terms
            self._terms = FieldSelector(tuple(t for t in terms if t.path not in _KEY_FIELDS))
            by_key = FieldSelector(tuple(t for t in terms if t.path in _KEY_FIELDS))
            self.stored = Selection(selection.namespace, selection.labels, by_key)

    async def read(
        self, revision: int | None = None, after: str | None = None, limit: int = 0
    ) -> Page:
        """As `Collection.read`."""
        collection = self._resource.collection
        if not self._terms:
            return await collection.read(self.stored, revision=revision, after=after, limit=limit)
        found: list[Record] = []
        while True:
            page = await collection.read(
                self.stored, revision=revision, after=after, limit=_AT_ONCE
            )
            found += filter((await self._matching(page.records)).__contains__, page.records)
            if 0 < limit < len(found) or not page.more:
                return Page(found[: limit or None], page.revision, None, 0 < limit < len(found))
            revision, after = page.revision, page.records[-1].key

    async def events(self, batch: Sequence[Event]) -> Sequence[Event]:
        """Of a watch of `stored`. An object that starts or stops matching is added or deleted."""
        if not self._terms:
            return batch
        steps = [(kind, self._before(Event(kind, record)), record) for kind, record in batch]
        matching = await self._matching(list({r for _, *pair in steps for r in pair if r}))
        events = []
        for kind, before, record in steps:
            if kind != DELETED and record in matching:
                events.append(Event(MODIFIED if before in matching else ADDED, record))
            elif before and before in matching:
                events.append(Event(DELETED, before.at(record.revision)))
        return events

    def _before(self, event: Event) -> Record | None:
        if event.type != MODIFIED:
            return event.record if event.type == DELETED else None
        history = self._resource.collection.history
        places = range(history.position_after(event.record.revision - 1), len(history.changes))
        changes = (history.changes[place] for place in places)
        return next(change.old for change in changes if change.new is event.record)

    async def _matching(self, records: Sequence[Record]) -> set[Record]:
        assert self._fields_of is not None
        served = await self._resource.strategy.present(records)
        return {
            record
            for record, form in zip(records, served, strict=True)
            if self._terms.matches(self._fields_of(form.load()))
        }
