"""Server-side apply: merges a configuration, prunes what it no longer states, finds conflicts."""

import orjson

from pinnace.meta import clock
from pinnace.meta.errors import ApiError, bad_request, unexplained
from pinnace.meta.metadata import ANNOTATION_BYTES
from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.patch.compare import compare, stated_fields, with_structs
from pinnace.patch.entries import Entry, Manager, belongs_to, identity, make_entry, store_entries
from pinnace.patch.fieldset import FieldSet, either, element_json, intersect, paths, subtract
from pinnace.patch.layout import Layout, Unkeyed, layout_of
from pinnace.patch.overlay import overlay, remove
from pinnace.patch.ownership import (
    Effect,
    fit_entries,
    updated_entries,
    without,
)
from pinnace.patch.scope import Scope
from pinnace.patch.typecheck import type_error
from pinnace.schema.model import Type

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

Conflicts = list[tuple[Entry, FieldSet]]


def apply(
    type_: Type,
    live: Object | None,
    configuration: Object,
    manager: Manager,
    scope: Scope,
    force: bool,
) -> Object:
    """The object with its new managedFields, not yet canonical or defaulted."""
    _check(type_, configuration)
    live = live or {"metadata": {}}
    try:
        result, entries = _apply(type_, live, configuration, manager, scope, force)
    except Unkeyed as error:
        what = _describe(live)
        raise unexplained(f"failed to create typed live object ({what}): {error}") from None
    result = result | {"metadata": dict(result.get("metadata") or {})}
    store_entries(result, entries)
    if manager.name == "kubectl":
        _refresh_last_applied(result["metadata"], configuration)
    return result


def _check(type_: Type, configuration: Object) -> None:
    metadata = configuration.get("metadata")
    if type(metadata) is dict and type(metadata.get("managedFields")) is list:
        raise bad_request("metadata.managedFields must be nil")
    if problem := type_error(type_, configuration):
        what = _describe(configuration)
        raise unexplained(f"failed to create typed patch object ({what}): {problem}")


def _describe(obj: Object) -> str:
    metadata = obj["metadata"] if type(obj.get("metadata")) is dict else {}
    group, _, version = str(obj.get("apiVersion")).rpartition("/")
    name = f"{metadata.get('namespace') or ''}/{metadata.get('name') or ''}"
    return f"{name}; {group}/{version}, Kind={obj.get('kind')}"


def _apply(
    type_: Type, live: Object, configuration: Object, manager: Manager, scope: Scope, force: bool
) -> tuple[Object, list[Entry]]:
    entries = live["metadata"].get("managedFields")
    if not entries and "apiVersion" not in live:
        entries = []
    elif not entries:
        earlier = manager._replace(name="before-first-apply")
        entries = updated_entries(type_, None, live, [], earlier, scope)
    elif not type_.name:
        entries = fit_entries(type_, entries, manager)
    last = next((e for e in entries if belongs_to(e, manager, "Apply")), None)
    others = [entry for entry in entries if entry is not last]

    layout = layout_of(type_)
    stated = scope.keep(stated_fields(layout, configuration))
    merged = overlay(layout, live, configuration)
    had = last and last["fieldsV1"]
    if last and had and had != stated and (not stated or subtract(had, stated)):
        ours = [make_entry(manager, "Apply", None, stated)] if stated else []
        merged = _prune(type_, merged, last, others + ours, manager)

    effect = Effect(type_, live, merged, manager, scope)
    kept: list[Entry] = []
    conflicts: Conflicts = []
    for entry in others:
        if lost := effect.seen_by(entry):
            kept += without(entry, *lost)
            if lost[0] and (contested := intersect(entry["fieldsV1"], lost[0])):
                conflicts.append((entry, contested))
    if conflicts and not force:
        _refuse(conflicts, _client_side_fields(type_, live) if manager.name == "kubectl" else None)
    if stated:
        time = clock.timestamp() if merged != live else (last or {}).get("time")
        kept.append(make_entry(manager, "Apply", time, stated))
    return merged, kept


def _prune(
    type_: Type, merged: Object, last: Entry, owners: list[Entry], manager: Manager
) -> Object:
    """Removes what the applier stated last time, unless somebody still owns it."""

    def view(obj: Object, version: str) -> tuple[Layout | None, Object]:
        if manager.convert is None:
            return layout_of(type_), obj
        other_type, converted = manager.convert(obj, version)
        return layout_of(other_type), converted

    known = {manager.api_version, *(manager.versions or ())}
    if last["apiVersion"] not in known:
        return merged
    owned: dict[str, FieldSet | None] = {last["apiVersion"]: None}
    for entry in owners:
        if entry["apiVersion"] in known and entry["fieldsV1"]:
            version = entry["apiVersion"] if manager.convert else last["apiVersion"]
            owned[version] = either(owned.get(version), entry["fieldsV1"])

    layout, whole = view(merged, last["apiVersion"])
    given_up = with_structs(layout, last["fieldsV1"])
    # Were metadata itself removed, the object's name would go with its last label.
    given_up = subtract(given_up, {"f:metadata": {}}) or {}
    pruned = remove(layout, whole, given_up)
    for version, fields in owned.items():
        other_layout, other = view(merged, version)
        missing = _missing(other_layout, other, view(pruned, version)[1])
        if missing and fields:
            missing = subtract(missing, with_structs(other_layout, fields))
        pruned = remove(other_layout, other, missing or {})
    missing = _missing(layout, whole, view(pruned, last["apiVersion"])[1])
    dropped = missing and intersect(missing, given_up)
    return view(remove(layout, whole, dropped), manager.api_version)[1] if dropped else merged


def _missing(layout: Layout | None, whole: Object, part: Object) -> FieldSet | None:
    everything, left = (with_structs(layout, stated_fields(layout, o) or {}) for o in (whole, part))
    return subtract(everything, left)


def _refuse(conflicts: Conflicts, excused: FieldSet | None) -> None:
    """Raises the conflicts, if any is not excused."""
    found = {
        _owner(entry): list(paths((subtract(fields, excused) if excused else fields) or {}))
        for entry, fields in sorted(conflicts, key=lambda conflict: identity(conflict[0]))
    }
    causes = [
        {"reason": "FieldManagerConflict", "message": f"conflict with {owner}", "field": path}
        for owner, contested in found.items()
        for path in contested
    ]
    if len(causes) == 1:
        message = f"1 conflict: {causes[0]['message']}: {causes[0]['field']}"
    elif causes:
        parts = ("\n- ".join([f"conflicts with {o}:", *some]) for o, some in found.items() if some)
        message = f"{len(causes)} conflicts: " + "\n".join(parts)
    else:
        return
    raise ApiError(409, "Conflict", f"Apply failed with {message}", {"causes": causes})


def _owner(entry: Entry) -> str:
    text = quote(entry.get("manager", ""))
    if "subresource" in entry:
        text += f" with subresource {quote(entry['subresource'])}"
    return f"{text} using {entry['apiVersion']}" if entry["operation"] == "Update" else text


def _client_side_fields(type_: Type, live: Object) -> FieldSet | None:
    """What kubectl last applied on the client's side, and nobody has changed since."""
    try:
        last = orjson.loads(live["metadata"].get("annotations", {}).get(LAST_APPLIED, ""))
    except ValueError:
        return None
    if type(last) is not dict or last.get("apiVersion") != live["apiVersion"]:
        return None
    if type_error(type_, last):
        return None
    layout = layout_of(type_)
    stated, differing = stated_fields(layout, last), either(*compare(layout, last, live))
    return subtract(stated, differing) if stated and differing else stated


def _refresh_last_applied(metadata: Object, configuration: Object) -> None:
    """Keeps kubectl's annotation current, so that a client-side apply can follow this one."""
    annotations = dict(metadata.get("annotations") or {})
    if not annotations.get(LAST_APPLIED):
        return
    stated = configuration.get("metadata") or {}
    if LAST_APPLIED in (stated.get("annotations") or {}):
        rest = {key: text for key, text in stated["annotations"].items() if key != LAST_APPLIED}
        configuration = configuration | {"metadata": stated | {"annotations": rest}}
    annotations[LAST_APPLIED] = element_json(configuration) + "\n"
    size = sum(len(f"{key}{text or ''}".encode()) for key, text in annotations.items())
    if size > ANNOTATION_BYTES:
        del annotations[LAST_APPLIED]
    metadata["annotations"] = annotations
