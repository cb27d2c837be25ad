"""Starts the built-in controllers that --controllers names."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from typing import Any

from pinnace.controllers.background import Background
from pinnace.controllers.builtin.controller import Controller
from pinnace.controllers.builtin.election import Election
from pinnace.controllers.builtin.furnishing import DefaultAccounts, RootCaPublisher
from pinnace.controllers.builtin.garbage import GarbageCollector
from pinnace.controllers.builtin.namespaces import NamespaceDeleter
from pinnace.controllers.builtin.protection import ClaimProtection, VolumeProtection
from pinnace.controllers.builtin.quota import QuotaCounter
from pinnace.controllers.builtin.role_aggregation import RoleAggregator
from pinnace.registry.registry import Registry
from pinnace.server.options.cluster import CONTROLLERS
from pinnace.server.options.parser import Options


class Controllers:
    def __init__(self, options: Options, registry: Registry, root_ca: bytes) -> None:
        makers: dict[str, Callable[[], Controller[Any]]] = {
            "garbagecollector": lambda: GarbageCollector(registry),
            "namespace": lambda: NamespaceDeleter(registry),
            "serviceaccount": lambda: DefaultAccounts(registry),
            "root-ca-cert-publisher": lambda: RootCaPublisher(registry, root_ca.decode()),
            "clusterrole-aggregation": lambda: RoleAggregator(registry),
            "resourcequota": lambda: QuotaCounter(registry),
            "pvc-protection": lambda: ClaimProtection(registry),
            "pv-protection": lambda: VolumeProtection(registry),
        }
        self._registry = registry
        self._makers = {name: makers[name] for name in _chosen(options.controllers)}
        self._elected = bool(options.etcd_servers)
        self._running: list[Controller[Any]] = []

    def start(self, background: Background, closing: AsyncExitStack) -> None:
        for name, make in self._makers.items():
            if self._elected:
                election = Election(self._registry, name, make)
                background.spawn(election.run())
                background.farewells.append(election.resign)
            else:
                self._running.append(controller := make())
                controller.start()
                closing.callback(controller.stop)

    async def settle(self) -> None:
        """Waits until they have done what there is to do at once."""
        while busy := [each for each in self._running if each.is_busy]:
            await asyncio.gather(*(each.settle() for each in busy))


def _chosen(words: Sequence[str]) -> list[str]:
    return [n for n in CONTROLLERS if f"-{n}" not in words and (n in words or "*" in words)]
