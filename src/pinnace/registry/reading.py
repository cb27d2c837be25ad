"""get, list and watch."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

from pinnace.meta import errors, names
from pinnace.meta.fields import Field
from pinnace.meta.text import quote
from pinnace.meta.turns import next_turn
from pinnace.registry.call import Call
from pinnace.registry.options import ListOptions, revision_of
from pinnace.registry.paging import LATEST, ExpiredToken, read_token
from pinnace.registry.resource import Resource
from pinnace.registry.sieve import Sieve
from pinnace.storage.errors import Expired
from pinnace.storage.history import Event
from pinnace.storage.record import Record
from pinnace.storage.selection import Page

FUTURE_REVISION_WAIT = 3.0
INITIAL_EVENTS_END = "k8s.io/initial-events-end"


def key_for(call: Call, resource: Resource) -> str:
    if problems := names.path_segment(call.name):
        raise errors.bad_request(
            f"Name parameter invalid: {quote(call.name)}: {';'.join(problems)}"
        )
    if resource.namespaced and not call.namespace:
        raise errors.bad_request("Namespace parameter required.")
    return call.key(resource.namespaced)


async def get(call: Call, resource: Resource, resource_version: str = "") -> Record:
    strategy = resource.strategy
    if strategy.compute:
        found = (obj for obj in await strategy.compute() if obj["metadata"]["name"] == call.name)
        record = next((Record.of(strategy.accept(obj), {}) for obj in found), None)
    else:
        await _be_as_fresh_as(resource, resource_version)
        record = resource.collection.get(key_for(call, resource))
    if record is None:
        raise errors.not_found(resource, call.name)
    return (await strategy.present((record,)))[0]


async def list_page(resource: Resource, options: ListOptions) -> Page:
    """Of stored records, which the caller presents as it goes."""
    strategy, selection = resource.strategy, options.selection
    if strategy.compute:
        records = [Record.of(strategy.accept(obj), {}) for obj in await strategy.compute()]
        return Page([record for record in records if selection.matches(record)], 0, None, False)
    if options.token:
        return await _continue_list(resource, options)
    try:
        asked = _revision(options.resource_version)
    except errors.ApiError as error:
        raise errors.bad_request(f"invalid resource version: {error}") from None
    await _be_as_fresh_as(resource, options.resource_version)
    exact = options.match == "Exact" or (asked and options.limit and not options.match)
    limit = 0 if options.resource_version == "0" else options.limit
    try:
        return await Sieve(resource, selection).read(asked if exact else None, limit=limit)
    except Expired:
        raise errors.expired("The resourceVersion for the provided list is too old.") from None


async def _continue_list(resource: Resource, options: ListOptions) -> Page:
    if options.resource_version not in ("", "0"):
        raise errors.bad_request("specifying resource version is not allowed when using continue")
    selection = options.selection
    revision, after = read_token(options.token, selection.namespace)
    at = None if revision <= LATEST else revision
    await _be_as_fresh_as(resource, str(at or ""))
    try:
        return await Sieve(resource, selection).read(at, after, options.limit)
    except Expired:
        raise ExpiredToken(after, selection.namespace) from None


async def _be_as_fresh_as(resource: Resource, resource_version: str) -> None:
    store = resource.registry.store
    if not resource_version:
        await store.catch_up()
    elif not await store.reach(revision := _revision(resource_version), FUTURE_REVISION_WAIT):
        error = errors.timeout(
            f"Too large resource version: {revision}, current: {store.revision}", retry_after=1
        )
        cause = errors.cause("ResourceVersionTooLarge", "Too large resource version")
        error.details = {"causes": [cause], **(error.details or {})}
        raise error


def _revision(resource_version: str) -> int:
    try:
        return revision_of(resource_version)
    except ValueError as error:
        problem = Field(resource_version, "resourceVersion").invalid(str(error))
        raise errors.unexplained(str(problem)) from None


async def watch(
    resource: Resource, options: ListOptions, listed: Callable[[], None]
) -> AsyncGenerator[Sequence[Event], None]:
    """Batches of events as this version serves them. Expired may be raised among them.

    `listed` is called once the initial events, if there are any, have been taken.
    """
    revision = _revision(options.resource_version)
    if not options.resource_version:
        await resource.registry.store.catch_up()
    return _events(resource, options, revision, listed)


async def _events(
    resource: Resource, options: ListOptions, revision: int, listed: Callable[[], None]
) -> AsyncGenerator[Sequence[Event], None]:
    collection, strategy = resource.collection, resource.strategy
    sieve = Sieve(resource, options.selection)
    if options.initial_events:
        await _be_as_fresh_as(resource, str(revision))
        page = await sieve.read()
        revision = page.revision
        for number, piece in enumerate(page.pieces()):
            if number:
                await next_turn()
            yield [Event("ADDED", record) for record in await strategy.present(piece)]
        del page  # or a long watch would keep every object as it was
        if options.bookmarks:
            yield [_bookmark(resource, revision, {INITIAL_EVENTS_END: "true"})]
    listed()
    revision = revision or resource.registry.store.revision
    stream = collection.watch(sieve.stored, revision, options.bookmarks, options.timeout)
    async with aclosing(aiter(stream)) as batches:
        async for batch in batches:
            if batch[-1].type == "BOOKMARK":  # which comes alone
                yield [_bookmark(resource, batch[-1].record.revision, {})]
                continue
            events = await sieve.events(batch) if strategy.served_fields else batch
            stored = [event.record for event in events]
            served = await strategy.present(stored)
            if served is not stored:
                pairs = zip(events, served, strict=True)
                events = [Event(event.type, record) for event, record in pairs]
            yield events


def _bookmark(resource: Resource, revision: int, annotations: dict[str, str]) -> Event:
    metadata = {"resourceVersion": str(revision), "annotations": annotations}
    typed = {"kind": resource.kind, "apiVersion": resource.api_version, "metadata": metadata}
    return Event("BOOKMARK", Record.of(resource.strategy.conform(typed), {}))
