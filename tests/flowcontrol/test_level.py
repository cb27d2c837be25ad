import asyncio
import contextlib
import random

import pytest

from pinnace.flowcontrol.level import Level, Queuing, Refused


def level_of(seats, queuing):
    level = Level("test")
    level.nominal, level.queuing = seats, queuing
    return level


async def test_a_quiet_flow_is_seated_ahead_of_a_flood():
    level, order = level_of(1, Queuing(64, 4, 50)), []

    async def request(flow):
        await level.wait(flow, 1, 60)
        order.append(flow)
        await asyncio.sleep(0)
        level.release(1)

    assert level.take(1)
    requests = asyncio.gather(*map(request, ["flood"] * 100 + ["quiet"]))
    await asyncio.sleep(0)
    level.release(1)
    await requests
    assert order.index("quiet") <= 4


async def test_the_three_refusals():
    level = level_of(1, None)
    assert level.take(1)
    with pytest.raises(Refused, match="concurrency-limit"):
        await level.wait("a", 1, 60)
    level.queuing = Queuing(1, 1, 1)
    first = asyncio.create_task(level.wait("a", 1, 0.05))
    await asyncio.sleep(0)
    with pytest.raises(Refused, match="queue-full"):
        await level.wait("a", 1, 60)
    with pytest.raises(Refused, match="time-out"):
        await first


@pytest.mark.parametrize("seed", range(20))
async def test_no_seat_is_lost_or_given_twice_whoever_leaves(seed):
    draw, level = random.Random(seed), level_of(5, Queuing(4, 2, 6))

    async def request(seats):
        with contextlib.suppress(Refused):
            if not level.take(seats):
                await level.wait(draw.choice("abc"), seats, draw.choice([0, 60]))
            try:
                assert level.in_use <= 5
                for _ in range(draw.randrange(6)):
                    await asyncio.sleep(0)
            finally:
                level.release(seats)

    tasks = []
    for _ in range(200):
        tasks.append(asyncio.create_task(request(draw.randint(1, 3))))
        if draw.random() < 0.5:
            draw.choice(tasks[-8:]).cancel()
        await asyncio.sleep(0)
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    assert not any(isinstance(outcome, Exception) for outcome in outcomes)
    assert level.in_use == 0
    assert level.take(5)
