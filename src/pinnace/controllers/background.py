"""Runs the server's own loops, and stops them together."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Container, Coroutine, Iterable
from typing import Any

from pinnace.controllers.pending import Pending
from pinnace.meta import log
from pinnace.meta.errors import ApiError
from pinnace.storage.collection import Collection
from pinnace.storage.errors import Stale
from pinnace.storage.record import Record

_FIRST_RETRY, _LAST_RETRY = 0.05, 10.0
_FAREWELL_SECONDS = 2


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self.farewells: list[Callable[[], Awaitable[object]]] = []

    def spawn(self, loop: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(loop)
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    async def keep(
        self,
        what: str,
        reconcile: Callable[[], Awaitable[object]],
        every: float | None = 60,
        watching: Iterable[Collection] = (),
        keys: Container[str] | None = None,
    ) -> None:
        """Reconciles now, and then on each change, at each interval, and soon after a failure."""
        changed = Pending(what)

        def notice(old: Record | None, new: Record | None) -> None:
            if keys is None or ((record := new or old) and record.key in keys):
                changed.set()

        for collection in watching:
            collection.observe(notice)
        changed.clear()
        succeeded = await _try(what, reconcile)
        self.spawn(_repeat(what, reconcile, every, changed, succeeded))

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with contextlib.suppress(TimeoutError, ApiError, Stale):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                for farewell in self.farewells:
                    await farewell()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            try:
                task.result()
            except Exception:
                log.exception("A background loop failed")


async def _repeat(
    what: str,
    reconcile: Callable[[], Awaitable[object]],
    every: float | None,
    changed: asyncio.Event,
    succeeded: bool,
) -> None:
    retry = _FIRST_RETRY
    while True:
        if succeeded:
            retry = _FIRST_RETRY
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(every):
                    await changed.wait()
        else:
            await asyncio.sleep(retry)
            retry = min(2 * retry, _LAST_RETRY)
        changed.clear()
        succeeded = await _try(what, reconcile)


async def _try(what: str, reconcile: Callable[[], Awaitable[object]]) -> bool:
    try:
        await reconcile()
    except ApiError as error:
        if error.code != 409:  # another writer, often another replica, came first
            log.error(f"Failed to keep {what} in order, will retry", err=error)
        return False
    return True
