"""The entries of managedFields: who owns which fields, since when."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.patch import fieldset
from pinnace.patch.fieldset import FieldSet
from pinnace.schema.model import Type

Entry = dict[str, Any]

MAX_UPDATERS = 10


class Manager(NamedTuple):
    """Who is writing, and through what."""

    name: str
    api_version: str
    subresource: str = ""
    # The resource's other versions. An entry made through any further one is dropped.
    versions: frozenset[str] | None = None
    # Where versions name their fields differently: an object, and its type, in another of them.
    convert: Callable[[Object, str], tuple[Type, Object]] | None = None


def make_entry(manager: Manager, operation: str, time: str | None, fields: FieldSet) -> Entry:
    entry = {
        "manager": manager.name,
        "operation": operation,
        "apiVersion": manager.api_version,
        "time": time,
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    }
    if not manager.name:
        del entry["manager"]
    if not time:
        del entry["time"]
    if manager.subresource:
        entry["subresource"] = manager.subresource
    return entry


def manager_of(entry: Entry) -> Manager:
    return Manager(entry.get("manager", ""), entry["apiVersion"], entry.get("subresource", ""))


def belongs_to(entry: Entry, manager: Manager, operation: str) -> bool:
    """An updater has one entry for each version, an applier one in all."""
    return bool(
        entry.get("manager") == manager.name
        and entry["operation"] == operation
        and entry.get("subresource", "") == manager.subresource
        and (operation == "Apply" or entry["apiVersion"] == manager.api_version)
    )


def identity(entry: Entry) -> tuple[str, str, str, str]:
    name, version, subresource = manager_of(entry)[:3]
    return name, entry["operation"], "" if entry["operation"] == "Apply" else version, subresource


def position(entry: Entry) -> tuple[str, ...]:
    """The key by which entries are sorted."""
    get = entry.get
    return (
        entry["operation"],
        get("time", ""),
        get("manager", ""),
        entry["apiVersion"],
        get("subresource", ""),
    )


def store_entries(obj: Object, entries: list[Entry]) -> None:
    if not entries:
        obj["metadata"].pop("managedFields", None)
        return
    if len(entries) > 1:
        entries.sort(key=position)
    obj["metadata"]["managedFields"] = entries


def parse_entries(given: list[Entry]) -> list[Entry]:
    """Checks and tidies entries from outside. Raises ValueError if any is malformed."""
    entries = {}
    for number, entry in enumerate(given):
        operation, form = entry.get("operation"), entry.get("fieldsType")
        if operation not in ("Apply", "Update"):
            raise ValueError("operation must be `Apply` or `Update`")
        if not entry.get("apiVersion"):
            raise ValueError("apiVersion must not be empty")
        if form != "FieldsV1":
            problem = f"invalid fieldsType {quote(form)}" if form else "missing fieldsType"
            raise ValueError(f"{problem} in managed fields entry {number}")
        try:
            fields = fieldset.parse(entry.get("fieldsV1")) or {}
        except ValueError as error:
            raise ValueError(f"error decoding set in entry {number}: {error}") from None
        tidy = make_entry(manager_of(entry), operation, entry.get("time"), fields)
        entries[identity(tidy)] = tidy
    return list(entries.values())


def cap_updaters(entries: list[Entry]) -> list[Entry]:
    """Folds the oldest updaters of each version into one entry, until few enough are left."""
    by_identity = {identity(entry): entry for entry in entries}
    updaters = sorted((e for e in entries if e["operation"] == "Update"), key=position)
    excess = len(updaters) - MAX_UPDATERS
    oldest: dict[str, Entry] = {}
    for entry in updaters:
        if excess <= 0:
            break
        version = entry["apiVersion"]
        first = oldest.setdefault(version, entry)
        if first is entry:
            continue
        bucket = ("ancient-changes", "Update", version, "")
        folded = by_identity.get(bucket) or by_identity.pop(identity(first))
        fields = fieldset.union(folded["fieldsV1"], entry["fieldsV1"])
        del by_identity[identity(entry)]
        ancient = Manager("ancient-changes", version)
        by_identity[bucket] = make_entry(ancient, "Update", entry.get("time"), fields)
        excess -= 1
    return list(by_identity.values())
