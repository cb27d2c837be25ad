"""Classes for other programs' protobuf messages, built from the facts table in a private pool."""

from functools import cache
from types import SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from pinnace.schema.facts import read_table

_Field = descriptor_pb2.FieldDescriptorProto


@cache
def message_classes(table: str, *packages: str) -> SimpleNamespace:
    """By their short names: `message_classes("etcd", "etcdserverpb", "mvccpb").RangeRequest`.

    An enum's values are attributes of the class that uses it: `Compare.MOD`, `Event.DELETE`.
    """
    file = descriptor_pb2.FileDescriptorProto(name=table, syntax="proto3")
    for full_name, rows in read_table(table).items():
        package, _, name = full_name[1:].rpartition(".")
        if package in packages:
            _describe(file.message_type.add(name=name), rows)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    found = pool.FindFileByName(table).message_types_by_name.items()
    return SimpleNamespace(**{name: message_factory.GetMessageClass(each) for name, each in found})


def _describe(message: descriptor_pb2.DescriptorProto, rows: list[dict[str, Any]]) -> None:
    choices = list(dict.fromkeys(row["oneof"] for row in rows if "oneof" in row))
    for choice in choices:
        message.oneof_decl.add(name=choice)
    for row in rows:
        label = _Field.LABEL_REPEATED if "repeated" in row else _Field.LABEL_OPTIONAL
        field = message.field.add(name=row["name"], number=row["number"], label=label)
        if "oneof" in row:
            field.oneof_index = choices.index(row["oneof"])
        if "values" in row:
            enum = message.enum_type.add(name=f"{row['name']}_values")
            for name, number in row["values"].items():
                enum.value.add(name=name, number=number)
            field.type, field.type_name = _Field.TYPE_ENUM, enum.name
        elif row["type"].startswith("."):
            field.type, field.type_name = _Field.TYPE_MESSAGE, "." + row["type"].rpartition(".")[2]
        else:
            field.type = getattr(_Field, f"TYPE_{row['type'].upper()}")
