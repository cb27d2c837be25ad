"""The server's access control, built in this process on a store in memory."""

from pinnace.registry.registry import Registry
from pinnace.server.access import Access
from pinnace.server.options.parser import parse_options
from pinnace.storage.memory import MemoryBackend
from pinnace.storage.store import Store
from pinnace.transport.http import Connection, Request
from tests.support.credentials import write_credentials


async def wire(folder, *flags):
    """The options, the registry and the Access that these flags give."""
    write_credentials(folder)
    store = Store(MemoryBackend())
    await store.open()
    options, registry = parse_options(flags), Registry(store, None)
    signing_key = options.service_account_signing_key_file or folder / "sa.key"
    return options, registry, Access(options, registry, [], signing_key)


def bearing(token):
    headers = [(b"authorization", f"Bearer {token}".encode())] if token else []
    return Request("GET", "/api", headers, Connection(("127.0.0.1", 1)))


async def put(registry, collection, obj):
    stored, meta = registry.store.collection(collection), obj["metadata"]
    key = "/".join(filter(None, [meta.get("namespace"), meta["name"]]))
    return await stored.put(obj, {}, stored.get(key))
