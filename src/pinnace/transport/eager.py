"""Runs a coroutine at once, and without a task unless it asks for one.

Most requests wait for nothing, or only for their commit, and a task would be a good part of their
cost. Futures, locks, queues, sleeps and threads need no task. `asyncio.timeout`, `wait_for` and
`TaskGroup` do: call `own_task` first.
"""

import asyncio
from collections.abc import Coroutine
from typing import Any


async def own_task() -> None:
    """Makes sure that the caller runs in a task from here on."""
    if asyncio.current_task() is None:
        await asyncio.sleep(0)


def end_of_turn() -> asyncio.Future[None]:
    """As `asyncio.sleep(0)`, but it needs no task."""
    loop = asyncio.get_running_loop()
    turn: asyncio.Future[None] = loop.create_future()
    loop.call_soon(lambda: None if turn.done() else turn.set_result(None))
    return turn


class Job:
    """A coroutine that is stepped by callbacks, until it yields its turn and becomes a task."""

    __slots__ = ("_awaited", "_cancelled", "_coroutine")

    def __init__(self, coroutine: Coroutine[Any, Any, None]) -> None:
        self._coroutine = coroutine
        self._awaited: asyncio.Future[Any] | None = None
        self._cancelled = False

    def step(self, _: object = None) -> None:
        """Runs up to the next wait. Call it once, from outside any task; the rest follows."""
        self._awaited = None
        try:
            if self._cancelled:
                self._cancelled = False
                awaited = self._coroutine.throw(asyncio.CancelledError())
            else:
                awaited = self._coroutine.send(None)
        except (StopIteration, asyncio.CancelledError):
            return
        if awaited is None:
            self._awaited = asyncio.get_running_loop().create_task(self._coroutine)
        else:
            awaited._asyncio_future_blocking = False  # what a task does on receiving a future
            awaited.add_done_callback(self.step)
            self._awaited = awaited
        if self._cancelled:
            self.cancel()

    def cancel(self) -> None:
        """Raises CancelledError in the coroutine, on a later turn of the loop."""
        self._cancelled = self._awaited is None or not self._awaited.cancel()
