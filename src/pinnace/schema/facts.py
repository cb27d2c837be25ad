"""What the real server is known to serve, read from the table that `tools.facts` writes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import orjson

from pinnace.schema.model import Member, Shape, Type

META = "io.k8s.apimachinery.pkg.apis.meta.v1"
RAW_EXTENSION = "io.k8s.apimachinery.pkg.runtime.RawExtension"


@dataclass(frozen=True)
class GroupFacts:
    name: str
    priority: int  # its APIServices' groupPriorityMinimum
    versions: dict[str, int]  # with their priorities; some are served only for an older release


@dataclass(frozen=True)
class SubresourceFacts:
    """Discovery shows the group and version only where they are not the resource's own."""

    group: str
    version: str
    kind: str
    verbs: tuple[str, ...]


@dataclass(frozen=True)
class ResourceFacts:
    group: str
    version: str
    plural: str
    singular: str
    kind: str
    namespaced: bool
    verbs: tuple[str, ...]
    short_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    storage_version_hash: str = ""
    subresources: dict[str, SubresourceFacts] = field(default_factory=dict)


def read_table(name: str) -> Any:
    """A fresh copy of one of the table's files."""
    return orjson.loads((Path(__file__).parent / "table" / f"{name}.json").read_bytes())


shared_table = cache(read_table)  # the one copy, which nobody may change


@cache
def groups() -> Sequence[GroupFacts]:
    """In discovery's order, the core group first."""
    return [GroupFacts(**row) for row in shared_table("discovery")["groups"]]


@cache
def resources() -> Sequence[ResourceFacts]:
    found: list[ResourceFacts] = []
    for api_version, rows in shared_table("discovery")["resources"].items():
        group, _, version = api_version.rpartition("/")
        for row in rows:
            plural, _, subresource = row["name"].partition("/")
            verbs = tuple(row["verbs"])
            if subresource:  # listed straight after its resource
                found[-1].subresources[subresource] = SubresourceFacts(
                    row.get("group", group), row.get("version", version), row["kind"], verbs
                )
                continue
            found.append(
                ResourceFacts(
                    group,
                    version,
                    plural,
                    row["singularName"],
                    row["kind"],
                    row["namespaced"],
                    verbs,
                    tuple(row.get("shortNames", ())),
                    tuple(row.get("categories", ())),
                    row.get("storageVersionHash", ""),
                )
            )
    return found


def bootstrap_objects(plural: str) -> list[dict[str, Any]]:
    """Fresh copies of the roles, bindings, flow schemas or priorities that a server starts with."""
    return list(read_table("objects")[plural])


def type_rows() -> dict[str, dict[str, Any]]:
    """The table's own rows by type name, with what only OpenAPI needs. Not to be changed."""
    rows: dict[str, dict[str, Any]] = shared_table("types")["types"]
    return rows


def type_name(api_version: str, kind: str) -> str:
    """Raises KeyError. Kinds such as Status and DeleteOptions belong to every version."""
    name = f"{shared_table('types')['packages'].get(api_version)}.{kind}"
    for candidate in (name, f"{META}.{kind}"):
        if candidate in type_rows():
            return candidate
    raise KeyError(f"{api_version}, Kind={kind}")


@cache
def type_of(api_version: str, kind: str) -> Type:
    """Raises KeyError."""
    return type_named(type_name(api_version, kind))


_types = {shape.value: Type(shape) for shape in Shape}
_building = Lock()  # so that another thread never sees a type that still lacks its fields


def type_named(name: str) -> Type:
    with _building:
        return _build(name)


def _build(name: str) -> Type:
    if name in _types:
        return _types[name]
    row = type_rows()[name]
    atomic = row.get("mapType") == "atomic" or name == RAW_EXTENSION
    # Known before its fields are, as they may lead back to it.
    made = _types[name] = Type(Shape(row.get("shape", "struct")), name, atomic=atomic)
    made.fields = tuple(map(_member, row.get("fields", ())))
    if made.shape is Shape.STRUCT:
        for each in made.fields:
            made.members |= {each.name: each} if each.name else each.type.members
    return made


def _member(row: dict[str, Any]) -> Member:
    flags = row.get("flags", "")
    strategies = tuple(row["strategy"].split(",")) if "strategy" in row else ()
    of = _type_expressed(row["type"])
    if of.shape is Shape.LIST:
        # With no list type declared, server-side apply goes by the strategic merge patch's tags.
        if "listType" in row:
            of.atomic, of.keys = row["listType"] == "atomic", tuple(row.get("keys", ()))
        elif "merge" in strategies:
            of.atomic, of.keys = False, (row["mergeKey"],) if "mergeKey" in row else ()
    elif "mapType" in row and of.atomic != (row["mapType"] == "atomic"):
        of = replace(of, atomic=not of.atomic)
    return Member(
        row["name"],
        of,
        row.get("default"),
        row.get("mergeKey", ""),
        strategies,
        number=row.get("number", 0),
        pointer="pointer" in flags,
        omit_empty="omitempty" in flags,
        omit_zero="omitzero" in flags,
        go_type=row.get("go", ""),
    )


def _type_expressed(expression: str) -> Type:
    """`[]T` is a list, `<>T` a boxed list and `{}T` a map."""
    mark, rest = expression[:2], expression[2:]
    if mark == "{}":
        return Type(Shape.MAP, items=_type_expressed(rest))
    if mark in ("[]", "<>"):
        return Type(Shape.LIST, items=_type_expressed(rest), atomic=True, boxed=mark == "<>")
    return _build(expression)
