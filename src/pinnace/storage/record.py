"""A stored object: immutable bytes, what selectors need, and a cache of its other encodings."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

import orjson

from pinnace.codec.json import dump
from pinnace.meta.objects import Object, key_of
from pinnace.storage.encryption import IDENTITY

T = TypeVar("T")
Strings = Mapping[str, str]
FieldsOf = Callable[[Object], Strings]

NOTHING: Strings = {}
_ENTRY_BYTES = 400  # what the cache itself spends on one value
_PARSED_FACTOR = 6  # dicts take about this many times the size of their JSON


class Record:
    __slots__ = (
        "cache",
        "data",
        "expires",
        "fields",
        "key",
        "labels",
        "memo",
        "revision",
        "sealed_with",
    )

    def __init__(
        self,
        key: str,
        revision: int,
        data: bytes,
        labels: Strings = NOTHING,
        fields: Strings = NOTHING,
        expires: float | None = None,
    ) -> None:
        self.key = key
        self.revision = revision
        self.data = data
        self.labels = labels
        self.fields = fields
        self.expires = expires
        self.sealed_with = IDENTITY
        self.memo: dict[Hashable, Any] | None = None
        self.cache: DerivedCache | None = None  # set for as long as a store holds the record

    @classmethod
    def of(cls, obj: Object, fields: Strings = NOTHING) -> Record:
        """A record that no store holds."""
        metadata = obj.get("metadata") or {}
        key = key_of(metadata.get("namespace", ""), metadata.get("name", ""))
        version = metadata.get("resourceVersion", "")
        revision = int(version) if version.isdecimal() and len(version) < 20 else 0
        return cls(key, revision, dump(obj), metadata.get("labels") or NOTHING, fields)

    @property
    def namespace(self) -> str:
        return self.key.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    def load(self) -> Object:
        """A fresh copy, which the caller may change."""
        obj: Object = orjson.loads(self.data)
        return obj

    def derived(self, key: Hashable, make: Callable[[Record], T]) -> T:
        """`make(self)`, remembered under `key` while there is room. Nobody may change it."""
        value: T
        if self.memo is not None and key in self.memo:
            value = self.memo[key]
            return value
        value = make(self)
        if self.memo is None:
            self.memo = {}
        self.memo[key] = value
        if self.cache is not None:
            self.cache.charge(self, value)
        return value

    def at(self, revision: int) -> Record:
        """The same state under a later revision, as a deletion reports it."""
        obj = self.load()
        obj["metadata"]["resourceVersion"] = str(revision)
        return Record(self.key, revision, dump(obj), self.labels, self.fields)

    def __repr__(self) -> str:
        return f"<Record {self.key}@{self.revision}>"


class DerivedCache:
    """Keeps the derived values of all records under a number of bytes, dropping the oldest."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self._charges: OrderedDict[Record, int] = OrderedDict()

    def charge(self, record: Record, value: object) -> None:
        if isinstance(value, Record):
            cost = _ENTRY_BYTES + 2 * len(value.data)  # with room for an encoding of its own
        elif isinstance(value, (bytes, str)):
            cost = _ENTRY_BYTES + len(value)
        elif isinstance(value, memoryview):  # of the record's own bytes
            cost = _ENTRY_BYTES
        else:
            cost = _ENTRY_BYTES + _PARSED_FACTOR * len(record.data)
        charges = self._charges
        charges[record] = charges.get(record, 0) + cost
        self.size += cost
        while self.size > self.limit:
            self.forget(next(iter(charges)))

    def demote(self, record: Record) -> None:
        """The record has been replaced, so its values go before any others."""
        if record in self._charges:
            self._charges.move_to_end(record, last=False)

    def forget(self, record: Record) -> None:
        self.size -= self._charges.pop(record, 0)
        record.memo = None

    def release(self, record: Record) -> None:
        """The store is done with this record, so the cache must never keep it alive."""
        record.cache = None
        if record.memo is not None:
            self.forget(record)


def shared(strings: Strings | None, previous: Strings = NOTHING) -> Strings:
    """A private copy, in memory that it shares with equal ones: Pods repeat their labels."""
    if not strings:
        return NOTHING
    return previous if strings == previous else _shared_pairs(tuple(strings.items()))


@lru_cache(maxsize=1024)
def _shared_pairs(pairs: tuple[tuple[str, str], ...]) -> Strings:
    return {_shared_text(name): _shared_text(value) for name, value in pairs}


@lru_cache(maxsize=16384)
def _shared_text(text: str) -> str:
    return text  # not sys.intern, whose strings are never freed on Python 3.12
