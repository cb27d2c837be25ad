"""Reads PEM files without importing a cryptography library, which would slow the start."""

import binascii
import re
from base64 import b64decode
from typing import NamedTuple

_BLOCKS = re.compile(rb"-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END \1-----").findall
_SEQUENCE = 0x30


class Block(NamedTuple):
    label: str
    der: bytes


def blocks(pem: bytes) -> list[Block]:
    """Raises ValueError for a block that is not one whole DER sequence."""
    found = []
    for label, body in _BLOCKS(pem):
        try:
            block = Block(label.decode(), b64decode(b"".join(body.split()), validate=True))
        except binascii.Error:
            raise ValueError(f"its {label.decode()} block is not base64") from None
        if block.label != "EC PARAMETERS" and not _is_sequence(block.der):
            raise ValueError(f"its {block.label} block is damaged")
        found.append(block)
    return found


def _is_sequence(der: bytes) -> bool:
    if len(der) < 2 or der[0] != _SEQUENCE:
        return False
    width = max(der[1] - 0x80, 0)
    length = int.from_bytes(der[2 : 2 + width]) if width else der[1]
    return len(der) == 2 + width + length
