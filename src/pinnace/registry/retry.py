"""Runs a write against the latest state of its object until no other write comes between."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object
from pinnace.registry.call import Call
from pinnace.registry.reading import key_for
from pinnace.registry.resource import Resource
from pinnace.storage.errors import Stale
from pinnace.storage.record import Record

T = TypeVar("T")


async def with_latest(
    call: Call, resource: Resource, once: Callable[[Record | None, Object | None], Awaitable[T]]
) -> T:
    """`once` gets the stored record and a copy of the object as served, and may raise Stale."""
    key, collection = key_for(call, resource), resource.collection
    while True:
        stored = await collection.latest(key)
        live = (await resource.strategy.present((stored,)))[0].load() if stored else None
        try:
            return await once(stored, live)
        except Stale:
            call.step("Retrying after a conflict")
        except ApiError as error:
            if error.code >= 500:  # no refusal: the write may have landed, so it must not run again
                raise
            # On etcd, the refusal may rest on a state that another replica has already changed.
            await resource.registry.store.catch_up()
            if collection.get(key) is stored:
                raise
