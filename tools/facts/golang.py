"""Reads the type metadata that Go leaves in a 64-bit little-endian ELF program."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path

HAS_METHODS, EXTRA_STAR = 1, 2  # flags of a type
EXPORTED, HAS_TAG, EMBEDDED = 1, 2, 8  # flags of a name
LOADED, RELOCATIONS = 1, 4  # kinds of ELF segment and section
COMMON_SIZE = 48  # of the part that all type descriptors share


class Kind(IntEnum):
    BOOL = 1
    INT = 2
    INT32 = 5
    INT64 = 6
    UINT8 = 8
    FLOAT64 = 14
    ARRAY = 17
    CHANNEL = 18
    FUNCTION = 19
    INTERFACE = 20
    MAP = 21
    POINTER = 22
    SLICE = 23
    STRING = 24
    STRUCT = 25


# What follows the common part, before a named type's package and methods.
OWN_SIZE: dict[int, int] = {
    Kind.ARRAY: 24,
    Kind.CHANNEL: 16,
    Kind.FUNCTION: 8,
    Kind.INTERFACE: 32,
    Kind.MAP: 64,
    Kind.POINTER: 8,
    Kind.SLICE: 8,
    Kind.STRUCT: 32,
}


class Program:
    """A program as it lies in memory once loaded at address zero."""

    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        segments_at, sections_at = struct.unpack_from("<QQ", data, 32)
        segment_size, segment_count, size, count, names = struct.unpack_from("<5H", data, 54)
        self.image = bytearray()
        for index in range(segment_count):
            kind, _, offset, address, _, length = struct.unpack_from(
                "<IIQQQQ", data, segments_at + index * segment_size
            )
            if kind == LOADED:
                self.image += bytes(address - len(self.image)) + data[offset : offset + length]
        headers = [
            struct.unpack_from("<IIQQQQ", data, sections_at + i * size) for i in range(count)
        ]
        self.sections = {}
        for name, kind, _, address, offset, length in headers:
            start = headers[names][4] + name
            self.sections[data[start : data.index(0, start)].decode()] = (address, length)
            if kind == RELOCATIONS:
                for at, _, value in struct.iter_unpack("<QQq", data[offset : offset + length]):
                    struct.pack_into("<q", self.image, at, value)
        self.types_at = self.sections[".data.rel.ro"][0]

    def read(self, layout: str, address: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{layout}", self.image, address)

    def text(self, address: int) -> tuple[str, int]:
        """The length-prefixed text at an address, and the address after it."""
        length = shift = 0
        while True:
            byte = self.image[address]
            address += 1
            length |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return self.image[address : address + length].decode(), address + length

    def structs(self) -> dict[str, GoType]:
        """Every named struct that something points to, by its package path and name."""
        address, length = self.sections[".data.rel.ro.typelink"]
        linked = (GoType(self, self.types_at + at) for at in self.read(f"{length // 4}i", address))
        targets = (each.element for each in linked if each.kind == Kind.POINTER)
        return {each.path: each for each in targets if each.kind == Kind.STRUCT and each.package}


@dataclass(frozen=True)
class GoField:
    name: str
    type: GoType
    tags: dict[str, str]
    embedded: bool


@dataclass(frozen=True)
class GoType:
    program: Program
    address: int

    @property
    def kind(self) -> int:
        return self.program.image[self.address + 23] & 31

    @property
    def flags(self) -> int:
        return self.program.image[self.address + 20]

    @cached_property
    def spelling(self) -> str:
        """As Go prints it: `[]v1.Container`."""
        (offset,) = self.program.read("i", self.address + 40)
        text, _ = self.program.text(self.program.types_at + offset + 1)
        return text[1:] if self.flags & EXTRA_STAR else text

    @cached_property
    def package(self) -> str:
        if not self.flags & HAS_METHODS:
            return ""
        (offset,) = self.program.read("i", self.address + COMMON_SIZE + OWN_SIZE.get(self.kind, 0))
        return self.program.text(self.program.types_at + offset + 1)[0] if offset else ""

    @property
    def path(self) -> str:
        return f"{self.package}.{self.spelling.partition('.')[2]}"

    @property
    def element(self) -> GoType:
        at = self.address + COMMON_SIZE + (8 if self.kind == Kind.MAP else 0)
        return GoType(self.program, self.program.read("Q", at)[0])

    def fields(self) -> Iterator[GoField]:
        program = self.program
        first, count = program.read("QQ", self.address + COMMON_SIZE + 8)
        for index in range(count):
            name_at, type_at = program.read("QQ", first + 24 * index)
            flags = program.image[name_at]
            name, after = program.text(name_at + 1)
            tag = program.text(after)[0] if flags & HAS_TAG else ""
            if flags & EXPORTED:
                tags = dict(re.findall(r'(\w+):"([^"]*)"', tag))
                yield GoField(name, GoType(program, type_at), tags, bool(flags & EMBEDDED))
