"""Encryption at rest: which keys seal each resource, in `kube-apiserver`'s format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from pinnace.storage.errors import StorageError

SEALED = b"k8s:enc:"
UNSERVED = ("masterleases", "ranges")  # collections that no API serves


class Key(NamedTuple):
    """Both functions take the bytes and the place where they are stored."""

    prefix: bytes  # such as k8s:enc:aescbc:v1:key1:
    encrypt: Callable[[bytes, bytes], bytes]
    decrypt: Callable[[bytes, bytes], bytes]  # raises ValueError

    def seal(self, place: str, data: bytes) -> bytes:
        return self.prefix + self.encrypt(data, place.encode())


def _plain(data: bytes, _: bytes) -> bytes:
    if data.startswith(SEALED):
        raise ValueError("encrypted")
    return data


IDENTITY = Key(b"", _plain, _plain)


class Encryption:
    """The first key of a resource writes; any of them may read. False when nothing is set."""

    def __init__(self, keys: Mapping[str, Sequence[Key]] | None = None) -> None:
        """`keys` is by resource: "secrets", "deployments.apps", "*.apps", "*." or "*.*"."""
        self.keys = keys or {}

    def __bool__(self) -> bool:
        return bool(self.keys)

    def key_for(self, resource: str) -> Key:
        """The one that writes."""
        return self._keys_of(resource)[0] if self.keys else IDENTITY

    def unseal(self, resource: str, place: str, stored: bytes) -> tuple[bytes, Key]:
        """Also gives the key that opened it. Raises StorageError."""
        if not self.keys and not stored.startswith(SEALED):
            return stored, IDENTITY
        for key in self._keys_of(resource):
            if stored.startswith(key.prefix):
                with suppress(ValueError):  # two keys may have one name
                    return key.decrypt(stored[len(key.prefix) :], place.encode()), key
        if not stored.startswith(SEALED):
            raise StorageError(
                f"{resource} {place!r} is stored unencrypted: add the identity provider for "
                f"{resource} to --encryption-provider-config"
            )
        needed = b":".join(stored[:200].split(b":")[:5]).decode("ascii", "replace")
        raise StorageError(
            f"cannot decrypt {resource} {place!r}: --encryption-provider-config must hold the key "
            f"that it was written with, {needed!r}"
        )

    def _keys_of(self, resource: str) -> Sequence[Key]:
        keys = self.keys
        if resource in UNSERVED:  # which upstream never seals
            return (IDENTITY,)
        group = resource.partition(".")[2]
        return keys.get(resource) or keys.get(f"*.{group}") or keys.get("*.*") or (IDENTITY,)
