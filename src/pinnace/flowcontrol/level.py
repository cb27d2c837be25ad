"""A priority level: so many seats, and fair queues for those who find none free.

Each flow is dealt the same hand of queues every time, and joins the one with the least work in it.
So a flood fills only its own hand, and another flow nearly always holds a queue outside that. The
next to be seated is the head of the queue that has been served least.
"""

import asyncio
import random
from collections import deque
from typing import NamedTuple


class Refused(Exception):
    """Its text is the reason: concurrency-limit, queue-full or time-out."""


class Queuing(NamedTuple):
    queues: int
    hand_size: int
    length: int


class _Waiter(NamedTuple):
    seats: int
    seated: asyncio.Future[None]


class _Queue:
    def __init__(self, served: int) -> None:
        self.waiters: deque[_Waiter] = deque()
        self.work = 0  # the seats that its waiters want
        self.served = served


class Level:
    def __init__(self, name: str) -> None:
        self.name = name
        self.nominal = 0
        self.borrowed = 0
        self.exempt = False
        self.queuing: Queuing | None = None
        self.in_use = 0
        self.peak_demand = 0
        self._queues: dict[int, _Queue] = {}  # only those with waiters
        self._served = 0  # where a queue that was empty joins the race

    @property
    def widest(self) -> int:
        """The most seats that one request takes."""
        hand = self.queuing.hand_size if self.queuing else 1
        return max(1, min(10, -(-self.nominal * 15 // 100), self.nominal // hand))

    def take(self, seats: int) -> bool:
        if self._queues or not self._has_room(seats):
            return False
        self.in_use += seats
        if self.in_use > self.peak_demand:
            self.peak_demand = self.in_use
        return True

    def release(self, seats: int) -> None:
        self.in_use -= seats
        if self._queues:
            self.seat_waiters()

    async def wait(self, flow: str, seats: int, patience: float) -> None:
        """Returns with the seats taken. Raises Refused."""
        waiting = sum(queue.work for queue in self._queues.values())
        self.peak_demand = max(self.peak_demand, self.in_use + waiting + seats)
        if self.queuing is None:
            raise Refused("concurrency-limit")
        hand = random.Random(flow).sample(range(self.queuing.queues), self.queuing.hand_size)
        number = min(hand, key=lambda n: self._queues[n].work if n in self._queues else 0)
        queue = self._queues.setdefault(number, _Queue(self._served))
        if len(queue.waiters) >= self.queuing.length:
            raise Refused("queue-full")
        loop = asyncio.get_running_loop()
        waiter = _Waiter(seats, loop.create_future())
        queue.waiters.append(waiter)
        queue.work += seats
        timer = loop.call_later(patience, _give_up, waiter)
        self.seat_waiters()
        try:
            await waiter.seated
        except BaseException:
            if waiter in queue.waiters:
                self._dequeue(number, waiter)
                self.seat_waiters()
            elif not waiter.seated.cancelled() and not waiter.seated.exception():
                self.release(seats)  # seated just as its client left
            raise
        finally:
            timer.cancel()

    def seat_waiters(self) -> None:
        while self._queues:
            number, queue = min(self._queues.items(), key=lambda item: _finish(item[1]))
            waiter = queue.waiters[0]
            if not waiter.seated.done():
                if not self._has_room(waiter.seats):
                    return
                self.in_use += waiter.seats
                self._served = max(self._served, queue.served)
                queue.served += waiter.seats
                waiter.seated.set_result(None)
            self._dequeue(number, waiter)

    def _dequeue(self, number: int, waiter: _Waiter) -> None:
        queue = self._queues[number]
        queue.waiters.remove(waiter)
        queue.work -= waiter.seats
        if not queue.waiters:
            del self._queues[number]

    def _has_room(self, seats: int) -> bool:
        # A wide request is busy on the one CPU rather than waiting, so more seats would not help.
        limit = self.nominal + self.borrowed if seats == 1 else self.nominal
        return self.in_use + seats <= limit or self.exempt or not self.in_use


def _finish(queue: _Queue) -> int:
    return queue.served + queue.waiters[0].seats


def _give_up(waiter: _Waiter) -> None:
    if not waiter.seated.done():
        waiter.seated.set_exception(Refused("time-out"))
