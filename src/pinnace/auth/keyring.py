"""The keys of service account tokens: read at the start, and loaded on first use."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pinnace.auth import pem

if TYPE_CHECKING:
    from pinnace.auth.keys import PrivateKey, PublicKey

_PRIVATE = ("PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY")
_PUBLIC = ("PUBLIC KEY", "RSA PUBLIC KEY", "CERTIFICATE")
# The object identifiers of RSA and of the three curves, one of which a usable key must name.
_FAMILIES = [
    bytes.fromhex(oid)
    for oid in (
        "06092a864886f70d010101",
        "06082a8648ce3d030107",
        "06052b81040022",
        "06052b81040023",
    )
]


def signing_key(data: bytes) -> pem.Block:
    """Raises ValueError."""
    return _keys(data, _PRIVATE, "unencrypted RSA or ECDSA private key")[0]


def verifying_keys(data: bytes) -> list[pem.Block]:
    """Raises ValueError."""
    return _keys(data, _PRIVATE + _PUBLIC, "RSA or ECDSA key or certificate")


def _keys(data: bytes, labels: Sequence[str], what: str) -> list[pem.Block]:
    found = [
        block
        for block in pem.blocks(data)
        if block.label in labels
        and (block.label.startswith("RSA") or any(oid in block.der for oid in _FAMILIES))
    ]
    if not found:
        raise ValueError(f"it holds no {what} in PEM form")
    return found


class Keyring:
    def __init__(self, signing: pem.Block, verifying: Sequence[pem.Block]) -> None:
        self._signing = signing
        self._verifying = verifying

    @cached_property
    def signer(self) -> PrivateKey:
        from pinnace.auth.keys import PrivateKey

        return PrivateKey(self._signing)

    @cached_property
    def verifiers(self) -> list[PublicKey]:
        from pinnace.auth.keys import PublicKey

        keys = [PublicKey.from_pem(block) for block in self._verifying] or [self.signer.public]
        return list({key.id: key for key in keys}.values())
