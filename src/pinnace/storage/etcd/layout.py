"""Between records and etcd's pairs: key, encoding and encryption together."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import Object
from pinnace.storage.collection import Collection
from pinnace.storage.encryption import IDENTITY, UNSERVED, Encryption, Key
from pinnace.storage.errors import StorageError
from pinnace.storage.etcd import values
from pinnace.storage.etcd.keys import Keys, built_in
from pinnace.storage.record import NOTHING, Record, Strings

# Brings a built-in object that any release wrote to today's stored version and defaults, and
# gives its selectable fields. Raises KeyError for a version that it does not know.
Adopt = Callable[[Object], tuple[Object, Strings]]

# No key that writes is this one, so even a write that changes nothing stores the object anew. That
# is how operators bring a cluster's objects to the present storage version.
_OUTDATED = IDENTITY._replace(prefix=b"outdated")


class Found(NamedTuple):
    record: Record
    unknown: list[str]  # fields of a newer release, which the record lacks


class Layout:
    def __init__(
        self, prefix: str, encryption: Encryption, adopt: Adopt, as_json: bool = False
    ) -> None:
        self.keys = Keys(prefix)
        self.encryption = encryption
        self._adopt = adopt
        self._as_json = as_json

    def pack(self, name: str, key: str, obj: Object) -> tuple[bytes, Key]:
        seal, value = self.encryption.key_for(name), values.encode(name, obj, self._as_json)
        return seal.seal(self.keys.path(name, key), value), seal

    def unpack(self, collection: Collection, key: str, pair: Any) -> Found:
        """Raises StorageError."""
        name, path = collection.name, pair.key.decode(errors="replace")
        value, seal = self.encryption.unseal(name, path, pair.value)
        unknown: list[str] = []
        try:
            obj, fields = values.decode(name, key, value, unknown), NOTHING
            if name in built_in() and name not in UNSERVED:
                obj, fields = self._adopt(obj)
                seal = _OUTDATED if values.is_outdated(value, obj, self._as_json) else seal
            record = collection.record_of(key, obj, pair.mod_revision, fields)
        except DecodeError as error:
            raise StorageError(f"cannot decode {path!r} in etcd: {error}") from None
        except (LookupError, TypeError, AttributeError, ValueError):
            why = "it is not an object of a known kind and version"
            raise StorageError(f"cannot decode {path!r} in etcd: {why}") from None
        record.sealed_with = seal
        return Found(record, unknown)
