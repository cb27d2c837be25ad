"""Keeps costly evaluations off the event loop.

A whole budget is seconds of work. So a caller tries with QUICK_COST, which nearly everything fits
in, and only if that runs out starts again with `in_background`.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

QUICK_COST = 25_000

_WORKER = ThreadPoolExecutor(1, "cel")  # each busy thread takes its share of the interpreter


class Costly(Exception):
    """The quick try ran out."""


async def in_background(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_WORKER, work)
