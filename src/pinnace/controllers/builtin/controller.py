"""A controller: changes to the store put keys in a queue, and each key is brought in order."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

from pinnace.meta import log
from pinnace.meta.errors import ApiError
from pinnace.registry.client import Client
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource
from pinnace.registry.user import AUTHENTICATED, MASTERS, User
from pinnace.storage.record import Record

Key = TypeVar("Key", bound=Hashable)

_AT_ONCE = 64
_FIRST_RETRY, _LAST_RETRY = 0.005, 30.0


class Controller(ABC, Generic[Key]):
    account = ""  # the service account that the controller manager would use, for webhooks to see
    manager = "kube-controller-manager"

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.stored: dict[str, Resource] = {}  # by collection, once `observe_all` has been called
        groups = (
            MASTERS,
            "system:serviceaccounts",
            "system:serviceaccounts:kube-system",
            AUTHENTICATED,
        )
        self._user = User(f"system:serviceaccount:kube-system:{self.account}", groups=groups)
        self._waiting: dict[Key, None] = {}
        self._running: dict[Key, asyncio.Task[None]] = {}
        # With when each is due: for under a millisecond, uvloop gives a handle that cannot say.
        self._timers: dict[Key, tuple[float, asyncio.Handle]] = {}
        self._retries: dict[Key, float] = {}
        self._stops: list[Callable[[], None]] = []

    @abstractmethod
    def start(self) -> None:
        """Sets up its observers."""

    @abstractmethod
    async def sync(self, key: Key) -> None:
        """Runs for one key at a time, and again later if it raises ApiError."""

    def stop(self) -> None:
        for stop in self._stops:
            stop()
        self._waiting.clear()
        for _, timer in self._timers.values():
            timer.cancel()
        for task in self._running.values():
            task.cancel()

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    async def settle(self) -> None:
        """Waits until nothing is left to do at once."""
        while self._running:
            await asyncio.wait(self._running.values())

    def add(self, key: Key) -> None:
        self._waiting[key] = None
        if key not in self._running and len(self._running) < _AT_ONCE:
            self._begin(key)

    def add_after(self, key: Key, seconds: float) -> None:
        def due() -> None:
            del self._timers[key]
            self.add(key)

        loop = asyncio.get_running_loop()
        moment = loop.time() + seconds
        if key in self._timers:
            standing, timer = self._timers[key]
            if standing <= moment:
                return
            timer.cancel()
        self._timers[key] = moment, loop.call_later(seconds, due)

    def observe(self, collection: str, changed: Callable[[Record, bool], object]) -> None:
        """`changed` gets each object's latest state, and whether it is gone."""

        def tell(old: Record | None, new: Record | None) -> None:
            if record := new or old:
                changed(record, new is None)

        self._stops.append(self.registry.store.collection(collection).observe(tell))

    def observe_all(self, changed: Callable[[str, Record, bool], object]) -> None:
        """As `observe`, with the collection's name first, for all that are or will be served."""
        followed: set[str] = set()

        def follow() -> None:
            self.stored = self.registry.resources.stored()
            for name in self.stored.keys() - followed:
                followed.add(name)
                self.observe(name, partial(changed, name))
            self.resources_changed()

        follow()
        self._stops.append(self.registry.resources.on_change(follow))

    def resources_changed(self) -> None:
        """For one that observes all."""

    def client(self, resource: Resource | tuple[str, str]) -> Client:
        """For a resource, or an API version and a plural."""
        plain = self.registry.client(*resource) if isinstance(resource, tuple) else Client(resource)
        return replace(plain, user=self._user, manager=self.manager)

    def _begin(self, key: Key) -> None:
        self._running[key] = asyncio.create_task(self._work(key))

    async def _work(self, key: Key) -> None:
        del self._waiting[key]
        try:
            await self.sync(key)
            self._retries.pop(key, None)
        except ApiError as error:
            if error.code not in (404, 409):  # which say only that the world has moved on
                log.error("Will try again", controller=self.account, key=str(key), err=error)
            self._retries[key] = min(2 * self._retries.get(key, _FIRST_RETRY), _LAST_RETRY)
            self.add_after(key, self._retries[key])
        except Exception:
            log.exception("A controller failed", controller=self.account, key=str(key))
        finally:
            del self._running[key]
            idle = next((each for each in self._waiting if each not in self._running), None)
            if idle is not None:
                self._begin(idle)
