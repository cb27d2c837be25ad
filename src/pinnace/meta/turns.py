"""Long answers take turns, so that short requests wait for one piece of one, however many run."""

import asyncio
from functools import lru_cache


async def next_turn() -> None:
    """Returns once each caller before this one has had a turn of the loop to itself."""
    async with _line(asyncio.get_running_loop()):
        await asyncio.sleep(0)


@lru_cache(maxsize=1)
def _line(loop: asyncio.AbstractEventLoop) -> asyncio.Lock:
    return asyncio.Lock()
