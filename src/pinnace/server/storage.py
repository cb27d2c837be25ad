"""Opens the store that the options name."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pinnace.kinds.catalog import strategy_for
from pinnace.meta.objects import Object
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource
from pinnace.registry.settings import Settings
from pinnace.registry.strategy import Strategy
from pinnace.schema import facts
from pinnace.server.options.flag import OptionError
from pinnace.server.options.storage import PROTOBUF, Storage
from pinnace.storage.backend import Backend
from pinnace.storage.encryption import Encryption
from pinnace.storage.errors import StorageError
from pinnace.storage.memory import MemoryBackend
from pinnace.storage.record import Strings
from pinnace.storage.store import Store

if TYPE_CHECKING:
    from pinnace.storage.etcd.backend import EtcdBackend


async def open_store(options: Storage, folder: Callable[[], Path]) -> Store:
    """`folder` makes and returns the data folder. Raises OptionError."""
    store = Store(_backend(options, folder, encryption_of(options)))
    try:
        await store.open()
    except StorageError as error:
        raise OptionError(error.message) from None
    if options.encryption_provider_config and options.encryption_provider_config_automatic_reload:
        from pinnace.server.encryption import follow_keys

        follow_keys(options.encryption_provider_config, store)
    return store


def encryption_of(options: Storage) -> Encryption:
    if options.encryption_provider_config is None:
        return Encryption()
    from pinnace.server.encryption import read_keys

    return Encryption(read_keys(options.encryption_provider_config))


def _backend(options: Storage, folder: Callable[[], Path], encryption: Encryption) -> Backend:
    if options.etcd_servers and options.in_memory:
        raise OptionError("--etcd-servers and --in-memory exclude each other")
    if options.etcd_servers:
        return etcd_backend(options, encryption)
    if options.etcd_cafile or options.etcd_certfile or options.etcd_keyfile:
        raise OptionError("etcd's certificates are given, but not --etcd-servers")
    if options.in_memory:
        return MemoryBackend()
    from pinnace.storage.sqlite.backend import SqliteBackend

    return SqliteBackend(folder(), encryption)


def etcd_backend(options: Storage, encryption: Encryption) -> EtcdBackend:
    from pinnace.server.etcd_tls import tls_by_url
    from pinnace.storage.etcd.backend import EtcdBackend
    from pinnace.storage.etcd.layout import Layout

    layout = Layout(options.etcd_prefix, encryption, adopt, options.storage_media_type != PROTOBUF)
    tls_for = tls_by_url(options)
    return EtcdBackend(options.etcd_servers, tls_for, layout, options.etcd_compaction_interval)


def adopt(obj: Object) -> tuple[Object, Strings]:
    """An object from etcd as this release would have stored it, and its selectable fields."""
    strategy = _strategy(obj["apiVersion"], obj["kind"])
    strategy.default(obj)
    stored = strategy.to_stored(strategy.conform(obj))
    return stored, strategy.fields_of(stored)


@cache
def _strategy(api_version: str, kind: str) -> Strategy:
    """Of a registry that serves nobody: the store is read before the server's own exists."""
    registry = Registry(Store(MemoryBackend()), Settings(True, (), range(0), 0))
    for row in facts.resources():
        resource = Resource(registry, strategy_for, **vars(row), list_kind=f"{row.kind}List")
        if (resource.api_version, resource.kind) == (api_version, kind):
            return resource.strategy
    raise KeyError(f"{api_version}, Kind={kind}")
