"""When a controller comes back to a key, on the loop that the server uses."""

import asyncio

import pytest
import uvloop

from pinnace.controllers.builtin.controller import Controller


class Listening(Controller):
    def start(self):
        self.synced = asyncio.Queue()

    async def sync(self, key):
        self.synced.put_nowait(key)


@pytest.mark.parametrize("delays", [(0.0001, 600), (600, 0.0001), (0, 0.0001), (600, 0.01, 300)])
def test_the_soonest_of_several_delays_holds(delays):
    async def first_synced():
        controller = Listening(None)
        controller.start()
        for seconds in delays:
            controller.add_after("key", seconds)
        return await asyncio.wait_for(controller.synced.get(), 30)

    assert uvloop.run(first_synced()) == "key"
