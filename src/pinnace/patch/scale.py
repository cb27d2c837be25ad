"""Carries the ownership of a replica count between an object and its Scale."""

from pinnace.meta.objects import Object
from pinnace.patch.entries import Entry, identity, make_entry, manager_of, store_entries
from pinnace.patch.fieldset import FieldSet, intersect, single
from pinnace.patch.ownership import without

_IN_SCALE = single("spec.replicas")


def ownership_of_scale(parent: Object, replicas_path: str = "spec.replicas") -> list[Entry]:
    """The managedFields of the parent's Scale."""
    return [
        _moved(entry, "autoscaling/v1", _IN_SCALE, entry.get("time"))
        for entry in _entries(parent)
        if intersect(entry["fieldsV1"], single(replicas_path))
    ]


def return_ownership(parent: Object, scale: Object, replicas_path: str = "spec.replicas") -> None:
    """Sets the parent's managedFields so that the count has the owners that it has in the Scale."""
    replicas = single(replicas_path)
    owners = {
        identity(entry): entry
        for entry in _entries(scale)
        if intersect(entry["fieldsV1"], _IN_SCALE)
    }
    entries: dict[tuple[str, ...], Entry] = {}
    for entry in _entries(parent):
        in_scale = identity(entry | {"apiVersion": "autoscaling/v1"})
        if intersect(entry["fieldsV1"], replicas) and owners.pop(in_scale, None):
            entries[identity(entry)] = entry
        else:
            entries |= {identity(rest): rest for rest in without(entry, replicas)}
    for owner in owners.values():
        entry = _moved(owner, parent["apiVersion"], replicas, None)
        entries[identity(entry)] = entry
    store_entries(parent, list(entries.values()))


def _entries(obj: Object) -> list[Entry]:
    return obj["metadata"].get("managedFields") or []


def _moved(entry: Entry, api_version: str, fields: FieldSet, time: str | None) -> Entry:
    manager = manager_of(entry)._replace(api_version=api_version)
    return make_entry(manager, entry["operation"], time, fields)
