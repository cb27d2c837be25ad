"""Joins connections that have left HTTP."""

import asyncio
from collections.abc import Awaitable

from pinnace.transport.http import Tunnel


async def until_first_ends(*work: Awaitable[None]) -> None:
    """Runs all at once. The first to end cancels the others, and its error is raised."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


async def splice(one: Tunnel, other: Tunnel) -> None:
    """Copies both ways until either closes."""
    await until_first_ends(_copy(one, other), _copy(other, one))


async def _copy(source: Tunnel, target: Tunnel) -> None:
    while data := await source.receive():
        await target.send(data)
