"""Keeps managedFields true through every write that is not an apply."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from pinnace.meta import clock
from pinnace.meta.objects import Object
from pinnace.patch.compare import Difference, compare, reconciled
from pinnace.patch.entries import (
    MAX_UPDATERS,
    Entry,
    Manager,
    belongs_to,
    cap_updaters,
    make_entry,
    parse_entries,
    store_entries,
)
from pinnace.patch.fieldset import FieldSet, subtract, union
from pinnace.patch.layout import Unkeyed, layout_of
from pinnace.patch.scope import Scope
from pinnace.schema.model import Type
from pinnace.schema.zero import zero_value

__all__ = ["Manager", "Scope", "keep_times_if_unchanged", "track_update", "undo_invalid_ownership"]

_blanks: WeakKeyDictionary[Type, Object] = WeakKeyDictionary()


def track_update(
    type_: Type, live: Object | None, new: Object, manager: Manager, scope: Scope
) -> None:
    """Gives the manager each field that it changed, by setting the managedFields of `new`."""
    metadata = new.setdefault("metadata", {})
    entries = stored = live["metadata"].get("managedFields") if live else None
    sent = metadata.get("managedFields")
    if sent is not None and sent != stored and not manager.subresource:
        entries = _sent_entries(type_, sent, stored, manager)
    elif stored:
        metadata["managedFields"] = stored  # the same list, so that comparing it costs nothing
    if live and not entries:
        entries = []  # an object with no owners stays so until its first apply
    else:
        if entries and not type_.name:
            entries = fit_entries(type_, entries, manager)
        try:
            entries = updated_entries(type_, live, new, entries or [], manager, scope)
        except Unkeyed:
            entries = []
    store_entries(new, entries)


def _sent_entries(
    type_: Type, sent: list[Entry], stored: list[Entry] | None, manager: Manager
) -> list[Entry] | None:
    """A client may rewrite or clear the entries; what it garbles is ignored."""
    if sent in ([], [{}]):
        return None
    try:
        return fit_entries(type_, parse_entries(sent), manager)
    except ValueError:
        return stored


def fit_entries(type_: Type, entries: list[Entry], manager: Manager) -> list[Entry]:
    """The entries under the type's present schema, which a definition may have changed."""
    layout = layout_of(type_)
    return [
        entry | {"fieldsV1": reconciled(layout, entry["fieldsV1"])}
        if entry["apiVersion"] == manager.api_version
        else entry
        for entry in entries
    ]


def updated_entries(
    type_: Type,
    live: Object | None,
    new: Object,
    entries: list[Entry],
    manager: Manager,
    scope: Scope,
) -> list[Entry]:
    if not manager.name:
        manager = manager._replace(name="unknown")
    old = live or _blanks.get(type_) or _blanks.setdefault(type_, zero_value(type_))
    effect = Effect(type_, old, new, manager, scope)
    changed, removed = effect.in_version(manager.api_version)
    result = []
    gained = changed
    for entry in entries:
        if changed and belongs_to(entry, manager, "Update"):
            kept = subtract(entry["fieldsV1"], removed) if removed else entry["fieldsV1"]
            gained = union(kept, changed) if kept else changed
        elif lost := effect.seen_by(entry):
            result += without(entry, *lost)
    if gained:
        result.append(make_entry(manager, "Update", clock.timestamp(), gained))
    return cap_updaters(result) if len(result) > MAX_UPDATERS else result


class Effect:
    """What a write does to an object, in the terms of each version that has a manager."""

    __slots__ = ("_by_version", "_manager", "_new", "_old", "_scope", "_type")

    def __init__(
        self, type_: Type, old: Object, new: Object, manager: Manager, scope: Scope
    ) -> None:
        self._type, self._old, self._new = type_, old, new
        self._manager, self._scope = manager, scope
        self._by_version: dict[str, Difference] = {}

    def seen_by(self, entry: Entry) -> Difference | None:
        """None if the entry's version is gone."""
        version, manager = entry["apiVersion"], self._manager
        if version == manager.api_version or version in (manager.versions or ()):
            return self._by_version.get(version) or self.in_version(version)
        return None

    def in_version(self, version: str) -> Difference:
        type_, old, new, scope = self._type, self._old, self._new, self._scope
        if version != self._manager.api_version:
            if not type_.name:  # a custom resource's scope holds only for the version written
                scope = Scope.ALL
            if (convert := self._manager.convert) and "apiVersion" in old:
                type_, new = convert(new, version)
                old = convert(old, version)[1]
        changed, removed = compare(layout_of(type_), old, new)
        found = self._by_version[version] = scope.keep(changed), removed and scope.keep(removed)
        return found


def without(entry: Entry, *taken: FieldSet | None) -> list[Entry]:
    """The entry less some fields, or nothing if they were all that it had."""
    fields = had = entry["fieldsV1"]
    for lost in taken:
        if lost and fields:
            fields = subtract(fields, lost)
    if not fields:
        return []
    return [entry if fields is had else entry | {"fieldsV1": fields}]


def keep_times_if_unchanged(live: Object, new: Object) -> None:
    """Restores the entries' times if they are all that differs, so that nothing is stored."""
    metadata = new["metadata"]
    before, after = live["metadata"].get("managedFields"), metadata.get("managedFields")
    if not before or not after:
        return
    metadata["managedFields"] = before
    if new != live or _timeless(before) != _timeless(after):
        metadata["managedFields"] = after


def _timeless(entries: list[Entry]) -> list[Entry]:
    return [entry | {"time": None} for entry in entries]


def undo_invalid_ownership(obj: Object, before: list[Entry] | None) -> str | None:
    """Puts back the entries if mutating admission broke them, and returns the warning to send."""
    after = obj["metadata"].get("managedFields")
    if after is before or not after or after == before:
        return None
    try:
        obj["metadata"]["managedFields"] = parse_entries(after)
    except ValueError as error:
        store_entries(obj, before or [])
        return (
            ".metadata.managedFields was in an invalid state after admission; this could be caused"
            f" by an outdated mutating admission controller; please fix your requests: {error}"
        )
    return None
