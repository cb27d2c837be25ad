"""The shapes of etcd's and gnostic's messages, from the descriptors in the reference's binary."""

import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
)

from pinnace.codec.wire import read_field

GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\xff"
SYNTAX = 12  # the last field of a file's descriptor
ETCD_SERVICES = ("KV", "Watch", "Lease")
ETCD_EXTRAS = (".etcdserverpb.StatusRequest", ".etcdserverpb.StatusResponse")


def etcd(image: bytes) -> dict[str, Any]:
    files = [file for file in gzipped_files(image) if file.name in ("kv.proto", "rpc.proto")]
    calls = [
        call
        for file in files
        for service in file.service
        if service.name in ETCD_SERVICES
        for call in service.method
    ]
    roots = [name for call in calls for name in (call.input_type, call.output_type)]
    return reachable(files, [*roots, *ETCD_EXTRAS])


def gnostic(image: bytes) -> dict[str, Any]:
    files = [plain_file(image, f"openapiv{n}/OpenAPIv{n}.proto") for n in (2, 3)]
    return reachable(files, [f".{file.package}.Document" for file in files])


def gzipped_files(image: bytes) -> Iterator[FileDescriptorProto]:
    for found in re.finditer(re.escape(GZIP_HEADER), image):
        data = zlib.decompressobj(31).decompress(image[found.start() : found.start() + 200_000])
        yield FileDescriptorProto.FromString(data)


def plain_file(image: bytes, name: str) -> FileDescriptorProto:
    start = end = image.index(b"\n%c%b\x12" % (len(name), name.encode()))
    number = 0
    while number != SYNTAX:
        number, _, _, end = read_field(image, end)
    return FileDescriptorProto.FromString(image[start:end])


def reachable(files: Iterable[FileDescriptorProto], roots: list[str]) -> dict[str, Any]:
    known = {f".{file.package}.{each.name}": each for file in files for each in file.message_type}
    found = {}
    while roots:
        name = roots.pop()
        if name not in found:
            found[name] = shape(known[name], known)
            roots += [row["type"] for row in found[name] if row["type"] in known]
    return dict(sorted(found.items()))


def shape(message: DescriptorProto, known: dict[str, Any]) -> list[dict[str, Any]]:
    rows = []
    for field in message.field:
        scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
        if scalar == "message" and field.type_name not in known:
            continue  # google.protobuf.Any, which nothing fills
        row = {"name": field.name, "number": field.number, "type": scalar}
        if scalar == "message":
            row["type"] = field.type_name
        elif scalar == "enum":
            enums = {each.name: each for each in message.enum_type}
            values = enums[field.type_name.rpartition(".")[2]].value
            row["values"] = {value.name: value.number for value in values}
        if field.label == FieldDescriptorProto.LABEL_REPEATED:
            row["repeated"] = True
        if field.HasField("oneof_index"):
            row["oneof"] = message.oneof_decl[field.oneof_index].name
        rows.append(row)
    return rows
