"""Keeps costly evaluations off the event loop.

A whole budget is seconds of work. So a caller tries with QUICK_COST, which nearly everything fits
in, and only if that runs out starts again with `in_background`.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

QUICK_COST = 25_000
REQUEST_BUDGET = 10_000_000  # for all the rules of one object, or of one policy binding

_WORKER = ThreadPoolExecutor(1, "cel")  # each busy thread takes its share of the interpreter


@dataclass(slots=True)
class Budget:
    """The cost that several evaluations may spend between them."""

    left: int = REQUEST_BUDGET


class Costly(Exception):
    """The quick try ran out."""


async def in_background(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_WORKER, work)
