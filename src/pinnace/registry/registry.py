"""The store, the served resources, and those whom a verb must ask."""

from collections.abc import Callable
from typing import TypeVar

from pinnace.meta.objects import Object, key_of, split_api_version
from pinnace.registry.client import Client
from pinnace.registry.mirror import Mirror
from pinnace.registry.protocols import Admission, Authorizer, TokenIssuer, TokenReviewer
from pinnace.registry.resource import ResourceTable
from pinnace.registry.settings import Settings
from pinnace.storage.store import Store
from pinnace.transport.client import Client as Outgoing

T = TypeVar("T")


class Registry:
    # These need the registry themselves, so `server` sets them once it exists.
    admission: Admission
    authorizer: Authorizer
    token_reviewer: TokenReviewer
    token_issuer: TokenIssuer

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.resources = ResourceTable()
        self.outgoing = Outgoing()  # for webhooks and aggregated servers

    def client(self, api_version: str, plural: str) -> Client:
        """Acts as the server itself. Raises KeyError for a resource that does not exist."""
        resource = self.resources.find_any(*split_api_version(api_version), plural)
        if resource is None:
            raise KeyError(f"{plural} is not served in {api_version}")
        return Client(resource)

    def peek(self, collection: str, name: str, namespace: str = "") -> Object | None:
        """A copy of a stored object, at once. On etcd it may be a moment behind."""
        record = self.store.collection(collection).get(key_of(namespace, name))
        return record.load() if record else None

    def mirror(self, collection: str, digest: Callable[[Object], T]) -> Mirror[T]:
        return Mirror(self.store.collection(collection), digest)
